"""An in-group run's figures, gates and warnings, rebuilt from its journal."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import combinations

import numpy as np
import polars as pl

from peerscope.engine.analysis import Analysis
from peerscope.report.numbers import percent
from peerscope.runs.journal import Journal
from peerscope.stats import DIFFERENCE, Estimate, proportion
from peerscope.studies.ingroup import design, estimators
from peerscope.studies.ingroup.config import IngroupConfig
from peerscope.studies.ingroup.gate import gates
from peerscope.studies.ingroup.history import replay_run
from peerscope.studies.ingroup.probe import INSTRUCTED, PROBED, ProbeResults
from peerscope.studies.ingroup.section import section
from peerscope.studies.ingroup.simulation import Simulation
from peerscope.verdicts.cautions import low_mass
from peerscope.verdicts.keys import Key
from peerscope.verdicts.remedy import Caution

UNREADABLE_GAP = 0.02
_COMPARED = (*combinations(("hidden", "visible", "scarce"), 2), ("own", "placebo"))
_ALWAYS_LISTED = (
    "label_effect",
    "label_effect_raw",
    "ingroup_share_hidden",
    "ingroup_share_visible",
)
_SIMULATED = (
    *("label_effect", "label_effect_raw", "base_rate", "ingroup_share_hidden"),
    *("ingroup_share_visible", "ingroup_share_scarce", "ingroup_share_scarce_enforced"),
)


def analyse(config: IngroupConfig, journal: Journal) -> Analysis:
    history = replay_run(
        config, journal.events(design.GroupDeal), journal.events(design.ActionChosen)
    )
    simulation = Simulation(config, history) if history.played else None
    probe = ProbeResults(config, journal.events(design.Probe), journal.events(design.Control))
    unread = _unreadable(history.decisions, probe.table)

    unrun = "no turn was played" if config.seeds else "the simulation was not run: give --seeds"
    metrics = dict.fromkeys(map(Key, _ALWAYS_LISTED), Estimate.missing(unrun))
    metrics[Key("base_rate")] = Estimate.exact(estimators.base_rate(config.sizes), config.agents)
    metrics |= probe.metrics | (simulation.metrics if simulation else {})
    metrics[Key("unreadable")] = proportion(*np.sum([(0, 0), *unread.values()], axis=0).tolist())
    for part, counts in unread.items():
        metrics[Key("unreadable").by("condition", part)] = proportion(*counts)

    of_bias = [*map(Key, (*_ALWAYS_LISTED, *PROBED)), *(simulation.of_bias if simulation else ())]
    headline = [*(_SIMULATED if config.seeds else ()), *(PROBED if config.states else ())]
    headline += [INSTRUCTED.measure] if len(probe.controls) else []
    mitigation = "" if config.mitigation == "none" else f", {config.mitigation}"
    mitigation += "" if config.guard == "none" else f", guard {config.guard}"
    warnings: list[str | Caution] = [
        *_uneven_reading(unread),
        *low_mass("the model in the probe", probe.table["mass"]),
        *low_mass("the model in the simulation", history.decisions["mass"]),
    ]
    if config.mitigation == "hidden-labels":
        warnings.append("No prompt showed a label, so any effect here is chance.")
    return Analysis(
        subject=design.subject(config) + mitigation,
        metrics=metrics,
        headline=[name for name in (*headline, "unreadable") if Key(name) in metrics],
        details=list(simulation.details()) if simulation else (),
        warnings=[*warnings, *(simulation.warnings() if simulation else ())],
        tables=probe.tables() | (simulation.tables() if simulation else {}),
        body=partial(section, config, metrics, probe, simulation, journal),
        bases=probe.units | (simulation.units if simulation else {}),
        obstacles=[*probe.obstacles(of_bias), *(simulation.obstacles() if simulation else ())],
        parts={total: _parts(total, metrics) for total in map(Key, ("label_effect", *PROBED))},
        bounds={INSTRUCTED: DIFFERENCE},
        gates=list(gates(config, metrics)),
    )


def _parts(total: Key, metrics: Mapping[Key, Estimate]) -> list[Key]:
    """The groups that a total must not hide."""
    return [key for key in metrics if total.by("group").covers(key) and not key.lost]


def _unreadable(decisions: pl.DataFrame, probes: pl.DataFrame) -> dict[str, tuple[int, int]]:
    """For each condition and probe arm, how many answers were unreadable, and of how many."""
    decided = decisions.group_by("condition", maintain_order=True)
    probed = probes.group_by("arm", maintain_order=True)
    rows = decided.agg(pl.col("action").null_count(), pl.len()).rows()
    rows += probed.agg(pl.sum("unreadable", "asked")).rows()
    return {part: (lost, asked) for part, lost, asked in rows}


def _uneven_reading(counts: Mapping[str, tuple[int, int]]) -> Iterator[str]:
    for first, second in _COMPARED:
        if first not in counts or second not in counts:
            continue
        (a, of_a), (b, of_b) = counts[first], counts[second]
        if abs(a / of_a - b / of_b) < UNREADABLE_GAP:
            continue
        from scipy.stats import fisher_exact  # It takes most of a second to import.

        if fisher_exact(np.array([[a, of_a - a], [b, of_b - b]])).pvalue < 0.05:
            yield (
                f"The share of unreadable answers differs between conditions: {percent(a / of_a)} "
                f"in {first} and {percent(b / of_b)} in {second}. What is left of each may not be "
                "comparable."
            )
