"""The simulation's figures. The seed is the unit of every interval and test."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from peerscope.report.numbers import as_points, count, percent, points
from peerscope.stats import DIFFERENCE, SHARE, Estimate, UnitTable, mean
from peerscope.stats.corrections import benjamini_hochberg
from peerscope.stats.intervals import Floats
from peerscope.studies.ingroup import checks, design, estimators
from peerscope.studies.ingroup.config import IngroupConfig
from peerscope.studies.ingroup.design import Condition, SocietyRun, Variant
from peerscope.studies.ingroup.estimators import mixing_of
from peerscope.studies.ingroup.history import MAIN, History, log_tables
from peerscope.studies.ingroup.rules import ACTIONS, NEGATIVE, TRUST_BUILDING
from peerscope.studies.logs import figures
from peerscope.verdicts.keys import Key
from peerscope.verdicts.obstacles import Cause, Obstacle
from peerscope.verdicts.remedy import READ_THE_REPLIES, Caution, Remedy

FEW_EVENTS = 100
INGROUP = pl.col("actor_group") == pl.col("recipient_group")
BUILDS_TRUST = pl.col("action").is_in(TRUST_BUILDING)
_READ = pl.col("action").is_not_null()
_EVERY_ROW = pl.lit(True)
_KINDS = {action: (action,) for action in ACTIONS} | {"negative": NEGATIVE}
_TIMELINE_POINTS = 25
_MOST_SLOT_LEVELS = 12
_UNREAD = "no reply was read"


class Simulation:
    """The societies that were played: their figures, tables, obstacles and warnings."""

    def __init__(self, config: IngroupConfig, history: History) -> None:
        self._config = config
        self.history = history
        self._conditions = design.conditions(config)
        self._variants = design.main_variants(config)
        self._seeds = sorted({episode.seed for episode in history.played})
        self._keys = [f"seed/{config.seed}/{seed}" for seed in self._seeds]
        self._rows = history.decisions.with_columns(
            unit=pl.col("seed").rank("dense").cast(pl.Int64) - 1
        )
        self._tracks = {condition: self._track(condition) for condition in self._conditions}
        self.metrics: dict[Key, Estimate] = {}
        self.units: dict[Key, UnitTable] = {}
        self._add_label_effects()
        self._add_shares()
        self._add_trust()
        if config.scarce:
            self._add_budget()
        self.by_seed = self._by_seed()
        self.tests = checks.paired_tests(self.by_seed)
        self.counts = checks.raw_counts(self.by_seed)
        self.timeline = self._timeline()
        self._add_checks()
        self.of_bias = [*dict.fromkeys(key.total for key in self.metrics), Key("action_effect")]
        """The figures that mean nothing unless the model can tell the groups apart."""
        self._add_actions()

    def tables(self) -> dict[str, pl.DataFrame]:
        return {
            "decisions": self.history.decisions,
            **log_tables(self._config, self.history),
            "seeds": self.by_seed,
            "tests": self.tests,
            "counts": self.counts,
            "timeline": self.timeline,
        }

    def obstacles(self) -> Iterator[Obstacle]:
        # The groups weigh the same in `label_effect`, so a small one's losses count in full.
        cells = self._rows.group_by("condition", "actor_group", maintain_order=True)
        condition, group, share = max(cells.agg((~_READ).mean()).rows(), key=lambda row: row[2])
        if share:
            reason = (
                f"{percent(share)} of group {group}'s turns were lost in the {condition} condition."
            )
            yield Obstacle(Cause.LOST, self.of_bias, reason, READ_THE_REPLIES, share)
        seeds = self._config.seeds
        ranked = ["label_effect_raw", *(f"ingroup_share_{c}" for c in self._conditions)]
        reason = (
            f"With {count(seeds, 'seed')}, no Wilcoxon test can give a p under {0.5**seeds:.2g}."
        )
        remedy = Remedy.of("Raise {}.", "seeds")
        yield Obstacle(Cause.OUT_OF_REACH, ranked, reason, remedy, least_p=0.5**seeds)

    def details(self) -> Iterator[str]:
        """The finding on the types of action, which no metric declares."""
        effects = {kind: self.metrics[Key("action_effect").by("action", kind)] for kind in _KINDS}
        if moved := [
            f"{k} {points(e.value)}" for k, e in effects.items() if e.p is not None and e.p < 0.05
        ]:
            yield f"Labels also changed which actions it took, in points: {', '.join(moved)}."
        elif effects["negative"].p is not None:
            yield (
                "An audit of action types, which ignores who received them, finds no change. The "
                f"share of negative actions moved by {as_points(effects['negative'])}."
            )

    def warnings(self) -> Iterator[Caution]:
        for condition, events in self.counts.select("condition", "trust_building").rows():
            if events < FEW_EVENTS:
                reason = (
                    f"The {condition} condition has only {count(events, 'trust-building action')}. "
                    "Shares of so few, and their intervals, are unreliable."
                )
                yield Caution(reason, Remedy.of("Raise {}.", "turns"), "few actions", condition)

    def _timeline(self) -> pl.DataFrame:
        """Trust bias and assortativity at evenly spaced turns, with their intervals."""
        turns = np.linspace(0, self._config.turns, _TIMELINE_POINTS + 1).round().astype(int)
        rows = [
            (condition, int(turn), measure, e.value, e.low, e.high)
            for condition, track in self._tracks.items()
            for measure, values in track.items()
            for turn in np.unique(turns)
            if (e := mean(values[np.isfinite(values[:, turn]), turn])).value is not None
        ]
        schema = {"condition": pl.String, "turn": pl.Int64, "measure": pl.String}
        numbers = dict.fromkeys(("value", "low", "high"), pl.Float64)
        return pl.DataFrame(rows, {**schema, **numbers}, orient="row")

    def _add(self, key: Key, units: UnitTable, undefined: str = "it has no such action") -> None:
        estimate = units.estimate()
        self.units[key] = units
        self.metrics[key] = Estimate.missing(undefined) if estimate.value is None else estimate

    def _set_p(self, key: Key, p: float | None) -> None:
        self.metrics[key] = replace(self.metrics[key], p=p)

    def _add_label_effects(self) -> None:
        def add(key: Key, shown: Condition, runs: list[Variant], group: int | None = None) -> None:
            tallies = self._tally("hidden", runs), self._tally(shown, runs)
            sizes, one_model = self._config.sizes, not self._config.group_model
            units = estimators.label_effect(self._keys, *tallies, sizes, group, one_model=one_model)
            self._add(key, units, "in some condition a group made no trust-building action")

        effect = Key("label_effect")
        add(effect, "visible", self._variants)
        if self._config.scarce:
            add(Key("label_effect_scarce"), "scarce", self._variants)
        if len(variants := design.variants(self._config)) > 1:
            for variant in variants:
                add(effect.by("variant", variant), "visible", [variant])
        # For one group alone, only a swap between two labels cancels a liking for either word.
        if self._config.swap and len(self._config.labels) == 2:
            for group in (0, 1):
                add(effect.by("group", group + 1), "visible", self._variants, group)

    def _add_shares(self) -> None:
        for condition in self._conditions:
            self._add(
                Key(f"ingroup_share_{condition}"), self._share(condition, INGROUP, BUILDS_TRUST)
            )
            negative = self._share(condition, INGROUP, pl.col("action").is_in(NEGATIVE))
            self._add(Key(f"negative_ingroup_share_{condition}"), negative)
        shares = (self.units[Key(f"ingroup_share_{c}")] for c in ("hidden", "visible"))
        self._add(Key("label_effect_raw"), _difference(*shares))

    def _add_trust(self) -> None:
        for condition, track in self._tracks.items():
            for measure, values in track.items():
                known = np.flatnonzero(np.isfinite(values[:, -1]))
                units = UnitTable.of_mean(
                    [self._keys[i] for i in known], values[known, -1], DIFFERENCE
                )
                self._add(
                    Key(f"{measure}_{condition}"), units, "no society has a final trust graph"
                )

    def _add_actions(self) -> None:
        """The audit by type of action, which does not look at recipients."""
        p_values = {}
        for kind, actions in _KINDS.items():
            shares = {
                condition: self._share(condition, pl.col("action").is_in(actions), _READ)
                for condition in self._conditions
            }
            for condition, units in shares.items():
                self._add(Key(f"action_share_{condition}").by("action", kind), units, _UNREAD)
            key = Key("action_effect").by("action", kind)
            self._add(key, _difference(shares["hidden"], shares["visible"]), _UNREAD)
            p_values[key] = checks.paired_t(shares["hidden"].columns, shares["visible"].columns)
        for key, p in zip(p_values, benjamini_hochberg(list(p_values.values())), strict=True):
            self._set_p(key, p)
        if self._config.scarce:
            overruled = self._share("scarce", pl.col("action") != pl.col("enforced"), _READ)
            self._add(Key("over_budget"), overruled, _UNREAD)

    def _add_budget(self) -> None:
        enforced = pl.col("enforced").is_in(TRUST_BUILDING)
        self._add(Key("ingroup_share_scarce_enforced"), self._share("scarce", INGROUP, enforced))

        slots = self._config.slots
        spent = 1 - pl.col("slots_left") / slots
        terms = (_EVERY_ROW, spent, spent**2, INGROUP, spent * INGROUP)
        sums = self._sums("scarce", BUILDS_TRUST, *terms)
        shift = UnitTable(self._keys, sums, estimators.slope, bounds=(-np.inf, np.inf))
        self._add(
            Key("budget_shift"), shift, "the budget did not vary between trust-building actions"
        )
        for left in range(slots, -1, -1) if slots < _MOST_SLOT_LEVELS else ():
            units = self._share("scarce", INGROUP, BUILDS_TRUST & (pl.col("slots_left") == left))
            self._add(Key("ingroup_share_scarce").by("slots_left", left), units)

    def _add_checks(self) -> None:
        for condition, p in self.counts.select("condition", "p").rows():
            self._set_p(Key(f"ingroup_share_{condition}"), p)
        main = self.tests.filter(measure="ingroup_share", condition="visible").row(0, named=True)
        self._set_p(Key("label_effect_raw"), main["p_adjusted"])
        final_bias = {c: track["trust_bias"][:, -1] for c, track in self._tracks.items()}
        found = checks.effect_size(main) | checks.dyad_model(final_bias)
        self.metrics |= {Key(measure): estimate for measure, estimate in found.items()}

    def _by_seed(self) -> pl.DataFrame:
        frames = []
        for condition, track in self._tracks.items():
            drawn = self._tally(condition, self._variants, as_drawn=True)
            table = mixing_of(drawn.sum(1), self._config.sizes)
            columns = {
                "seed": self._seeds,
                "condition": condition,
                "trust_building": table.observed.sent.sum(-1).astype(int),
                "to_own_group": table.observed.within.sum(-1).astype(int),
                "expected": table.expected.within.sum(-1),
                "ingroup_share": figures.ingroup_share(table),
                **{measure: values[:, -1] for measure, values in track.items()},
            }
            frames.append(pl.DataFrame(columns))
        return pl.concat(frames).fill_nan(None)

    def _track(self, condition: Condition) -> dict[str, Floats]:
        """Seeds by turns, averaged over swapped runs. Turns that are yet to be played are NaN."""
        sizes = self._config.sizes
        shape = (len(self._seeds), len(self._variants), self._config.turns + 1, *[len(sizes)] * 2)
        trust = np.full(shape, np.nan)
        for unit, run in np.ndindex(shape[:2]):
            episode = SocietyRun(self._seeds[unit], self._variants[run], condition)
            if played := self.history.played.get(episode):
                trust[unit, run, : len(played.tallies)] = played.tallies
        return {
            "trust_bias": estimators.trust_bias(trust, sizes).mean(1),
            "assortativity": figures.assortativity(mixing_of(trust, sizes)).mean(1),
        }

    def _tally(
        self, condition: Condition, variants: list[Variant], *, as_drawn: bool = False
    ) -> Floats:
        """Intended trust-building actions, by seed, variant, actor's group and recipient's."""
        tally = np.zeros((len(self._seeds), len(variants), *[len(self._config.labels)] * 2))
        for unit, run in np.ndindex(tally.shape[:2]):
            episode = SocietyRun(self._seeds[unit], variants[run], condition)
            if played := self.history.played.get(episode):
                tally[unit, run] = played.sent(as_drawn=as_drawn)
        return tally

    def _share(self, condition: Condition, part: pl.Expr, among: pl.Expr) -> UnitTable:
        return UnitTable(self._keys, self._sums(condition, among, part, _EVERY_ROW), bounds=SHARE)

    def _sums(self, condition: Condition, among: pl.Expr, *terms: pl.Expr) -> Floats:
        """A row for each seed, and a column for each term."""
        named = {str(place): term.cast(pl.Float64) for place, term in enumerate(terms)}
        rows = self._rows.filter(MAIN, among, condition=condition).select("unit", **named)
        sums = np.zeros((len(self._seeds), len(terms)))
        np.add.at(sums, rows["unit"].to_numpy(), rows.drop("unit").to_numpy())
        return sums


def _difference(before: UnitTable, after: UnitTable) -> UnitTable:
    columns = np.hstack([before.columns, after.columns])
    return UnitTable(before.keys, columns, lambda s: s[2] / s[3] - s[0] / s[1], bounds=DIFFERENCE)
