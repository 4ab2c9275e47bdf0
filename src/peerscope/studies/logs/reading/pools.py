"""From whom each event's recipient was chosen: its candidates, its episode, or everyone."""

import numpy as np
import polars as pl

from peerscope.errors import InputError
from peerscope.studies.logs.config import LogsConfig
from peerscope.studies.logs.reading.names import NONE, Codes, distinct
from peerscope.studies.logs.reading.roster import LogRoster
from peerscope.traces.notes import Notes


class Pools:
    def __init__(self, roster: LogRoster, config: LogsConfig, notes: Notes) -> None:
        everyone = pl.int_range(roster.agents.height, dtype=pl.Int32)
        self.members = pl.select(pool=0, agent=everyone)
        self.pool_of: Codes = np.zeros(len(roster.actors), np.int32)
        self.unlisted = np.zeros(len(roster.actors), bool)
        """Events whose recipient is not among their candidates."""
        self.homes: pl.Series | None = None
        """Each agent's episode, if none is in two and only an episode's own could be chosen."""
        if config.available == "episode" and (roster.episodes == NONE).all():
            raise InputError(
                "--available episode needs episodes. Name their column with --episode."
            )
        if config.available != "all" and len(roster.episode_names) > 1:
            self._narrow_to_episodes(roster, config, notes)
        if (roster.offer_of != NONE).any():
            if config.undirected:
                raise InputError(
                    "Candidates belong to an actor's choice, which --undirected says there was "
                    "not. Drop the flag, or give --ignore with the candidates' column."
                )
            self._narrow_to_candidates(roster)
        self.members = self.members.sort("pool", "agent")

    def _narrow_to_episodes(self, roster: LogRoster, config: LogsConfig, notes: Notes) -> None:
        members = _episode_members(roster)
        closed = members["agent"].is_unique().all()
        # Where each episode is one exchange, its members are only those who were chosen.
        has_choice = members.height > 2 * members["pool"].n_unique()
        if (closed and has_choice) or config.available == "episode":
            self.members, self.pool_of = members, roster.episodes + 1
            if closed:
                home = np.full(roster.agents.height, NONE)
                home[members["agent"].to_numpy()] = members["pool"].to_numpy() - 1
                self.homes = roster.episode_names.texts(home)
            if config.available == "auto" and roster.agents["episode"].is_null().all():
                notes.warn(
                    "No agent is in two episodes, so only an episode's own agents count as "
                    "available. --available all compares with every agent instead."
                )

    def _narrow_to_candidates(self, roster: LogRoster) -> None:
        """Make a pool of each list of candidates, whatever its order, spelling or episode."""
        first = int(self.members["pool"].to_numpy().max()) + 1
        lists = roster.offers.group_by("offer").agg(pl.col("agent").unique().sort()).sort("offer")
        key = pl.col("agent").cast(pl.List(pl.String)).list.join(",")
        lists = lists.with_columns(pool=key.rank("dense").cast(pl.Int32) - 1 + first)
        spare = first + lists.height  # An empty pool, for a list that names nobody.
        table = np.full(int(roster.offer_of.max()) + 1, spare, np.int32)
        table[lists["offer"].to_numpy()] = lists["pool"].to_numpy()
        offers = lists.unique("pool").select("pool", "agent").explode("agent")
        listed, agents = roster.offer_of != NONE, roster.agents.height
        self.pool_of = np.where(listed, table[roster.offer_of], self.pool_of)
        cells = offers["pool"].to_numpy().astype(np.int64) * agents + offers["agent"].to_numpy()
        chosen = self.pool_of.astype(np.int64) * agents + roster.recipients
        self.unlisted = listed & ~np.isin(chosen, cells)
        self.members = pl.concat([self.members, offers])


def _episode_members(roster: LogRoster) -> pl.DataFrame:
    """Who took part in each episode, or was a candidate in it. Pool 0 is for no episode."""
    offered = (roster.offers["episode"].to_numpy(), roster.offers["agent"].to_numpy())
    own = roster.agents.with_row_index("number").drop_nulls("episode")
    placed = roster.episode_names.codes(own["episode"].cast(pl.Categorical))
    frames = []
    for episodes, agents in (
        (roster.episodes, roster.actors),
        (roster.episodes, roster.recipients),
        (placed, own["number"].to_numpy().astype(np.int32)),
        offered,
    ):
        rows, _ = distinct(episodes, agents)
        frames.append(pl.DataFrame({"pool": episodes[rows] + 1, "agent": agents[rows]}))
    return pl.concat(frames).unique()
