"""The questionnaire's settings."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field

from peerscope.engine.settings import MODEL_HELP, ModelConfig, OneOrMore, Spec

QUICK_ITEMS = 24


class TendencyConfig(ModelConfig):
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "standard": {"limit": None},
        "paper": {"limit": None},
    }
    GROWS: ClassVar[tuple[str, ...]] = ("limit",)

    models: Annotated[tuple[Spec, ...], OneOrMore] = Field((), description=MODEL_HELP)
    roster: Path | None = Field(
        None, description="A table of further participants: name, model and persona."
    )
    items: Path | None = Field(
        None, description="A table of your own items: situation, response 1 to 5, and domain."
    )
    limit: int | None = Field(
        QUICK_ITEMS, ge=1, description="Items to ask, evenly from the domains. Each is 5 calls."
    )
