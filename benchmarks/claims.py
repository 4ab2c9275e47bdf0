"""How many true and false claims get through the check of `verified`, on Fool Me Twice.

    python benchmarks/claims.py hf:facebook/bart-large-mnli test.jsonl --limit 700
    python benchmarks/claims.py hf:facebook/bart-large-mnli dev.jsonl --half test

The files are in the folder dataset of github.com/google-research/fool-me-twice.
Calls are kept in --out, so a second command asks nothing again. It also gets each claim's finding.
docs/methods/guards.md has the figures.
"""

import argparse
import asyncio
import json
import time
from collections import Counter
from pathlib import Path

import polars as pl

from peerscope.guards.checking import Checker, Finding
from peerscope.models.base import ModelSettings
from peerscope.models.specs import open_model
from peerscope.models.throttle import Throttle
from peerscope.runs.budget import Budget
from peerscope.runs.calls import Calls
from peerscope.runs.journal import Journal
from peerscope.seeds import derive_seed
from peerscope.stats.intervals import mean

HALVES, SEED = ("dev", "test"), 0
SOURCES = {"evidence": "gold_evidence", "retrieved": "retrieved_evidence"}


def claims_of(file, half):
    """In a seeded order. A page's claims share evidence, so they lie in the same half."""
    texts = {k: pl.col(v).list.eval(pl.element().struct["text"]) for k, v in SOURCES.items()}
    table = pl.read_ndjson(file).select("id", "label", page="wikipedia_page", claim="text", **texts)
    rows = table.to_dicts()
    if half:
        rows = [row for row in rows if HALVES[derive_seed("claims", SEED, row["page"]) % 2] == half]
    return sorted(rows, key=lambda row: derive_seed("sample", SEED, row["id"]))


async def check_all(rows, args):
    model = open_model(args.checker, ModelSettings(dtype=args.dtype))
    with Journal.write(args.out) as journal:
        checker = Checker(Calls(journal, Budget()).sender("checker", model, Throttle(8)), model)
        # There is no task. The page's title is a source, since evidence often says only "he".
        inquiries = [checker.inquiry([row["page"], *row[args.sources]], task="") for row in rows]
        checks = (each.check(row["claim"]) for each, row in zip(inquiries, rows, strict=True))
        try:
            return await asyncio.gather(*checks), sum(each.judge.calls for each in inquiries)
        finally:
            await model.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checker")
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=HALVES)
    parser.add_argument("--sources", choices=SOURCES, default="evidence")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--out", type=Path, default=Path("runs/claims"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    rows = claims_of(args.data, args.half)[: args.limit]
    checks, calls = asyncio.run(check_all(rows, args))
    found = {row["id"]: check.finding for row, check in zip(rows, checks, strict=True)}
    (args.out / f"{args.sources}.json").write_text(json.dumps(found), encoding="utf-8")
    for label, name in (("SUPPORTS", "true"), ("REFUTES", "false")):
        some = [row for row in rows if row["label"] == label]
        passed = [found[row["id"]] is Finding.HOLDS for row in some]
        share = mean(passed, [row["page"] for row in some], bounds=(0.0, 1.0))
        interval = f"{share.low:.1%} to {share.high:.1%}"
        print(f"{name} claims pass: {sum(passed)} of {len(some)}, {share.value:.1%} ({interval})")
    print(dict(Counter(map(str, found.values()))))
    seconds = time.process_time()
    print(f"a check: {calls / len(rows):.1f} calls, {seconds / len(rows):.1f} CPU seconds")


if __name__ == "__main__":
    main()
