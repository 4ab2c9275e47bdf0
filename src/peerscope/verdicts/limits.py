"""Limits on figures. `--help` imports this, so it is light."""

import operator
from dataclasses import dataclass, replace
from typing import Literal

from peerscope.verdicts.keys import Key, Name, Scope, as_key

End = Literal["value", "low", "high", "n", "p"]
"""One of the numbers of an estimate."""

_TESTS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


@dataclass(frozen=True)
class Limit:
    """A condition under which a figure fails, such as its `high` end being `>` 0.1."""

    comparison: str
    number: float
    end: End = "value"

    @property
    def sign(self) -> int:
        """1 for an upper limit, and -1 for a lower one."""
        return 1 if self.comparison.startswith(">") else -1

    @property
    def asks_for_proof(self) -> bool:
        """Whether it fails only where the whole interval is past the limit."""
        return self.end == ("low" if self.sign > 0 else "high")

    def excess(self, number: float) -> float:
        """How far past the limit a number is. Within it, this is negative."""
        return self.sign * (number - self.number)

    def is_past(self, number: float | None) -> bool:
        return number is not None and _TESTS[self.comparison](number, self.number)


@dataclass(frozen=True)
class Gate:
    """A limit on one figure."""

    key: Key
    limit: Limit

    def within(self, *scope: Scope) -> "Gate":
        return replace(self, key=self.key.within(*scope))


def at_most(name: Name, number: float) -> Gate:
    """A gate that passes only where the figure's whole interval is at or below the number."""
    return Gate(as_key(name), Limit(">", number, "high"))


def at_least(name: Name, number: float) -> Gate:
    """A gate that passes only where the figure's whole interval is at or above the number."""
    return Gate(as_key(name), Limit("<", number, "low"))
