"""Find the part that a total hides, or that is the largest."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import scipy
from numpy.typing import ArrayLike

from peerscope.stats.corrections import holm
from peerscope.stats.estimate import Estimate
from peerscope.stats.units import UnitTable

K = TypeVar("K")
_DRAWS, _LEVEL = 50_000, 0.01
"""For `outlier`. The level is strict, since what it finds fails a gate at once."""


def beyond(parts: Mapping[K, Estimate], level: float, sign: int) -> list[K]:
    """The parts that are shown to lie above a level (sign 1) or below it (-1), the furthest first.

    Each is tested by the near side of its 95% interval, with Holm's correction. So a part that
    is tested alone is beyond the level exactly when its whole interval is.
    """
    rows = [(e.value, e.low if sign > 0 else e.high) for e in parts.values()]
    value, end = np.array(rows, dtype=float).reshape(-1, 2).T
    gap, error = sign * (value - level), np.abs(value - end) / 1.959964
    adjusted = holm(scipy.special.ndtr(-gap / np.maximum(error, 1e-12)))
    keys = list(parts)
    return [keys[place] for place in np.argsort(-gap) if adjusted[place] < 0.025]


def outlier(groups: Mapping[K, ArrayLike]) -> K | None:
    """The group whose values are higher than as many drawn from all groups would be, if any.

    It has Bonferroni's correction. Unlike `beyond`, it can show that of a group of two or three.
    """
    own = {key: np.asarray(values) for key, values in groups.items()}
    if len(own) < 2:
        return None
    size = _DRAWS, max(map(len, own.values()))
    sums = np.random.default_rng(0).choice(np.concatenate([*own.values()]), size).cumsum(axis=1)
    p = {key: np.mean(sums[:, len(v) - 1] >= v.sum() - 1e-9) for key, v in own.items()}
    rarest = min(p, key=lambda key: (p[key], -own[key].mean()))
    return rarest if p[rarest] * len(p) < _LEVEL else None


def largest(parts: Sequence[UnitTable], lacking: str = "") -> tuple[Estimate, UnitTable | None]:
    """The largest of several figures, and its units. `lacking` is the reason if there is none.

    It is biased upwards, so its lower end is Bonferroni's. Its upper end is the highest of any.
    """
    known = [(found, units) for units in parts if (found := units.estimate()).value is not None]
    if not known:
        return Estimate.missing(lacking), None
    top, units = max(known, key=lambda each: each[0].value or 0.0)
    strict = [replace(own, tail=own.tail / len(parts)).estimate().low for _, own in known]
    lows, highs = np.array([strict, [found.high for found, _ in known]], dtype=float)
    reason = "a part has too few cases for an interval" if np.isnan(highs).any() else None
    return replace(top, low=np.fmax.reduce(lows), high=highs.max(), reason=reason), units
