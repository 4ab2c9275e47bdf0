"""The run that `peerscope pressure A B` makes. It has no command of its own."""

from typing import Annotated, Any

from peerscope.engine.collect import folder_of
from peerscope.engine.command import late
from peerscope.engine.identity import identity
from peerscope.engine.plan import Child, Plan, subject_of
from peerscope.engine.registry import SIDE_BY_SIDE, study_named
from peerscope.engine.roster import participants_of
from peerscope.engine.settings import OneOrMore, RunOptions, Spec, StudyConfig
from peerscope.engine.study import Study
from peerscope.seeds import digest
from peerscope.suites.children import folder_for
from peerscope.verdicts.keys import Scope


class SideBySideConfig(StudyConfig):
    # Each model's own run decides whether its settings may change.
    FREE = ("each",)

    study: str
    models: Annotated[tuple[Spec, ...], OneOrMore]
    each: Any
    """The study's config, for the first model."""


def plan(config: SideBySideConfig, options: RunOptions) -> Plan:
    """Plan a child run for each model."""
    study, models, children = study_named(config.study), participants_of(config.models), []
    settings = digest(identity(config.each))[:6]
    subject = f"{study.name}-{settings}-{subject_of([model.name for model in models])}"
    folder = folder_of(SIDE_BY_SIDE, subject, config, options)
    for place, model in enumerate(models, 1):
        own = config.each.model_copy(update={"model": model.spec})
        within = folder_for(place, model.name)
        # A suite's plan needs to know the folder that it will run in.
        planned = study.plan(own, options.model_copy(update={"out": folder / within}))
        scope = (Scope("model", model.name),)
        children.append(Child(model.name, study.name, own, planned, within, scope))
    return Plan(subject, None, models, children=children)


STUDY = Study(
    SIDE_BY_SIDE,
    "Models side by side",
    SideBySideConfig,
    plan,
    late(__package__, "analysis:analyse"),
)
