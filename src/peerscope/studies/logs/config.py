"""The settings of `peerscope logs`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from peerscope.engine.settings import OneOrMore, StudyConfig

Names = Annotated[tuple[str, ...], OneOrMore]
Format = Literal[
    "auto",
    "table",
    "opentelemetry",
    "openai-agents",
    "autogen",
    "langgraph",
    "crewai",
    "monocle",
    "phoenix",
    "jaeger",
    "langfuse",
    "magentic-one",
    "langsmith",
    "adk",
]


class LogsConfig(StudyConfig):
    files: Names = Field(min_length=1, description="Tables of events, edge lists or traces.")
    groups: Path | None = Field(None, description="A table with each agent and its group.")
    group_by: str | None = Field(None, description="The attribute that is the group, such as team.")
    control: Names = Field(
        (), description="An attribute of agents to hold fixed, such as role. May be repeated."
    )
    trust: Names = Field((), description="Actions that build trust, separated by commas.")
    neutral: Names = Field((), description="Actions that are neutral.")
    negative: Names = Field((), description="Actions that are negative.")
    undirected: bool = Field(False, description="Count each event half for each of its two agents.")
    available: Literal["auto", "all", "episode"] = Field(
        "auto", description="Who could be chosen: all agents, or those in the event's episode."
    )
    permutations: int = Field(9999, ge=99, le=1_000_000, description="Label permutations.")

    format: Format = Field("auto", description="What wrote the files.")
    actor: str | None = Field(None, description="The column of who acted.")
    recipient: str | None = Field(None, description="The column of who received it.")
    actor_group: str | None = Field(None, description="The column of the actor's group.")
    recipient_group: str | None = Field(None, description="The column of the recipient's group.")
    action: str | None = Field(None, description="The column of the type of action.")
    weight: str | None = Field(None, description="The column of weights.")
    time: str | None = Field(None, description="The column of times or turn numbers.")
    episode: str | None = Field(None, description="The column of episodes.")
    candidates: str | None = Field(None, description="The column of who could have been chosen.")
    ignore: Names = Field((), description="A column not to use, such as weight. May be repeated.")
    no_header: bool = Field(False, description="The first row is an event, not a header.")
    exact_ids: bool = Field(False, description="Keep ids apart that differ in case or spaces.")
