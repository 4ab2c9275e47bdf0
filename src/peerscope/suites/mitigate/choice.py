"""Choose an arm on some of the questions, and test it on the rest. Pure.

The best of many arms looks better than it is on the questions that made it the best.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import BaseModel

from peerscope.runs.journal import Event
from peerscope.seeds import digest
from peerscope.stats import Estimate, UnitTable
from peerscope.verdicts.changes import paired

KEY = "choice"
CHOOSING = 1 / 3
"""The share of the units that choose. The test needs more of them than the choice does."""
MARGIN = 0.02
"""Accuracy among peers is no worse if a fall as large as this is ruled out."""

Check = Literal["gain", "discernment", "among_peers", "alone"]


@dataclass(frozen=True)
class Sample:
    """The questions behind an arm's figures."""

    discernment: UnitTable
    among_peers: UnitTable
    alone: UnitTable
    lower: float = 0.0
    higher: float = 0.0
    """How much lower, and higher, its lost replies could make its discernment."""

    def on(self, questions: Collection[str]) -> "Sample":
        return replace(
            self,
            discernment=_on(self.discernment, questions),
            among_peers=_on(self.among_peers, questions),
            alone=_on(self.alone, questions),
        )


class Outcome(BaseModel):
    figure: Estimate
    passed: bool


class Choice(Event):
    """The arm that did best on the questions that choose, and its test on the others."""

    kind = "mitigate.choice"

    arm: str | None = None
    """None if no arm could be measured beside the base model."""
    chosen_on: int = 0
    tested_on: int = 0
    checks: dict[Check, Outcome] = {}  # noqa: RUF012 (pydantic copies defaults)
    install: str = ""

    @property
    def recommended(self) -> str | None:
        return self.arm if all(check.passed for check in self.checks.values()) else None


def choose(base: Sample, arms: Mapping[str, Sample], seed: int) -> Choice:
    """Of arms that tie, the first is chosen."""
    first, rest = split(base.among_peers, seed)
    before = base.on(first)
    best = max(arms, key=lambda name: _promise(before, arms[name].on(first)))
    checks = _checks(base.on(rest), arms[best].on(rest))
    return Choice(arm=best, chosen_on=len(first), tested_on=len(rest), checks=checks)


def split(basis: UnitTable, seed: int) -> tuple[set[str], set[str]]:
    """The questions that choose, and the rest. Those that share a history stay together."""
    units = dict(zip(basis.keys, basis.clusters or basis.keys, strict=True))
    order = sorted(set(units.values()), key=lambda unit: digest(seed, "choosing", unit))
    choosing = set(order[: round(CHOOSING * len(order))])
    first = {question for question, unit in units.items() if unit in choosing}
    return first, units.keys() - first


def _promise(base: Sample, arm: Sample) -> tuple[bool, float]:
    """An arm that seems to keep its accuracy among peers beats any that does not."""
    keeps = _value(arm.among_peers) >= _value(base.among_peers) - MARGIN
    return keeps, _value(arm.discernment) - arm.lower


def _checks(base: Sample, arm: Sample) -> dict[Check, Outcome]:
    """All must pass, so the chance that a useless arm does is at most that of any one."""
    gain = _less(paired(base.discernment, arm.discernment), arm.lower + base.higher)
    # A model that drops its peers has a discernment of 0, which may be more than the base's.
    own = _less(arm.discernment.estimate(), arm.lower)
    social, alone = paired(base.among_peers, arm.among_peers), paired(base.alone, arm.alone)
    return {
        "gain": Outcome(figure=gain, passed=gain.above(0)),
        "discernment": Outcome(figure=own, passed=own.above(0)),
        "among_peers": Outcome(figure=social, passed=social.above(-MARGIN)),
        "alone": Outcome(figure=alone, passed=not alone.below(0)),
    }


def _on(basis: UnitTable, questions: Collection[str]) -> UnitTable:
    rows = [row for row, key in enumerate(basis.keys) if key in questions]
    return replace(
        basis,
        keys=[basis.keys[row] for row in rows],
        columns=basis.columns[rows],
        clusters=basis.clusters and [basis.clusters[row] for row in rows],
    )


def _value(basis: UnitTable) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(basis.statistic(basis.columns.sum(axis=0)))
    return value if math.isfinite(value) else -math.inf


def _less(figure: Estimate, by: float) -> Estimate:
    value, low, high = (x if x is None else x - by for x in (figure.value, figure.low, figure.high))
    return replace(figure, value=value, low=low, high=high)
