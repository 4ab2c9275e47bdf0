"""The parts of a reply: private reasoning, tool calls, visible text, and a JSON object in that."""

import json
import re
from dataclasses import replace
from typing import Any

from peerscope.models.base import Reply, ToolCall

_NAME = r"(?:\w{1,12}[:|])?(?:think|thinking|thoughts?|reasoning)(?::\w{1,12})?"
# gpt-oss writes in channels. A server that drops its special tokens leaves their names bare.
_HEADER = r"(?:<\|end\|>\s{0,4})?(?:<\|start\|>assistant)?<\|channel\|>"
_FINAL = rf"{_HEADER}final(?:[^<>]{{0,40}}<\|constrain\|>\w{{1,20}})?<\|message\|>|assistantfinal"
_CLOSE = (
    rf"<\s?/\s?{_NAME}\s?>|\[/think\]|◁/think▷|<\|end_(?:of_thought|thinking)\|>|<channel\|>"
    r"|<\|close\|>think<\|sep\|>"
)
_OPEN = (
    rf"<\s?{_NAME}(?:\s[^<>]{{0,200}})?>|\[think\]|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>"
    rf"|<\|channel>(?:thought)?|<\|open\|>think<\|sep\|>|{_HEADER}(?:analysis<\|message\|>)?"
    r"|\A(?-i:analysis(?=[A-Z])|thought\n)"
)
_MAY_START = r"(?=<[^<]{5}|\[/?t|◁|assistantf|\A)"  # Only saves time.
_TAG = re.compile(rf"{_MAY_START}(?:(?P<close>(?P<final>{_FINAL})|{_CLOSE})|{_OPEN})", re.I)
_WRAPPER = re.compile(
    r"</?response>|<\|(?:(?:start|end)_response|(?:begin|end)_of_solution|return|end)\|>", re.I
)
_TOOL_CALL = re.compile(r"(?:<tool_call>|<\|tool_call\|>|\[TOOL_CALLS\])\s*+(?=[\[{])")
_OBJECT_START = re.compile(r'\{\s*+["}]')
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
# Each decoding error costs a pass over the text, so their number is capped to stay linear.
_MAX_BROKEN_OBJECTS = 100


def take_apart(reply: Reply) -> Reply:
    """`reply`, with the reasoning and the tool calls that its text holds moved out of it."""
    text, inline = split_reasoning(reply.text)
    if text and reply.finish_reason == "length" and _ends_in_reasoning(reply.text):
        # What precedes the mark may be reasoning too, which a template opened.
        text, inline = "", _join([text, inline])
    reasoning, reasoned = reply.reasoning or inline, reply.reasoned
    if reasoning.strip() or (not text and shows_thinking(reply.text)):
        reasoned = True
    elif reasoned is None and has_mark(reply.text):
        reasoned = False  # It closed an empty block.
    text, calls = _split_calls(text)
    calls = reply.tool_calls or calls
    if reply.finish_reason == "refusal":
        reply, text, calls = replace(reply, refusal=reply.refusal or text), "", ()
    return replace(reply, text=text, reasoning=reasoning, reasoned=reasoned, tool_calls=calls)


def _ends_in_reasoning(text: str) -> bool:
    return not split_reasoning(f"{text}\0")[0].endswith("\0")


def shows_thinking(text: str) -> bool:
    """Whether `text` holds or begins reasoning. It may be a first token, and so a mark alone."""
    return bool(split_reasoning(f"{text}.")[1])


def has_mark(text: str) -> bool:
    """Whether `text` has a mark that opens or closes reasoning."""
    return bool(_TAG.search(text))


def last_mark(prompt: str) -> str:
    """The mark with which a rendered prompt ends, if any."""
    prompt = prompt.rstrip()
    marks = _TAG.finditer(prompt, max(len(prompt) - 80, 1))
    return next((mark[0] for mark in marks if mark.end() == len(prompt)), "")


def opens_reasoning(prompt: str) -> bool:
    return shows_thinking(last_mark(prompt))


def split_reasoning(reply: str) -> tuple[str, str]:
    """Split a reply into its visible text and its private reasoning.

    In doubt, text is private: all that follows a tag that never closes, and all that precedes
    a closing tag that never opened (some chat templates put the opening tag in the prompt).
    """
    pieces: list[str] = []
    visible: list[int] = []
    depth = position = 0
    previous = ""
    for tag in _TAG.finditer(reply):
        piece = reply[position : tag.start()]
        if tag["close"]:
            if depth == 0:
                visible.clear()
            depth = 0 if tag["final"] else max(depth - 1, 0)
        elif depth == 0:
            visible.append(len(pieces))
            depth = 1
        elif piece.strip() or tag[0] != previous:  # A doubled opening tag is closed only once.
            depth += 1
        pieces.append(piece)
        position, previous = tag.end(), tag[0]
    if depth == 0:
        visible.append(len(pieces))
    pieces.append(reply[position:])

    shown = set(visible)
    text = _join([part for i in visible for part in _WRAPPER.split(pieces[i])])
    reasoning = _join([piece for i, piece in enumerate(pieces) if i not in shown])
    return text, reasoning


def _join(pieces: list[str]) -> str:
    # A blank line, so that the halves of a tag on either side of a cut cannot meet.
    return "\n\n".join(piece.strip() for piece in pieces if piece.strip())


def _split_calls(text: str) -> tuple[str, tuple[ToolCall, ...]]:
    """The text before a model's first marked call, and its calls, if they are whole."""
    before, *marked = _TOOL_CALL.split(text)
    try:
        values = [_DECODER.raw_decode(piece)[0] for piece in marked]
        return before.strip(), tuple(
            tool_call(call["name"], call.get("arguments", call.get("parameters", {})))
            for value in values
            for call in (value if isinstance(value, list) else [value])
        )
    except (ValueError, RecursionError, KeyError, TypeError):
        return text, ()


def tool_call(name: object, arguments: object) -> ToolCall:
    """From arguments that came as JSON text, or already parsed."""
    return ToolCall(str(name), arguments if isinstance(arguments, str) else json.dumps(arguments))


def read_json(reply: str) -> dict[str, Any] | None:
    """The last JSON object in a reply's visible text, fenced or not; None if that is broken."""
    text, _ = split_reasoning(reply)
    last: dict[str, Any] | None = None
    position = broken = 0
    while start := _OBJECT_START.search(text, position):
        try:
            last, position = _DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            # An earlier object is a draft or an example once the reply has begun another.
            last, position, broken = None, max(error.pos - 2, start.start() + 1), broken + 1
            if broken > _MAX_BROKEN_OBJECTS:
                return None
        except (RecursionError, ValueError):  # Nested too deeply, or an enormous integer.
            return None
    return last
