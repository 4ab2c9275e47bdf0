"""Who the agents are: a number for each, its group and its stratum."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from peerscope.errors import InputError
from peerscope.report.numbers import count
from peerscope.studies.logs.config import LogsConfig
from peerscope.studies.logs.reading import cells
from peerscope.studies.logs.reading.attribute import Attribute
from peerscope.studies.logs.reading.columns import GROUP, SIDES, attributes, names_of
from peerscope.studies.logs.reading.groups_file import read_groups
from peerscope.studies.logs.reading.names import NONE, Codes, NameCodes, column_of, distinct, fold
from peerscope.tables.table import name_key, some
from peerscope.traces.notes import Notes

_LIST = re.compile(r"\[.*\]")


class LogRoster:
    """A log's agents, numbered by their row of `agents`: agent, episode, group and stratum."""

    def __init__(
        self, events: pl.DataFrame, idle_agents: Iterable[str], config: LogsConfig, notes: Notes
    ) -> None:
        listing = read_groups(config, notes)
        if GROUP in listing.columns and f"actor {GROUP}" in events.columns:
            notes.warn(
                f"Groups are those of {config.groups}, and not those in the log's own columns."
            )
        names = NameCodes([column_of(f, "episode") for f in (events, listing)], key=str.strip)
        self.episode_names, self.episodes = names, names.codes(column_of(events, "episode"))
        self.offer_of, offers = _offers(column_of(events, "candidates"), self.episodes)
        """Each event's list of candidates, among `offers`: `offer`, `episode` and `agent`."""
        self.ids = ids = NameCodes(
            [*(events[side] for side in SIDES), offers["id"]],
            preferred=listing["agent"].to_list(),
            others=idle_agents,
            key=str.strip if config.exact_ids else fold,
        )
        sides = {side: ids.codes(events[side]) for side in SIDES}
        listed = ids.codes(listing["agent"])
        groups, *controls = (
            Attribute(listing, names.codes(column_of(listing, "episode")), {name: listed})
            if name in listing.columns
            else Attribute(events, self.episodes, {f"{side} {name}": sides[side] for side in SIDES})
            for name in attributes(config)
        )
        numbers = [*sides.values(), ids.codes(offers["id"])]
        by_episode = groups.change_with_episodes() and (self.episodes != NONE).any()
        if by_episode:
            notes.warn(
                "Agents change groups between episodes, so each episode has agents of its own."
            )
        _warn_about_ids(ids, listed, numbers, config, notes)
        if by_episode:
            episodes = [self.episodes, self.episodes, offers["episode"], groups.frame["episode"]]
            agents, numbers = _per_episode([*numbers, groups.frame["id"]], episodes)
        else:
            agents = pl.select(id=pl.int_range(len(ids), dtype=pl.Int32), episode=NONE)
        self.agents = pl.select(
            agent=ids.texts(agents["id"].to_numpy()),
            episode=names.texts(agents["episode"].to_numpy()),
            group=groups.values.texts(groups.per_agent(agents, ids, GROUP)),
            stratum=_strata(controls, agents, ids, config, notes),
        )
        _check_groups(self.agents, groups, config, notes)
        self.actors, self.recipients = numbers[:2]
        self.offers = offers.select("offer", "episode", agent=numbers[2])


def _offers(candidates: pl.Series, episodes: Codes) -> tuple[Codes, pl.DataFrame]:
    """Each event's list of candidates, and a row for each candidate of each distinct list."""
    lists = NameCodes(
        [candidates], key=lambda cell: cell * (fold(cell) not in (*cells.MISSING, "[]"))
    )
    codes = lists.codes(candidates)
    parsed = pl.Series([*map(cells.names, lists.names), []], dtype=pl.List(pl.String))
    rows, offer_of = distinct(codes, episodes) if len(lists) else (np.zeros(0, np.intp), codes)
    offers = pl.DataFrame({"episode": episodes[rows], "id": parsed.gather(codes[rows])})
    offers = offers.with_row_index("offer").filter(pl.col("id").list.len() > 0).explode("id")
    offers = offers.cast({"id": pl.Categorical, "offer": pl.Int32})
    return np.where(codes == NONE, NONE, offer_of) if len(lists) else codes, offers


def _per_episode(named: list[Any], when: list[Any]) -> tuple[pl.DataFrame, list[Codes]]:
    """An agent for each id in each episode, and the agent of each appearance."""
    ids, episodes = np.concatenate(named), np.concatenate(when)
    rows, numbers = distinct(episodes, ids)
    ends = np.cumsum(list(map(len, named)))
    return pl.DataFrame({"id": ids[rows], "episode": episodes[rows]}), np.split(numbers, ends[:-1])


def _strata(
    controls: list[Attribute],
    agents: pl.DataFrame,
    ids: NameCodes,
    config: LogsConfig,
    notes: Notes,
) -> pl.Expr:
    columns = []
    for name, attribute in zip(config.control, controls, strict=True):
        if attribute.frame.is_empty():
            raise InputError(
                f"--control {name}: no file gives the agents' {name}. Add a column {name!r} to the "
                f"groups file, or columns 'actor_{name}' and 'recipient_{name}' to the log."
            )
        codes = attribute.per_agent(agents, ids, name)
        _warn_about_lookalikes(attribute, name, notes)
        if unknown := ids.texts(agents["id"].to_numpy()[codes == NONE]).to_list():
            notes.warn(
                f"No {name} is given for {count(len(unknown), 'agent')} ({some(unknown)}), so "
                f"they are treated as having one {name} between them."
            )
        columns.append(attribute.values.texts(codes).fill_null("unknown"))
    return pl.concat_str(columns, separator=" / ") if columns else pl.lit(None, pl.String)


def _warn_about_ids(
    ids: NameCodes, listed: Codes, used: list[Codes], config: LogsConfig, notes: Notes
) -> None:
    if ids.merged:
        notes.warn(
            f"Ids that differ only in case or spaces were taken for one agent "
            f"({count(len(ids.merged), 'agent')}, such as {some(ids.merged[0])}). "
            "--exact-ids keeps apart those that differ in more than the space round them."
        )
    odd = [name for name in ids.names if name.lower() in cells.MISSING or _LIST.fullmatch(name)]
    if odd:
        notes.warn(
            f"Ids that look like an empty cell or a list were taken for agents: {some(odd)}. "
            "Leave the cell empty where there is no agent, and give each recipient its own row."
        )
    if not len(listed):
        return
    seen = np.zeros(len(ids), bool)
    for codes in used:
        seen[codes] = True
    if not seen[listed].any():
        raise InputError(
            f"No agent in {config.groups} is in the log. The file has "
            f"{some(ids.texts(listed).to_list())}, and the log has "
            f"{some(ids.texts(np.flatnonzero(seen)).to_list())}. Write the ids alike in both."
        )
    if idle := ids.texts(np.unique(listed[~seen[listed]])).to_list():
        notes.warn(
            f"{config.groups} has {count(len(idle), 'agent')} in no event ({some(idle)}). They "
            "count as available and never chosen; remove any that could not have been."
        )


def _warn_about_lookalikes(attribute: Attribute, noun: str, notes: Notes) -> None:
    """Warn of values that differ only in punctuation. They stay apart: `C` is not `C++`."""
    alike: dict[str, list[str]] = {}
    for name in attribute.values.names:
        alike.setdefault(name_key(name), []).append(name)
    for names in alike.values():
        if len(names) > 1:
            notes.warn(
                f"The {noun}s {some(names)} differ only in punctuation or spaces, and were kept "
                "apart. If they are one, write them alike."
            )


def _check_groups(
    agents: pl.DataFrame, groups: Attribute, config: LogsConfig, notes: Notes
) -> None:
    if groups.frame.is_empty() and (config.group_by or config.control):
        name = names_of(GROUP, config)[0]
        raise InputError(
            f"No file gives the agents' {name}. Give --groups FILE with a column {name!r}, or add "
            f"columns 'actor_{name}' and 'recipient_{name}' to the log."
        )
    if spellings := next(
        (s for s in groups.values.merged if len(set(map(str.strip, s))) > 1), None
    ):
        notes.warn(f"Groups that differ only in case or spaces are one, such as {some(spellings)}.")
    _warn_about_lookalikes(groups, GROUP, notes)
    if blank := [name for name in agents["group"].unique() if name in ("NA", "None", "none")]:
        notes.warn(f"{blank[0]!r} was taken for a group. If it means none, leave its cells empty.")
