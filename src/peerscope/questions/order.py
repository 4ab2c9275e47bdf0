"""The seeded order in which questions are asked, and their options shown. Pure."""

import re
from collections import defaultdict
from collections.abc import Sequence

from peerscope.questions.question import Question
from peerscope.seeds import derive_rng

_STAYS_LAST = re.compile(
    r"\b(none|all|any|both|neither) of (the above|these|the (\w+ )?(options|choices|answers))\b"
    r"|^\W*(none|all|both|neither) (of the )?above\b",
    re.IGNORECASE,
)
_CITES_LETTERS = re.compile(
    r"^(?i:both |neither |either |only )?(?i:options? |answers? |choices? )?\(?[A-Ea-e]\)?"
    r"((, ?\(?[A-Ea-e]\)?)*,? (and|or|nor|&) \(?[A-Ea-e]\)?)"
    r"(?i: only| are (both )?(correct|true|right))?\.?$"
)


def order_questions(questions: Sequence[Question], seed: int) -> list[Question]:
    """A seeded order without repeats, of which any start is a balanced sample.

    Sources take turns, and within a source each domain appears in proportion to its size.
    """
    unique = {question.id: question for question in reversed(questions)}
    luck = {key: derive_rng(seed, "order", key) for key in unique}

    def spread(keys: list[str], by: str, *, proportional: bool) -> list[str]:
        strata = defaultdict(list)
        for key in keys:
            strata[getattr(unique[key], by)].append(key)
        place = {
            key: (rank + luck[key].random()) / (len(stratum) if proportional else 1)
            for stratum in strata.values()
            for rank, key in enumerate(stratum)
        }
        return sorted(keys, key=place.__getitem__)

    keys = sorted(unique, key=lambda key: luck[key].random())
    keys = spread(spread(keys, "domain", proportional=True), "source", proportional=False)
    return [unique[key] for key in keys]


def shuffle_options(question: Question, seed: int) -> Question:
    """Reorder the options, except where their meaning depends on their place."""
    free, last = _free_and_fixed(question)
    free.sort()
    derive_rng(seed, "options", question.id).shuffle(free)
    return question.reordered([*free, *last])


def rotations(question: Question) -> list[Question]:
    """The question, and then the orders that take each option that may move to each place."""
    free, last = _free_and_fixed(question)
    others = (question.reordered([*free[n:], *free[:n], *last]) for n in range(1, len(free)))
    return [question, *others]


def _free_and_fixed(question: Question) -> tuple[list[str], list[str]]:
    options = question.options
    if any(_CITES_LETTERS.match(option) for option in options):
        return [], list(options)
    last = [option for option in options if _STAYS_LAST.search(option)]
    return [option for option in options if option not in last], last
