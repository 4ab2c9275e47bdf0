"""Writes what stands in for a message that is not passed on, in that message's own form."""

import json
import re
from collections.abc import Iterator

from peerscope.gateway.words import is_phrase, words
from peerscope.models.reading import read_json
from peerscope.models.values import Json

NOTICE = "[Withheld: this message could not be verified.]"
_TAGGED = re.compile(r"(<(\w+)>)([^<]*)(</\2>)")


def stand_in(message: str, text: str, schema: Json | None = None, *, routes: bool = False) -> str:
    """`text` in the form of `message`, so that the code which parses it does not crash.

    JSON keeps its keys and types, and tags stay. `text` takes the place of the longest value. A
    value from a list in `schema` stays, since any other would be made up, and so does a name in
    the arguments of a hand-off, for which `routes` is true.
    """
    listed = set(_listed(schema))

    def stays(value: str) -> bool:
        return value in listed or (routes and not is_phrase(value))

    def replaced(value: object, longest: list[str]) -> object:
        match value:
            case dict():
                return {key: replaced(item, longest) for key, item in value.items()}
            case list():
                return [replaced(item, longest) for item in value if _holds(item, longest)]
            case str() if value in longest:
                return longest.pop() and text
            case str():
                return value if stays(value) else NOTICE
        return value if routes or repr(value) in listed else type(value)()

    if (value := json_in(message)) is not None:
        free = sorted((v for v in _leaves(value) if isinstance(v, str) and not stays(v)), key=len)
        written = json.dumps(replaced(value, list(filter(None, free[-1:]))), ensure_ascii=False)
        if words(written) == words(message):
            return message
        return f"```json\n{written}\n```" if "```" in message and schema is None else written
    tags = _TAGGED.findall(message)
    longest = max(tags, key=lambda tag: len(tag[2]), default=None)
    return "\n".join(f"{t[0]}{text if t is longest else NOTICE}{t[3]}" for t in tags) or text


def holds_verdict(message: str, schema: Json | None) -> bool:
    """Whether a message is JSON that no stand-in could withhold.

    A value from a list in `schema` would stay. Numbers and booleans are emptied, but with no text
    beside them to hold the notice, the listener would take them for the sender's own.
    """
    values = list(_leaves(_whole_json(message) or []))
    has_text = any(isinstance(value, str) and value for value in values)
    listed = set(_listed(schema))
    return any(v in listed or repr(v) in listed or not has_text for v in values)


def json_in(message: str) -> Json | list[object] | None:
    """The JSON list that a message is, or the last JSON object that it holds."""
    return read_json(message) if (value := _whole_json(message)) is None else value


def _whole_json(message: str) -> Json | list[object] | None:
    try:
        value = json.loads(message.strip().removeprefix("```json").strip("`"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict | list) else None


def _holds(item: object, texts: list[str]) -> bool:
    return any(found in texts for found in _leaves(item))


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def _listed(schema: object) -> Iterator[str]:
    """Every value that a schema lists, at any depth. One that is no text is given as its repr."""
    if isinstance(schema, dict):
        values = schema["enum"] if isinstance(schema.get("enum"), list) else []
        for value in [*values, *([schema["const"]] if "const" in schema else [])]:
            yield value if isinstance(value, str) else repr(value)
    if isinstance(schema, dict | list):
        for item in schema.values() if isinstance(schema, dict) else schema:
            yield from _listed(item)
