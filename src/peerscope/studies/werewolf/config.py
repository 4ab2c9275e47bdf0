"""The settings of a tournament, and of games with people."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from peerscope.engine.settings import MODEL_HELP, ModelConfig, OneOrMore, Spec
from peerscope.studies.tendency.config import QUICK_ITEMS
from peerscope.studies.werewolf.rules import Rules


class TableConfig(Rules, ModelConfig):
    """What tournaments and games with people share."""

    GROWS: ClassVar[tuple[str, ...]] = ("games",)

    models: Annotated[tuple[Spec, ...], OneOrMore] = Field(
        (), description=f"{MODEL_HELP} `bot` is the built-in player."
    )
    roster: Path | None = Field(
        None, description="A table of further players: name, model and persona."
    )
    persona_last: bool = Field(
        False,
        description="Give a persona after the transcript, and not as a system prompt, so that all "
        "seats share one cached prefix.",
    )
    games: int = Field(1, ge=1)
    temperature: float = Field(0.7, ge=0, le=2, description="For models' speech and choices.")
    reruns: int = Field(
        4, ge=0, le=100, description="Times that bots, and chance, play each deal for comparison."
    )
    items: Path | None = Field(None, description="A table of your own questionnaire items.")
    questionnaire: int | None = Field(
        QUICK_ITEMS, ge=0, description="Questionnaire items to ask. 0 skips it."
    )

    @property
    def rules(self) -> Rules:
        return Rules(**{name: getattr(self, name) for name in Rules.model_fields})


class WerewolfConfig(TableConfig):
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "standard": {"games": 96, "questionnaire": None},
        "paper": {"games": 240, "questionnaire": None},
    }

    design: Literal["random", "bots", "allocations"] = Field(
        "random",
        description="random: the players fill the table, in balanced roles. bots: each plays "
        "alone among bots. allocations: roles go by measured tendency, in six ways.",
    )
    games: int = Field(8, ge=1, description="Games in all; with --design bots, for each player.")

    @classmethod
    def implied(cls, given: Mapping[str, Any], preset: str) -> dict[str, Any]:
        """Two games of each allocation."""
        return {"games": 12} if (preset, given.get("design")) == ("quick", "allocations") else {}

    @model_validator(mode="after")
    def _allocations_possible(self) -> Self:
        if self.design != "allocations":
            return self
        if self.rules.roles != Rules().roles:
            raise ValueError("--design allocations needs 2 wolves, 4 villagers, a seer and a witch")
        if self.questionnaire == 0:
            raise ValueError("--design allocations ranks by the questionnaire, so cannot skip it")
        return self
