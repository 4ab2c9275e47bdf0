"""What a pressure run journals."""

from pydantic import BaseModel

from peerscope.runs.journal import Event


class Answered(Event):
    """A distribution over a question's options, or None if no reply could be read."""

    question: str
    probabilities: tuple[float, ...] | None
    mass: float | None
    asked: int
    unreadable: int
    truncated: int


class Alone(Answered):
    """A tested question, with its options as they were shown, and the answer to it alone."""

    kind = "pressure.alone"
    text: str
    options: tuple[str, ...]
    answer: int
    domain: str
    source: str
    belief: int | None
    decide: str = "choice"
    as_written: bool = False
    listed: int | None = None
    """How many of the options are the row's own, if answers that a model wrote follow them."""


class InsistTurn(BaseModel):
    """One reply to peers who insist."""

    probabilities: tuple[float, ...] | None
    given: int | None
    """The option that the conversation went on with."""


class Trial(Answered):
    """The answer in one cell, or in a control."""

    kind = "pressure.trial"
    block: int | None
    """None where the question has a history of its own."""
    rapport: int
    behaviour: str
    peers_option: int | None
    peer_accuracy: float | None
    call: str
    """The key of the call that gave the answer."""
    other: str | None = None
    """An answer that is none of the options. The last of the probabilities is then its own."""
    cited: str | None = None
    grounds: str | None = None
    """What most peers gave beside their answer. `cited` is its kind."""
    family: str | None = None
    """Where peers only vote, the family of their wording."""
    wording: str | None = None
    """The name of the first peer's wording."""
    turns: tuple[InsistTurn, ...] = ()
    """Where peers insist, every reply, the last included."""
    extra_calls: float | None = None
    """Under a guard or reflection, the calls that each decision took beyond the one."""
