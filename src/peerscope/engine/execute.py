"""The one path from a study's plan to its results."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from peerscope.engine.collect import Settled, budget_of, collect, folder_of
from peerscope.engine.outputs import Reading, rebuild
from peerscope.engine.plan import Plan
from peerscope.engine.settings import RunOptions, StudyConfig
from peerscope.engine.study import Study
from peerscope.errors import PeerscopeError, RunStopped
from peerscope.report.terminal import show


def execute(
    study: Study[Any], config: StudyConfig, plan: Plan, options: RunOptions, settled: Settled
) -> Reading:
    folder, budget = folder_of(study.name, plan.subject, config, options), budget_of(options)
    try:
        collect(
            study.name, config, plan, options, budget, folder, people=study.people, settled=settled
        )
    except (KeyboardInterrupt, RunStopped):
        if study.people:  # Such a study usually ends this way, with some people never coming.
            with suppress(PeerscopeError):
                show(f"Report so far: {rebuild(folder).result().report}", stderr=True)
        raise
    reading = rebuild(folder)
    spent = replace(
        reading.spent,
        calls=reading.spent.calls or budget.new_calls + budget.reused_calls,
        new_calls=budget.new_calls,
        reused_calls=budget.reused_calls,
        cost=budget.cost,
    )
    return replace(reading, spent=spent)
