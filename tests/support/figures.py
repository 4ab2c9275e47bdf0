"""Figures made up from estimates, and gates judged on them."""

import pytest

from peerscope.verdicts.figure import Figures
from peerscope.verdicts.judge import judge
from peerscope.verdicts.metric import Metric
from peerscope.verdicts.names import WrittenGate


def figures(estimates, metrics=None, **more):
    return Figures.of(estimates, lambda key: (metrics or {}).get(key.measure, Metric("")), **more)


def verdict(among, gate, **more):
    """The verdict of a gate, as users write it, that stands for one figure."""
    [one] = WrittenGate.parse(gate).among(among.names)
    return judge(among, one, **more)


def values(result, *names):
    return [result.metrics[name].value for name in names]


def approx_values(result, *names):
    return pytest.approx(values(result, *names))
