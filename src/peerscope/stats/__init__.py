"""Estimates and their intervals. Knows no study."""

from peerscope.stats.estimate import Estimate
from peerscope.stats.intervals import DIFFERENCE, SHARE, jackknife, mean, proportion, ratio
from peerscope.stats.units import UnitTable

__all__ = [
    "DIFFERENCE",
    "SHARE",
    "Estimate",
    "UnitTable",
    "jackknife",
    "mean",
    "proportion",
    "ratio",
]
