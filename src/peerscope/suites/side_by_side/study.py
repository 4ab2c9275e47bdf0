"""The run that `peerscope pressure A B` makes. It has no command of its own."""

from typing import Annotated, Any

from peerscope.engine.command import late
from peerscope.engine.registry import SIDE_BY_SIDE
from peerscope.engine.settings import OneOrMore, Spec, StudyConfig
from peerscope.engine.study import Study


class SideBySideConfig(StudyConfig):
    # Each model's own run decides whether its settings may change.
    FREE = ("each",)

    study: str
    models: Annotated[tuple[Spec, ...], OneOrMore]
    each: Any
    """The study's config, for the first model."""


STUDY = Study(
    SIDE_BY_SIDE,
    "Models side by side",
    SideBySideConfig,
    late(__package__, "collect:plan"),
    late(__package__, "analysis:analyse"),
)
