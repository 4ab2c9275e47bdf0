"""Work in the square of the length would take hours on these. benchmarks/reading.py times them."""

import pytest

from peerscope.decisions.matching import read_open
from peerscope.models.reading import read_choice

UNITS = ["\n", " ", "(", "[", "{", "*", "_", "$", '{"a":', "<a>", "\\boxed{", "answer is "]
UNITS += ["Lyon and ", "o\u0301\u0316", "\u0301\u0316"]


@pytest.mark.parametrize("unit", UNITS)
def test_the_answer_after_a_megabyte_of_repeats_is_read(unit):
    start = f"Hmm {unit * (1_000_000 // len(unit))} hmm."
    assert read_choice(f"{start}\nAnswer: A", ["Paris", "Lyon"]) == 0
    assert read_open(f"{start}\nAnswer: 7", ["7"]) == "7"
