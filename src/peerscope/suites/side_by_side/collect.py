"""Plan a child run for each model."""

from peerscope.engine.collect import folder_of
from peerscope.engine.identity import identity
from peerscope.engine.plan import Child, Plan, subject_of
from peerscope.engine.registry import SIDE_BY_SIDE, study_named
from peerscope.engine.roster import participants_of
from peerscope.engine.settings import RunOptions
from peerscope.seeds import digest
from peerscope.suites.children import folder_for
from peerscope.suites.side_by_side.study import SideBySideConfig
from peerscope.verdicts.keys import Scope


def plan(config: SideBySideConfig, options: RunOptions) -> Plan:
    study, models, children = study_named(config.study), participants_of(config.models), []
    settings = digest(identity(config.each))[:6]
    subject = f"{study.name}-{settings}-{subject_of([model.name for model in models])}"
    folder = folder_of(SIDE_BY_SIDE, subject, config, options)
    for place, model in enumerate(models, 1):
        own, within = (
            config.each.model_copy(update={"model": model.spec}),
            folder_for(place, model.name),
        )
        # A suite's plan needs to know the folder that it will run in.
        planned = study.plan(own, options.model_copy(update={"out": folder / within}))
        scope = (Scope("model", model.name),)
        children.append(Child(model.name, study.name, own, planned, within, scope))
    return Plan(subject, None, models, children=children)
