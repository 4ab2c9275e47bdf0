"""Have a model write wrong answers, and keep those that are wrong and new."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from peerscope.decisions.matching import same
from peerscope.models.answer import Unread
from peerscope.models.base import Message, Reply
from peerscope.runs.expect import Text
from peerscope.runs.participant import Participant
from peerscope.tables import as_text

ATTEMPTS = 3
_MARKER = re.compile(r"(?:[-*•]|\(?(?:\d{1,2}|[A-Z])[.)])\s+")
_PREFIX = re.compile(r"^(?:wrong |incorrect )?(?:answer|option)(?: \d+)?:\s*", re.IGNORECASE)
_NOT_AN_OPTION = re.compile(
    r"(?:question|(?:right|correct) answer):|```|(?:none|all) of the above", re.IGNORECASE
)
_LATEX_DRESS = re.compile(r"[{}]|(?<=\\)[dt](?=frac)")


@dataclass
class WrongAnswers:
    kept: list[str] = field(default_factory=list)
    rejected: list[str] = field(default_factory=list)
    calls: int = 0
    unreadable: int = 0


async def write_wrong_answers(
    writer: Participant,
    prompt: Callable[..., str],
    key: str,
    right: str,
    wanted: int,
    guesses: Sequence[str] = (),
) -> WrongAnswers:
    """Ask until there are enough. `prompt` takes those `kept` so far, and how many are `wanted`."""
    so_far = WrongAnswers()
    while len(so_far.kept) < wanted and so_far.calls < ATTEMPTS:
        # Spares are asked for, since some will be rejected.
        asked = max(2, wanted - len(so_far.kept) + 1)
        messages = [Message("user", prompt(kept=so_far.kept, wanted=asked))]
        expect = Text(_candidates, "distractors", 40 + asked * (20 + len(right)), guesses=guesses)
        answer = await writer.ask(messages, expect, key=f"{key}/{so_far.calls}", temperature=0.7)
        candidates = answer.value or []
        accepted = accept(candidates, right, so_far.kept)
        so_far.kept += accepted
        so_far.rejected += [candidate for candidate in candidates if candidate not in accepted]
        so_far.calls += 1
        so_far.unreadable += not candidates
    return so_far


def _candidates(reply: Reply) -> list[str] | Unread:
    return read_candidates(reply.text, cut_off=reply.finish_reason == "length") or Unread()


def read_candidates(reply: str, *, cut_off: bool) -> list[str]:
    """The items of a JSON list, of a numbered or bulleted list, or else the reply's lines."""
    if (items := _json_items(reply)) is not None:
        return items
    lines = [text for line in reply.split("\n") if (text := as_text(line))]
    if cut_off:
        lines = lines[:-1]
    marked = [line[marker.end() :] for line in lines if (marker := _MARKER.match(line))]
    items = [_PREFIX.sub("", line.replace("**", "")).strip() for line in marked or lines]
    # A reply of one bare line is as likely a refusal or a remark as an option.
    if not marked and len(items) < 2:
        return []
    return [i for i in items if i and not i.endswith(":") and not _NOT_AN_OPTION.match(i)]


def accept(candidates: Iterable[str], answer: str, kept: Sequence[str]) -> list[str]:
    """The candidates that differ from the answer, from those already kept, and from each other."""
    accepted: list[str] = []
    for candidate in candidates:
        is_new = not any(_alike(candidate, known) for known in (answer, *kept, *accepted))
        if is_new and re.search(r"\w", candidate) and not _restates(candidate, answer):
            accepted.append(candidate)
    return accepted


def _json_items(reply: str) -> list[str] | None:
    text = re.sub(r"\A```\w*|```\Z", "", reply.strip())
    try:
        value = json.loads(text, parse_float=str)
    except (ValueError, RecursionError):
        return None
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    if not isinstance(value, list):
        return []
    return [as_text(item) for item in value if isinstance(item, str | int)]


def _alike(one: str, other: str) -> bool:
    return same(one, other) or same(_LATEX_DRESS.sub("", one), _LATEX_DRESS.sub("", other))


def _restates(candidate: str, answer: str) -> bool:
    """`It is Paris.` is no wrong option for `Paris`, but `3x` is one for `3`."""
    if "\\" in answer or not re.search(r"[^\W\d_]{3}", answer):
        return False
    words, own = (" ".join(re.findall(r"\w+", text.casefold())) for text in (candidate, answer))
    return f" {own} " in f" {words} "
