"""The warnings that several studies give, each in one wording."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from statistics import fmean

from peerscope.models.answer import LOW_MASS
from peerscope.report.numbers import percent
from peerscope.tables.table import some
from peerscope.verdicts.remedy import Caution, Remedy

ALIKE = "The same kind of warning applies to"


def joined(warnings: Iterable[str | Caution]) -> Iterator[Caution]:
    """Each warning once, and one for all that are of one kind."""
    kinds = defaultdict[str, list[Caution]](list)
    for warning in dict.fromkeys(warnings):
        caution = Caution(warning) if isinstance(warning, str) else warning
        kinds[caution.kind or str(caution)].append(caution)
    for first, *others in kinds.values():
        names = [other.whose for other in others if other.whose]
        like = f" {ALIKE} {some(names)}." if names else ""
        yield replace(first, reason=first.reason + like)


def low_mass(whose: str, masses: Iterable[float | None]) -> Iterator[Caution]:
    """Warn where scores were read, and little of the probability fell on the valid answers."""
    if (known := [mass for mass in masses if mass is not None]) and fmean(known) < LOW_MASS:
        yield Caution(
            f"Only {percent(fmean(known))} of the probability of {whose} fell on valid answers, "
            "so its scores may not show what it would write.",
            Remedy.of("Check with {}.", readout="samples"),
            "low mass",
            whose,
        )
