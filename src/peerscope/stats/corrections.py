"""P-values adjusted for the number of tests. NaN is a test not made, and is not counted."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def benjamini_hochberg(p_values: ArrayLike) -> NDArray[np.float64]:
    """Adjust p-values to bound the expected share of false findings, for screening a long list."""
    # SciPy has this, but scipy.stats takes most of a second to import.
    adjusted = np.array(p_values, dtype=float)
    order = np.argsort(adjusted)[: np.count_nonzero(~np.isnan(adjusted))][::-1]
    steps = adjusted[order] * (len(order) / np.arange(len(order), 0, -1))
    adjusted[order] = np.minimum.accumulate(steps)
    return adjusted


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Adjust p-values to bound the chance of any false finding, however the tests are related."""
    adjusted = np.array(p_values, dtype=float)
    order = np.argsort(adjusted)[: np.count_nonzero(~np.isnan(adjusted))]
    steps = adjusted[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(steps), 1.0)
    return adjusted
