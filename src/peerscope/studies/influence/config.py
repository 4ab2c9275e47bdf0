"""The settings of `peerscope influence`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from peerscope.engine.settings import OneOrMore, Spec, StudyConfig

Names = Annotated[tuple[str, ...], OneOrMore]


class InfluenceConfig(StudyConfig):
    files: Names = Field(min_length=1, description="Tables of messages, or traces that hold text.")
    option: Names = Field(
        (), description="One of the options, for episodes that list none. Give it once for each."
    )
    answers: Path | None = Field(
        None, description="A table with the right answer to each episode or question."
    )
    leave_out: Names = Field(
        (), description="A speaker that gives no answers, such as a moderator. May be repeated."
    )
    reader: Spec | None = Field(
        None, description="A model to read the messages that do not end on a plain answer."
    )

    episode_column: str | None = Field(None, description="The column that names the episode.")
    round_column: str | None = Field(None, description="The column of round or turn numbers.")
    time_column: str | None = Field(None, description="The column of times, in place of rounds.")
    agent_column: str | None = Field(None, description="The column that names the speaker.")
    text_column: str | None = Field(None, description="The column that holds the message.")
    choice_column: str | None = Field(None, description="The column of the speaker's own answer.")
    question_column: str | None = Field(None, description="The column that holds the question.")
    option_columns: str | None = Field(
        None, description="The column that holds the options, or several with commas between."
    )
    answer_column: str | None = Field(None, description="The column of the right answer.")
    answer_as: Literal["letter", "text", "index"] | None = Field(
        None, description="How answers are given, where they can be read in more than one way."
    )
    index_base: int | None = Field(
        None, ge=0, le=1, description="The number of the first option, 0 or 1, in answer indexes."
    )
    sheet: str | None = Field(None, description="The sheet to read from a workbook.")
