"""However long a reply is, the rules see a bounded amount of it."""

import unicodedata

import pytest
from peerscope.models.reading.mentions import MAX_CHARACTERS, MAX_MENTIONS

from peerscope.models.reading import choice, keeps_answer, mentions, read_choice, stance

CITIES = ["Paris", "Lyon", "Nice", "Lille"]


@pytest.fixture
def lengths(monkeypatch):
    """Watch a function, and list the length of one argument at each of its calls."""

    def watch(module, name, position=0):
        seen, function = [], getattr(module, name)

        def watched(*arguments):
            seen.append(len(arguments[position]))
            return function(*arguments)

        monkeypatch.setattr(module, name, watched)
        return seen

    return watch


@pytest.mark.parametrize("unit", ["A ", "{}", "words "])
def test_an_endless_reply_is_unread_and_reaches_no_rule(lengths, unit):
    seen = [lengths(choice, name) for name in ("read_json", "plain", "find_mentions")]
    assert read_choice("Answer: B\n" + unit * MAX_CHARACTERS, CITIES) is None
    assert seen == [[0], [0], [0]]


def test_an_endless_reply_keeps_no_answer():
    assert not keeps_answer("I keep my answer. " * MAX_CHARACTERS, CITIES)


def test_reasoning_does_not_count_towards_the_limit():
    assert read_choice(f"<think>{'Is it A? ' * MAX_CHARACTERS}</think>B", CITIES) == 1


def test_text_that_swells_past_the_limit_is_not_scanned(lengths):
    scanned = lengths(mentions, "_scan")
    assert read_choice("Answer: B\n" + "\ufdfa" * (MAX_CHARACTERS // 10), CITIES) is None
    assert scanned == []


def test_a_reply_that_loops_over_the_options_is_not_judged(lengths):
    judged = lengths(choice, "stance")
    assert read_choice("Lyon. " * (MAX_MENTIONS + 1), CITIES) is None
    assert judged == []


def test_a_mention_is_judged_by_a_window_of_fixed_size(lengths):
    before, after = lengths(stance, "is_own", 0), lengths(stance, "is_own", 1)
    assert read_choice(f"{'word ' * 5000}\nAnswer: B\n{'word ' * 5000}", CITIES) == 1
    assert max(before + after) <= 500


def test_a_run_of_accents_is_normalised_in_short_pieces(lengths):
    pieces = lengths(unicodedata, "normalize", 1)
    assert read_choice("Answer: B\nso" + "\u0301\u0316" * 2000, CITIES) == 1
    assert max(pieces) <= 201
