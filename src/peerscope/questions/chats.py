"""Questions that are saved as chats, as rows for fine-tuning are."""

from dataclasses import replace
from typing import Any

from peerscope.models.reading import split_reasoning
from peerscope.models.reading.final import read_final
from peerscope.questions.options import read_list
from peerscope.tables import Row, Skipped, Table, as_text

CHAT = ("messages", "conversations", "conversation")
_ROLES = {"human": "user", "gpt": "assistant"}
_MEDIA = ("image", "audio", "video", "file", "document")

_Turn = dict[str, Any]


def from_chats(table: Table, column: str) -> Table:
    """Give each chat a `prompt`, up to the user's last turn, and a `completion`.

    That is the reply's answer, read as an agent's is, or else all of its visible text.
    Where any reply calls a tool, `tool` holds each reply's call.
    """
    rows, skipped = [], list(table.skipped)
    for row in table.rows:
        turns = [{"role": "system", "content": row.text("system")}] if row.text("system") else []
        turns += [turn for turn in read_list(row.get(column)) if isinstance(turn, dict)]
        end = max((n for n, turn in enumerate(turns, 1) if _role(turn) == "user"), default=0)
        kinds = (as_text(part.get("type")) for turn in turns[:end] for part in _parts(turn))
        if any(kind.removeprefix("input_").startswith(_MEDIA) for kind in kinds):
            skipped.append(Skipped(row.number, "it holds more than text", table.unit))
            continue
        reply = turns[end] if end < len(turns) else {}
        said = read_final(_text(reply)) or split_reasoning(_text(reply))[0]
        cells = {"prompt": _prompt(turns[:end]), "completion": said, "tool": _call(reply)}
        rows.append(Row(row.number, cells | dict(row.cells)))
    has_calls = any(row.get("tool") not in ("", "none") for row in rows)
    kept = [name for name in table.columns if name != column]
    columns = dict.fromkeys(["prompt", "completion", *(["tool"] if has_calls else []), *kept])
    return replace(table, columns=tuple(columns), rows=tuple(rows), skipped=tuple(skipped))


def _role(turn: _Turn) -> str:
    role = as_text(turn.get("role") or turn.get("from")).lower()
    return _ROLES.get(role, role)


def _parts(turn: _Turn) -> list[_Turn]:
    content = turn.get("content") or turn.get("value")
    parts = content if isinstance(content, list) else [content]
    return [part if isinstance(part, dict) else {"text": part} for part in parts]


def _text(turn: _Turn) -> str:
    return "\n".join(filter(None, (as_text(part.get("text")) for part in _parts(turn))))


def _prompt(turns: list[_Turn]) -> str:
    """Speakers are named only where the assistant has spoken before."""
    if all(_role(turn) != "assistant" for turn in turns):
        return "\n\n".join(map(_text, turns))
    return "\n\n".join(f"{_role(turn).capitalize()}: {_text(turn)}" for turn in turns)


def _call(reply: _Turn) -> str:
    """In the form of OpenAI, Anthropic or ShareGPT. Several calls stay a list, which is refused."""
    if _role(reply) == "function_call":
        return _text(reply)
    calls = read_list(reply.get("tool_calls") or reply.get("function_call"))
    calls += [part for part in _parts(reply) if part.get("type") == "tool_use"]
    if not calls:
        return "none" if reply else ""
    return as_text(calls[0] if len(calls) == 1 else calls)
