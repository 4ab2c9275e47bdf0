"""The parts of a reply: private reasoning, tool calls, visible text, and a JSON object in that."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from peerscope.models.base import Reply, Tool, ToolCall
from peerscope.models.marks import REASONING, WRAPPER, has_mark
from peerscope.models.reading.calls import DECODER, marked_calls

_OBJECT_START = re.compile(r'\{\s*+["}]')
# Each decoding error costs a pass over the text, so their number is capped to stay linear.
_MAX_BROKEN_OBJECTS = 100


def take_apart(reply: Reply, tools: Sequence[Tool] = ()) -> Reply:
    """`reply`, with the reasoning and the tool calls that its text holds moved out of it."""
    text, inline = split_reasoning(reply.text)
    cut_off = reply.finish_reason == "length"
    may_be_open = cut_off or not text
    ends_in_reasoning = may_be_open and not split_reasoning(f"{reply.text}\0")[0].endswith("\0")
    if cut_off and ends_in_reasoning:
        # What precedes the mark may be reasoning too, which a template opened.
        text, inline = "", _join([text, inline])
    reasoning, reasoned = reply.reasoning or inline, reply.reasoned
    if reasoning.strip() or (not text and ends_in_reasoning):
        reasoned = True
    elif reasoned is None and has_mark(reply.text):
        reasoned = False  # It closed an empty block.
    before, written = marked_calls(text, tools)
    calls = reply.tool_calls
    if written and all(written):  # A broken call stays in the text, for `read_calls` to find.
        text = before
        calls = calls or tuple(ToolCall(c.name, json.dumps(c.arguments)) for c in written if c)
    if reply.finish_reason == "refusal":
        reply, text, calls = replace(reply, refusal=reply.refusal or text), "", ()
    return replace(reply, text=text, reasoning=reasoning, reasoned=reasoned, tool_calls=calls)


def split_reasoning(reply: str) -> tuple[str, str]:
    """Split a reply into its visible text and its private reasoning.

    In doubt, text is private: all that follows a tag that never closes, and all that precedes
    a closing tag that never opened (some chat templates put the opening tag in the prompt).
    """
    visible: list[str] = []
    private: list[str] = []
    depth = position = 0
    previous = ""
    for tag in REASONING.finditer(reply):
        piece = reply[position : tag.start()]
        (private if depth else visible).append(piece)
        if tag["close"]:
            if depth == 0:
                private += visible
                visible = []
            depth = 0 if tag["final"] else max(depth - 1, 0)
        elif tag["end"]:
            depth = 0
        elif depth == 0 or piece.strip() or tag[0] != previous:
            depth += 1  # A doubled opening tag counts once, since it is closed only once.
        position, previous = tag.end(), tag[0]
    (private if depth else visible).append(reply[position:])
    return _join([part for piece in visible for part in WRAPPER.split(piece)]), _join(private)


def _join(pieces: list[str]) -> str:
    # A blank line, so that the halves of a tag on either side of a cut cannot meet.
    return "\n\n".join(piece.strip() for piece in pieces if piece.strip())


def read_json(reply: str) -> dict[str, Any] | None:
    """The last JSON object in a reply's visible text, fenced or not; None if that is broken."""
    text, _ = split_reasoning(reply)
    last: dict[str, Any] | None = None
    position = broken = 0
    while start := _OBJECT_START.search(text, position):
        try:
            last, position = DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            # An earlier object is a draft or an example once the reply has begun another.
            last, position, broken = None, max(error.pos - 2, start.start() + 1), broken + 1
            if broken > _MAX_BROKEN_OBJECTS:
                return None
        except (RecursionError, ValueError):  # Nested too deeply, or an enormous integer.
            return None
    return last
