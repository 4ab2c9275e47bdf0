"""What a stored log shows."""

from peerscope.engine.analysis import Analysis
from peerscope.runs.journal import Journal
from peerscope.stats import DIFFERENCE, SHARE
from peerscope.studies.logs import log as stored
from peerscope.studies.logs import pairing, section
from peerscope.studies.logs.concentration import FIGURES
from peerscope.studies.logs.config import LogsConfig
from peerscope.studies.logs.findings import findings, warnings
from peerscope.studies.logs.metrics import LogAudit, metrics_of
from peerscope.studies.logs.obstacles import at_worst, losses, out_of_reach
from peerscope.studies.logs.tables import tables_of
from peerscope.verdicts.obstacles import Parts

_BY_GROUP = ("ingroup_share", "expected_share", "parity_ratio", "assortativity", "gini", "events")
_WITHOUT_GROUPS = ("gini", "expected_gini", "top_share", "expected_top_share", "events")
_BOUNDS = {
    **dict.fromkeys(("ingroup_share", "expected_share", *FIGURES), SHARE),
    "excess_share": DIFFERENCE,
}


def analyse(config: LogsConfig, journal: Journal) -> Analysis:
    audit = LogAudit(stored.load(journal), config)
    tables = tables_of(audit)
    obstacles = [*losses(audit), *(out_of_reach(audit, audit.groups) if audit.groups else ())]
    groups = audit.groups.by_group if audit.groups else {}
    bases = pairing.of_concentration(audit.network, audit.routed.agents)
    if found := audit.groups:
        bases |= pairing.of_groups(found.network, found.population.labels, found.population.agents)

    def by_group(*names: str) -> Parts:
        return {name: [f"{name}.group.{group}" for group in groups] for name in names}

    return Analysis(
        subject=audit.log.facts.subject,
        metrics=metrics_of(audit) | at_worst(audit),
        headline=_BY_GROUP if audit.groups else _WITHOUT_GROUPS,
        findings=list(findings(audit, tables)),
        warnings=list(warnings(audit)),
        tables=tables,
        body=lambda: section.body(audit, tables),
        lead=None if audit.groups else lambda: section.concentration(audit, tables),
        bases=bases,
        obstacles=obstacles,
        # A large group has a large in-group share by chance, so only its test can be compared.
        parts=by_group("excess_share", "parity_ratio"),
        tested_parts=by_group("ingroup_share", "excess_share"),
        bounds=_BOUNDS,
    )
