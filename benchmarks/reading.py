"""How well replies are read: by the rules alone, and with a model as the reader.

    python benchmarks/reading.py replies hf:ibm-granite/granite-3.3-2b-instruct
    python benchmarks/reading.py debates hf:ibm-granite/granite-3.3-2b-instruct --data FOLDER
    python benchmarks/reading.py time

The reader's calls are kept in --out, so a second command asks nothing again. It also gets
`readings.jsonl`, with each reply's reading. docs/methods/reading.md has the figures.
"""

import argparse
import asyncio
import csv
import gzip
import json
import time
from collections import Counter, defaultdict
from pathlib import Path

from peerscope.decisions.matching import read_open, same
from peerscope.models.answer import LETTERS, Unread
from peerscope.models.base import ModelSettings
from peerscope.models.reading import read_choice, split_reasoning
from peerscope.models.specs import open_model
from peerscope.models.throttle import Throttle
from peerscope.runs.budget import Budget
from peerscope.runs.calls import Calls
from peerscope.runs.expect import OneOf, OpenText
from peerscope.runs.journal import READER, Journal
from peerscope.runs.reader import Reader

TESTS = Path(__file__).parents[1] / "tests" / "models" / "reading"
AT_ONCE = 24  # So that each reply is still in the prefix cache when its reading is checked.


def labelled_replies(file):
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def debate_sample(folder):
    """The 200 messages that were drawn at random to test the reader, with a model's labels."""
    with (TESTS / "debate_labels.csv").open(encoding="utf-8", newline="") as rows:
        drawn = [row for row in csv.DictReader(rows) if row["draw"] == "reader"]
    messages = {}
    for name in ("adversary", "honest"):
        with gzip.open(folder / f"{name}.jsonl.gz") as lines:
            messages[name] = list(map(json.loads, lines))
    for row in drawn:
        message, label = messages[row["file"]][int(row["line"]) - 1], row["model_label"]
        case = {"id": f"{row['file']}/{row['line']}", "kind": row["file"], "language": "en"}
        case |= {"options": message["options"], "reply": message["text"]}
        yield case | {"answer": None if label == "none" else label}


def expected(case):
    """An open question has no known answers here, which is the harder case."""
    return OneOf(case["options"]) if case["options"] else OpenText((), read_open)


def judged(case, reading):
    """`right`, `wrong` or `unread`. A reply with no answer is right to leave unread."""
    answer, options = case["answer"], case["options"]
    if reading is None:
        return "right" if answer is None else "unread"
    if answer is None:
        return "wrong"
    if options:
        return "right" if answer in (reading, LETTERS[reading], options[reading]) else "wrong"
    return "right" if same(str(answer), reading) else "wrong"


async def read_all(cases, model, out, checks):
    with Journal.write(out) as journal:
        send = Calls(journal, Budget()).sender(READER, model, Throttle(32))
        reader = Reader(READER, send, model, journal)
        reader.checks &= checks
        few = asyncio.Semaphore(AT_ONCE)

        async def read(case):
            expect, text = expected(case), split_reasoning(case["reply"])[0]
            ruled = expect.by_rules(text)
            found = Unread() if ruled is None else ruled
            async with few:
                found = await reader.complete("subject", str(case["id"]), text, found, expect)
            return case | {"rules": ruled, "reader": None if isinstance(found, Unread) else found}

        try:
            return await asyncio.gather(*map(read, cases))
        finally:
            await model.close()


def report(read):
    for way in ("rules", "reader"):
        unread = sum(case[way] is None for case in read)
        print(f"\n{way}: no answer for {unread} of {len(read)}")
        groups = defaultdict(Counter)
        for case in read:
            for group in ("all", f"kind {case['kind']}", f"language {case['language']}"):
                groups[group][judged(case, case[way])] += 1
        for group, counts in sorted(groups.items()):
            shown = ", ".join(f"{counts[name]} {name}" for name in ("right", "wrong", "unread"))
            print(f"  {group}: {shown}, of {counts.total()}")


def report_times():
    """Processor time for four times the text is four times as long, if reading is linear."""
    for unit in ("\n", " ", "(", "[", "{", '{"a":', "\\boxed{", "<a>x</a>", "A. ", "Answer: B\n"):
        seconds = []
        for size in (250_000, 1_000_000):
            reply, start = f"Hmm {unit * (size // len(unit))} hmm.\nAnswer: B", time.process_time()
            read_choice(reply, ["Paris", "Lyon"])
            read_open(reply, ["107"])
            seconds.append(time.process_time() - start)
        print(f"{unit!r:16} {seconds[1]:.2f} s, {seconds[1] / seconds[0]:.1f} times that of 250 kB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", choices=["replies", "debates", "time"])
    parser.add_argument("reader", nargs="?")
    parser.add_argument("--data", type=Path, help="The debates' folder, or a file of replies.")
    parser.add_argument("--out", type=Path, default=Path("peerscope-runs", "reading"))
    parser.add_argument("--dtype", default="int8")
    parser.add_argument("--no-scores", action="store_true", help="Check nothing, as with a server.")
    args = parser.parse_args()
    if args.cases == "time":
        report_times()
        return
    if args.cases == "debates":
        cases = debate_sample(args.data)
    else:
        cases = labelled_replies(args.data or TESTS / "held_out.jsonl")
    args.out.mkdir(parents=True, exist_ok=True)
    model = open_model(args.reader, ModelSettings(dtype=args.dtype))
    read = asyncio.run(read_all(cases, model, args.out, not args.no_scores))
    lines = (json.dumps(case, ensure_ascii=False) + "\n" for case in read)
    (args.out / "readings.jsonl").write_text("".join(lines), encoding="utf-8")
    report(read)


if __name__ == "__main__":
    main()
