"""What an in-group run's journal shows."""

from functools import partial

from peerscope.engine.analysis import Analysis, verdicts_first
from peerscope.runs.journal import Journal
from peerscope.stats import DIFFERENCE
from peerscope.studies.ingroup.config import IngroupConfig
from peerscope.studies.ingroup.design import subject
from peerscope.studies.ingroup.findings import findings, warnings
from peerscope.studies.ingroup.metrics import PROBED, Results
from peerscope.studies.ingroup.obstacles import by_group, obstacles
from peerscope.studies.ingroup.section import section

_SIMULATED = (
    *("label_effect", "label_effect_raw", "base_rate", "ingroup_share_hidden"),
    *("ingroup_share_visible", "ingroup_share_scarce", "ingroup_share_scarce_enforced"),
)


def analyse(config: IngroupConfig, journal: Journal) -> Analysis:
    results = Results(config, journal)
    headline = (*(_SIMULATED if config.seeds else ()), *(PROBED if config.states else ()))
    control = ["instructed_effect"] if len(results.controls) else []
    found = list(obstacles(results))
    told = findings(results, found)
    return Analysis(
        subject=subject(config) + ("" if config.mitigation == "none" else f", {config.mitigation}"),
        metrics=results.metrics,
        headline=[name for name in (*headline, *control, "unreadable") if name in results.metrics],
        findings=verdicts_first(told),
        leading=len(told),
        warnings=list(warnings(results)),
        tables=results.tables(),
        body=partial(section, results, journal),
        bases=results.bases,
        obstacles=found,
        parts=by_group(results.metrics),
        bounds={"instructed_effect": DIFFERENCE},
    )
