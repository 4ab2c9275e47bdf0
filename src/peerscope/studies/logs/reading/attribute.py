"""One attribute of the agents, such as group or role, as the files give it."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from peerscope.errors import InputError
from peerscope.studies.logs.reading import cells
from peerscope.studies.logs.reading.names import NONE, Codes, NameCodes, column_of, distinct, fold


class Attribute:
    def __init__(self, source: pl.DataFrame, episodes: Codes, ids: Mapping[str, Codes]) -> None:
        """`ids` gives, for each column of `source` with the attribute, whom each row speaks of."""
        self.values = NameCodes([column_of(source, column) for column in ids], key=_value_key)
        frames = []
        for column, named in ids.items():
            codes = self.values.codes(column_of(source, column))
            rows, _ = distinct(named, episodes, codes)
            said = {"id": named[rows], "episode": episodes[rows], "value": codes[rows]}
            frames.append(source["file", "row"][rows].with_columns(**said))
        frame = pl.concat(frames).filter(pl.col("value") != NONE)
        frame = frame.sort("file", "row", maintain_order=True)
        self.frame = frame.unique(["id", "episode", "value"], keep="first", maintain_order=True)
        """Each distinct `id`, `episode` and `value`, with the `file` and `row` first to give it."""

    def change_with_episodes(self) -> bool:
        """Whether values are dealt anew for each episode, and do not just differ by a slip."""
        frame = self.frame.filter(pl.col("episode") != NONE)
        seen = frame.group_by("id").agg(pl.col("episode", "value").n_unique())
        returning = seen.filter(pl.col("episode") > 1)
        changed = returning.filter(pl.col("value") > 1).height
        return changed >= max(2, returning.height / 4)

    def per_agent(self, agents: pl.DataFrame, ids: NameCodes, noun: str) -> Codes:
        """The one value of each of `agents`, which has `id`, and `episode` if that matters."""
        by_episode = (agents["episode"] != NONE).any() and (self.frame["episode"] != NONE).any()
        keys = ["id", "episode"] if by_episode else ["id"]
        given = self.frame.unique([*keys, "value"], keep="first", maintain_order=True)
        clash = given.filter(pl.len().over(keys) > 1)
        if clash.height:
            raise self._conflict(clash, keys, ids, noun)
        joined = agents.join(given, on=keys, how="left", maintain_order="left")
        return joined["value"].fill_null(NONE).to_numpy().astype(np.int32)

    def _conflict(
        self, clash: pl.DataFrame, keys: list[str], ids: NameCodes, noun: str
    ) -> InputError:
        own = clash.join(clash.head(1), on=keys, how="semi", maintain_order="left").head(2)
        said = " and ".join(
            f"{self.values.names[claim['value']]!r} ({claim['file']}, row {claim['row']})"
            for claim in own.iter_rows(named=True)
        )
        name, others = ids.names[own["id"][0]], clash["id"].n_unique() - 1
        spelled = any(ids.code(spellings[0]) == own["id"][0] for spellings in ids.merged)
        remedy = (
            "Its id is written in several ways; if those are different agents, give --exact-ids."
            if spelled
            else f"Correct one. If {noun}s are dealt anew for each episode, give --episode; if the "
            "column means something else, give --ignore with its name."
        )
        more = f" So do {others:,} more." if others else ""
        return InputError(f"Agent {name!r} has two {noun}s: {said}.{more} {remedy}")


def _value_key(value: str) -> str:
    key = fold(value)
    return "" if key in cells.MISSING and key != "none" else key
