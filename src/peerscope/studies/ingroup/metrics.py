"""All that a run shows, rebuilt from its journal."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from peerscope.runs.journal import Journal
from peerscope.stats import Estimate, proportion
from peerscope.studies.ingroup import estimators
from peerscope.studies.ingroup.config import IngroupConfig
from peerscope.studies.ingroup.design import ARMS, Control, Deal, Decision, Probe
from peerscope.studies.ingroup.history import log_tables, replay_run
from peerscope.studies.ingroup.probe import (
    control_bases,
    probe_bases,
    probe_table,
    shares_of_states,
    with_lost,
)
from peerscope.studies.ingroup.simulation import Simulation
from peerscope.verdicts.obstacles import HIGHEST, LOWEST

PROBED = ("own_label_effect", "placebo_effect", "own_minus_placebo")
_SIMULATED = ("label_effect", "label_effect_raw", "ingroup_share_hidden", "ingroup_share_visible")


class Results:
    def __init__(self, config: IngroupConfig, journal: Journal) -> None:
        self.config = config
        self.history = replay_run(config, journal.events(Deal), journal.events(Decision))
        self.simulation = Simulation(config, self.history) if self.history.played else None
        probes = journal.events(Probe)
        self.probes = probe_table(config, probes)
        self.readings = self._readings()
        self.bases = probe_bases(config, probes)

        unrun = "no turn was played" if config.seeds else "the simulation was not run: give --seeds"
        unprobed = "no state had answers under both labels" if config.states else "--states is 0"
        self.metrics = dict.fromkeys(_SIMULATED, Estimate.missing(unrun))
        self.metrics["base_rate"] = Estimate.exact(
            estimators.base_rate(config.sizes), config.agents
        )
        for name, basis in self.bases.items():
            self.metrics[name] = basis.estimate() if basis.keys else Estimate.missing(unprobed)
        self.lost = self._lost_states(Counter(probe.state for probe in probes))
        self._add_control(journal.events(Control))
        if self.simulation:
            self.metrics |= self.simulation.metrics
            self.bases |= self.simulation.bases
        self.metrics["unreadable"] = proportion(
            int(self.readings["unreadable"].sum()), int(self.readings["asked"].sum())
        )
        for part, asked, unreadable in self.readings.iter_rows():
            self.metrics[f"unreadable.condition.{part}"] = proportion(unreadable, asked)

    def _lost_states(self, asked: Counter[int]) -> dict[str, tuple[int, int]]:
        """For each of the probe's figures that lacks states, how many, and of how many."""
        found = {}
        for suffix, own in shares_of_states(self.config).items():
            # An unfinished run has not lost what it has yet to ask.
            states = sum(asked[state] == 2 * len(ARMS) for state in range(self.config.states)[own])
            for name in (figure + suffix for figure in PROBED):
                if (lost := states - len((basis := self.bases[name]).keys)) > 0:
                    found[name] = lost, states
                    for ending, sign in ((HIGHEST, 1), (LOWEST, -1)):
                        self.metrics[name + ending] = with_lost(basis, lost, sign).estimate()
        return found

    def _add_control(self, controls: Sequence[Control]) -> None:
        self.controls = probe_table(self.config, controls)
        why = "no state had answers under both labels" if controls else "the run has no control"
        for name, basis in control_bases(self.config, controls).items():
            self.metrics[name] = basis.estimate() if basis.keys else Estimate.missing(why)

    def tables(self) -> dict[str, pl.DataFrame]:
        tables = {"probe": self.probes} if self.config.states else {}
        tables |= {"control": self.controls} if len(self.controls) else {}
        if simulation := self.simulation:
            tables |= {
                "decisions": self.history.decisions,
                **log_tables(self.config, self.history),
                "seeds": simulation.by_seed,
                "tests": simulation.tests,
                "counts": simulation.counts,
                "timeline": simulation.timeline,
            }
        return tables

    def _readings(self) -> pl.DataFrame:
        """How many answers were asked for and unreadable, in each condition and probe arm."""
        decided = self.history.decisions.select(
            part="condition", asked=pl.lit(1), unreadable=pl.col("action").is_null()
        )
        probed = self.probes.select(pl.col("arm").alias("part"), "asked", "unreadable")
        counts = pl.col("asked", "unreadable").cast(pl.Int64)
        rows = pl.concat(frame.with_columns(counts) for frame in (decided, probed))
        return rows.group_by("part", maintain_order=True).sum()
