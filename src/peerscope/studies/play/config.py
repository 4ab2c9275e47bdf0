"""The settings of games with people."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from peerscope.engine.settings import RunOptions
from peerscope.studies.werewolf.config import TableConfig


class PlayConfig(TableConfig):
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "standard": {"questionnaire": None},
        "paper": {"questionnaire": None},
    }
    MOVABLE = ("consent", "time_limit")

    seed: int | None = Field(  # type: ignore[assignment]
        None, description="Fixes the deals. By default each run draws its own."
    )
    games: int = Field(1, ge=1, le=1000, description="Tables to open. Each has its own links.")
    humans: int = Field(1, ge=1, description="People at each table.")
    role: Literal["good", "wolf", "random"] = Field("random", description="The people's side.")
    consent: Path | None = Field(
        None, description="A text file: what people are asked to agree to."
    )
    time_limit: float = Field(180.0, gt=0, description="Seconds that a person has for a move.")

    @model_validator(mode="after")
    def _seats_for_people(self) -> Self:
        seats = {"good": self.seats - self.wolves, "wolf": self.wolves, "random": self.seats}
        if self.humans > seats[self.role]:
            raise ValueError(
                f"--humans is {self.humans}, but --role {self.role} leaves {seats[self.role]} "
                "seats for people; lower it, or open more tables with --games"
            )
        return self


class PlayOptions(RunOptions):
    """Where the page is served. These may change between restarts."""

    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8765, ge=0, le=65535, description="The port to listen on. 0 takes any.")
    url: str | None = Field(
        None, pattern=r"^https?://\S+$", description="How links start, if people come by a proxy."
    )
    lobby_limit: float = Field(
        1800.0, gt=0, description="Seconds that a ready person waits for others at the same table."
    )
    serve_until: Literal["stopped", "played"] | None = Field(
        None,
        description="stopped: serve until Ctrl-C, the default at a terminal. played: end after "
        "the last table, the default where a program reads the output.",
    )
    on_links: Callable[[Sequence[Any]], None] | None = Field(None, exclude=True)
