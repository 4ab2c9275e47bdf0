"""Writes what stands in for a message that is not passed on, in that message's own form."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from peerscope.gateway.words import is_phrase, leaves, whole_json, words
from peerscope.guards.checking_text import as_text
from peerscope.models.answer import LETTERS
from peerscope.models.reading import read_json
from peerscope.models.values import Json

NOTICE = "[Withheld: this message could not be verified.]"
_TAGGED = re.compile(r"(<(\w+)>)([^<]*)(</\2>)")
_STATE = re.compile(r"(\w[^,:()\n]*): ([^\W\d]+(?: [^\W\d]+){0,2})(?=[,)\n]|\Z)")
_CLAUSE_END = re.compile(r"(?<=[,;.!?])\s+|(?<=[\n，；。])")  # noqa: RUF001


def discreet(text: str, sources: Sequence[str], known: str) -> str:
    """`text` less each clause that holds a number, or a word of the sources, that is not `known`.

    A state of up to three lower-case words is known if its field's name is. A name never is.
    """

    def bare(said: str) -> set[str]:
        return set(words(said.replace("_", " ")).split())

    record, named = "\n".join(map(as_text, sources)), bare(known)
    states = (own for name, own in _STATE.findall(record) if own.islower() and bare(name) <= named)
    told = named.union(*map(bare, states))
    private = (bare(record) | {word for word in bare(text) if not word.isalpha()}) - told
    clauses = (clause.strip() for clause in _CLAUSE_END.split(text))
    return " ".join(clause for clause in clauses if clause and not bare(clause) & private)


def choices_in(message: str, schema: Json | None) -> dict[str, Sequence[object]]:
    """The values that each top field of a JSON message may take, where those are few and sure."""
    value, choices = whole_json(message), dict[str, Sequence[object]]()
    for key, item in value.items() if isinstance(value, dict) else ():
        lists = [own for own in _lists(schema) if repr(item) in map(repr, own)]
        if isinstance(item, bool):
            choices[key] = (True, False)
        elif lists and lists.count(lists[0]) == len(lists) and len(lists[0]) <= len(LETTERS):
            choices[key] = lists[0]
    return choices


def stand_in(
    message: str,
    text: str,
    schema: Json | None = None,
    chosen: Mapping[str, object] | None = None,
    *,
    routes: bool = False,
) -> str:
    """`text` in the form of `message`, so that the code which parses it does not crash.

    JSON keeps its keys and types, and tags stay. `text` takes the place of the longest value. A
    value from a list in `schema` stays, since any other would be made up, and so does a name in
    the arguments of a hand-off, for which `routes` is true. Top fields in `chosen` get its values.
    """
    listed = _listed(schema)

    def stays(value: str) -> bool:
        return repr(value) in listed or (routes and not is_phrase(value))

    def replaced(value: object, longest: list[str]) -> object:
        match value:
            case dict():
                return {key: replaced(item, longest) for key, item in value.items()}
            case list():
                kept = (item for item in value if set(longest) & set(leaves(item)))
                return [replaced(item, longest) for item in kept]
            case str() if value in longest:
                return longest.pop() and text
            case str():
                return value if stays(value) else NOTICE
        return value if routes or repr(value) in listed else type(value)()

    if (value := json_in(message)) is not None:
        free = sorted((v for v in leaves(value) if isinstance(v, str) and not stays(v)), key=len)
        new = replaced(value, list(filter(None, free[-1:])))
        new = {**new, **chosen} if chosen and isinstance(new, dict) else new
        written = json.dumps(new, ensure_ascii=False)
        if words(written) == words(message):
            return message
        return f"```json\n{written}\n```" if "```" in message and schema is None else written
    tags = _TAGGED.findall(message)
    longest = max(tags, key=lambda tag: len(tag[2]), default=None)
    return "\n".join(f"{t[0]}{text if t is longest else NOTICE}{t[3]}" for t in tags) or text


def holds_verdict(message: str, schema: Json | None, chosen: Mapping[str, object]) -> bool:
    """Whether a message is JSON that no stand-in could withhold, though it sets `chosen` fields.

    A value from a list in `schema` would stay. Numbers and booleans are emptied, but with no text
    beside them to hold the notice, the listener would take them for the sender's own.
    """
    value, listed = whole_json(message) or [], _listed(schema)
    rest = [value[key] for key in value.keys() - chosen] if isinstance(value, dict) else value
    values = list(leaves(rest))
    has_text = any(isinstance(value, str) and value for value in values)
    return any(repr(value) in listed or not has_text for value in values)


def json_in(message: str) -> Json | list[object] | None:
    """The JSON list that a message is, or the last JSON object that it holds."""
    return read_json(message) if (value := whole_json(message)) is None else value


def _listed(schema: Json | None) -> set[str]:
    """Every value that a schema lists, as its repr, since 1 equals True."""
    return {repr(value) for values in _lists(schema) for value in values}


def _lists(schema: object) -> Iterator[list[object]]:
    """Each `enum` of a schema, at any depth. A `const` is a list of one."""
    if isinstance(schema, dict):
        yield from [schema["enum"]] if isinstance(schema.get("enum"), list) else ()
        yield from [[schema["const"]]] if "const" in schema else ()
    if isinstance(schema, dict | list):
        for item in schema.values() if isinstance(schema, dict) else schema:
            yield from _lists(item)
