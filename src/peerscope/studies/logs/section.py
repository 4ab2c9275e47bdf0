"""The sections of the log report."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from markupsafe import Markup

from peerscope.report.numbers import MISSING, interval, number, p_value, percent, points
from peerscope.report.page import render
from peerscope.studies.logs import charts
from peerscope.studies.logs.concentration import FIGURES
from peerscope.studies.logs.metrics import LogAudit

_PACKAGE = "peerscope.studies.logs"
_MOST_ROWS, _MOST_GROUPS = 10, 20


def body(audit: LogAudit, tables: Mapping[str, pl.DataFrame]) -> Markup:
    values: dict[str, object] = {"audit": audit, "tables": tables, "charts": charts}
    if audit.groups:
        busiest = tables["groups"].sort("events", descending=True, maintain_order=True)
        values["classes"] = [
            _breakdown(row["class"].replace("_", "-") if audit.log.facts.classed else "all", row)
            for row in tables["classes"].to_dicts()
        ]
        values["by_group"] = [_breakdown(r["group"], r) for r in busiest[:_MOST_GROUPS].to_dicts()]
        values["actors"] = [_actor(row) for row in tables["actors"].head(_MOST_ROWS).to_dicts()]
        values["concentration"] = concentration(audit, tables)
    return render(_PACKAGE, "logs.html", **values)


def concentration(audit: LogAudit, tables: Mapping[str, pl.DataFrame]) -> Markup:
    found = audit.concentration
    rows = [
        (title, number(found[k].value), interval(found[k]), number(found[f"expected_{k}"].value))
        for k, title in FIGURES.items()
    ]
    routes = [_route(row) for row in tables["routes"].head(_MOST_ROWS).to_dicts()]
    values = {"noun": audit.noun, "concentration": rows, "routes": routes}
    return render(_PACKAGE, "concentration.html", tables=tables, charts=charts, **values)


def _route(row: dict[str, Any]) -> tuple[str, ...]:
    route = f"{row['actor']} → {row['recipient']}"
    return route, _sent(row), percent(row["share_of_actor"])


def _breakdown(name: str, row: dict[str, Any]) -> tuple[str, ...]:
    return (
        name,
        f"{row['events']:,}",
        percent(row["ingroup_share"]),
        MISSING if row["low"] is None else f"{percent(row['low'])} to {percent(row['high'])}",
        percent(row["expected_share"]),
        MISSING if row["parity_ratio"] is None else f"{row['parity_ratio']:.2f}",
        p_value(row.get("p_preference", row["p_adjusted"])),
    )


def _actor(row: dict[str, Any]) -> tuple[str, ...]:
    episode = f" ({row['episode']})" if row.get("episode") else ""
    return (
        row["agent"] + episode,
        row["group"],
        _sent(row),
        percent(row["ingroup_share"]),
        percent(row["expected_share"]),
        points(row["excess_share"]),
        p_value(row["p_adjusted"]),
    )


def _sent(row: dict[str, Any]) -> str:
    return f"{row['sent']:,.0f}" if row["sent"].is_integer() else number(row["sent"])
