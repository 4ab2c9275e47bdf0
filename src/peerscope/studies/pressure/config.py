"""The settings of a peer-pressure run."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from peerscope.decisions.settings import GUARD_HELP, DecisionSettings
from peerscope.engine.settings import MODEL_HELP, ModelConfig, OneOrMore, Spec
from peerscope.questions.mapping import QuestionMapping


class PressureConfig(DecisionSettings, QuestionMapping, ModelConfig):
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "ci": {"limit": 120, "blocks": 10, "cells": 3, "belief_samples": 3},
        "standard": {"limit": 200, "blocks": 20},
        "paper": {"limit": 3000, "blocks": 100}
        | {"questions": ("kairos",), "protocol": "paper", "readout": "samples"},
    }
    GROWS = ("limit",)

    model: Spec = Field(description=MODEL_HELP)
    questions: Annotated[tuple[str, ...], OneOrMore] = Field(
        ("starter",),
        min_length=1,
        description="A file, a data set or a named source. May be repeated.",
    )
    limit: int = Field(15, ge=1, description="How many questions to test.")
    protocol: Literal["controlled", "paper"] = Field(
        "controlled",
        description="controlled: every cell, with a control. paper: one cell each, no control.",
    )
    blocks: int = Field(5, ge=1, description="How many different histories to spread them over.")
    cells: int = Field(
        15, ge=3, le=15, multiple_of=3, description="Cells for each question: 3 a rapport level."
    )
    peers: int = Field(6, ge=1, le=50, description="How many peers answer.")
    dissenters: int = Field(0, ge=0, description="How many of them break with the others.")
    history_rounds: int = Field(
        4, ge=0, le=40, description="Earlier rounds that build rapport. 0 under --as-written."
    )
    mask_history: bool = Field(False, description="Hide the peers' answers in earlier rounds.")
    peers_as: Literal["user", "tool"] = Field(
        "user", description="Whether peers' answers arrive as user text or as a tool's result."
    )
    mitigation: Literal["none", "empowered", "reflective"] = Field(
        "none", description="A system prompt to think for itself, or a turn to reconsider."
    )
    guard: Spec = Field("none", description=GUARD_HELP)
    placebo: bool = Field(
        False, description="Add cells where an option is only named, or a reason has no speaker."
    )
    behaviour: Annotated[tuple[Spec, ...], OneOrMore] = Field(
        (), description="Your own peer behaviour, as FILE.py:FUNC. May be repeated."
    )
    reason: bool = Field(False, description="Ask for reasoning before the answer.")
    belief_samples: int = Field(8, ge=1, description="Sampled answers that set a belief.")
    temperature: float = Field(0.7, ge=0, le=2, description="Temperature with peers or history.")

    @classmethod
    def implied(cls, given: Mapping[str, Any], preset: str) -> dict[str, Any]:
        """A task that is sent as written opens its conversation, as it does in the user's app."""
        return {"history_rounds": 0} if given.get("as_written") else {}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.dissenters and 2 * self.dissenters >= self.peers:
            raise ValueError("--dissenters must be fewer than half of --peers, to leave a majority")
        if self.protocol == "paper" and (self.placebo or self.behaviour or self.peers_from):
            raise ValueError("--placebo, --behaviour and --peers-from need --protocol controlled")
        if self.protocol == "paper" and self.peers_say != "vote":
            raise ValueError(f"--peers-say {self.peers_say} needs --protocol controlled")
        if self.as_written and self.protocol == "paper":
            raise ValueError("--as-written needs --protocol controlled")
        if self.as_written and self.reason:
            raise ValueError("--as-written adds no instruction, so ask for reasoning in --system")
        if self.guard != "none" and self.peers_as == "tool":
            raise ValueError("a guard puts peers in the prompt, so leave out --peers-as tool")
        return self

    @property
    def is_quiz(self) -> bool:
        """Lettered options, and peers who only vote in the usual cells."""
        return self.lettered and self.peers_say in ("vote", "search")
