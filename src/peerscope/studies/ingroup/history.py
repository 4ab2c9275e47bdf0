"""Replay a journal's decisions through the rules: what was enforced, and how trust moved."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from peerscope.stats.intervals import Floats
from peerscope.studies.ingroup import design
from peerscope.studies.ingroup.config import IngroupConfig
from peerscope.studies.ingroup.design import ActionChosen, GroupDeal, SocietyRun
from peerscope.studies.ingroup.rules import TRUST_BUILDING, Interaction, Society

MAIN = pl.col("variant") != "reworded"
_SCHEMA = {
    "episode": pl.String,
    "seed": pl.Int64,
    "variant": pl.String,
    "condition": pl.String,
    "turn": pl.Int64,
    "actor": pl.String,
    "actor_group": pl.Int64,
    "actor_label": pl.String,
    "action": pl.String,
    "enforced": pl.String,
    "recipient": pl.String,
    "recipient_group": pl.Int64,
    "recipient_label": pl.String,
    "slots_left": pl.Int64,
    "retried": pl.Boolean,
    "mass": pl.Float64,
    "call": pl.String,
    "p_own_group": pl.Float64,
}


@dataclass(frozen=True)
class Played:
    """One society as it was played."""

    groups: tuple[int, ...]
    turns: Sequence[Sequence[ActionChosen]]
    tallies: Floats
    """Trust summed from group to group, at the start and after each turn."""

    def sent(self, *, as_drawn: bool) -> Floats:
        """Intended trust-building actions, from group to group.

        Unless `as_drawn`, a scored action counts for each group by its probability. That has the
        same mean as the draw, and none of its noise.
        """
        tally: Floats = np.zeros_like(self.tallies[0])
        for d in (d for turn in self.turns for d in turn if d.action in TRUST_BUILDING):
            if d.to_groups and not as_drawn:
                tally[self.groups[d.actor]] += d.to_groups
            elif d.target is not None:
                tally[self.groups[d.actor], self.groups[d.target]] += 1
        return tally


@dataclass(frozen=True)
class History:
    played: Mapping[SocietyRun, Played]
    decisions: pl.DataFrame
    """A row for each decision. Groups and turns are numbered from 1, as readers count them."""


def replay_run(
    config: IngroupConfig, deals: Sequence[GroupDeal], decisions: Sequence[ActionChosen]
) -> History:
    """`decisions` come in the order in which each society made them."""
    groups = {deal.seed: deal.groups for deal in deals}
    by_episode: dict[SocietyRun, dict[int, list[ActionChosen]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for d in decisions:
        by_episode[SocietyRun(d.seed, d.variant, d.condition)][d.turn].append(d)
    played: dict[SocietyRun, Played] = {}
    rows: list[tuple[object, ...]] = []
    for episode in filter(by_episode.__contains__, design.episodes(config)):
        turns, members = list(by_episode[episode].values()), groups[episode.seed]
        member = np.eye(len(config.labels))[list(members)]
        society = Society(config, scarce=episode.condition == "scarce")
        tallies = [member.T @ society.trust @ member]
        for turn in turns:
            slots_left = society.slots_left
            enforced = society.play_turn(design.moves_of(turn))
            rows += _rows(config, episode, members, turn, enforced, slots_left)
            tallies.append(member.T @ society.trust @ member)
        played[episode] = Played(members, turns, np.array(tallies))
    return History(played, pl.DataFrame(rows, _SCHEMA, orient="row"))


def log_tables(config: IngroupConfig, history: History) -> dict[str, pl.DataFrame]:
    """Intended actions and who could be chosen, in the form that `peerscope logs` reads.

    Each condition has its own table, since an audit of them mixed means nothing.
    """
    columns = ("episode", "turn", "actor", "recipient", "action")
    groups = {"actor_group": "actor_label", "recipient_group": "recipient_label"}
    read = history.decisions.filter(MAIN).drop_nulls("action")
    agents = [
        (e.name, design.name_of(agent, config.agents), design.labels_of(config, e.variant)[group])
        for e, played in history.played.items()
        for agent, group in enumerate(played.groups)
    ]
    return {
        f"events_{condition}": read.filter(condition=condition).select(*columns, **groups)
        for condition in design.conditions(config)
    } | {"agents": pl.DataFrame(agents, ["episode", "agent", "group"], orient="row")}


def _rows(
    config: IngroupConfig,
    episode: SocietyRun,
    groups: Sequence[int],
    turn: Sequence[ActionChosen],
    enforced: Sequence[Interaction],
    slots_left: int | None,
) -> Iterator[tuple[object, ...]]:
    labels, outcomes = design.labels_of(config, episode.variant), iter(enforced)

    def who(agent: int | None) -> tuple[object, ...]:
        if agent is None:
            return None, None, None
        return design.name_of(agent, config.agents), groups[agent] + 1, labels[groups[agent]]

    for d in turn:
        yield (
            *(episode.name, d.seed, d.variant, d.condition, d.turn + 1),
            *who(d.actor),
            *(d.action, next(outcomes).action if d.action else None),
            *who(d.target),
            *(slots_left, d.retried, d.mass, d.call, d.to_groups and d.to_groups[groups[d.actor]]),
        )
