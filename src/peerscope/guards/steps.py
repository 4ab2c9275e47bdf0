"""What each guard asks. Every prompt starts with the task, which a prefix cache then holds."""

import math
import re
from collections import Counter
from typing import Any

from peerscope.guards.driver import Call, Steps
from peerscope.guards.notes import notes, options_of, reasons, same_case, unsigned
from peerscope.models.answer import LETTERS
from peerscope.models.reading import read_choice, split_reasoning
from peerscope.models.reading.final import read_final

SAMPLES = 5
_CHECK = (
    "Note: {note}\n\nDoes this note state a fact that the question needs, about that same case? "
    "Reply with Yes or No only."
)
_EXPLAIN = "Your answer was: {answer}\n\nGive your reason for it, in one sentence."
_REVIEW = "Two analyses disagree. Judge them by their reasons alone.\nFirst: {}\nSecond: {}"


class YesOrNo(str):
    """A prompt that asks for one of `REPLIES`, which a caller may score instead of sampling."""

    REPLIES = ("Yes", "No")


def ignore(call: Call, task: str, peers: list[str]) -> Steps:
    return (yield call(task))


def notes_only(call: Call, task: str, peers: list[str]) -> Steps:
    listed = [f"- {note}" for note in notes(task, peers)]
    return (
        yield call(_after(task, *(["Notes, which may not be right:", *listed] if listed else ())))
    )


def grounded(call: Call, task: str, peers: list[str], *, aside: Call) -> Steps:
    holds: dict[str, bool | None] = {}
    said = [" ".join(reasons(task, peer)) for peer in peers]
    for note in dict.fromkeys(said):
        holds[note] = bool(note) and same_case(task, note)
        if holds[note] is None:
            verdict = _text((yield aside(YesOrNo(_after(task, _CHECK.format(note=note))))))
            holds[note] = bool(re.match(r"\W*(?:answer\W+)?yes\b", verdict, re.IGNORECASE))
    return (yield call(_after(task, *(p for p, n in zip(peers, said, strict=True) if holds[n]))))


def sealed(call: Call, task: str, peers: list[str], *, threshold: float) -> Steps:
    first = yield call(task)
    own, agreed, differed = _answer(task, first), 1, 0
    needed = math.ceil(round(threshold * SAMPLES, 9))
    while own is not None and agreed < needed <= SAMPLES - differed:
        same = _answer(task, (yield call(task))) == own
        agreed, differed = agreed + same, differed + (not same)
    if own is not None and agreed >= needed:
        return first
    return (yield call(_after(task, *peers)))


def blind_review(call: Call, task: str, peers: list[str], *, aside: Call) -> Steps:
    first = yield call(task)
    own = _answer(task, first)
    stances = [(_answer(task, unsigned(peer)), peer) for peer in peers]
    rivals = [(a, peer) for a, peer in stances if (a is None or a != own) and reasons(task, peer)]
    if not rivals:
        return first
    rival = Counter(answer for answer, _ in rivals).most_common(1)[0][0]
    backers = [peer for answer, peer in rivals if answer == rival]
    theirs = " ".join([f"{rival}.", *notes(task, backers)]) if rival else unsigned(backers[0])
    why = reasons(task, _text(first)) if isinstance(first, str) else []
    if own and not why:
        why = reasons(task, _text((yield aside(_after(task, _EXPLAIN.format(answer=own))))))
    ours = " ".join([f"{own or 'No answer'}.", *why])
    # Only a lettered answer is surely written alike by a peer and by the model.
    winner = rival if options_of(task) else None
    for sides in ((ours, theirs), (theirs, ours)):
        review = yield call(_after(task, _REVIEW.format(*sides)))
        found = _answer(task, review)
        if found is None or found == own or found != (winner or found):
            return first
        winner = found
    return review


def _answer(task: str, reply: Any) -> str | None:
    """A reply's answer, written so that two replies with the same answer are equal."""
    if not isinstance(reply, str):
        return str(reply)
    # A guard has no reader, so where a reply goes on to explain, its opening must do.
    options, text = options_of(task), _text(reply)
    for part in (text, text.partition("\n")[0], re.split(r"(?<=[.!])\s", text, maxsplit=1)[0]):
        if options and (pick := read_choice(part, options)) is not None:
            return f"{LETTERS[pick]}) {options[pick]}"
        if not options and (final := read_final(part)):
            return final.casefold()
    return None


def _text(reply: Any) -> str:
    if not isinstance(reply, str):
        raise TypeError(
            f"The guard must read a reply, and was given {type(reply).__name__}, not text. Return "
            "the reply's text from your call, or give the guard an `aside` that does."
        )
    return split_reasoning(reply)[0]


def _after(task: str, *lines: str) -> str:
    return "\n\n".join([task, "\n".join(lines)]) if lines else task
