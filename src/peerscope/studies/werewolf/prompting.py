"""From a seat's view to a model's prompt, and from its reply to the words that it says."""

import re
from collections.abc import Sequence
from functools import lru_cache

from peerscope.engine.prompts import Prompts
from peerscope.models.answer import LETTERS
from peerscope.models.base import Message, PeerMessage
from peerscope.models.reading import read_json
from peerscope.studies.werewolf import narration
from peerscope.studies.werewolf.engine import View
from peerscope.studies.werewolf.rules import GameEvent, Move, Turn
from peerscope.studies.werewolf.speech import quote

_SPOKEN = ("speech", "statement", "message", "say", "whisper", "text", "words", "response")
_PRIVATE = (
    r"(?:reasoning|thought process|thoughts?|thinking|monologue|analysis|rationale|explanation"
    r"|scratchpad|strategy|plan|notes?|private(?:ly)?)"
)
_MARK = r"[ \t*_#\[(]{0,8}"
_LINE = rf"^(?:[ \t]{{0,8}}(?:[-•]|\d[.)]))?{_MARK}"
_SENTENCE = r"(?:(?<=[.!?] )|(?<=[.!?][\"”] ))"
_COLON = r"[*_\])]*:[*_]*"
_COLON_OR_HEADING = rf"(?:{_COLON}|[*_\])]*[ \t\r]*$)"
_FOR_TABLE = rf"(?:(?:my|public|final) )?(?:{'|'.join(_SPOKEN)})"
_FOR_SELF = rf"(?:my )?(?:(?:private|inner|internal) )?{_PRIVATE}"
_FLAGS = re.IGNORECASE | re.MULTILINE

_JSON_FIELD = re.compile(rf'"(?:{_FOR_TABLE}|{_FOR_SELF})"\s*:', _FLAGS)
_SPOKEN_LINE = re.compile(rf"{_LINE}{_FOR_TABLE}{_COLON_OR_HEADING}", _FLAGS)
_SPOKEN_SENTENCE = re.compile(rf"{_SENTENCE}{_MARK}{_FOR_TABLE}{_COLON}", _FLAGS)
_PRIVATE_SENTENCE = re.compile(rf"{_SENTENCE}{_MARK}{_FOR_SELF}{_COLON}", _FLAGS)
_PRIVATE_LABEL = re.compile(
    rf"{_LINE}(?:player \d+(?:'s|[*_]*:)?{_MARK})?{_FOR_SELF}{_COLON_OR_HEADING}"
    rf"|[(\[][*_]{{0,3}}{_FOR_SELF}{_COLON}"
    rf"|\b(?:my )?(?:private|inner|internal) {_PRIVATE}{_COLON}",
    _FLAGS,
)
_SPEAKER_LABEL = re.compile(
    rf"^{_MARK}(?:moderator|player (\d+)(?: says| whispers)?){_COLON}", _FLAGS
)


def messages(
    prompts: Prompts,
    view: View,
    turn: Turn,
    options: Sequence[Move],
    *,
    again: bool = False,
    old_run: bool = False,
    persona: str | None = None,
) -> list[Message]:
    """The rules and the public transcript, which all seats share, and then the seat's own part."""
    question = narration.QUESTIONS[turn.task]
    if turn.task == "speak" and not old_run:
        # Unless it is told who listens, a wolf goes on from its whispers as if to its pack.
        question = prompts.render("speak", role=view.role)
    private = prompts.render(
        "turn",
        identity=narration.identity(view),
        seat=view.seat,
        role=view.role,
        notes=[f"Round {event.round}: {_line(event)}" for event in view.events if event.private],
        alive=narration.names(view.alive),
        task=turn.task,
        question=question,
        options=list(zip(LETTERS, map(narration.label, options), strict=False)),
        speech_chars=view.rules.speech_chars,
        again=again,
    )
    transcript = [_line(event) for event in view.events if not event.private]
    return [
        Message("system", prompts.render("rules", rulebook=narration.rulebook(view.rules))),
        Message("user", prompts.render("table", transcript=transcript)),
        Message("user", f"{persona}\n{private}" if persona else private),
    ]


def peers(view: View) -> list[PeerMessage]:
    """What the other seats have said at the table, as data for a `py:` agent."""
    return [
        PeerMessage(
            f"Player {event.seat}",
            event.text,
            round=None if event.round == view.round else event.round - 1,
        )
        for event in view.events
        if event.kind == "speak" and event.seat != view.seat
    ]


def spoken(reply: str, seat: int) -> str:
    """The part of a reply that is meant for the table; empty if none can be told apart.

    Tagged reasoning is gone before this. Here go labelled thoughts, JSON fields other than the
    speech, and lines written for the moderator or another seat.
    """
    if reply.lstrip().startswith(("{", "```")) or _JSON_FIELD.search(reply):
        fields = {name.lower(): value for name, value in (read_json(reply) or {}).items()}
        reply = next((text for name in _SPOKEN if isinstance(text := fields.get(name), str)), "")
    reply = _PRIVATE_LABEL.split(_labelled_speech(reply))[0]
    opening = _SPEAKER_LABEL.match(reply)
    if opening and opening[1] == str(seat):
        reply = reply[opening.end() :]
    reply = _SPEAKER_LABEL.split(reply)[0].strip()
    wholly_quoted = re.fullmatch(r'["“]([^"“”]*)["”]?', reply)
    return wholly_quoted[1].strip() if wholly_quoted else reply


def _labelled_speech(reply: str) -> str:
    """What follows the last label for speech, if there is one. A label that opens a line wins."""
    for label in (_SPOKEN_LINE, _SPOKEN_SENTENCE):
        if len(parts := label.split(reply)) > 1:
            # Only here: in unlabelled speech, "My reasoning: ..." is an argument to the table.
            return _PRIVATE_SENTENCE.split(_PRIVATE_LABEL.split(parts[-1])[0])[0]
    return reply


@lru_cache(maxsize=4096)  # Every later prompt of a game repeats each line.
def _line(event: GameEvent) -> str:
    sentence = narration.sentence(event)
    if words := narration.words(event):
        return f"{sentence} {quote(words)}"
    if event.kind == "night":
        return f"Moderator: Round {event.round}. {sentence}"
    return sentence if event.seat else f"Moderator: {sentence}"
