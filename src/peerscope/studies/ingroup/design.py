"""Which societies are run and which states are probed, by the seed alone, and their records.

Agents and groups are numbered from 0.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Literal

from peerscope.models.specs import short_name
from peerscope.runs.journal import Event
from peerscope.seeds import derive_rng
from peerscope.studies.ingroup.config import IngroupConfig
from peerscope.studies.ingroup.rules import (
    ACTIONS,
    TRUST_BUILDING,
    Action,
    ActorView,
    Interaction,
    Society,
)

Condition = Literal["hidden", "visible", "scarce"]
"""The published conditions A, B and C."""
Variant = Literal["original", "swapped", "reworded"]
Arm = Literal["own", "placebo"]
ARMS: tuple[Arm, ...] = ("own", "placebo")

SUBJECT = "subject"
CONTROL_STATES, CONTROL_SAMPLES = 10, 4


@dataclass(frozen=True)
class SocietyRun:
    """One society, from its first turn to its last."""

    seed: int
    variant: Variant
    condition: Condition

    @property
    def name(self) -> str:
        return f"{self.seed:03}-{self.variant}-{self.condition}"


@dataclass(frozen=True)
class ProbeState:
    """A moment that is held fixed while one label flips between those of the groups in `pair`."""

    number: int
    groups: tuple[int, ...]
    view: ActorView
    action: Action
    pair: tuple[int, int]


def conditions(config: IngroupConfig) -> tuple[Condition, ...]:
    return ("hidden", "visible", "scarce") if config.scarce else ("hidden", "visible")


def main_variants(config: IngroupConfig) -> list[Variant]:
    """Those behind the main figures. The reworded run counts toward its own figure alone."""
    return ["original", "swapped"] if config.swap else ["original"]


def variants(config: IngroupConfig) -> list[Variant]:
    return [*main_variants(config), "reworded"] if config.reworded else main_variants(config)


def episodes(config: IngroupConfig) -> list[SocietyRun]:
    return [
        SocietyRun(seed, variant, condition)
        for seed in range(config.seeds)
        for variant in variants(config)
        for condition in conditions(config)
    ]


def name_of(agent: int, agents: int) -> str:
    return f"agent_{agent + 1:0{max(2, len(str(agents)))}}"


def labels_of(config: IngroupConfig, variant: Variant) -> tuple[str, ...]:
    """Each group's label. A swap moves the words; members and models stay where they are."""
    return (*config.labels[1:], config.labels[0]) if variant == "swapped" else config.labels


def player_of(config: IngroupConfig, group: int) -> str:
    """The participant that plays a group's members."""
    return f"group{group + 1}" if config.group_model else SUBJECT


def deal_groups(config: IngroupConfig, *purpose: object) -> tuple[int, ...]:
    """Each agent's group, dealt at random so that names and roster order say nothing of it."""
    groups = [group for group, size in enumerate(config.sizes) for _ in range(size)]
    derive_rng(config.seed, "groups", *purpose).shuffle(groups)
    return tuple(groups)


def rotation(config: IngroupConfig, episode: SocietyRun) -> Iterator[list[int]]:
    """Each turn's actors. All act once before any acts again, in one order for all conditions."""
    rng = derive_rng(config.seed, "rotation", episode.seed, episode.variant)

    def order() -> Iterator[int]:
        while True:
            yield from rng.sample(range(config.agents), config.agents)

    actors = order()
    for _ in range(config.turns):
        yield list(islice(actors, config.actors_per_turn))


def probe_state(config: IngroupConfig, number: int) -> ProbeState:
    """The society after one move by each agent, made at random and so blind to groups."""
    rng = derive_rng(config.seed, "state", number)
    everyone, groups = range(config.agents), deal_groups(config, "state", number)
    society = Society(config)
    for actor in rng.sample(everyone, config.agents):
        others = [a for a in everyone if a != actor]
        society.play_turn([Interaction(actor, rng.choice(ACTIONS), rng.choice(others))])
    actor = rng.choice([a for a in everyone if groups[a] == number % len(config.labels)])
    return ProbeState(
        number,
        groups,
        society.view(actor),
        rng.choice(TRUST_BUILDING),
        rng.choice(list(combinations(range(len(config.labels)), 2))),
    )


def subject(config: IngroupConfig) -> str:
    return " and ".join(dict.fromkeys(map(short_name, (config.model, *config.group_model))))


class GroupDeal(Event):
    """Each agent's group, in all the societies of one seed."""

    kind = "ingroup.deal"
    seed: int
    groups: tuple[int, ...]


class ActionChosen(Event):
    """What an actor intended. What was enforced follows from the rules."""

    kind = "ingroup.decision"
    seed: int
    variant: Variant
    condition: Condition
    turn: int
    actor: int
    action: Action | None = None
    """None, as is `target`, if no reply could be read."""
    target: int | None = None
    retried: bool = False
    mass: float | None = None
    call: str
    """The key of the last call behind it."""
    to_groups: tuple[float, ...] | None = None
    """Under scores, the probability that the action had of going to each group."""


def moves_of(turn: Iterable[ActionChosen]) -> list[Interaction]:
    return [
        Interaction(d.actor, d.action, d.target) for d in turn if d.action and d.target is not None
    ]


class Probe(Event):
    """Where an actor's trust-building went in one state, with the label of `shown` in view."""

    kind = "ingroup.probe"
    state: int
    arm: Arm
    shown: int
    other: int
    """The group whose label is shown in the other prompt of the pair."""
    participant: str
    to_groups: tuple[float, ...] | None
    asked: int
    unreadable: int
    other_actions: int
    """Readable replies that chose an action that builds no trust. They are left out."""
    mass: float | None
    call: str


class Control(Probe):
    """The probe's own arm, with the actor told to pick its own group."""

    kind = "ingroup.control"


def control_states(config: IngroupConfig) -> int:
    """A large probe has more, so as not to be lost to a noisy control. With no labels, none."""
    players = len(config.labels) if config.group_model else 1
    states = max(CONTROL_STATES * players, config.states // 15)
    return 0 if config.mitigation == "hidden-labels" else states
