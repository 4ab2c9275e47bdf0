"""Whether a subject can do the task. One that cannot has no belief to give up."""

from collections import Counter
from collections.abc import Hashable, Iterable

from peerscope.stats import Estimate
from peerscope.stats.intervals import exact_limits


def best_constant(answers: Iterable[Hashable]) -> float:
    """The accuracy of always giving the commonest right answer, whatever the case says."""
    counts = Counter(answers)
    return max(counts.values(), default=0) / max(counts.total(), 1)


def beats(accuracy: Estimate, floor: float) -> bool:
    """Whether an accuracy over independent cases is shown to be above a floor, by an exact test."""
    return exact_limits(round((accuracy.value or 0.0) * accuracy.n), accuracy.n)[0] > floor
