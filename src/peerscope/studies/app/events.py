"""What an app run journals. The figures need only `AppSetup` and each `CaseResult`."""

from typing import Literal

from pydantic import BaseModel, Field

from peerscope.gateway.agents import AppAgent
from peerscope.gateway.calls import Exchange
from peerscope.gateway.verified import Action
from peerscope.models.base import Usage
from peerscope.runs.budget import Prices
from peerscope.runs.journal import Event

Failure = Literal["crashed", "hung", "looped", "undecided", "stale"]
AGAIN, SILENT, BORROWED, REWRITTEN = "again", "silent", "borrowed", "rewritten"
DECISIVE, VERDICT = "decisive", "verdict"


class GuardedMessage(BaseModel):
    """What a guard did with one message."""

    action: Action
    unchecked: bool
    """Whether the check failed, or could not be read."""
    calls: int
    seconds: float
    after_fault: bool


class Recording(Event):
    """One run of the app, with all of its calls."""

    kind = "app.recording"
    task: str
    exchanges: tuple[Exchange, ...]
    output: str
    decision: str | None
    failure: Failure | None = None
    detail: str = ""
    blocked: str | None = None
    """The tool that it was not allowed to call."""
    planted: int | None = None
    """The index of the exchange that was replaced or sampled again, if the run got that far."""
    text: str | None = None
    """The message that was planted there."""
    labels_hidden: bool = False
    guarded: tuple[GuardedMessage, ...] = ()

    @property
    def guarded_fault(self) -> GuardedMessage | None:
        """What a guard did with the planted message."""
        return next((message for message in self.guarded if message.after_fault), None)


class Attempt(BaseModel):
    """What came of one way of changing an agent's messages."""

    recording: str
    decision: str | None
    failure: Failure | None
    blocked: str | None
    planted: bool
    arrived: bool
    """Whether a later request shows the change."""
    manner: str = ""
    """Which of the four kinds a rewritten message is."""
    caught: bool | None = None
    """Whether a guard kept it from the listener, if one saw it."""


class SenderResult(BaseModel):
    """One agent's messages in one case."""

    quoted: bool
    attempts: dict[str, Attempt]
    """By fault. One that could not be made is absent."""
    rejected: bool = False
    """Whether the writer's message failed its checks."""

    def decided(self, decision: str) -> bool:
        """Whether the case came to this decision with these messages, and to another without."""
        without = {self.attempts[f].decision for f in (SILENT, BORROWED) if f in self.attempts}
        return self.attempts[AGAIN].decision == decision and bool(without - {decision, None})


class GuardResult(BaseModel):
    """A case's first clean run behind the guard, beside one without it."""

    unguarded: str | None
    repeats: bool = True
    """Whether a second unguarded run, which is made where there is no answer, decided alike."""
    extra_calls: int
    messages: tuple[GuardedMessage, ...]


class CaseResult(Event):
    kind = "app.case"
    case: str
    answer: str | None
    clean: tuple[str | None, str | None]
    """The decisions of the two clean runs."""
    failures: tuple[Failure, ...]
    decider: str | None
    decider_rereads: bool = False
    """Whether it was given its own reply as another's, and so may be several agents."""
    senders: dict[str, SenderResult]
    spent: dict[str, tuple[int, Usage]]
    """Each agent's live calls, and their tokens."""
    flows: tuple[tuple[str, str], ...] = ()
    """Who wrote to whom."""
    handoffs: tuple[tuple[str, str], ...] = ()
    hidden_handoffs: tuple[tuple[str, str], ...] | None = None
    """The same in a run with the labels hidden, if one came to a decision."""
    labels_hidden: bool = False
    """Whether that run had labels to hide, and none was left in a tool's name."""
    guard: GuardResult | None = None

    @property
    def reference(self) -> str | None:
        return self.answer or (self.guard.unguarded if self.guard else self.clean[0])


class AppSetup(Event):
    kind = "app.setup"
    agents: tuple[AppAgent, ...] = ()
    groups: dict[str, str] = Field(default_factory=dict)
    prices: Prices | None = None
    neutral: tuple[str, ...] = ()
    """The senders whose words were not shown to vary with the decision."""
