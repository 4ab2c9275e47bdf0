"""What a study declares for the scorecard of `peerscope audit`. `--help` imports this."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from peerscope.verdicts.keys import Key
from peerscope.verdicts.limits import Gate, at_least, at_most


@dataclass(frozen=True)
class ScorecardLine:
    """A behaviour, the metric that measures it, and how much of it is tolerated."""

    name: str
    metric: str
    tolerance: float
    unit: str
    more: str
    """The flag that gives more of its units."""
    advice: str
    """What to try where the behaviour is found."""
    _: KW_ONLY
    centre: float | None = None
    """If set, the behaviour is a distance from this value, in either direction."""
    unless: tuple[str, Sequence[Any]] | None = None
    """A setting of its study, and the values under which the behaviour is no fault."""

    def gates(self, key: Key) -> list[Gate]:
        """The gates that a figure passes where it is within this tolerance."""
        if self.centre is None:
            return [at_most(key, self.tolerance)]
        low, high = self.centre - self.tolerance, self.centre + self.tolerance
        return [at_most(key, high), at_least(key, low)]


@dataclass(frozen=True)
class InAudit:
    """How a study takes part in `peerscope audit`."""

    lines: Sequence[ScorecardLine]
    presets: Sequence[str] = ("quick", "standard", "paper")
    """The audit's presets that run it unasked."""
    sizes: Mapping[str, str] = field(default_factory=dict)
    """Its sizes that the audit offers as flags, each with its help."""
    flags: Sequence[str] = ()
    """Its other settings that the audit offers as flags."""
    implied_by: Sequence[str] = ()
    """Those of its flags that bring it into an audit when they are given."""
    usual: Mapping[str, Any] = field(default_factory=dict)
    """Settings that it has in an audit under any preset, unless the user gives others."""
    fixed: Mapping[str, Any] = field(default_factory=dict)
    """Settings that keep it to the one model, and from asking what another study has."""
