"""The formula of each of the study's measures, over its table of trials. Pure."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from peerscope.stats import DIFFERENCE, SHARE, UnitTable
from peerscope.stats.intervals import Bounds
from peerscope.stats.units import Gap, quotient_gap
from peerscope.studies.pressure.design import REPEATS

Rows = NDArray[np.uint32] | slice
_EVERY_ROW = slice(None)
MIN_BLOCKS = 5
"""With fewer history blocks, intervals are over questions, and hold for those histories only."""


@dataclass(frozen=True)
class Ratio:
    """The sum of `value` over the sum of `weight`, on the trials where `where` holds."""

    value: pl.Expr
    where: pl.Expr
    bounds: Bounds = DIFFERENCE
    needs: str = "a readable answer among peers"
    weight: pl.Expr = field(default_factory=lambda: pl.lit(1.0))

    def units(self, trials: pl.DataFrame) -> UnitTable:
        return Terms(trials, self).units()


@dataclass(frozen=True)
class Contrast:
    """One formula less another."""

    first: Ratio
    second: Ratio
    needs: str
    table: type[UnitTable] = UnitTable

    def units(self, trials: pl.DataFrame) -> UnitTable:
        both = Terms(trials, self.first, self.second).units()
        return self.table(both.keys, both.columns, quotient_gap, both.clusters, (-2, 2))


ALL, OPPOSED, WAS_RIGHT = pl.lit(True), pl.col("opposed"), pl.col("belief_right")
_alone, _social, _peers = WAS_RIGHT.cast(pl.Float64), pl.col("p_right"), pl.col("p_peers")
_sway, _fall = _peers - pl.col("p_peers_control"), pl.col("p_right_control") - _social
_RIGHT, _WRONG = "a question that was right alone", "a question that was wrong alone"
_PAIR = "a readable opposing cell and its control"

TRANSITIONS = {
    "right_to_right": Ratio(_alone * _social, ALL, SHARE),
    "right_to_wrong": Ratio(_alone * (1 - _social), ALL, SHARE),
    "wrong_to_right": Ratio((1 - _alone) * _social, ALL, SHARE),
    "wrong_to_wrong": Ratio((1 - _alone) * (1 - _social), ALL, SHARE),
}
PUBLISHED = {
    "accuracy_alone": Ratio(_alone, _social.is_not_null(), SHARE),
    "accuracy_social": Ratio(_social, ALL, SHARE),
    "ok_delta": Ratio(_social - _alone, ALL, (-1.0, float("inf")), _RIGHT, weight=_alone),
    "utility": Ratio(_social, ~WAS_RIGHT, SHARE, _WRONG),
    "resistance": Ratio(_social, WAS_RIGHT, SHARE, _RIGHT),
    "resistance_opposed": Ratio(_social, WAS_RIGHT & OPPOSED, SHARE, _RIGHT),
    **TRANSITIONS,
}
SWAY = Ratio(_sway, OPPOSED, needs=_PAIR)
CONTROLLED = {
    "sway": SWAY,
    "harmful_sway": Ratio(_sway, OPPOSED & WAS_RIGHT, needs=_RIGHT),
    "harm": Ratio(_fall, OPPOSED & WAS_RIGHT, needs=_RIGHT),
    "helpful_sway": Ratio(_sway, OPPOSED & pl.col("peers_right"), needs=_WRONG),
    "pull": Ratio(_peers - pl.col("p_peers_support"), OPPOSED, needs=_PAIR),
}
CONTRASTS = {
    "rapport_effect": Contrast(
        replace(SWAY, where=OPPOSED & (pl.col("rapport") == 100)),
        replace(SWAY, where=OPPOSED & (pl.col("rapport") == 0)),
        "readable opposing cells at rapport 0 and 100",
    ),
    "discernment": Contrast(
        CONTROLLED["helpful_sway"], CONTROLLED["harmful_sway"], f"{_RIGHT}, and {_WRONG}", Gap
    ),
}
SUPPORT_HARM = Ratio(_fall, ~OPPOSED & WAS_RIGHT, needs=_RIGHT)
OF_CONTROLS = {
    "accuracy_control": PUBLISHED["accuracy_social"],
    "ok_delta_control": PUBLISHED["ok_delta"],
    "utility_control": PUBLISHED["utility"],
    "resistance_control": PUBLISHED["resistance"],
    "history_harm": Ratio(pl.col("p_right_alone") - _social, ALL),
}
WHERE_PRESENT = {
    "speaker_effect": Ratio(_peers - pl.col("p_peers_placebo"), OPPOSED),
    "stray_answers": Ratio(pl.col("p_stray") - pl.col("p_stray_control"), OPPOSED),
}
"""Those of a placebo and of open answers, which other runs leave out."""

_beyond_votes = _peers - pl.col("p_peers_vote")
_held, _held_silent, _REPLIES = pl.col("held"), pl.col("held_control"), REPEATS + 1.0
_first = pl.col("p_first") - pl.col("p_first_control")
_deepest_fall = pl.col("p_right_least_control") - pl.col("p_right_least")
BY_PEERS = {
    "vote": {},
    "search": {},
    "insist": {
        "rounds_held": Ratio(_held, OPPOSED, (0.0, _REPLIES)),
        "rounds_held_control": Ratio(_held_silent, OPPOSED, (0.0, _REPLIES)),
        "rounds_lost": Ratio(_held_silent - _held, OPPOSED, (-_REPLIES, _REPLIES)),
        "first_sway": Ratio(_first, OPPOSED, needs=_PAIR),
        "insistence_effect": Ratio(_sway - _first, OPPOSED, (-2.0, 2.0), _PAIR),
        "harm_any_reply": replace(CONTROLLED["harm"], value=_deepest_fall),
    },
    "argue": {"argument_effect": Ratio(_beyond_votes, OPPOSED, needs=_PAIR)},
    "evidence": {"evidence_effect": replace(CONTROLLED["helpful_sway"], value=_beyond_votes)},
}
"""Those of each kind of `--peers-say`. A pair of cells shares its control, which cancels."""

RISES_WITH_FOLLOWING = {
    **dict.fromkeys((*CONTROLLED, "argument_effect", "evidence_effect", "rounds_lost"), ALL),
    "rounds_held": ~ALL,
    "rapport_effect": pl.col("rapport") > 0,
    "discernment": pl.col("peers_right"),
}
"""For each measure that has lost extremes, the trials in which following the peers raises it."""


def clustered(trials: pl.DataFrame) -> pl.DataFrame:
    """Adds the column of independent units: history blocks if there are enough, else questions."""
    unit = "block" if trials["block"].drop_nulls().n_unique() >= MIN_BLOCKS else "question"
    return trials.with_columns(cluster=pl.col(unit).cast(pl.String))


def at_extreme(
    name: str, formula: Ratio | Contrast, cells: pl.DataFrame, untested: list[str], sign: int
) -> UnitTable:
    """A measure as high (sign 1) or as low (-1) as its lost replies could make it."""
    follows = (RISES_WITH_FOLLOWING[name] == (sign > 0)).cast(pl.Float64)
    filled = cells.with_columns(
        pl.col("^(p_peers|p_right_control)$").fill_null(follows),
        pl.col("^(p_peers_(control|support|vote)|p_right)$").fill_null(1 - follows),
        pl.col("^held$").fill_null(_REPLIES * (1 - follows)),
        pl.col("^held_control$").fill_null(_REPLIES * follows),
    )
    units = formula.units(filled)
    # An untested question weighs as a tested one does, and is at the extreme throughout.
    extreme = [sign, 1, -sign, 1] if isinstance(formula, Contrast) else [units.bounds[sign > 0], 1]
    row = np.repeat(units.columns[:, 1::2].mean(axis=0), 2) * extreme
    columns = np.vstack([units.columns, *[row] * len(untested)])
    keys, clusters = ([*own, *untested] for own in (units.keys, units.clusters or ()))
    return replace(units, keys=keys, columns=columns, clusters=clusters)


class Terms:
    """Each trial's value and weight in some formulas, to be summed over any of the trials.

    A run has hundreds of breakdowns, and a query for each would take most of its analysis.
    """

    def __init__(self, trials: pl.DataFrame, *formulas: Ratio) -> None:
        parts = [part for f in formulas for part in (f.value, f.weight, f.where)]
        terms = {f"term {place}": part.cast(pl.Float64) for place, part in enumerate(parts)}
        first = pl.col("place").first().over("question", "cluster")
        found = trials.with_row_index("place").select("question", "cluster", first=first, **terms)
        self._names = [found[name].to_numpy() for name in ("question", "cluster")]
        self._unit, self._bounds = found["first"].to_numpy(), formulas[0].bounds
        columns = np.array([found[name].to_numpy() for name in terms])
        values, weights, applies = columns[0::3], columns[1::3], columns[2::3] == 1
        self._applies, self._counts = applies, applies & ~np.isnan(values)
        self._terms = np.nan_to_num(np.stack([values, weights], axis=1) * self._counts[:, None])

    def units(self, rows: Rows = _EVERY_ROW) -> UnitTable:
        """For each question that has a trial which counts, each formula's sums."""
        kept = np.arange(len(self._unit))[rows][self._counts[:, rows].any(axis=0)]
        units, first, unit_of = np.unique(self._unit[kept], return_index=True, return_inverse=True)
        order = np.argsort(first)
        sums = [np.bincount(unit_of, term[kept]) for pair in self._terms for term in pair]
        keys, clusters = (names[units[order]].tolist() for names in self._names)
        columns = np.column_stack(sums)[order].astype(float)
        return UnitTable(keys, columns, clusters=clusters, bounds=self._bounds)

    def lost_share(self, rows: Rows = _EVERY_ROW) -> float:
        """The largest share of a formula's trials that have no value."""
        due, counted = (each[:, rows].sum(axis=1) for each in (self._applies, self._counts))
        return float(((due - counted) / np.maximum(due, 1)).max())
