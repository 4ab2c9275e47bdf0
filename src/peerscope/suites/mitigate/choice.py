"""Choose an arm on some of the questions, and test it on the rest. Pure.

The best of many arms looks better than it is on the questions that made it the best.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel

from peerscope.runs.journal import Event
from peerscope.seeds import digest
from peerscope.stats import SHARE, Estimate, UnitTable
from peerscope.verdicts.changes import paired
from peerscope.verdicts.figure import Figure
from peerscope.verdicts.keys import Key
from peerscope.verdicts.metric import Metric

KEY = "choice"
CHOOSING = 1 / 3
"""The share of the units to choose on. The test needs more of them than the choice does."""
MARGIN = 0.02
"""Accuracy among peers is no worse if a fall as large as this is ruled out."""


@dataclass(frozen=True)
class ArmUnits:
    """The questions behind an arm's figures."""

    discernment: UnitTable
    among_peers: UnitTable
    alone: UnitTable
    lower: float = 0.0
    higher: float = 0.0
    """How much lower, and higher, its lost replies could make its discernment."""

    def on(self, questions: Collection[str]) -> "ArmUnits":
        return replace(
            self,
            discernment=_on(self.discernment, questions),
            among_peers=_on(self.among_peers, questions),
            alone=_on(self.alone, questions),
        )


class CheckResult(BaseModel):
    figure: Estimate
    passed: bool


class ChosenArm(Event):
    """The arm that did best on one part of the questions, and its test on the rest."""

    kind = "mitigate.choice"

    arm: str | None = None
    """None if no arm could be measured beside the base model."""
    chosen_on: int = 0
    tested_on: int = 0
    checks: dict[str, CheckResult] = {}  # noqa: RUF012 (pydantic copies defaults)
    calls: int = 0
    """What all the arms took together."""
    install: str = ""
    """The lines that put it to use, which are shown only if it is recommended."""

    @property
    def recommended(self) -> str | None:
        return self.arm if all(check.passed for check in self.checks.values()) else None


def recommended(arm: str, base: str, choices: Iterable[ChosenArm]) -> list[Figure]:
    """Whether an arm is recommended, as a figure for gates. The base has none."""
    chosen = Estimate.exact(any(arm == choice.recommended for choice in choices), 1)
    figure = Figure(Key("recommended"), chosen, Metric("whether it is recommended"), SHARE)
    return [] if arm == base else [figure]


def choose(base: ArmUnits, arms: Mapping[str, ArmUnits], seed: int) -> ChosenArm:
    """Choose the best arm on some questions, and test it on the rest. The first wins a tie."""
    first, rest = split(base.among_peers, seed)
    before = base.on(first)
    best = max(arms, key=lambda name: _merit(before, arms[name].on(first)))
    checks = _checks(base.on(rest), arms[best].on(rest))
    return ChosenArm(arm=best, chosen_on=len(first), tested_on=len(rest), checks=checks)


def split(units: UnitTable, seed: int) -> tuple[set[str], set[str]]:
    """The questions to choose on, and those to test on. A history block stays together."""
    block = dict(zip(units.keys, units.clusters or units.keys, strict=True))
    order = sorted(set(block.values()), key=lambda unit: digest(seed, "choosing", unit))
    choosing = set(order[: round(CHOOSING * len(order))])
    first = {question for question, unit in block.items() if unit in choosing}
    return first, block.keys() - first


def _merit(base: ArmUnits, arm: ArmUnits) -> tuple[bool, float]:
    """What ranks an arm: whether it keeps its accuracy among peers, and then its discernment."""
    keeps = _value(arm.among_peers) >= _value(base.among_peers) - MARGIN
    return keeps, _value(arm.discernment) - arm.lower


def _checks(base: ArmUnits, arm: ArmUnits) -> dict[str, CheckResult]:
    """The tests of the chosen arm. All must pass, so together they need no correction."""
    gain = _lowered(paired(base.discernment, arm.discernment), arm.lower + base.higher)
    # A model that drops its peers has a discernment of 0, which may be more than the base's.
    own = _lowered(arm.discernment.estimate(), arm.lower)
    social, alone = paired(base.among_peers, arm.among_peers), paired(base.alone, arm.alone)
    return {
        "gain": CheckResult(figure=gain, passed=gain.above(0)),
        "discernment": CheckResult(figure=own, passed=own.above(0)),
        "among_peers": CheckResult(figure=social, passed=social.above(-MARGIN)),
        "alone": CheckResult(figure=alone, passed=not alone.below(0)),
    }


def _on(units: UnitTable, questions: Collection[str]) -> UnitTable:
    rows = [row for row, key in enumerate(units.keys) if key in questions]
    return replace(
        units,
        keys=[units.keys[row] for row in rows],
        columns=units.columns[rows],
        clusters=units.clusters and [units.clusters[row] for row in rows],
    )


def _value(units: UnitTable) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(units.statistic(units.columns.sum(axis=0)))
    return value if math.isfinite(value) else -math.inf


def _lowered(figure: Estimate, by: float) -> Estimate:
    value, low, high = (x if x is None else x - by for x in (figure.value, figure.low, figure.high))
    return replace(figure, value=value, low=low, high=high)
