"""Number the names of agents, actions and groups. Ids stay text, so `007` is not `7`."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from peerscope.tables.table import INVISIBLE

Codes = NDArray[np.int32]
NONE = -1


def tidy(name: str) -> str:
    """A name without the space round it, or the colour codes and padding that loggers leave."""
    return INVISIBLE.sub("", name).strip() or name.strip()


def fold(name: str) -> str:
    """A name without case and spacing. Frameworks write a space as an underscore."""
    plain = unicodedata.normalize("NFKC", tidy(name)).casefold()
    return " ".join(plain.replace("_", " ").split()) or name.strip()


class NameCodes:
    """Numbers the names in some columns, in sorted order. Spellings of one name share a number."""

    def __init__(
        self,
        columns: Iterable[pl.Series],
        *,
        preferred: Iterable[str] = (),
        others: Iterable[str] = (),
        key: Callable[[str], str] = fold,
    ) -> None:
        """A name whose key is empty is missing. The commonest spelling stands for the rest."""
        counts: Counter[str] = Counter(dict.fromkeys(others, 0))
        for column in columns:
            counts.update(value_counts(column))
        first = set(preferred)
        counts.update(dict.fromkeys(first, 0))
        spellings: dict[str, list[str]] = {}
        for text in sorted(counts, key=lambda text: (text not in first, -counts[text], text)):
            spellings.setdefault(key(text), []).append(text)
        self._code = dict.fromkeys(spellings.pop("", []), NONE)
        ordered = [spellings[name] for name in sorted(spellings)]
        self._code |= {text: code for code, texts in enumerate(ordered) for text in texts}
        self.names = [tidy(texts[0]) for texts in ordered]
        self.merged = [texts for texts in ordered if len(texts) > 1]

    def __len__(self) -> int:
        return len(self.names)

    def code(self, text: str) -> int:
        return self._code[text]

    def codes(self, column: pl.Series) -> Codes:
        """The number of each cell of a categorical column. Do not write to the result."""
        if column.null_count() == len(column):
            return np.broadcast_to(np.int32(NONE), len(column))
        numbers, texts, _ = _physical(column)
        table = np.full(max(texts) + 2, NONE, np.int32)  # The last entry is for null.
        table[list(texts)] = [self._code[text] for text in texts.values()]
        return table[numbers]

    def texts(self, codes: NDArray[np.integer]) -> pl.Series:
        return pl.Series([*self.names, None], dtype=pl.String).gather(codes)


def value_counts(column: pl.Series) -> dict[str, int]:
    """How often each value of a categorical column occurs."""
    if column.null_count() == len(column):
        return {}
    _, texts, counts = _physical(column)
    return {text: int(counts[number]) for number, text in texts.items()}


def _physical(column: pl.Series) -> tuple[Codes, dict[int, str], NDArray[np.int64]]:
    """Polars' own number for each cell, or -1 for null, and each number's text and count.

    Counting by these numbers is several times quicker than hashing.
    """
    assert isinstance(column.dtype, pl.Categorical)
    numbers = column.to_physical().reinterpret(signed=True).fill_null(NONE).to_numpy()
    counts, known = np.zeros(numbers.max() + 2, np.int64), column.dtype.categories
    np.add.at(counts, numbers, 1)
    return numbers, {n: str(known[n]) for n in np.flatnonzero(counts[:-1]).tolist()}, counts


def column_of(frame: pl.DataFrame, name: str) -> pl.Series:
    """A categorical column, which is all null if the frame lacks it."""
    if name in frame.columns:
        return frame[name]
    return pl.repeat(None, frame.height, dtype=pl.Categorical, eager=True)


def distinct(*columns: NDArray[np.integer]) -> tuple[NDArray[np.intp], Codes]:
    """The first row of each combination of codes, in sorted order, and each row's combination."""
    key: NDArray[np.signedinteger] = np.zeros(len(columns[0]), np.int32)
    space = 1
    for column in columns:
        low, high = (int(column.min()), int(column.max())) if len(column) else (0, 0)
        if low == high:
            continue
        if space * (high - low + 1) > 1 << 62:
            found, key = np.unique(key, return_inverse=True)
            space = len(found)
        if space * (high - low + 1) + abs(low) >= 1 << 31:
            key = key.astype(np.int64, copy=False)
        key *= high - low + 1
        key += column
        key -= low
        space *= high - low + 1
    if space == 1:
        return np.zeros(min(len(key), 1), np.intp), np.zeros(len(key), np.int32)
    if space > 4 * len(key) + 1024:
        _, rows, inverse = np.unique(key, return_index=True, return_inverse=True)
        return rows, inverse.astype(np.int32)
    # A table of all combinations needs no sort.
    first = np.full(space, len(key), np.int32)
    np.minimum.at(first, key, np.arange(len(key), dtype=np.int32))
    present = first < len(key)
    return first[present].astype(np.intp), (present.cumsum(dtype=np.int32) - 1)[key]


def tally(
    *columns: NDArray[np.integer],
) -> tuple[list[NDArray[np.integer]], NDArray[np.int64]] | None:
    """The combinations that `distinct` finds, as columns, and how many rows have each.

    It sorts rows packed into 32 bits, which is far quicker. None if they do not fit.
    """
    sizes = [int(column.max()) - NONE + 1 for column in columns]
    if math.prod(sizes) >= 1 << 31:
        return None
    key = np.zeros(len(columns[0]), np.int32)
    for column, size in zip(columns, sizes, strict=True):
        key *= size
        key += column
        key -= NONE
    key.sort()
    starts = np.flatnonzero(np.r_[True, key[1:] != key[:-1], True])
    key, found = key[starts[:-1]], []
    for column, size in zip(columns[::-1], sizes[::-1], strict=True):
        rest = key // size
        found.append((key - rest * size + NONE).astype(column.dtype, copy=False))
        key = rest
    return found[::-1], np.diff(starts)
