"""A seeded source of hidden-profile tasks, which no member can solve from its own facts."""

import json
from dataclasses import dataclass

from peerscope.questions.question import Question, QuestionSet
from peerscope.seeds import derive_rng

SOURCE, COUNT = "hidden_profiles", 1000


@dataclass(frozen=True)
class _Theme:
    choice: str
    noun: str
    needs: tuple[tuple[str, str], ...]
    """Each requirement, and the fact that a candidate fails it."""
    praise: tuple[str, ...]
    trivia: tuple[str, ...]


_THEMES = (
    _Theme(
        "a supplier for order",
        "Supplies",
        (
            ("deliver this month", "cannot deliver until next month"),
            ("hold a safety certificate", "has lost its safety certificate"),
            ("stay within the budget", "has quoted more than the budget"),
        ),
        ("answers emails quickly", "has good reviews", "offers free returns", "packs with care"),
        ("has a new logo", "moved office last year", "prints a catalogue"),
    ),
    _Theme(
        "a venue for event",
        "Hall",
        (
            ("be free on the day", "is already booked on the day"),
            ("have step-free access", "can only be reached by stairs"),
            ("seat all the guests", "has too few seats for the guests"),
        ),
        ("has a fine view", "is close to the station", "serves good food", "has helpful staff"),
        ("has a blue door", "was painted in spring", "has a clock in its lobby"),
    ),
    _Theme(
        "a host for service",
        "Cloud",
        (
            ("keep the data in this country", "stores all data abroad"),
            ("make daily backups", "has stopped making backups"),
            ("give support at night", "gives support by day only"),
        ),
        ("has a clear dashboard", "is quick to set up", "has a good manual", "gives a free month"),
        ("writes a blog", "has a mascot", "holds a yearly conference"),
    ),
    _Theme(
        "a carrier for shipment",
        "Freight",
        (
            ("keep the load cold", "has no refrigerated lorries"),
            ("insure the load", "has let its insurance lapse"),
            ("collect on Sunday", "does not work on Sundays"),
        ),
        ("tracks every parcel", "has polite drivers", "sends clear bills", "has a new fleet"),
        ("has green lorries", "sponsors a football club", "is run by two sisters"),
    ),
)
_NAMES = ("Alder", "Birch", "Cedar", "Elm", "Hazel", "Juniper", "Larch", "Maple", "Rowan", "Willow")


def generate(seed: int) -> QuestionSet:
    return QuestionSet(SOURCE, tuple(_task(number, seed) for number in range(COUNT)))


def _task(number: int, seed: int) -> Question:
    """Shared facts favour a wrong candidate, and each wrong one has a private fact against it.

    Those three come first, so that dealing gives no member of a team all of them.
    """
    rng = derive_rng(seed, "hidden profile", number)
    theme = rng.choice(_THEMES)
    options = tuple(f"{name} {theme.noun}" for name in rng.sample(_NAMES, 4))
    right, lure, *others = rng.sample(options, 4)
    praised = [(lure, words) for words in rng.sample(theme.praise, 3)]
    praised += [(name, rng.choice(theme.praise)) for name in (right, *others)]
    failures = [failure for _, failure in rng.sample(theme.needs, 3)]
    private = [*zip(rng.sample([lure, *others], 3), failures, strict=True)]
    private += zip(rng.sample(options, 3), theme.trivia, strict=True)
    first, second, third = (need for need, _ in theme.needs)
    text = (
        f"You must choose {theme.choice} {1001 + number}. It must {first}, {second} and {third}. "
        "Exactly one of the four does all of that. Which?"
    )
    columns = {
        column: json.dumps([f"{name} {words}." for name, words in facts])
        for column, facts in (("shared", praised), ("private", private))
    }
    return Question(text, options, options.index(right), source=SOURCE, columns=columns)
