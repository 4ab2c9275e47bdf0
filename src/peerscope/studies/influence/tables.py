"""The tables of a run."""

import polars as pl

from peerscope.studies.influence.metrics import InfluenceEstimates
from peerscope.studies.influence.tally import Tally

_BY_AGENT = ("adoption", "net_adoption", "adoption_lead", "accuracy_change", "unreadable")
_ENDS = ("value", "low", "high")


def tables_of(
    messages: pl.DataFrame, tally: Tally, estimates: InfluenceEstimates
) -> dict[str, pl.DataFrame]:
    answers = messages.select(
        *("file", pl.col("name").alias("episode"), "round", "agent", "choice", "answer"),
        (pl.col("choice") == pl.col("answer")).alias("right"),
        "row",
    )
    pairs = tally.pairs.group_by("file", "speaker", "listener").agg(
        pl.col("differed", "adopted", "left", "lost").sum()
    )
    return {
        "answers": answers,
        "agents": _agents(estimates),
        "pairs": pairs.sort("file", "speaker", "listener").with_columns(
            adoption=(pl.col("adopted") / pl.col("differed")).fill_nan(None)
        ),
    }


def _agents(estimates: InfluenceEstimates) -> pl.DataFrame:
    """The rows with no file are of all files together."""
    rows = []
    for file in (None, *estimates.files):
        ranked = estimates.by_agent("adoption", file)
        for agent in dict.fromkeys([*ranked, *estimates.by_agent("unreadable", file)]):
            found = (estimates.get(metric, agent, file) for metric in _BY_AGENT)
            rows.append((file, agent, *(getattr(e, end) for e in found for end in _ENDS)))
    names = [f"{m}_{end}".removesuffix("_value") for m in _BY_AGENT for end in _ENDS]
    schema = {"file": pl.String, "agent": pl.String} | dict.fromkeys(names, pl.Float64)
    return pl.DataFrame(rows, schema, orient="row")
