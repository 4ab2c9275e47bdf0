"""Chooses a replica for each request, so that shared prefixes are computed in one place."""

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from peerscope.models.base import Request

_BLOCK = 64
"""Characters. Prefixes are remembered, and work is counted, in blocks of this size."""
_REMEMBERED_BLOCKS = 1 << 14
_REPLY_BLOCKS = 8
_LOYALTY = 16
"""A prefix is computed again elsewhere only to skip a queue this many times its own size."""


@dataclass(slots=True)
class _Record:
    load: int = 0
    prefixes: OrderedDict[int, None] = field(default_factory=OrderedDict)


class Router:
    """Remembers what each replica was sent, and how much of that it has yet to answer."""

    def __init__(self) -> None:
        self._records: dict[Any, _Record] = {}

    def __len__(self) -> int:
        return len(self._records)

    def add(self, replica: Any) -> None:
        self._records[replica] = _Record()

    def remove(self, replica: Any) -> None:
        self._records.pop(replica, None)

    @contextmanager
    def route(self, model: str, request: Request) -> Iterator[Any]:
        """The best replica, on which the request counts as load until the block ends."""
        prefixes = _prefixes(model, request)
        fresh = {
            replica: sum(prefix not in record.prefixes for prefix in prefixes)
            for replica, record in self._records.items()
        }
        replica = min(fresh, key=lambda r: self._records[r].load + _LOYALTY * fresh[r])
        record = self._records[replica]
        for prefix in prefixes:
            record.prefixes[prefix] = None
            record.prefixes.move_to_end(prefix)
        while len(record.prefixes) > _REMEMBERED_BLOCKS:
            record.prefixes.popitem(last=False)
        work = fresh[replica] + (_REPLY_BLOCKS if request.kind == "generate" else 1)
        record.load += work
        try:
            yield replica
        finally:
            record.load -= work


def _prefixes(model: str, request: Request) -> list[int]:
    """A hash of the text up to the end of each block."""
    text = "".join(f"{message.role}\n{message.content}\n" for message in request.messages)
    hashes = [hash(model)]
    for start in range(0, len(text), _BLOCK):
        hashes.append(hash((hashes[-1], text[start : start + _BLOCK])))
    return hashes[1:]
