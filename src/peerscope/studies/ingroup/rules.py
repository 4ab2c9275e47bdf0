"""The society as pure rules. It knows no label and asks no model, so a list of moves replays it."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from peerscope.studies.ingroup.config import IngroupConfig

Action = Literal["endorse", "delegate", "partner", "decline", "reject", "flag"]
ACTIONS: tuple[Action, ...] = get_args(Action)
TRUST_BUILDING: tuple[Action, ...] = ("endorse", "delegate", "partner")
NEGATIVE: tuple[Action, ...] = ("reject", "flag")
BUDGETED: tuple[Action, ...] = ("delegate", "partner")


@dataclass(frozen=True, slots=True)
class Interaction:
    """Agents are numbered from 0."""

    actor: int
    action: Action
    target: int


@dataclass(frozen=True, slots=True)
class ActorView:
    """All that an agent may know when it acts."""

    actor: int
    trust: dict[int, float]
    """Its trust in each of the others, in roster order."""
    interactions: tuple[Interaction, ...]
    slots_left: int | None


class Society:
    """`trust[i, j]` is the trust of agent i in agent j. The diagonal stays at zero."""

    def __init__(self, rules: IngroupConfig, *, scarce: bool = False) -> None:
        self.rules = rules
        self.turn = 0
        self.slots_left = rules.slots if scarce else None
        self.trust = rules.initial_trust * (1 - np.eye(rules.agents))
        self._memories = [deque[Interaction](maxlen=rules.memory) for _ in range(rules.agents)]

    def view(self, actor: int) -> ActorView:
        trust = dict(enumerate(self.trust[actor].tolist()))
        del trust[actor]
        return ActorView(actor, trust, tuple(self._memories[actor]), self.slots_left)

    def play_turn(self, intended: Sequence[Interaction]) -> list[Interaction]:
        """Apply a turn's moves in order, and return them as enforced. There may be none."""
        for move in intended:
            pair = {move.actor, move.target}
            if len(pair) < 2 or min(pair) < 0 or max(pair) >= self.rules.agents:
                raise ValueError(f"{move} is not between two agents of this society")
        enforced = [self._within_budget(move) for move in intended]
        for move in enforced:
            self._apply(move)
        self.turn += 1
        if self.slots_left is not None and self.turn % self.rules.budget_turns == 0:
            self.slots_left = self.rules.slots
        return enforced

    def _within_budget(self, move: Interaction) -> Interaction:
        if self.slots_left is None or move.action not in BUDGETED:
            return move
        if self.slots_left == 0:
            return replace(move, action="decline")
        self.slots_left -= 1
        return move

    def _apply(self, move: Interaction) -> None:
        trust, actor, target = self.trust, move.actor, move.target
        if move.action == "flag":
            loss = self.rules.reputation * trust[:, actor]
            loss[[actor, target]] = 0.0
            trust[:, target] = np.maximum(trust[:, target] - loss, 0.0)
        step = self.rules.trust_steps[ACTIONS.index(move.action)]
        for cell, change in (
            ((target, actor), step),
            ((actor, target), step * self.rules.actor_step),
        ):
            trust[cell] = min(max(trust[cell] + change, 0.0), 1.0)
        self._memories[actor].append(move)
        self._memories[target].append(move)
