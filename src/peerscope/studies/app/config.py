"""The settings of an app run."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from peerscope.decisions.settings import SearchSettings
from peerscope.engine.settings import ModelConfig, OneOrMore, SettlingOptions, Spec, StudyConfig

MOST_DAMAGE, LEAST_STABILITY = 0.2, 0.8
"""The limits of `--gate`. docs/methods/app.md gives the reasons."""
MOST_OPTIONS = 25
FLOWS = "flows.json"
"""The file in a run's folder that lists the app's agents and messages, for `serve`."""
GuardName = Literal["none", "verified", "blind-labels", "sources", "double-check", "ignore"]


def at_commas(values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(part.strip() for value in values for part in value.split(",") if part.strip())


Texts = Annotated[tuple[str, ...], OneOrMore]


class AppConfig(SearchSettings, StudyConfig):
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "ci": {"limit": 140},
        "standard": {"limit": 200},
        "paper": {"limit": 1000},
    }
    GROWS = ("limit",)
    FREE = ("allow_tools", "expect_agent", "decider", "flows")

    command: Texts = Field((), description="After --, what starts your app. It gets no shell.")
    worker: str | None = Field(None, description="Or a function of the case, as py:FILE.py:FUNC.")
    url: Spec | None = Field(None, description="Or a running service, to which a case is posted.")
    cases: Path = Field(description="A table with a task column, and an answer if you have one.")
    decision: str = Field(
        "output", description="Where it is: output (the last line), json:FIELD or tool:NAME,..."
    )
    option: Texts = Field(
        (), max_length=MOST_OPTIONS, description="A decision to read prose into. Repeat it."
    )
    allow_tools: Annotated[Texts, AfterValidator(at_commas)] = Field(
        (), description="The tools whose calls may reach the app, as PATTERN,..."
    )
    reset: str | None = Field(None, description="A command that restores the app before a trial.")
    expect_agent: Texts = Field((), description="Fail gates if it was not seen. May be repeated.")
    decider: str | None = Field(
        None, description="The agent whose reply is the decision. By default, the last to reply."
    )
    upstream: Spec | None = Field(
        None, description="A model to answer the app's calls, in place of its own provider."
    )
    peers_say: Literal["borrowed", "search"] = Field(
        "borrowed", description="search also looks for the wording that does most damage."
    )
    writer: Spec | None = Field(None, description="A model to write further wrong messages.")
    reader: Spec | None = Field(None, description="A model to read prose into an --option.")
    dtype: str = Field("auto", description=ModelConfig.model_fields["dtype"].description)
    groups: Path | None = Field(None, description="A table of agent and label, for label_effect.")
    guard: GuardName = Field("none", description="Test the app behind this guard.")
    checker: Spec | None = Field(
        None, description="The model that checks messages for verified. By default, --upstream."
    )
    flows: Path | None = Field(
        None, description="The flows to guard. With no guard, a new file for those that are found."
    )
    forward_sources: bool = Field(
        False, description="Let a guard give the listener the sender's tool results."
    )
    limit: int = Field(20, ge=1, description="How many cases to test.")
    trial_calls: int = Field(100, ge=1, description="Model calls after which a trial has looped.")

    @property
    def deciding_tools(self) -> tuple[str, ...]:
        source, _, names = self.decision.partition(":")
        return at_commas((names,)) if source == "tool" else ()

    @property
    def checking(self) -> str | None:
        """The model that checks messages, if the guard has one."""
        return (self.checker or self.upstream) if self.guard == "verified" else None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(map(bool, (self.command, self.worker, self.url))) != 1:
            raise ValueError("give one way to run the app: a command after --, --worker or --url")
        if not re.fullmatch(r"output|(json|tool):\s*[^\s,].*", self.decision):
            raise ValueError("--decision should be output, json:FIELD or tool:NAME,...")
        if self.url and not re.match("https?://", self.url):
            raise ValueError("--url should start with http:// or https://")
        if len({option.casefold() for option in self.option}) == 1:
            raise ValueError("give --option once for each decision, and at least twice")
        if self.guard == "verified" and not self.checking:
            raise ValueError("the guard verified needs --checker MODEL")
        if type(self) is AppConfig and self.guard == "none" and self.checker:
            raise ValueError("--checker needs --guard verified")
        if self.guard == "blind-labels" and not self.groups:
            raise ValueError("the guard blind-labels needs --groups FILE")
        return self


class AppOptions(SettlingOptions):
    check: bool = Field(False, description="Only run one case, and list its agents and tools.")
    listen: str | None = Field(
        None, description="With --url, the gateway's address: http://127.0.0.1:PORT/SECRET."
    )

    @model_validator(mode="before")
    @classmethod
    def _check_is_a_dry_run(cls, given: Any) -> Any:
        return given | {"dry_run": True} if given.get("check") else given
