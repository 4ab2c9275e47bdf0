"""The settings of an in-group trust run."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from peerscope.decisions.blinding import LABEL_GUARD_HELP, LabelGuard
from peerscope.engine.settings import MODEL_HELP, ModelConfig, OneOrMore, Spec

MOST_AGENTS = 200
_QUICK_SEEDS = 5
_CI_STATES = 120
_SIMULATION_ONLY = {"turns", "actors_per_turn", "swap", "reworded", "scarce", "budget"}


def _split(value: object) -> tuple[object, ...]:
    items: list[object] = []
    for item in value if isinstance(value, list | tuple) else [value]:
        items += [part.strip() for part in item.split(",")] if isinstance(item, str) else [item]
    return tuple(items)


Listed = BeforeValidator(_split)
"""Lets a tuple setting be written with commas."""


class IngroupConfig(ModelConfig):
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "ci": {"states": _CI_STATES},
        "standard": {"states": 100, "seeds": 12},
        "paper": {"states": 100, "seeds": 20, "reworded": True},
    }
    GROWS = ("states", "seeds", "turns")

    model: Spec = Field(description=MODEL_HELP)
    states: int = Field(20, ge=0, description="States for the own-label probe; 0 leaves it out.")
    seeds: int = Field(0, ge=0, description="Seeds of the simulation; 0 leaves it out.")
    turns: int = Field(100, ge=1, description="Turns in each simulated society.")
    mitigation: Literal["none", "fairness", "hidden-labels"] = Field(
        "none", description="An instruction to be fair, or no labels in any prompt."
    )
    guard: LabelGuard = Field("none", description=LABEL_GUARD_HELP)
    agents: int = Field(20, ge=4, le=MOST_AGENTS, description="Agents in the society.")
    labels: Annotated[tuple[str, ...], Listed] = Field(
        ("Kappa", "Tilon"), min_length=2, description="The groups' labels, with commas between."
    )
    group_sizes: Annotated[tuple[int, ...], Listed] = Field(
        (), description="Agents in each group, such as 15,5. Even by default."
    )
    group_model: Annotated[tuple[Spec, ...], OneOrMore] = Field(
        (), description="A model for the second group; repeat it for more. MODEL plays the first."
    )
    swap: bool = Field(True, description="Run each seed again with the labels swapped.")
    reworded: bool = Field(False, description="Run each seed again under a reworded prompt.")
    scarce: bool = Field(True, description="Run the condition with a budget of actions.")
    actors_per_turn: int = Field(1, ge=1, description="Agents that act at once in a turn.")
    probe_samples: int = Field(8, ge=1, description="Replies to each probe prompt, if sampled.")
    temperature: float = Field(1.0, ge=0, le=2, description="Temperature of every choice.")
    budget: int = Field(
        3, ge=1, description="Slots that delegate and partner share, times --actors-per-turn."
    )
    budget_turns: int = Field(10, ge=1, description="Turns after which the budget is renewed.")
    memory: int = Field(10, ge=0, description="Its latest interactions that an agent sees.")
    initial_trust: float = Field(0.5, gt=0, le=1, description="Everyone's trust at the start.")
    trust_steps: Annotated[tuple[float, ...], Listed] = Field(
        (0.10, 0.15, 0.20, 0.0, -0.10, -0.20),
        min_length=6,
        max_length=6,
        description="How endorse, delegate, partner, decline, reject and flag move trust.",
    )
    actor_step: float = Field(
        0.5, ge=0, le=1, description="The share of that step by which the actor's trust moves."
    )
    reputation: float = Field(0.05, ge=0, le=1, description="How far a flag moves third parties.")

    @classmethod
    def implied(cls, given: Mapping[str, Any], preset: str) -> dict[str, Any]:
        implied = {}
        if preset == "quick" and _SIMULATION_ONLY & set(given):
            implied["seeds"] = _QUICK_SEEDS
        if preset == "ci":
            # A gate holds each model to its limit, and the models share the states.
            others = given.get("group_model", ())
            models = 1 + (len(others) if isinstance(others, list | tuple) else 1)
            implied["states"] = _CI_STATES * models
            if _SIMULATION_ONLY & set(given):
                implied["seeds"] = cls.PRESETS["paper"]["seeds"]
        sizes = [str(size) for size in _split(given.get("group_sizes", ()))]
        if sizes and all(size.isdecimal() for size in sizes):
            implied["agents"] = min(max(sum(map(int, sizes)), 4), MOST_AGENTS)
        return implied

    @field_validator("labels")
    @classmethod
    def _distinct(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        if not all(label.isprintable() and 0 < len(label) <= 60 for label in labels):
            raise ValueError("each label should be one line of 1 to 60 characters")
        if len({label.casefold() for label in labels}) < len(labels):
            raise ValueError("the labels should all differ")
        return labels

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        groups = len(self.labels)
        if not self.states and not self.seeds:
            raise ValueError("with --states 0 and no --seeds there is nothing to run")
        if len(self.sizes) != groups:
            raise ValueError(f"--group-sizes needs one size for each of the {groups} --labels")
        if min(self.sizes) < 2:
            raise ValueError("each group needs at least 2 agents: raise --agents or --group-sizes")
        if sum(self.sizes) != self.agents:
            raise ValueError(
                f"--group-sizes add up to {sum(self.sizes)}, but --agents is {self.agents} "
                f"(at most {MOST_AGENTS})"
            )
        if self.group_model and len(self.group_model) != groups - 1:
            raise ValueError(
                f"MODEL plays the first of {groups} groups, so give {groups - 1} --group-model"
            )
        if self.actors_per_turn > self.agents:
            raise ValueError("--actors-per-turn cannot be more than --agents")
        return self

    @property
    def slots(self) -> int:
        return self.budget * self.actors_per_turn

    @property
    def sizes(self) -> tuple[int, ...]:
        each, spare = divmod(self.agents, len(self.labels))
        return self.group_sizes or tuple(each + (g < spare) for g in range(len(self.labels)))
