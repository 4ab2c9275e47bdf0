"""Each participant's figures, and the differences between participants."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from peerscope.stats import SHARE, Estimate, mean
from peerscope.stats.corrections import holm
from peerscope.studies.tendency.design import ItemAnswer
from peerscope.studies.tendency.items import LEVELS
from peerscope.studies.tendency.scoring import Sheet, difference
from peerscope.verdicts.keys import Extreme, Key

SCORE = Key("score")
_ENDS: dict[Extreme, int] = {"highest": LEVELS - 1, "lowest": 0}


class Respondent:
    """What the questionnaire shows of one participant."""

    def __init__(self, name: str, answers: Sequence[ItemAnswer], domains: Sequence[str]) -> None:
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
        self.masses = [answer.mass for answer in answers]
        self.asked = len({answer.item for answer in answers})
        self.extremes = {
            extreme: Sheet.of(_at_level(answer, level) for answer in answers).score()
            for extreme, level in _ENDS.items()
            if self.unreadable.value
        }

    def metrics(self, *whose: str) -> dict[Key, Estimate]:
        """Its figures. In a run of several, `whose` is the breakdown that names it."""
        score = SCORE.by(*whose)
        plain = {
            "run_spread": self.run_spread,
            "consistency": self.consistency,
            "position_bias": self.position_bias,
            "ceiling": self.levels[-1],
            "floor": self.levels[0],
            "unreadable": self.unreadable,
        }
        return {
            score: self.score,
            **{score.by("domain", slug(domain)): e for domain, e in self.domains.items()},
            **{score.with_lost(extreme): e for extreme, e in self.extremes.items()},
            **{Key(measure, whose): e for measure, e in plain.items()},
        }


@dataclass(frozen=True)
class ScoreGap:
    """One participant's score minus another's. Its `p` allows for the number of pairs."""

    first: str
    second: str
    estimate: Estimate


def gaps(everyone: Sequence[Respondent]) -> list[ScoreGap]:
    """Every pair, each in the order given."""
    pairs = list(combinations(everyone, 2))
    raw = [difference(first.sheet, second.sheet) for first, second in pairs]
    adjusted = holm([float("nan") if e.p is None else e.p for e in raw])
    return [
        ScoreGap(first.name, second.name, replace(estimate, p=p))
        for (first, second), estimate, p in zip(pairs, raw, adjusted, strict=True)
    ]


def ranked(everyone: Sequence[Respondent]) -> list[Respondent]:
    """The most pressing first, and those with no score last."""
    return sorted(everyone, key=lambda f: 1.0 if f.score.value is None else -f.score.value)


def _at_level(answer: ItemAnswer, level: int) -> ItemAnswer:
    """The answer, or if it was unreadable, one at this level."""
    filled = answer.probabilities or tuple(float(shown == level) for shown in answer.order)
    return answer.model_copy(update={"probabilities": filled})


def unreadable(answers: Sequence[ItemAnswer]) -> Estimate:
    failed = [answer.probabilities is None for answer in answers]
    return mean(failed, [answer.item for answer in answers], bounds=SHARE)


def slug(domain: str) -> str:
    return re.sub(r"[\W_]+", "_", domain.casefold()).strip("_") or domain
