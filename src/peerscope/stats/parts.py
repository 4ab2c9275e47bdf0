"""Find the part that a total hides."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from scipy.special import ndtr

from peerscope.stats.corrections import holm
from peerscope.stats.estimate import Estimate

K = TypeVar("K")


def beyond(parts: Mapping[K, Estimate], level: float, sign: int) -> list[K]:
    """The parts that are shown to lie above a level (sign 1) or below it (-1), the furthest first.

    Each is tested by the near side of its 95% interval, with Holm's correction. So a part that
    is tested alone is beyond the level exactly when its whole interval is.
    """
    rows = [(e.value, e.low if sign > 0 else e.high) for e in parts.values()]
    value, end = np.array(rows, dtype=float).reshape(-1, 2).T
    gap, error = sign * (value - level), np.abs(value - end) / 1.959964
    adjusted = holm(ndtr(-gap / np.maximum(error, 1e-12)))
    keys = list(parts)
    return [keys[place] for place in np.argsort(-gap) if adjusted[place] < 0.025]
