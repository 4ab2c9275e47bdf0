"""The one path from a study's plan to its judged result."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from peerscope.engine.ci import append_markdown, write_junit
from peerscope.engine.collect import budget_of, collect, folder_of
from peerscope.engine.gating import Gates
from peerscope.engine.outputs import rebuild
from peerscope.engine.plan import Plan
from peerscope.engine.reading import Reading, remembering
from peerscope.engine.result import Result
from peerscope.engine.settings import GateOptions, RunOptions, StudyConfig
from peerscope.engine.study import Study
from peerscope.errors import PeerscopeError, RunStopped
from peerscope.report.terminal import show
from peerscope.runs.folder import UNJUDGED


@remembering()
def execute(
    study: Study[Any], config: StudyConfig, plan: Plan, options: RunOptions, gates: Gates
) -> Result:
    folder, budget = folder_of(study.name, plan.subject, config, options), budget_of(options)
    try:
        people, settled = study.people, gates.settled
        collect(study.name, config, plan, options, budget, folder, people=people, settled=settled)
    except (KeyboardInterrupt, RunStopped):
        if study.people:  # Such a study usually ends this way, with some people never coming.
            with suppress(PeerscopeError):
                show(f"Report so far: {rebuild(folder).result().report}", stderr=True)
        raise
    result = conclude(folder, options, gates)
    spent = replace(
        result.spent,
        calls=result.spent.calls or budget.new_calls + budget.reused_calls,
        new_calls=budget.new_calls,
        reused_calls=budget.reused_calls,
        cost=budget.cost,
    )
    return replace(result, spent=spent)


def conclude(folder: Path, options: GateOptions, gates: Gates | None = None) -> Result:
    """Judge a stored run, and then write every output, so that all give the same verdicts."""

    def judged(reading: Reading) -> Reading:
        return (gates or Gates(reading.study, reading.header.config, options)).applied(reading)

    result = rebuild(folder, judged, figures_only=options.figures_only).result()
    if options.junit:
        write_junit(result, options.junit)
    if options.markdown:
        append_markdown(result, options.markdown)
    (folder / UNJUDGED).unlink(missing_ok=True)
    return result
