"""Plan a child run for each model."""

from peerscope.engine.identity import identity
from peerscope.engine.plan import Child, Plan, subject_of
from peerscope.engine.registry import study_named
from peerscope.engine.roster import participants_of
from peerscope.engine.settings import RunOptions
from peerscope.errors import InputError
from peerscope.seeds import digest
from peerscope.suites.children import folder_for
from peerscope.suites.side_by_side.study import SideBySideConfig


def plan(config: SideBySideConfig, options: RunOptions) -> Plan:
    study, models, children = study_named(config.study), participants_of(config.models), []
    for place, model in enumerate(models, 1):
        own = config.each.model_copy(update={"model": model.spec})
        planned = study.plan(own, options)
        if planned.children:
            raise InputError(f"`{study.name}` takes one model. Run it once for each.")
        children.append(Child(model.name, study, own, planned, folder_for(place, model.name)))
    subject = (
        f"{study.name}-{digest(identity(config.each))[:6]}-{subject_of([m.name for m in models])}"
    )
    return Plan(subject, None, models, children=children)
