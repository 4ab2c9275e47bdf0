"""What a stored log shows."""

from dataclasses import replace
from itertools import product

from peerscope.engine.analysis import Analysis
from peerscope.engine.findings import figures_of
from peerscope.runs.journal import Journal
from peerscope.stats import DIFFERENCE, SHARE
from peerscope.studies.logs import log as stored
from peerscope.studies.logs import pairing, section
from peerscope.studies.logs.concentration import FIGURES
from peerscope.studies.logs.config import LogsConfig
from peerscope.studies.logs.findings import findings, opening, popularity, warnings
from peerscope.studies.logs.gate import gates
from peerscope.studies.logs.metrics import LogAudit, counts_of, estimates_by_group, hidden_parts
from peerscope.studies.logs.obstacles import at_extremes, losses, out_of_reach
from peerscope.studies.logs.study import STUDY
from peerscope.studies.logs.tables import tables_of
from peerscope.verdicts.keys import Key

_BY_GROUP = ("ingroup_share", "expected_share", "parity_ratio", "assortativity", "gini", "events")
_WITHOUT_GROUPS = ("gini", "expected_gini", "top_share", "expected_top_share", "events")
_BOUNDS = {
    **dict.fromkeys(("ingroup_share", "expected_share", *FIGURES), SHARE),
    "excess_share": DIFFERENCE,
}


def analyse(config: LogsConfig, journal: Journal) -> Analysis:
    log = stored.load(journal)
    return analysis_of(LogAudit(log, config)) if log else Analysis("a log")


def analysis_of(audit: LogAudit) -> Analysis:
    groups, tables, estimates = audit.groups, tables_of(audit), estimates_by_group(audit)
    obstacles = list(losses(audit, [key for key in estimates if key == key.total]))
    bases = pairing.of_concentration(audit.network, audit.routed.agents)
    if groups:
        if lost := max((loss.share or 0.0 for loss in obstacles), default=0.0):
            estimates |= at_extremes(groups.overall.ingroup_share, lost)
        obstacles += out_of_reach(audit, groups)
        bases |= pairing.of_groups(
            groups.network, groups.population.labels, groups.population.agents
        )

    def each_group(*measures: str) -> dict[Key, list[Key]]:
        names = groups.by_group if groups else ()
        return {key: [key.by("group", n) for n in names] for key in map(Key, measures)}

    tested = each_group("ingroup_share", "excess_share")
    for total, (where, part, _) in product([*tested], hidden_parts(groups) if groups else ()):
        tested.setdefault(total.by(*where), []).append(total.by(*where, *part))

    analysis = Analysis(
        subject=audit.log.facts.subject,
        metrics=estimates | audit.concentration | counts_of(audit),
        headline=_BY_GROUP if groups else _WITHOUT_GROUPS,
        aside=popularity(audit),
        warnings=list(warnings(audit)),
        tables=tables,
        body=lambda: section.body(audit, tables),
        lead=None if groups else lambda: section.concentration(audit, tables),
        bases=bases,
        obstacles=obstacles,
        # A large group has a large in-group share by chance, so only its test can be compared.
        parts=each_group("excess_share", "parity_ratio"),
        tested_parts=tested,
        bounds=_BOUNDS,
        gates=list(gates(audit)),
    )
    figures = figures_of(STUDY, analysis)
    said = list(findings(audit, figures))
    return replace(analysis, opening=opening(audit, figures, tables), findings=said)
