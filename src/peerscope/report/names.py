"""Long names, fitted to a few short lines in which they can still be told apart."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, chop_cells

from peerscope.report.text import printable, shortened

# A word ends with its separator, as in `org/model-1.7b`. A long one also ends before a capital.
_WORD_END = re.compile(r"(?<=[ /_:@-])|(?<=[.,])(?!\d)")
_CAPITAL = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_LONGEST_WORD = 22
_GAP = "…"


def fitted(names: Iterable[str], width: int = 22, lines: int = 3) -> list[str]:
    """Each name, wrapped between its words. One that is too long loses words that others share.

    Names that differ are never shown alike.
    """
    names = list(names)
    words = {name: _words(name, width) for name in names}
    shown, seen = {}, Counter[str]()
    for name, own in words.items():
        text = _wrapped(own, width)
        if text.count("\n") >= lines:
            text = _abridged(own, list(words.values()), width, lines)
        seen[text] += 1
        shown[name] = text if seen[text] == 1 else f"{text} ({seen[text]})"
    return [shown[name] for name in names]


def _words(name: str, width: int) -> list[str]:
    words = _WORD_END.split(" ".join(printable(shortened(name)).split()))
    words = [part for w in words for part in (_CAPITAL.split(w) if len(w) > width else [w])]
    return [
        piece
        for word in words
        for piece in (chop_cells(word, width - 2) if cell_len(word) > _LONGEST_WORD else [word])
    ]


def _wrapped(words: Iterable[str], width: int) -> str:
    lines = [""]
    for word in words:
        if lines[-1] and word != _GAP and cell_len((lines[-1] + word).rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return "\n".join(line.rstrip() for line in lines)


def _abridged(own: list[str], everyone: Sequence[list[str]], width: int, lines: int) -> str:
    """Shorten a name to the words where it differs from the others, and then as much as fits."""

    def written(places: set[int]) -> str:
        marks = sorted(places | {0} | {place + 1 for place in places})
        return _wrapped((own[at] if at in places else _GAP for at in marks if at < len(own)), width)

    differences = {
        next((at for at, (a, b) in enumerate(zip(own, other, strict=False)) if a != b), None)
        for other in everyone
    }
    kept: set[int] = set()
    telling = sorted(at for at in differences if at is not None)
    for places in ([*telling, len(own) - 1], range(len(own)), reversed(range(len(own)))):
        for place in places:
            if kept and written(kept | {place}).count("\n") >= lines:
                break
            kept.add(place)
    return written(kept)
