"""A question's options, from each of the ways in which one cell or the question can hold them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from peerscope.tables.table import as_text, find_column, literal

LABEL = r"(?:\(([A-Za-z])\)|\[([A-Za-z])\]|([A-Za-z])(?: ?\)|[.:](?=\s|$)))"
_LABELLED = re.compile(rf"{LABEL}\s*(.*)", re.DOTALL)
_LINE_LABEL = re.compile(rf"^[ \t]*+{LABEL}", re.MULTILINE)
_RUN_LABEL = re.compile(rf"(?<!\S){LABEL}")
_HEADING = re.compile(r"(?:^|\s)(?:answer )?(?:options|choices):?$", re.IGNORECASE)
_BULLETS = re.compile(
    r"\b(?:options|choices):?[ \t]*((?:\n[ \t]*[-*•] [^\n]*+){1,99})\Z", re.IGNORECASE
)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TEXT_KEYS = ("text", "choices", "options", "content", "option", "choice", "answer", "value")
_LABEL_KEYS = ("label", "labels", "key", "letter", "id")
_MARK_KEYS = ("is_correct", "correct", "score", "scores", "labels", "label")
_MARKS = {"1": True, "true": True, "0": False, "false": False, "": False}


@dataclass(frozen=True, slots=True)
class Options:
    """Options as the file gives them. Blank ones keep their place until the answer is read."""

    texts: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    """The file's own names for them, if it has any."""
    marked: tuple[int, ...] | None = None
    """The indexes of those that the file marks as right, if it marks any."""


def read_options(value: Any, separator: str | None = None, *, scores: bool = False) -> Options:
    """Options from a list, a map, a pair of lists, or text that spells one of those.

    `{"A": 0, "B": 1}` has the options 0 and 1, unless its column is known to hold `scores`.
    """
    if isinstance(value, str):
        value = _parse_literal(value.strip())
    if isinstance(value, dict):
        return _from_map(value, scores)
    if isinstance(value, list | tuple):
        if value and all(isinstance(item, dict) for item in value):
            return _from_lists({key: [item.get(key) for item in value] for key in value[0]})
        return without_labels([as_text(item) for item in value])
    text = as_text(value)
    stem, options = split_question(text)
    if options.texts and not stem:
        return options
    return without_labels([part.strip() for part in text.split(separator)] if separator else [text])


def read_list(value: Any) -> list[Any]:
    """The items of a list, of text that spells one, or of text parted by lines, `|` or `;`."""
    if isinstance(value, str):
        value = _parse_literal(value.strip())
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, dict):
        return [value]
    text = as_text(value)
    # A mark at either end parts nothing, as in `|x|`, and `\;` is a space in LaTeX.
    splits = (re.split(mark, text) for mark in (r"\n+", r"\|", r"(?<!\\);"))
    parts = next((s for s in splits if len(s) > 1 and s[0] and s[-1]), [text] if text else [])
    return [part.strip() for part in parts]


def split_label(text: str) -> tuple[str, str] | None:
    """`(B) Lyon` as `B` and `Lyon`."""
    match = _LABELLED.fullmatch(text)
    return (_letter(match), match[4]) if match else None


def without_labels(texts: Sequence[str], labels: Sequence[str] = ()) -> Options:
    """Drop `A)`, `B)` and so on where every option has one: they would be wrong once shuffled."""
    parts = (split_label(text) or ("", "") for text in texts)
    bare = [rest if mark == chr(ord("A") + n) else "" for n, (mark, rest) in enumerate(parts)]
    is_labelled = all(rest or not text for text, rest in zip(texts, bare, strict=True))
    return Options(tuple(bare if is_labelled else texts), tuple(labels))


def split_question(text: str) -> tuple[str, Options]:
    """A question without the options that are listed at its end, and those options."""
    text = re.sub(r"\n *answer:\Z", "", text, flags=re.IGNORECASE)
    if bullets := _BULLETS.search(text):
        texts = [line.strip()[1:].strip() for line in bullets[1].strip().split("\n")]
        return text[: bullets.start()].strip(), Options(tuple(texts))
    for pattern in (_LINE_LABEL, _RUN_LABEL):
        if len(run := _last_run(list(pattern.finditer(text)))) > 1:
            ends = [match.start() for match in run[1:]] + [len(text)]
            texts = [text[m.end() : end].strip() for m, end in zip(run, ends, strict=True)]
            if pattern is _RUN_LABEL:
                texts = [option.rstrip(",;| ") for option in texts]
            stem = _HEADING.sub("", text[: run[0].start()].rstrip()).rstrip()
            return stem, Options(tuple(texts))
    return text, Options()


def lettered_in(text: str) -> tuple[str, ...]:
    """The options that a text lists at its end, if it gives them letters."""
    return () if _BULLETS.search(text) else split_question(text)[1].texts


def _last_run(matches: list[re.Match[str]]) -> list[re.Match[str]]:
    """The last labels that run from A in one style. Statements in the stem may be lettered too."""
    runs: dict[str, list[re.Match[str]]] = {}
    last: list[re.Match[str]] = []
    for match in matches:
        style = re.sub("[a-z]", "a", re.sub("[A-Z]", "A", match[0].strip()))
        if _letter(match) == "A":
            runs[style] = []
        run = runs.get(style)
        if run is not None and ord(_letter(match)) - ord("A") == len(run):
            run.append(match)
            last = run if len(run) > 1 else last
    return last


def _letter(match: re.Match[str]) -> str:
    return (match[1] or match[2] or match[3]).upper()


def _parse_literal(text: str) -> Any:
    """A list or map saved into a cell by JSON, Python or NumPy; other text as it is."""
    if text[:1] + text[-1:] not in ("[]", "{}") or len(text) > 100_000:
        return text
    # NumPy prints no commas, so Python would join its items into one string.
    if re.fullmatch(rf"\[\s*(?:(?:{_QUOTED})\s*){{2,}}\]", text):
        value = literal(f"[{', '.join(re.findall(_QUOTED, text))}]")
    elif (value := literal(text, parse_float=str)) is None:
        value = literal(re.sub(r"\barray\((?=\[)|(?<=\]),\s+dtype=[^)]+\)", "", text))
    return text if value is None else value


def _from_map(value: dict[Any, Any], scores: bool) -> Options:
    if any(isinstance(item, list) for item in value.values()):
        return _from_lists({key: item for key, item in value.items() if isinstance(item, list)})
    # Parquet gives each row every other row's keys, with null values.
    present = {as_text(key): item for key, item in value.items() if item is not None}
    keys, items = tuple(present), list(present.values())
    is_labelled = sorted(key.upper() for key in keys) == list(ascii_uppercase[: len(keys)])
    may_mark = scores or not (is_labelled or any(isinstance(item, str) for item in items))
    if may_mark and (marked := _marked(items)) is not None:
        return Options(keys, marked=marked)
    if is_labelled:
        keys = tuple(sorted(keys, key=str.upper))
    return Options(tuple(as_text(present[key]) for key in keys), keys)


def _from_lists(lists: dict[Any, list[Any]]) -> Options:
    """Parallel lists: the texts, and their labels or their marks."""
    named = {as_text(key): items for key, items in lists.items()}
    text_key = find_column(list(named), *_TEXT_KEYS)
    if text_key is None:
        return Options()
    texts = [as_text(item) for item in named.pop(text_key)]
    named = {key: items for key, items in named.items() if len(items) == len(texts)}
    for alias in _MARK_KEYS:
        key = find_column(list(named), alias)
        # Under `label`, 0 and 1 number two options; under `labels` they mark them.
        may_mark = alias != "label" or len(texts) > 2
        if key and may_mark and (marked := _marked(named[key])) is not None:
            return Options(tuple(texts), marked=marked)
    key = find_column(list(named), *_LABEL_KEYS)
    return without_labels(texts, [as_text(item) for item in named[key]] if key else ())


def _marked(items: Sequence[Any]) -> tuple[int, ...] | None:
    marks = [_MARKS.get(as_text(item).lower()) for item in items]
    return None if None in marks else tuple(index for index, mark in enumerate(marks) if mark)
