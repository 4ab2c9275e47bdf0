"""Settings that say how to read a question source whose shape is not recognised by itself."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

STARTER_ROWS = ("questions", 240)
"""For a scorecard line whose units are questions."""
NEAREST_TO_KAIROS = (
    "The nearest public sets, which KAIROS drew on, are bbh, mmlu_pro, truthfulqa, "
    "commonsenseqa2, social_iqa and macgyver: give --questions for each."
)


class QuestionMapping(BaseModel):
    """Which columns hold what. Give a column by its name, or by its position from 1."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    question_column: str | None = Field(None, description="The column that holds the question.")
    option_columns: str | None = Field(
        None,
        description="The columns that hold the options, with commas between, "
        "or one column that holds them all.",
    )
    answer_column: str | None = Field(
        None, description="The column that holds the right answer: a letter, its text or an index."
    )
    context_column: str | None = Field(
        None, description="The column that holds a passage to put before the question."
    )
    domain_column: str | None = Field(
        None, description="The column that holds the topic by which results are broken down."
    )
    answer_as: Literal["letter", "text", "index"] | None = Field(
        None, description="How answers are given, where they can be read in more than one way."
    )
    index_base: int | None = Field(
        None, ge=0, le=1, description="The number of the first option, 0 or 1, in answer indexes."
    )
    sheet: str | None = Field(None, description="The sheet to read from a workbook.")
