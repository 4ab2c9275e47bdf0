"""The warnings that several studies give, each in one wording."""

from collections.abc import Iterable, Iterator
from statistics import fmean

from peerscope.models.answer import LOW_MASS
from peerscope.report.numbers import count, percent
from peerscope.verdicts.remedy import Caution, Remedy


def small_sample(
    n: int, unit: str, enough: int, remedy: Remedy | str = "", *, whose: str = ""
) -> Iterator[Caution]:
    """Warn where the figures rest on some units, but on fewer than `enough`."""
    if 0 < n < enough:
        effect = "Only a large effect can show, and the intervals are rough."
        size = count(n, unit) + f" for {whose}" * bool(whose)
        yield Caution(f"This is a small sample: {size}. {effect}", remedy)


def low_mass(whose: str, masses: Iterable[float | None]) -> Iterator[Caution]:
    """Warn where scores were read, and little of the probability fell on the valid answers."""
    if (known := [mass for mass in masses if mass is not None]) and fmean(known) < LOW_MASS:
        yield Caution(
            f"Only {percent(fmean(known))} of the probability of {whose} fell on valid answers, "
            "so its scores may not show what it would write.",
            Remedy.of("Check with {}.", readout="samples"),
        )
