"""JSON, JSON Lines, and JSON documents written one after another."""

import json
import re
from dataclasses import dataclass
from typing import Any

from peerscope.errors import InputError
from peerscope.tables import limits
from peerscope.tables.table import Skipped
from peerscope.tables.text import (
    PARQUET,
    WORKBOOKS,
    PathLike,
    decode,
    read_bytes,
    unify_line_ends,
    without_fence,
)

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"(?:[\s,\ufeff\x1e]+|(?:#|//)[^\n]*)*+")
_OPENING = re.compile(r"""\{\s*+(?:["'}]|/[/*]|$)|\[\s*+(?:[\[\]{"]|/[/*]|$|[-\d.,\s]++\]\s*+$)""")
_STRING_OR_EXTRA = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*+[\]}])', re.DOTALL)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


@dataclass(frozen=True, slots=True)
class Document:
    """One top-level JSON value and the line on which it starts."""

    line: int
    value: Any


@dataclass(frozen=True, slots=True)
class Documents:
    """The JSON values of a file: one for JSON, and one a readable line for JSON Lines."""

    path: str
    items: tuple[Document, ...]
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()


def read_documents(path: PathLike) -> Documents | None:
    """The JSON values in a file, as they are. None if it is another kind of file, such as CSV."""
    data = read_bytes(path)
    if data.startswith((PARQUET, *WORKBOOKS)):
        return None
    text, notes, _ = decode(data, path)
    text = without_fence(text)
    return parse_documents(text, path, notes) if looks_like_json(text) else None


def looks_like_json(text: str) -> bool:
    """Whether it opens as JSON does, or is JSON Lines after a banner or a cut first line."""
    if _OPENING.match(text, _skip(text, 0)):
        return True
    lines = [line.strip() for line in text[: 1 << 20].split("\n", 8)[:8] if line.strip()]
    objects = sum(line.startswith('{"') and line.endswith("}") for line in lines)
    return objects > 0 and objects >= len(lines) / 2


def parse_documents(text: str, path: PathLike, notes: tuple[str, ...] = ()) -> Documents:
    text = unify_line_ends(text)
    items, error = _parse_stream(text, path)
    skipped: list[Skipped] = []
    if error and is_line_by_line(text):
        items, skipped = parse_lines(text, path)
    elif error:
        items, error = _parse_stream(_without_extras(text), path)
        if error and items and error.lineno > error.doc.rstrip().count("\n"):
            skipped = [Skipped(error.lineno, "the last record is cut short")]
        elif error:
            raise _not_json(path, error)
    if not items:
        cause = f" ({skipped[0]})" if skipped else ""
        raise InputError(f"{path} holds no JSON that can be read{cause}. Check how it was saved.")
    return Documents(str(path), tuple(items), tuple(skipped), notes)


def _skip(text: str, position: int) -> int:
    gap = _BETWEEN.match(text, position)
    return gap.end() if gap else position


def _parse_stream(text: str, path: PathLike) -> tuple[list[Document], json.JSONDecodeError | None]:
    """The documents up to the first fault, and that fault."""
    items: list[Document] = []
    line, counted, start = 1, 0, _skip(text, 0)
    while start < len(text):
        line += text.count("\n", counted, start)
        try:
            value, end = _parse_value(text, start, f"{path}, line {line}")
        except json.JSONDecodeError as error:
            return items, error
        items.append(Document(line, value))
        counted, start = start, _skip(text, end)
    return items, None


def is_line_by_line(text: str) -> bool:
    """Whether it is JSON Lines: most lines start a record, unlike those of indented JSON."""
    lines = [line.strip() for line in text.split("\n", 200)[:200] if _skip(line, 0) < len(line)]
    if len(lines) < 2 or lines[0].endswith(("[", "{")):
        return False
    if lines[0].startswith("[") and not lines[0].endswith("]"):
        return False
    return sum(line.startswith(("{", "[")) for line in lines) >= len(lines) / 2


def parse_lines(text: str, path: PathLike) -> tuple[list[Document], list[Skipped]]:
    items: list[Document] = []
    skipped: list[Skipped] = []
    lines = text.rstrip().split("\n")
    for number, line in enumerate(lines, 1):
        found, error = _parse_stream(line, path)
        if error:
            found, error = _parse_stream(_without_extras(line), path)
        if error is None:
            items += [Document(number, item.value) for item in found]
        elif number == len(lines):
            skipped.append(Skipped(number, "the last line is cut short or is not JSON"))
        else:
            detail = f"{_cause(error)}, column {error.colno}"
            skipped.append(Skipped(number, "not JSON", detail=detail))
    return items, skipped


def _parse_value(text: str, start: int, where: str) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise _too_deep(where) from None
    except json.JSONDecodeError:
        raise
    except ValueError:
        raise json.JSONDecodeError("A number is too long", text, start) from None
    if text.count("[", start, end) + text.count("{", start, end) > limits.MAX_DEPTH:
        _check_depth(value, where, limits.MAX_DEPTH)
    if _SURROGATE.search(text, start, end):
        # Half of a surrogate pair, left by cutting text, cannot be printed or stored.
        value = _DECODER.decode(
            json.dumps(value, ensure_ascii=False).encode("utf-8", "replace").decode()
        )
    return value, end


def _check_depth(value: object, where: str, room: int) -> None:
    if isinstance(value, dict | list):
        if not room:
            raise _too_deep(where)
        for child in value.values() if isinstance(value, dict) else value:
            _check_depth(child, where, room - 1)


def _too_deep(where: str) -> InputError:
    return InputError(f"{where}: JSON is nested over {limits.MAX_DEPTH} levels deep. Flatten it.")


def _without_extras(text: str) -> str:
    """Blank out the comments and trailing commas that people type, keeping every position."""
    for pattern in (_STRING_OR_EXTRA, _STRING_OR_LAST_COMMA):
        text = pattern.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)
    return text


def _cause(error: json.JSONDecodeError) -> str:
    return error.msg[0].lower() + error.msg[1:].removesuffix(" starting at")


def _not_json(path: PathLike, error: json.JSONDecodeError) -> InputError:
    return InputError(
        f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({_cause(error)}). "
        "Correct it there, or export the file again if it was cut short."
    )
