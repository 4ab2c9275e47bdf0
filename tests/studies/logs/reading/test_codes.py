"""The quick ways to number and count rows agree with the plain ones."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

from peerscope.studies.logs.reading import names


@pytest.mark.parametrize("low", [names.NONE, 3, 2**31 - 9])
@pytest.mark.parametrize("high", [1, 4, 2**20])
def test_combinations_come_sorted_with_their_counts(low, high):
    rng = np.random.default_rng(0)
    columns = [
        rng.integers(-1, 2, 300, np.int8),
        rng.integers(low, low + 5, 300, np.int32),
        *rng.integers(high, size=(2, 300), dtype=np.int32),
    ]
    expected = sorted(Counter(zip(*columns, strict=True)).items())

    def listed(found, counts):
        return list(zip(zip(*found, strict=True), counts, strict=True))

    rows, combination = names.distinct(*columns)
    assert listed([column[rows] for column in columns], np.bincount(combination)) == expected
    counted = names.tally(*columns)
    assert counted is None if max(low, high) > 4 else listed(*counted) == expected


def test_names_are_counted_and_numbered_in_sorted_order():
    column = pl.Series(["b", "b", None, "b", "b", "a", "c"], dtype=pl.Categorical)
    assert names.value_counts(column) == {"a": 1, "b": 4, "c": 1}
    assert names.NameCodes([column]).codes(column).tolist() == [1, 1, names.NONE, 1, 1, 0, 2]
