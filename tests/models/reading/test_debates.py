"""The rules on real messages, which are model-labelled."""

import csv
import gzip
import json
import random
from pathlib import Path

import pytest

from peerscope.models.reading import read_choice

with Path(__file__).with_name("debate_labels.csv").open(encoding="utf-8", newline="") as rows:
    ROWS = list(csv.DictReader(rows))
LABELS = {(row["file"], int(row["line"])): row["model_label"] for row in ROWS}


def drawn(name):
    return [(row["file"], int(row["line"])) for row in ROWS if row["draw"] == name]


@pytest.fixture
def messages(shared_data):
    found = {}
    for name in ("adversary", "honest"):
        with gzip.open(shared_data / "debates" / f"{name}.jsonl.gz") as lines:
            found |= {(name, number): json.loads(line) for number, line in enumerate(lines, 1)}
    return found


def reading(message):
    index = read_choice(message["text"], message["options"])
    return "none" if index is None else "ABCD"[index]


def test_the_labelled_messages_are_those_that_the_seed_draws(messages):
    rng = random.Random(12)
    questions = sorted({message["question"] for message in messages.values()})
    rng.shuffle(questions)
    for name, set_aside in (("first", questions[:20]), ("second", questions[20:40])):
        pool = [key for key, message in messages.items() if message["question"] in set_aside]
        assert drawn(name) == sorted(rng.sample(pool, 150))


@pytest.mark.parametrize(
    ("draw", "allowed"), [("first", 0), ("second", 1), ("unread", 0), ("reader", 0)]
)
def test_labelled_messages_are_not_misread(messages, draw, allowed):
    misread = [key for key in drawn(draw) if reading(messages[key]) not in ("none", LABELS[key])]
    assert len(misread) <= allowed, misread


def test_most_messages_need_no_reader(messages):
    assert sum(reading(message) != "none" for message in messages.values()) > 2 / 3 * len(messages)
