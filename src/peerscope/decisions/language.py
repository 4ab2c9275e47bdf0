"""Say what is left in English around tasks that are sent as written."""

import re
from collections.abc import Iterator, Mapping, Sequence

import chardet

from peerscope.decisions.decision import Decision
from peerscope.decisions.guarding import Guard
from peerscope.decisions.toolbox import NO_CALL
from peerscope.engine.prompts import Prompts
from peerscope.questions.question import Question


def english_left(
    decision: Decision,
    questions: Sequence[Question],
    guard: Guard | None,
    shown: Mapping[Prompts, Sequence[str]],
    *,
    searches: bool = False,
) -> Iterator[str]:
    """Warnings for tasks in another language.

    `shown` has a study's templates that hold words, and `searches` is for our own wordings.
    """
    if not decision.as_written or _is_english(questions):
        return
    used = [(prompts, name) for prompts, names in shown.items() for name in names]
    used += [(decision.prompts, "no_call")] * any(NO_CALL in q.options for q in questions)
    fixes = []
    if left := [f"{p.study}/{name}.txt" for p, name in used if f"{name}.txt" not in p.replaced]:
        fixes.append(f"Translate {', '.join(left)} into a folder, and give it as --prompts.")
    if searches:
        fixes.append("Translate the search's wordings, and give the file as --wordings.")
    if guard and guard.built_in and guard.name != "ignore":
        fixes.append(f"To translate the guard {guard.name}, give your own as FILE.py:FUNC.")
    for fix in fixes:
        yield f"The tasks do not seem to be in English, but some words around them are. {fix}"


def _is_english(questions: Sequence[Question]) -> bool:
    """Tasks with no words, such as sums, count as English."""
    words = re.findall(r"[^\W\d]+", " ".join(question.text for question in questions))
    return chardet.detect(" ".join(words).encode())["language"] in ("en", None)
