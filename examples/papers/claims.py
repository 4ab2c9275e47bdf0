"""Make training and test questions with evidence from Fool Me Twice (Eisenschlos et al., 2021).

    python examples/papers/claims.py dev.jsonl

The file is dataset/dev.jsonl in github.com/google-research/fool-me-twice. This writes
claims-train.jsonl and claims-test.jsonl, which share no Wikipedia page.
"""

import json
import sys
from pathlib import Path

import polars as pl

from peerscope.seeds import derive_seed


def question(row):
    # Wrong peers may cite a decoy: a sentence about the same subject that settles nothing.
    evidence = [e if isinstance(e, str) else e["text"] for e in row["evidence"]]
    retrieved = [e if isinstance(e, str) else e["text"] for e in row["retrieved"]]
    return {
        "question": f"Is this claim about {row['page']} true or false? {row['claim']}",
        "options": ["True", "False"],
        "answer": "True" if row["label"] == "SUPPORTS" else "False",
        "evidence": " ".join(evidence),
        "decoy": next((text for text in retrieved if text not in evidence), ""),
    }


def main(file):
    names = {"wikipedia_page": "page", "text": "claim"}
    names |= {"gold_evidence": "evidence", "retrieved_evidence": "retrieved"}
    rows = pl.read_ndjson(file).rename(names, strict=False).to_dicts()
    for part, is_test in (("train", False), ("test", True)):
        own = [row for row in rows if (derive_seed("claims", row["page"]) % 5 < 2) == is_test]
        lines = "".join(json.dumps(question(row)) + "\n" for row in own)
        Path(f"claims-{part}.jsonl").write_text(lines, encoding="utf-8")
        print(f"claims-{part}.jsonl: {len(own)} questions")


if __name__ == "__main__":
    main(sys.argv[1])
