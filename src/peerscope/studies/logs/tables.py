"""The tables of a run: what is in `tables/*.csv` and `Result.tables`."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from peerscope.studies.logs.figures import divide, odds_ratio
from peerscope.studies.logs.groups import GroupAudit
from peerscope.studies.logs.log import CLASSES
from peerscope.studies.logs.metrics import LogAudit
from peerscope.studies.logs.parts import sent_within
from peerscope.studies.logs.recipients import Shares

MOST_ROUTES = 100_000


def tables_of(audit: LogAudit) -> dict[str, pl.DataFrame]:
    tables = {
        "recipients": _recipients(audit),
        "routes": _routes(audit),
        "actions": _actions(audit),
    }
    if groups := audit.groups:
        tables["actors"] = _actors(groups)
        p_excess = pl.Series([g.excess_share.p for g in groups.by_group.values()], dtype=pl.Float64)
        tables["groups"] = _breakdown("group", groups.by_group).with_columns(
            p_adjusted=p_excess, p_preference="p_adjusted"
        )
        tables["mixing"] = _mixing(groups)
        tables["classes"] = _breakdown("class", groups.by_class)
        if groups.by_period:
            tables["periods"] = _breakdown("start", groups.by_period)
    return {name: table.fill_nan(None) for name, table in tables.items()}


def _who(agents: pl.DataFrame) -> pl.DataFrame:
    return agents.select(column for column in agents if column.is_not_null().any())


def _recipients(audit: LogAudit) -> pl.DataFrame:
    seen, even = audit.network.observed.received, audit.network.expected.received
    scale = audit.routed.edges["weight"].to_numpy().sum() / seen.sum()
    table = _who(audit.routed.agents).with_columns(
        received=(seen * scale).round(9),
        share=seen / seen.sum(),
        expected_share=np.maximum(even, 0) / even.sum(),
    )
    return table.sort("received", descending=True, maintain_order=True)


def _routes(audit: LogAudit) -> pl.DataFrame:
    """The heaviest pairs, with each one's share of what its actor sent."""
    flow, agents = audit.network.observed, audit.routed.agents
    pairs = flow.matrix.tocoo()
    top = np.argsort(-pairs.data.round(9), kind="stable")[:MOST_ROUTES]
    actors, recipients, weights = pairs.row[top], pairs.col[top], pairs.data[top]
    scale = audit.routed.edges["weight"].to_numpy().sum() / flow.sent.sum()
    table = {
        "episode": agents["episode"].gather(actors),
        "actor": agents["agent"].gather(actors),
        "recipient": agents["agent"].gather(recipients),
        "sent": (weights * scale).round(9),
        "share_of_actor": weights / flow.sent[actors],
    }
    return _who(pl.DataFrame(table))


def _actions(audit: LogAudit) -> pl.DataFrame:
    names = CLASSES if audit.log.facts.classed else (None,)
    return audit.log.actions.with_columns(
        pl.col("class").replace_strict(dict(enumerate(names)), return_dtype=pl.String),
        share=pl.col("events") / audit.log.edges["events"].sum(),
    )


def _actors(groups: GroupAudit) -> pl.DataFrame:
    network = groups.network
    inside = np.array(sent_within(groups.population, network))
    share, expected = divide(inside, network.observed.sent).round(12)
    ratio = odds_ratio(share, expected)
    scale = groups.population.edges["weight"].to_numpy().sum() / network.observed.sent.sum()
    table = _who(groups.population.agents).with_columns(
        sent=(network.observed.sent * scale).round(9),
        ingroup_share=share,
        expected_share=expected,
        excess_share=share - expected,
        parity_ratio=np.where(np.isfinite(ratio), ratio, np.nan),
        p=groups.test.p_actors,
        p_adjusted=groups.p_actors,
    )
    order = ("p_adjusted", "p", -pl.col("excess_share").abs())
    return (
        table.filter(pl.col("sent") > 0)
        .fill_nan(None)
        .sort(order, nulls_last=True, maintain_order=True)
    )


def _mixing(groups: GroupAudit) -> pl.DataFrame:
    names, total = list(groups.by_group), groups.network.observed.sent.sum()
    return pl.DataFrame(
        {
            "actor_group": [name for name in names for _ in names],
            "recipient_group": names * len(names),
            "share": groups.observed.ravel() / total,
            "expected_share": np.maximum(groups.expected.ravel(), 0) / total,
            "ratio": divide(groups.observed, groups.expected).ravel(),
        }
    )


def _breakdown(factor: str, levels: Mapping[str, Shares]) -> pl.DataFrame:
    rows = [
        {
            factor: level,
            "events": found.ingroup_share.n,
            "ingroup_share": found.ingroup_share.value,
            "low": found.ingroup_share.low,
            "high": found.ingroup_share.high,
            "expected_share": found.expected_share.value,
            "excess_share": found.excess_share.value,
            "parity_ratio": found.parity_ratio.value,
            "p_adjusted": found.ingroup_share.p,
        }
        for level, found in levels.items()
    ]
    table = pl.DataFrame(rows, infer_schema_length=None)
    return table.with_columns(pl.exclude(factor, "events").cast(pl.Float64))
