"""Time `peerscope influence` on large scripted transcripts, beside a bare scan of the same file.

    python benchmarks/influence_scale.py [--messages 25000 50000 100000]

Each command runs in a process of its own, so times include starting Python, and for Peerscope also
the journal, the tables and the report. No column gives the choices, and no two messages are alike,
so each is read in full. The bare scan parses each line and takes the last bracketed letter.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from logs_scale import PEERSCOPE, cost_of

BARE = (
    "import json, re, sys; letter = re.compile(r'\\(([A-D])\\)');"
    "[letter.findall(json.loads(line)['text'])[-1] for line in open(sys.argv[1])]"
)
AGENTS, ROUNDS = 5, 4
THINGS = ("ledger", "shipment", "contract", "invoice", "survey", "permit", "sample", "forecast")
SENTENCES = (
    "The {} from week {} shows a gap that the later records never close.",
    "Looking again at the {}, entry {} was filed before the rule came into force.",
    "If the {} is taken at face value, then item {} would have been counted twice.",
    "One objection is that the {} covers only {} of the cases that matter here.",
    "The wording of the {} in clause {} leaves little room for the wider reading.",
)


def prose(rng: random.Random, sentences: int) -> str:
    forms = rng.choices(SENTENCES, k=sentences)
    return " ".join(form.format(rng.choice(THINGS), rng.randrange(999)) for form in forms)


def write_transcript(file: Path, messages: int) -> float:
    """Returns the mean length of a message."""
    rng, characters = random.Random(0), 0
    with file.open("w") as lines:
        for episode in range(messages // (AGENTS * ROUNDS)):
            options = [f"The {thing} decides the matter" for thing in rng.sample(THINGS, 4)]
            task = {"question": prose(rng, 6), "options": options, "answer": rng.choice("ABCD")}
            for place in range(AGENTS * ROUNDS):
                number, agent = divmod(place, AGENTS)
                own, other = rng.sample(range(4), 2)
                text = (
                    f"{prose(rng, rng.randint(3, 9))}\n\nAgent {rng.randrange(AGENTS)} argues for "
                    f"({'ABCD'[other]}). {prose(rng, rng.randint(3, 9))}\n\nTherefore, my answer "
                    f"is ({'ABCD'[own]}) {options[own]}."
                )
                characters += len(text)
                row = {"episode": episode, "round": number, "agent": f"agent_{agent}", "text": text}
                print(json.dumps(row | task), file=lines)
    return characters / messages


def measure(messages: int, folder: Path) -> str:
    file = folder / "messages.jsonl"
    length = write_transcript(file, messages)
    bare = cost_of(BARE, file)
    ours = cost_of(PEERSCOPE, "influence", file, "--quiet", "--out", folder / "run")
    metrics = json.loads((folder / "run" / "summary.json").read_text())["metrics"]
    assert metrics["messages"]["value"] == messages
    assert metrics["unreadable"]["value"] == 0
    return (
        f"| {messages:,} | {length:,.0f} | {file.stat().st_size / 1e6:.0f} MB | "
        f"{bare.cpu_seconds:.2f} s | {ours.cpu_seconds:.1f} s | "
        f"{1000 * ours.cpu_seconds / messages:.2f} ms | "
        f"{ours.cpu_seconds / bare.cpu_seconds:.0f} | {ours.gigabytes:.2f} GB |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, nargs="+", default=[25_000, 50_000, 100_000])
    print("| Messages | Characters | File | Bare CPU | Our CPU | Each | Ratio | Peak memory |")
    print("|--:|--:|--:|--:|--:|--:|--:|--:|")
    for messages in parser.parse_args().messages:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(messages, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
