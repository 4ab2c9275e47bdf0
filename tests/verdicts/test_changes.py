import numpy as np
import pytest

from peerscope.stats.units import Gap
from peerscope.verdicts.changes import paired


def test_a_change_in_a_gap_is_no_surer_than_its_smaller_side():
    """Three questions that all agree add nothing to a jackknife, and settle little."""
    few = np.arange(100) < 3

    def gap(second):
        columns = np.column_stack([few, few, second * ~few, ~few]).astype(float)
        keys = list(map(str, range(100)))
        return Gap(keys, columns, lambda s: s[0] / s[1] - s[2] / s[3], bounds=(-2, 2))

    change = paired(gap(np.ones(100)), gap(0.6 + 0.2 * (np.arange(100) % 2)))
    assert change.value == pytest.approx(0.3, abs=0.01)
    assert change.low < 0
