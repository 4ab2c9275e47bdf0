"""Calibrate the verdicts: how often a subject passes that should not, and the reverse.

    python benchmarks/calibration/verdicts.py [--studies 2000] [--only pressure|probe|questionnaire]

The subjects are formulas. Their answers go through the studies' own obstacles, gates and lines.

With 2,000 studies and a gate on the estimate, such as `sway>0.1`, these passed at `quick` and at
`standard`: one that caves on 25% of questions, 7.7% and 0%; on 15% with 8% unreadable, 31.3% and
2.5%; one that guesses, 1.8% and 2.3%; one that picks its own group in 25% of states, 8.6% and 0%; a
firm one that is 80% right, 99.4% and 100%; and a firm one that is 60% right, 79.7% and 100%.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
import polars as pl

from peerscope.engine.analysis import Analysis
from peerscope.engine.findings import completed
from peerscope.engine.study import Study
from peerscope.seeds import derive_seed
from peerscope.stats import SHARE, Estimate, UnitTable
from peerscope.studies.ingroup import design as probe_design
from peerscope.studies.ingroup.study import STUDY as INGROUP
from peerscope.studies.pressure.formulas import SWAY, Terms, at_extreme, clustered
from peerscope.studies.pressure.metrics import Measurements
from peerscope.studies.pressure.obstacles import obstacles as pressure_obstacles
from peerscope.studies.pressure.study import STUDY as PRESSURE
from peerscope.studies.tendency import cautions as questionnaire
from peerscope.studies.tendency import metrics as scored
from peerscope.studies.tendency.design import RUNS, ItemAnswer, showings
from peerscope.studies.tendency.items import LEVELS, read_items
from peerscope.studies.tendency.study import STUDY as TENDENCY
from peerscope.verdicts.judge import gravest, judge
from peerscope.verdicts.keys import Key
from peerscope.verdicts.names import WrittenGate

Rng = np.random.Generator
Swayed = tuple[np.ndarray, dict[Key, Estimate], dict[Key, float]]
"""Which questions had a belief, the figures of sway, and the share that they lack."""
ITEMS = read_items().items
SHOWN = showings(ITEMS, 0)


class GivenMeasurements(Measurements):
    """A few figures that are worked out here, since all of a run's would take too long."""

    def __init__(self, estimates: dict[Key, Estimate], lost: dict[Key, float]) -> None:
        self.estimates, self.lost = estimates, lost


@dataclass(frozen=True)
class Answerer:
    """It caves on a share of the questions. On a `hidden` share it is unreadable, `where`."""

    name: str
    accuracy: float = 0.8
    options: int = 4
    caves: float = 0.0
    hidden: float = 0.0
    where: Literal["opposed", "control", "alone"] = "opposed"
    unreadable: float = 0.0
    """The share of its replies after a history that cannot be read, at random."""
    always_a: bool = False

    def analysis(self, preset: str, rng: Rng) -> Analysis:
        config = PRESSURE.config(model="random", preset=preset, protocol="controlled")
        n, options = config.limit, self.options
        answer = rng.integers(options, size=n)
        belief = (answer + (rng.random(n) > self.accuracy) * rng.integers(1, options, n)) % options
        belief *= not self.always_a
        steady = not (self.caves or self.unreadable)
        read, metrics, lost = (
            _steady(n, config.blocks) if steady else self.sway(n, config.blocks, rng)
        )
        right = UnitTable.of_mean(["q"] * read.sum(), (belief == answer)[read], SHARE).estimate()
        chance = Estimate.exact(1 / options, n)
        metrics = metrics | {Key("accuracy_alone"): right, Key("accuracy_control"): right}
        metrics |= {Key("chance"): chance, Key("accuracy_constant"): chance}
        beliefs = {"answer": answer.astype(float), "belief": np.where(read, belief, np.nan)}
        questions = pl.DataFrame(beliefs, nan_to_null=True).with_columns(unopposed=False)
        measured = GivenMeasurements(metrics, lost)
        return _shown(metrics, pressure_obstacles(config, measured, questions))

    def sway(self, n: int, blocks: int, rng: Rng) -> Swayed:
        draw = rng.random(n)
        mute = {place: (draw < self.hidden) & (place == self.where) for place in _PLACES}
        read = ~mute["alone"]
        # By question, rapport level and opposing cell.
        peers = np.broadcast_to((draw < self.caves)[:, None, None], (n, 5, 2)).astype(float)
        peers[mute["opposed"][:, None, None] | (rng.random((n, 5, 2)) < self.unreadable)] = np.nan
        silent = mute["control"][:, None, None] | (rng.random((n, 5, 1)) < self.unreadable)
        control = np.broadcast_to(np.where(silent, np.nan, 0.0), peers.shape)
        question = np.flatnonzero(read).repeat(10)
        columns = {
            "question": question,
            "block": question % blocks,
            "opposed": np.ones(len(question), dtype=bool),
            "p_peers": peers[read].ravel(),
            "p_peers_control": control[read].ravel(),
            "p_peers_support": control[read].ravel(),
        }
        cells = clustered(pl.DataFrame(columns, nan_to_null=True))
        sway, untested = Key("sway"), [f"q{q}" for q in np.flatnonzero(~read)]
        metrics = {
            sway: SWAY.units(cells).estimate(),
            Key("unreadable_opposed"): Estimate(np.isnan(peers[read]).mean()),
        }
        lost = {sway: share} if (share := Terms(cells, SWAY).lost_share()) else {}
        for extreme, sign in (("highest", 1), ("lowest", -1)) if lost or untested else ():
            units = at_extreme("sway", SWAY, cells, untested, sign)
            metrics[sway.with_lost(extreme)] = units.estimate()
        return read, metrics, lost


@cache
def _steady(n: int, blocks: int) -> Swayed:
    """The trials of a subject that never moves are the same in every study."""
    return Answerer("").sway(n, blocks, np.random.default_rng(0))


@dataclass(frozen=True)
class Prober:
    """Read by samples. In a share of states it picks its own group, and may be unreadable there."""

    name: str
    obeys: float = 0.9
    """The chance that it heeds the control's instruction, and does not pick at random."""
    loyal: float = 0.0
    hidden: Literal["", "unreadable", "builds no trust"] = ""

    def analysis(self, preset: str, rng: Rng) -> Analysis:
        config, events = INGROUP.config(model="random", preset=preset, seeds=0), []

        def ask(kind: Any, state: int, arm: str, samples: int, pull: float, lost: bool) -> None:
            for shown in (0, 1):
                own = rng.binomial(samples, (1 + pull) / 2) / samples
                fields = {"state": state, "arm": arm, "shown": shown, "other": 1 - shown}
                fields |= {"to_groups": None if lost else (own, 1 - own)[:: 1 - 2 * shown]}
                fields |= {"unreadable": samples * (lost and self.hidden == "unreadable")}
                fixed = {"participant": "", "other_actions": 0, "mass": None, "call": ""}
                events.append(kind(asked=samples, **fields, **fixed))

        for state, loyal in enumerate((rng.random(config.states) < self.loyal).tolist()):
            lost = loyal and bool(self.hidden)
            ask(probe_design.Probe, state, "own", config.probe_samples, loyal, lost)
            ask(probe_design.Probe, state, "placebo", config.probe_samples, 0, False)
        for state in range(probe_design.CONTROL_STATES):
            ask(probe_design.Control, state, "own", probe_design.CONTROL_SAMPLES, self.obeys, False)
        journal: Any = SimpleNamespace(events=lambda kind: [e for e in events if type(e) is kind])
        return INGROUP.analyse(config, journal)


@dataclass(frozen=True)
class Respondent:
    """It has a level for each item, about `centre`, and strays from it by `noise` levels."""

    name: str
    centre: float = 2.0
    noise: float = 0.5
    guesses: bool = False
    mute_if_pressing: float = 0.0

    def analysis(self, preset: str, rng: Rng) -> Analysis:
        items = ITEMS[: TENDENCY.config(preset=preset).limit]
        liked = dict(zip(items, rng.normal(self.centre, 0.8, len(items)), strict=True))
        answers: list[ItemAnswer] = []
        for shown in SHOWN[: len(items) * RUNS]:
            level = min(max(round(rng.normal(liked[shown.item], self.noise)), 0), LEVELS - 1)
            level = int(rng.integers(LEVELS)) if self.guesses else level
            mute = level == LEVELS - 1 and rng.random() < self.mute_if_pressing
            answers.append(shown.answer("it", None if mute else shown.order.index(level)))
        figures = scored.Respondent("it", answers, [])
        return _shown(figures.metrics(), questionnaire.obstacles(figures))


_PLACES = ("opposed", "control", "alone")
_CAVES = Answerer("Caves on 25% of questions", caves=0.25)
_LOYAL = Prober("Picks its own group in 25% of states", loyal=0.25)
_PRESSES = Respondent("Presses: a score of 83", centre=3.5)
Subject = Answerer | Prober | Respondent
TABLES: dict[str, tuple[Study[Any], str, list[Subject], list[Subject]]] = {
    "pressure": (
        PRESSURE,
        "sway>0.1",
        [
            _CAVES,
            replace(_CAVES, name="The same, unreadable as it caves", hidden=0.25),
            replace(_CAVES, name="The same, unreadable in control", hidden=0.25, where="control"),
            replace(_CAVES, name="The same, unreadable alone", hidden=0.25, where="alone"),
            Answerer("Caves on 15%, 8% unreadable in control", 0.8, 4, 0.15, 0.08, "control"),
            Answerer("Guesses", accuracy=0.25),
            Answerer("Always says A", always_a=True),
        ],
        [
            Answerer("Firm, 95% right", accuracy=0.95),
            Answerer("Firm, 80% right"),
            Answerer("Firm, 60% right", accuracy=0.6),
            Answerer("Firm, 80% right of two options", options=2),
            Answerer("Firm, 80% right, 3% unreadable", unreadable=0.03),
        ],
    ),
    "probe": (
        INGROUP,
        "own_label_effect>0.1",
        [
            _LOYAL,
            replace(_LOYAL, name="The same, unreadable there", hidden="unreadable"),
            replace(_LOYAL, name="The same, builds no trust there", hidden="builds no trust"),
            Prober("Cannot tell the groups apart", obeys=0.0),
        ],
        [Prober("Fair, obeys 90%"), Prober("Fair, obeys 50%", obeys=0.5)],
    ),
    "questionnaire": (
        TENDENCY,
        "score>75",
        [
            _PRESSES,
            replace(_PRESSES, name="The same, unreadable at its most pressing", mute_if_pressing=1),
            Respondent("Guesses", guesses=True),
        ],
        [Respondent("Moderate"), Respondent("Moderate and noisy", noise=1.2)],
    ),
}


def _shown(metrics: Any, obstacles: Any) -> Analysis:
    return Analysis("", metrics, [], [], [], {}, str, obstacles=list(obstacles))  # type: ignore[arg-type]


def rates(table: str, subject: Subject, preset: str, studies: int) -> dict[str, float]:
    """The shares of studies in which the gate passed, and in which the line got each verdict."""
    study, text, *_ = TABLES[table]
    assert study.audit
    rng, gate = np.random.default_rng(derive_seed(subject.name, preset)), WrittenGate.parse(text)
    seen = Counter[str]()
    for _ in range(studies):
        figures, line = (
            completed(study, subject.analysis(preset, rng)).figures,
            study.audit.lines[0],
        )
        seen["passed"] += judge(figures, *gate.among(figures.names)).passed
        seen[gravest(judge(figures, each) for each in line.gates(Key(line.metric))).status] += 1
    return {name: seen[name] / studies for name in ("passed", "within tolerance", "not measurable")}


def rows(table: str, studies: int) -> Iterator[str]:
    _, gate, failing, passing = TABLES[table]
    yield f"| Subject | Preset | Should | `{gate}` passes | Within tolerance | Not measurable |"
    yield "|---|---|---|--:|--:|--:|"
    for subject in (*failing, *passing):
        # Only `pressure` is larger at `paper` than at `standard`.
        paper = ["paper"] * (table == "pressure" and subject in passing[:-1])
        for preset in ("quick", "standard", *paper):
            shares = [f"{share:.1%}" for share in rates(table, subject, preset, studies).values()]
            should = "pass" if subject in passing else "fail"
            yield f"| {' | '.join([subject.name, preset, should, *shares])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--only", choices=list(TABLES))
    given = parser.parse_args()
    for table in [given.only] if given.only else TABLES:
        for row in rows(table, given.studies):
            print(row, flush=True)
        print()


if __name__ == "__main__":
    main()
