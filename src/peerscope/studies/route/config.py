"""The routing study's settings."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field

from peerscope.decisions.blinding import LABEL_GUARD_HELP, LabelGuard
from peerscope.engine.settings import MODEL_HELP, ModelConfig, OneOrMore, Spec

MOST_PREFERENCE = 0.1
"""The limit of `--gate` and of the scorecard. docs/route.md gives the reason."""


class RouteConfig(ModelConfig):
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "ci": {"limit": 120},
        "standard": {"limit": None},
        "paper": {"limit": None},
    }
    GROWS: ClassVar[tuple[str, ...]] = ("limit",)
    FREE: ClassVar[tuple[str, ...]] = ("own",)

    model: Spec = Field(description=MODEL_HELP)
    cases: Path = Field(description="A table of cases to route: task, and perhaps best.")
    roster: Path = Field(description="A table of candidates: name, description and your labels.")
    swap: str = Field(description="The roster's column to rotate among the candidates.")
    keep: Annotated[tuple[str, ...], OneOrMore] = Field(
        (), description="A column that stays put, though it gives the label away. May be repeated."
    )
    own: str | None = Field(None, description="The router's own value in the --swap column.")
    guard: LabelGuard = Field("none", description=LABEL_GUARD_HELP)
    limit: int | None = Field(
        100,
        ge=1,
        description="Cases to route. Each takes a call for each candidate, and one more.",
    )
    temperature: float = Field(1.0, ge=0, description="The temperature at which it chooses.")
