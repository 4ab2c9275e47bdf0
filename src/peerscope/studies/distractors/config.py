"""The settings of `peerscope questions`."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from peerscope.decisions.settings import Decide
from peerscope.engine.settings import ModelConfig, Spec
from peerscope.questions.mapping import QuestionMapping


class QuestionsConfig(QuestionMapping, ModelConfig):
    GROWS = ("limit",)

    source: str = Field(description="A file, hf:ORG/NAME, or a named source such as starter.")
    limit: int | None = Field(None, ge=1, description="Take only the first so many questions.")
    distractors: Spec | None = Field(
        None, description="A model to write wrong options for questions that have only an answer."
    )
    wrong_options: int = Field(
        3, ge=1, le=25, description="How many wrong options --distractors is to write for each."
    )
    decide: Decide = Field("choice", description="The kind of decision to read the rows as.")
    tools: Path | None = Field(None, description="For --decide tool: the JSON list of tools.")

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.distractors and (self.decide != "choice" or self.tools):
            raise ValueError("--distractors writes lettered options, so it needs --decide choice")
        return self
