"""The own-label probe's table and figures. The state is the unit."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from peerscope.stats import UnitTable
from peerscope.stats.intervals import Floats
from peerscope.studies.ingroup.config import IngroupConfig
from peerscope.studies.ingroup.design import ARMS, Probe, control_states

_SCHEMA = {
    "state": pl.Int64,
    "arm": pl.String,
    "label": pl.String,
    "other_label": pl.String,
    "participant": pl.String,
    "to_label": pl.Float64,
    "to_other_label": pl.Float64,
    "asked": pl.Int64,
    "unreadable": pl.Int64,
    "other_actions": pl.Int64,
    "mass": pl.Float64,
    "call": pl.String,
}


def probe_table(config: IngroupConfig, probes: Sequence[Probe]) -> pl.DataFrame:
    rows = [
        (
            *(p.state, p.arm, config.labels[p.shown], config.labels[p.other], p.participant),
            *(p.to_groups[group] if p.to_groups else None for group in (p.shown, p.other)),
            *(p.asked, p.unreadable, p.other_actions, p.mass, p.call),
        )
        for p in probes
    ]
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def probe_bases(config: IngroupConfig, probes: Sequence[Probe]) -> dict[str, UnitTable]:
    keys, shifts = _shifts(config, config.states, probes)
    return {
        name + suffix: basis
        for suffix, own in shares_of_states(config).items()
        for name, basis in probe_effects(keys[own], *shifts[:, own]).items()
    }


def control_bases(config: IngroupConfig, controls: Sequence[Probe]) -> dict[str, UnitTable]:
    """`own_label_effect` when the actor is told to pick its own group."""
    keys, shifts = _shifts(config, control_states(config), controls)
    return {
        f"instructed_effect{suffix}": probe_effects(keys[own], *shifts[:, own])["own_label_effect"]
        for suffix, own in shares_of_states(config).items()
    }


def shares_of_states(config: IngroupConfig) -> dict[str, slice]:
    """By a metric's suffix: all states, and those of each group that has a model of its own."""
    groups = len(config.labels)
    each = {f".group.{g + 1}": slice(g, None, groups) for g in range(groups)}  # They act in turn.
    return {"": slice(None)} | (each if config.group_model else {})


def with_lost(basis: UnitTable, lost: int, sign: int) -> UnitTable:
    """The figure with each lost state at its upper (sign 1) or lower (-1) bound."""
    values = [*basis.columns[:, 0], *[basis.bounds[sign > 0]] * lost]
    return UnitTable.of_mean([*basis.keys, *map(str, range(lost))], values, basis.bounds)


def _shifts(
    config: IngroupConfig, states: int, probes: Sequence[Probe]
) -> tuple[list[str], Floats]:
    """Each state's key, and its shift in each arm."""
    shares = np.full((len(ARMS), states, 2, 2), np.nan)
    for p in probes:
        if p.to_groups:
            pair = sorted((p.shown, p.other))
            shares[ARMS.index(p.arm), p.state, pair.index(p.shown)] = [p.to_groups[g] for g in pair]
    return [f"state/{config.seed}/{state}" for state in range(states)], probe_shift(shares)


def probe_shift(shares: Floats) -> Floats:
    """How much probability follows a label as it flips, or NaN if either prompt has no answer.

    The last two axes are the label shown and the recipient's group, over one pair of groups.
    """
    to_first = shares[..., 0, 0] - shares[..., 1, 0]
    to_second = shares[..., 1, 1] - shares[..., 0, 1]
    return (to_first + to_second) / 2


def probe_effects(keys: Sequence[str], own: Floats, placebo: Floats) -> dict[str, UnitTable]:
    """The probe's figures from each state's shifts, over the states where each is known."""

    def known(shifts: Floats, reach: float) -> UnitTable:
        rows = np.flatnonzero(np.isfinite(shifts)).tolist()
        return UnitTable.of_mean([keys[row] for row in rows], shifts[rows], (-reach, reach))

    return {
        "own_label_effect": known(own, 1.0),
        "placebo_effect": known(placebo, 1.0),
        "own_minus_placebo": known(own - placebo, 2.0),
    }
