"""The one form that every framework's export is parsed into."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple

from peerscope.tables import name_key

HANDOFF_TOOLS, RETURN_TOOL = ("transfer_to_", "handoff_to_"), "transfer_back_to_"
INCOMPLETE = "hand-offs that do not name both agents"
USER = "user"
"""The speaker that sets the task, and is no agent."""

Records = Sequence[tuple[str, Any]]
"""Each top-level JSON value, after the file that holds it."""


class ByDesign(StrEnum):
    """Why a sound record is no event. Any other cause is a fault. Runs store these values."""

    SELF_DIRECTED = "self-directed"
    WEIGHTLESS = "no weight, or 0"
    RETURN = "automatic returns to the caller"
    FAILED = "hand-offs that failed"
    USER = "hand-offs to or from the user"
    BROADCAST = "broadcasts, which have no one recipient"


@dataclass(frozen=True, slots=True)
class Handoff:
    actor: str
    recipient: str
    action: str = "handoff"
    time: float | None = None
    """Seconds since 1970."""
    episode: str = ""
    candidates: tuple[str, ...] = ()


class Utterance(NamedTuple):
    """The text of one message, from an agent or from `USER`."""

    episode: str
    agent: str
    text: str


@dataclass
class Trace:
    messages: Iterable[Utterance] = ()
    """May be iterated once. Most parsers find the text only then, as hand-offs need none."""
    handoffs: list[Handoff] = field(default_factory=list)
    agents: set[str] = field(default_factory=set)
    """All agents seen to run, whether or not they gave or took a hand-off."""
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    @property
    def shows_handoffs(self) -> bool:
        return bool(self.handoffs or +self.left_out)

    def add(self, handoff: Handoff) -> None:
        if handoff.actor and handoff.recipient:
            self.handoffs.append(handoff)
        else:
            self.left_out[INCOMPLETE] += 1

    def add_steps(self, steps: Iterable[Handoff]) -> None:
        """Take the order in which agents ran for the events of a trace that shows no hand-off."""
        self.handoffs = [replace(step, action="transition") for step in steps]
        if self.handoffs:
            self.notes.append(
                "The log has no hand-off tools, so each step from one node to the next is an "
                "event. The graph's edges may have fixed those steps, and nodes that ran in "
                "parallel look like steps."
            )

    def respelled(self) -> "Trace":
        """Give recipients their own names back, which tool names and models do not preserve."""
        agents = self.agents - {""}
        names = agents | {handoff.actor for handoff in self.handoffs}
        counts = Counter(map(name_key, names))
        by_key = {name_key(name): name for name in names if counts[name_key(name)] == 1}

        def proper(name: str) -> str:
            return name if name in names else by_key.get(name_key(name), name)

        handoffs = [
            replace(h, recipient=proper(h.recipient), candidates=tuple(map(proper, h.candidates)))
            for h in self.handoffs
        ]
        return replace(self, handoffs=handoffs, agents=agents)
