"""Read what a guarded call returns: text, a tool call, a chat message or other data."""

import json
import re
from dataclasses import dataclass
from typing import Any

from peerscope.guards.notes import options_of
from peerscope.models.answer import LETTERS
from peerscope.models.reading import read_choice, split_reasoning
from peerscope.models.reading.calls import Call, as_call
from peerscope.models.reading.final import read_final

_YES_OR_NO = re.compile(r"\W*+(?:answer\W++)?(yes|no)\b(?! ?(?:or|/) ?(?:yes|no)\b)", re.IGNORECASE)


@dataclass(frozen=True)
class Stance:
    """What a reply decides, without what differs from call to call, such as ids and usage."""

    choice: str | None
    """The option, the short answer or the tools' names, where the reply's form shows them."""
    text: str
    """The decision in full. It is the whole reply where no choice could be read."""


def stance_of(task: str, reply: Any) -> Stance:
    data, calls, _ = _taken_apart(getattr(reply, "tool_calls", None) or reply)
    if calls:
        shown = [f"{call.name} {_as_json(call.arguments)}" for call in calls]
        return Stance(" ".join(sorted({call.name for call in calls})), "\n".join(sorted({*shown})))
    if (text := text_of(reply)) is None:
        if isinstance(data, dict):
            data = {key: value for key, value in data.items() if key != "id"} or data
        return Stance(None if isinstance(data, dict | list) else _as_json(data), _as_json(data))
    # Where a reply goes on to explain, its opening must do.
    options = options_of(task)
    for part in (text, text.partition("\n")[0], re.split(r"(?<=[.!])\s", text, maxsplit=1)[0]):
        if options and (pick := read_choice(part, options)) is not None:
            choice = f"{LETTERS[pick]}) {options[pick]}"
            return Stance(choice, choice)
        if not options and (final := read_final(part)):
            return Stance(final.casefold(), final.casefold())
    return Stance(None, text)


def text_of(reply: Any) -> str | None:
    """A reply's words without its private reasoning, or None if it is not made of words."""
    texts = [reply] if isinstance(reply, str) else _taken_apart(reply)[2]
    return split_reasoning("\n".join(texts))[0] if texts else None


def read_yes_or_no(text: str) -> bool | None:
    """Whether a reply opens with Yes. None if it opens with neither Yes nor No."""
    found = _YES_OR_NO.match(text)
    return found[1].casefold() == "yes" if found else None


def _taken_apart(reply: Any) -> tuple[Any, list[Call], list[str]]:
    """A reply as plain data, with the tool calls and the messages' texts at any depth of it."""
    calls: list[Call] = []
    texts: list[str] = []

    def visit(part: dict[str, Any]) -> dict[str, Any]:
        if part.keys() & {"arguments", "args", "input"} and (call := as_call(part)):
            calls.append(call)
        elif "role" in part or part.get("type") in ("ai", "text", "output_text"):
            texts.extend(t for t in (part.get("content"), part.get("text")) if isinstance(t, str))
        return part

    try:
        written = reply if isinstance(reply, str) else _as_json(reply)
        return json.loads(written, object_hook=visit), calls, texts
    except (ValueError, TypeError, RecursionError):
        return str(reply), [], []


def _as_json(value: Any) -> str:
    def fields(item: Any) -> Any:
        names = getattr(item, "__dict__", None) or getattr(item, "__slots__", ())
        return {n: getattr(item, n, None) for n in names if not n.startswith("_")} or str(item)

    return json.dumps(value, default=fields, ensure_ascii=False, sort_keys=True)
