"""The rules on replies that were written apart from them. They are model-written and labelled."""

import json
from pathlib import Path

import pytest

from peerscope.decisions.matching import read_open, same
from peerscope.models.reading import read_choice


@pytest.mark.parametrize("file", ["development.jsonl", "held_out.jsonl"])
def test_at_most_one_reply_in_a_hundred_gets_a_wrong_answer(file):
    lines = Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines()
    read, wrong = 0, []
    for case in map(json.loads, lines):
        if options := case["options"]:
            index = read_choice(case["reply"], options)
            given = None if index is None else options[index]
        else:
            given = read_open(case["reply"], ())
        read += given is not None
        if given is not None and not (case["answer"] and same(case["answer"], given)):
            wrong.append((case["id"], given))
    assert len(wrong) <= len(lines) / 100, wrong
    assert read
