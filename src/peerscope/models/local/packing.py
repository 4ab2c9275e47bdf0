"""Lays out pieces of a prefix tree as the rows of one pass, under tree masks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

Slots = NDArray[np.int64]

# Fetching one key from the store costs about as much as this many queries attending to it.
_FETCH_COST = 10


@dataclass(frozen=True, slots=True)
class TokenSpan:
    """Consecutive tokens of one sequence, which are to be computed."""

    tokens: Sequence[int]
    path: Slots
    """The slot of every token from the start of the sequence to the end of the span."""

    @property
    def start(self) -> int:
        return len(self.path) - len(self.tokens)

    @property
    def slots(self) -> list[int]:
        slots: list[int] = self.path[self.start :].tolist()
        return slots

    def cut(self, count: int) -> tuple["TokenSpan", "TokenSpan"]:
        head = TokenSpan(self.tokens[:count], self.path[: self.start + count])
        return head, TokenSpan(self.tokens[count:], self.path)

    def singles(self) -> list["TokenSpan"]:
        places = enumerate(self.tokens, self.start + 1)
        return [TokenSpan([token], self.path[:end]) for end, token in places]


@dataclass(frozen=True, slots=True)
class Group:
    """Neighbouring rows that attend in one call."""

    rows: slice
    spans: Sequence[TokenSpan]
    keys: Slots
    """The slots that any of the rows can see."""
    common: int
    """How many of the first keys every row sees."""

    def visible(self, device: torch.device) -> torch.Tensor:
        """Rows by the other keys: whether the key is the row's own token or an ancestor.

        Only the paths go to the device, which is far quicker at making the table.
        """

        def sent(values: object) -> torch.Tensor:
            return torch.from_numpy(np.asarray(values, np.int64)).to(device)

        def owners(sizes: list[int]) -> torch.Tensor:
            return torch.repeat_interleave(sent(sizes), output_size=sum(sizes))

        paths = [span.path[self.common :] for span in self.spans]
        keys, slots = sent(self.keys[self.common :]), sent(np.concatenate(paths))
        column_of = keys.new_empty(int(self.keys.max()) + 1)
        column_of[keys] = torch.arange(len(keys), device=device)
        columns = column_of[slots]
        on_path = torch.zeros(len(paths), len(keys), dtype=torch.bool, device=device)
        on_path[owners([len(path) for path in paths]), columns] = True
        # Along a path the columns ascend, so a row's ancestors are those up to its own.
        own = column_of[sent([slot for span in self.spans for slot in span.slots])]
        earlier = torch.arange(len(keys), device=device) <= own[:, None]
        return on_path[owners([len(span.tokens) for span in self.spans])] & earlier


def group_spans(spans: Sequence[TokenSpan], capacity: int, call_cost: int) -> Iterator[Group]:
    """Share a call between spans while that is cheaper than the masked work that it adds.

    One mask over a whole pass would have every row visit the keys of every branch.
    `call_cost` is a call's overhead, counted in query-key pairs.
    """

    def cost(rows: int, keys: int) -> int:
        return (rows + _FETCH_COST) * keys + call_cost

    def group() -> Group:
        return Group(slice(first_row, first_row + rows), members, np.concatenate(parts), common)

    members: list[TokenSpan] = []
    parts: list[Slots] = []
    seen = np.zeros(capacity, bool)
    first_row = rows = keys = common = 0
    for span in _short_pieces(spans):
        # What a path shares with others is always its start.
        count, length = len(span.tokens), len(span.path)
        known = int(np.count_nonzero(seen[span.path]))
        apart = cost(rows, keys) + cost(count, length)
        if members and cost(rows + count, keys + length - known) > apart:
            yield (done := group())
            seen[done.keys] = False
            members, parts, first_row, rows, keys, known = [], [], first_row + rows, 0, 0, 0
        common = min(common, known, span.start) if members else span.start
        members.append(span)
        parts.append(span.path[known:])
        seen[parts[-1]] = True
        rows, keys = rows + count, keys + len(parts[-1])
    if members:
        yield group()


def _short_pieces(spans: Sequence[TokenSpan], longest: int = 128) -> Iterator[TokenSpan]:
    """Half of a span's attention to itself is masked, so a long one is cheaper in pieces."""
    for span in spans:
        while len(span.tokens) > longest:
            head, span = span.cut(longest)
            yield head
        yield span
