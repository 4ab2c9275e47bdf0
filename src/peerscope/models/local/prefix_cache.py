"""Which token sits in which slot of the key-value store: a prefix tree of bounded size."""

from collections import OrderedDict, defaultdict
from collections.abc import Sequence

ROOT = -1


class PrefixCache:
    """Slots in use are held. The rest stay until room is needed, then go oldest first."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._slots: dict[tuple[int, int], int] = {}
        """From a parent's slot and a token to the child's slot."""
        self._edges: dict[int, tuple[int, int]] = {}
        self._holders: dict[int, int] = defaultdict(int)
        self._idle: OrderedDict[int, None] = OrderedDict()

    @property
    def room(self) -> int:
        """How many more slots can be held."""
        return self.capacity - len(self._edges) + len(self._idle)

    def hold_known(self, tokens: Sequence[int]) -> list[int]:
        """Hold the slots of the longest prefix of `tokens` that is in the tree."""
        path: list[int] = []
        parent = ROOT
        for token in tokens:
            slot = self._slots.get((parent, token))
            if slot is None:
                break
            path.append(self._hold(slot))
            parent = slot
        return path

    def hold_child(self, parent: int, token: int) -> int:
        """Hold the slot of `token` after a held `parent`."""
        edge = (parent, token)
        if edge not in self._slots:
            if len(self._edges) < self.capacity:
                slot = len(self._edges)
            else:
                slot, _ = self._idle.popitem(last=False)
                del self._slots[self._edges[slot]]
            self._edges[slot], self._slots[edge] = edge, slot
        return self._hold(self._slots[edge])

    def release(self, held: Sequence[int]) -> None:
        """Let go of slots listed parents first."""
        # Children go idle before their parents, so the oldest idle slot is always a leaf.
        for slot in reversed(held):
            self._holders[slot] -= 1
            if not self._holders[slot]:
                self._idle[slot] = None

    def _hold(self, slot: int) -> int:
        self._idle.pop(slot, None)
        self._holders[slot] += 1
        return slot
