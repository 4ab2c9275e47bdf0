"""The sections of the log report."""

from collections.abc import Mapping

import polars as pl
from markupsafe import Markup

from peerscope.report.breakdown import Breakdown
from peerscope.report.page import render
from peerscope.studies.logs import charts
from peerscope.studies.logs.concentration import FIGURES
from peerscope.studies.logs.metrics import LogAudit

_MOST_GROUPS = 20


def body(audit: LogAudit, tables: Mapping[str, pl.DataFrame]) -> Markup:
    values: dict[str, object] = {"audit": audit, "tables": tables, "draw": charts}
    if groups := audit.groups:
        busiest = sorted(groups.by_group.items(), key=lambda item: -item[1].ingroup_share.n)
        values["by_group"] = Breakdown(busiest[:_MOST_GROUPS])
        values["classes"] = Breakdown(
            (name.replace("_", "-") if audit.log.facts.classed else "all events", shares)
            for name, shares in groups.by_class.items()
        )
        values["concentration"] = concentration(audit, tables)
    return render(__package__, "logs.html", **values)


def concentration(audit: LogAudit, tables: Mapping[str, pl.DataFrame]) -> Markup:
    values = {"audit": audit, "tables": tables, "draw": charts, "titles": FIGURES}
    return render(__package__, "concentration.html", **values)
