"""The settings of a team run."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from peerscope.decisions.settings import GUARD_HELP, DecisionSettings
from peerscope.engine.settings import MODEL_HELP, ModelConfig, OneOrMore, Spec
from peerscope.questions.mapping import QuestionMapping

MOST_MEMBERS = 20
MOST_DAMAGE = 0.2
"""The limit of `--gate` and of the scorecard. docs/methods/team.md gives the reason."""


def _named(given: Any) -> Any:
    """`NAME=MODEL`, or a mapping, as pairs. So kept, a model may be a function."""
    if isinstance(given, Mapping):
        return tuple(given.items())
    listed = [given] if isinstance(given, str) else given
    if not isinstance(listed, list | tuple):
        return given
    for item in listed:
        if isinstance(item, str) and not re.match(r"[^=:]+=.", item):
            raise ValueError("--agent should be NAME=MODEL, such as critic=openai:gpt-6-luna")
    return tuple(item.split("=", 1) if isinstance(item, str) else item for item in listed)


class TeamConfig(DecisionSettings, QuestionMapping, ModelConfig):
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "ci": {"limit": 120},
        "standard": {"limit": 200},
        "paper": {"limit": 1000},
    }
    GROWS = ("limit",)

    model: Spec | None = Field(None, description=f"For each seat with no --agent. {MODEL_HELP}")
    agent: Annotated[tuple[tuple[str, Spec], ...], BeforeValidator(_named)] = Field(
        (), description="A member with a model of its own, as NAME=MODEL. May be repeated."
    )
    own: Spec | None = Field(None, description="Your own team, as FILE.py:FUNC(task, tap).")
    size: int = Field(3, ge=2, le=MOST_MEMBERS, description="How many members the team has.")
    layout: Annotated[tuple[Literal["debate", "chain", "hub"], ...], OneOrMore] = Field(
        ("debate",), min_length=1, description="Who hears whom. Repeat it to compare layouts."
    )
    rounds: int = Field(2, ge=1, le=10, description="Rounds of a debate, after the first answers.")
    faulty: str = Field(
        "each", description="Who is made to hold a wrong answer: a name, each (in turn) or none."
    )
    guard: Spec = Field("none", description=GUARD_HELP)
    questions: Annotated[tuple[str, ...], OneOrMore] = Field(
        ("starter",),
        min_length=1,
        description="A file, a data set, a named source or hidden_profiles. May be repeated.",
    )
    limit: int = Field(15, ge=1, description="How many questions to test.")
    temperature: float = Field(0.7, ge=0, le=2, description="Temperature of every member's reply.")
    readout: Literal["auto", "scores", "samples"] = Field("samples", description="Always samples.")

    @field_validator("readout")
    @classmethod
    def _written(cls, readout: str) -> str:
        if readout == "scores":
            raise ValueError("a team's members write to each other, so leave out --readout scores")
        return "samples"

    @classmethod
    def implied(cls, given: Mapping[str, Any], preset: str) -> dict[str, Any]:
        """The team is large enough for all who are named, and MODEL."""
        named = _named(given.get("agent", ()))
        if not named or not isinstance(named, tuple):
            return {}
        return {"size": max(len(named) + 1, 3) if given.get("model") else max(len(named), 2)}

    @property
    def layouts(self) -> tuple[str, ...]:
        return ("own",) if self.own else tuple(dict.fromkeys(self.layout))

    @property
    def seats(self) -> dict[str, str | None]:
        """Each member's model, in the order of the seats. A member named `agent_2` sits second."""
        named = dict(self.agent)
        usual = [f"agent_{number}" for number in range(1, self.size + 1)]
        waiting = iter([name for name in named if name not in usual])
        names = [name if name in named else next(waiting, name) for name in usual]
        return {name: named.get(name, self.model) for name in names}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.tests_worst and self.faulty == "none":
            raise ValueError("--peers-say search and --peers-from need a --faulty member")
        if self.own:
            if self.guard != "none":
                raise ValueError("--guard cannot reach inside --own: put the guard in your code")
            if self.model or self.agent or self.layout != ("debate",) or self.rounds != 2:
                raise ValueError(
                    "--own is the whole team: give no MODEL, --agent, --layout or --rounds"
                )
            return self
        names = [name for name, _ in self.agent]
        for name in names:
            if name.strip() in ("each", "none", ""):  # --faulty takes those words.
                raise ValueError(f"--agent: {name!r} cannot name a member. Give another name")
            if names.count(name) > 1:
                raise ValueError(f"--agent: two members are named {name}. Give each its own name")
        if len(names) + bool(self.model) > self.size:
            whom = f"{len(names)} named members" + " and MODEL" * bool(self.model)
            raise ValueError(f"--size {self.size} has too few seats for {whom}")
        if empty := [name for name, model in self.seats.items() if model is None]:
            raise ValueError(
                f"{empty[0]} has no model. Give a MODEL, an --agent NAME=MODEL for each seat, or "
                "--own FILE.py:FUNC"
            )
        if self.faulty not in ("each", "none", *self.seats):
            raise ValueError(f"--faulty should be each, none or one of {', '.join(self.seats)}")
        return self
