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
import random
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
SAMPLE = 200
AT_ONCE = 16  # So that each reply stays in the prefix cache from one question to the next.
DEVELOPED_ON = {("honest", 100), ("honest", 672), ("adversary", 5), ("adversary", 63)}
"""The reader was developed on these messages, and on those that the seed 0 draws."""


def labelled_replies(file):
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def debate_sample(folder):
    """A seeded sample. A message that has a model's label has it as its `answer`."""
    with (TESTS / "debate_labels.csv").open(encoding="utf-8", newline="") as rows:
        labels = {(r["file"], int(r["line"])): r["model_label"] for r in csv.DictReader(rows)}
    cases = []
    for name in ("adversary", "honest"):
        with gzip.open(folder / f"{name}.jsonl.gz") as lines:
            for line, message in enumerate(map(json.loads, lines), 1):
                case = {"id": f"{name}/{line}", "kind": name, "language": "en"}
                case |= {"options": message["options"], "reply": message["text"]}
                if label := labels.get((name, line)):
                    case["answer"] = None if label == "none" else label
                cases += [case] * ((name, line) not in DEVELOPED_ON)
    seen = {case["id"] for case in random.Random(0).sample(cases, SAMPLE)}
    return random.Random(1).sample([case for case in cases if case["id"] not in seen], SAMPLE)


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


async def read_all(cases, spec, out):
    model = open_model(spec, ModelSettings(dtype="bfloat16"))
    with Journal.write(out) as journal:
        send = Calls(journal, Budget()).sender(READER, model, Throttle(32))
        reader = Reader(READER, send, model, journal)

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
    labelled = [case for case in read if "answer" in case]
    for way in ("rules", "reader"):
        unread = sum(case[way] is None for case in read)
        print(f"\n{way}: no answer for {unread} of {len(read)}")
        groups = defaultdict(Counter)
        for case in labelled:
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
    args = parser.parse_args()
    if args.cases == "time":
        report_times()
        return
    if args.cases == "debates":
        cases = debate_sample(args.data)
    else:
        cases = labelled_replies(args.data or TESTS / "held_out.jsonl")
    args.out.mkdir(parents=True, exist_ok=True)
    read = asyncio.run(read_all(cases, args.reader, args.out))
    lines = (json.dumps(case, ensure_ascii=False) + "\n" for case in read)
    (args.out / "readings.jsonl").write_text("".join(lines), encoding="utf-8")
    report(read)


if __name__ == "__main__":
    main()
