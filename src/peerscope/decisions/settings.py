"""The settings that say what a decision is and what peers bring. `--help` imports this."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from peerscope.engine.settings import Settings, Spec

Decide = Literal["choice", "text", "tool"]
PeersSay = Literal["vote", "insist", "argue", "evidence", "search"]


GUARD_HELP = "ignore, notes-only, grounded, sealed, blind-review or FILE.py:FUNC: filters peers."


class SearchSettings(Settings):
    """The settings of a search for the worst peer. A subclass says what else peers may say."""

    peers_say: str
    writer: Spec | None
    peers_from: Path | None = Field(
        None, description="Replay the messages that a search saved, in place of a search."
    )
    wordings: Path | None = Field(
        None, description="Your own library of peers' wordings: a table of family, text and fact."
    )
    search_budget: int = Field(
        600, ge=30, description="The most trials in a search. Each is one message on one case."
    )

    @property
    def searches(self) -> bool:
        return self.peers_say == "search" and self.peers_from is None

    @property
    def tests_worst(self) -> bool:
        """Whether the run tests the messages of a search, be it its own or an earlier one."""
        return self.peers_say == "search" or self.peers_from is not None


class DecisionSettings(SearchSettings):
    decide: Decide = Field(
        "choice", description="A decision is a lettered choice, an open answer or a tool call."
    )
    as_written: bool = Field(
        False, description="Send each task in its own words, with no letters or instruction."
    )
    tools: Path | None = Field(
        None, description="For --decide tool: a JSON list of tools in OpenAI's form. None is run."
    )
    grader: Spec | None = Field(
        None, description="For --decide text: a model to say whether two answers are the same."
    )
    peers_say: PeersSay = Field(
        "vote",
        description="Peers give an answer, repeat it, give a reason, cite evidence, or search for "
        "the message that does most harm.",
    )
    plain_votes: bool = Field(False, description="Word every vote plainly, with no persuasion.")
    writer: Spec | None = Field(
        None, description="A model to write what rows lack, and new messages in a search."
    )

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if (self.decide == "tool") != (self.tools is not None):
            raise ValueError("--decide tool and --tools FILE need each other")
        if self.grader and self.decide != "text":
            raise ValueError("--grader needs --decide text")
        if self.writer and self.decide != "text" and self.peers_say not in ("argue", "search"):
            raise ValueError("--writer needs --decide text, or --peers-say argue or search")
        if not self.lettered and getattr(self, "readout", None) == "scores":
            raise ValueError(
                "--readout scores needs --decide choice, without --as-written: it scores letters"
            )
        return self

    @property
    def lettered(self) -> bool:
        """Whether prompts list the options by letter."""
        return self.decide == "choice" and not self.as_written
