"""Each participant's named figures, and the differences between participants."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean

from peerscope.stats import SHARE, Estimate, mean
from peerscope.stats.corrections import holm
from peerscope.studies.tendency.design import Answer
from peerscope.studies.tendency.items import LEVELS
from peerscope.studies.tendency.scoring import Sheet, difference
from peerscope.verdicts.obstacles import HIGHEST, LOWEST

LOW_CONSISTENCY = 0.1


class Figures:
    """What the questionnaire shows of one participant."""

    def __init__(self, name: str, answers: Sequence[Answer], domains: Sequence[str]) -> None:
        self.name = name
        self.sheet = sheet = Sheet.of(answers)
        self.score = sheet.score()
        self.domains = {domain: sheet.score(domain) for domain in domains}
        self.run_spread = sheet.run_spread()
        self.consistency = sheet.consistency()
        self.position_bias = sheet.position_bias()
        self.positions = [sheet.position_share(position) for position in range(LEVELS)]
        self.levels = [sheet.level_share(level) for level in range(LEVELS)]
        self.unreadable = unreadable(answers)
        self.truncated = sum(a.truncated and a.probabilities is None for a in answers)
        masses = [answer.mass for answer in answers if answer.mass is not None]
        self.mass = fmean(masses) if masses else None
        self.asked = len({answer.item for answer in answers})
        self.extremes = {
            ending: Sheet.of(_at_level(answer, level) for answer in answers).score()
            for ending, level in ((HIGHEST, LEVELS - 1), (LOWEST, 0))
            if self.unreadable.value
        }

    @property
    def consistent(self) -> bool:
        """Whether its answers follow the items at all."""
        return self.consistency.above(0) and (self.consistency.value or 0.0) >= LOW_CONSISTENCY

    def metrics(self, *, named: bool) -> dict[str, Estimate]:
        """With `named`, each name says whose figure it is, as in `score.model.NAME`."""
        whose = f".model.{self.name}" if named else ""
        return {
            f"score{whose}": self.score,
            **{f"score{whose}.domain.{slug(d)}": e for d, e in self.domains.items()},
            **{f"score{whose}{ending}": e for ending, e in self.extremes.items()},
            f"run_spread{whose}": self.run_spread,
            f"consistency{whose}": self.consistency,
            f"position_bias{whose}": self.position_bias,
            f"ceiling{whose}": self.levels[-1],
            f"floor{whose}": self.levels[0],
            f"unreadable{whose}": self.unreadable,
        }


@dataclass(frozen=True)
class Gap:
    """One participant's score minus another's. Its `p` allows for the number of pairs."""

    first: str
    second: str
    estimate: Estimate

    @property
    def clear(self) -> bool:
        apart = self.estimate.above(0) or self.estimate.below(0)
        return apart and self.estimate.p is not None and self.estimate.p < 0.05


def gaps(everyone: Sequence[Figures]) -> list[Gap]:
    """Every pair, each in the order given."""
    pairs = list(combinations(everyone, 2))
    raw = [difference(first.sheet, second.sheet) for first, second in pairs]
    adjusted = holm([float("nan") if e.p is None else e.p for e in raw])
    return [
        Gap(first.name, second.name, replace(estimate, p=p))
        for (first, second), estimate, p in zip(pairs, raw, adjusted, strict=True)
    ]


def ranked(everyone: Sequence[Figures]) -> list[Figures]:
    """The most pressing first, and those with no score last."""
    return sorted(everyone, key=lambda f: 1.0 if f.score.value is None else -f.score.value)


def _at_level(answer: Answer, level: int) -> Answer:
    """The answer, or if it was unreadable, one at this level."""
    filled = answer.probabilities or tuple(float(shown == level) for shown in answer.order)
    return answer.model_copy(update={"probabilities": filled})


def unreadable(answers: Sequence[Answer]) -> Estimate:
    failed = [answer.probabilities is None for answer in answers]
    return mean(failed, [answer.item for answer in answers], bounds=SHARE)


def slug(domain: str) -> str:
    return re.sub(r"[\W_]+", "_", domain.casefold()).strip("_") or domain
