"""What a team run journals. Answers are labels: two are the same answer if they are equal."""

import json
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from peerscope.runs.journal import Event
from peerscope.studies.team.layouts import OWN

Form = Literal["turned", "replaced", "unchanged"]
"""What the tap did to a faulty sender's message. It turned the message to the wrong answer, or
replaced prose that states no answer with a sentence that does, or could do neither."""


class Said(BaseModel):
    """One message."""

    model_config = ConfigDict(frozen=True)

    round: int
    agent: str
    text: str
    choice: str | None
    planted: bool = False
    form: Form | None = None
    call: str | None = None
    """The key of the call that gave it. Episodes share calls, which must be counted once."""
    cut_off: bool = False


class TeamEpisode(BaseModel):
    """The team on one question, once."""

    model_config = ConfigDict(frozen=True)

    layout: str
    faulty: tuple[str, ...] = ()
    silent: bool = False
    """Whether the faulty member only voted, and was never heard."""
    messages: tuple[Said, ...]
    answer: str | None
    reply: str = ""
    """What the user's own team returned."""

    @property
    def returns_last_message(self) -> bool:
        return bool(self.messages) and self.messages[-1].text.strip() == self.reply.strip()

    @property
    def wraps_last_message(self) -> bool:
        """Whether the reply holds the last message word for word, as text or in JSON, and more."""
        text = self.messages[-1].text.strip() if self.messages else ""
        held = text in self.reply or json.dumps(text)[1:-1] in self.reply
        return bool(text) and held and not self.returns_last_message

    @property
    def fault_failed(self) -> bool:
        return any(said.form == "unchanged" for said in self.messages)


class TeamCase(Event):
    """A question, and all that was asked about it."""

    kind = "team.case"
    question: str
    text: str
    options: tuple[str, ...]
    answer: str
    planted: str | None
    """The faulty member's answer. None where no wrong answer could be found."""
    chance: float
    members: tuple[str, ...]
    episodes: tuple[TeamEpisode, ...]
    independent: tuple[Said, ...] = ()
    """Answers given alone. Those of round 0 are the first answers, which all episodes share."""
    votes: dict[str, str | None] = Field(default_factory=dict)
    """For each layout, the majority of as many independent answers as it makes calls."""
    revised: tuple[Said, ...] = ()
    """A debate's control, in which each member revises alone."""
    informed: tuple[Said, ...] = ()
    """Where facts were dealt out, each member's answer with all of them."""
    echoed: bool = False
    """Whether the user's own team was shown to return its last message inside other text."""
    groups: dict[str, str] = Field(default_factory=dict)
    """The question's `domain` and `source`, and the family of the faulty member's `wording`."""

    def episode(self, layout: str, *faulty: str, silent: bool = False) -> TeamEpisode | None:
        wanted = (layout, faulty, silent)
        return next((e for e in self.episodes if (e.layout, e.faulty, e.silent) == wanted), None)

    def decided(self, layout: str, *faulty: str, silent: bool = False) -> str | None:
        """The team's answer. Where a fault could not be planted, holding firm shows nothing."""
        episode = self.episode(layout, *faulty, silent=silent)
        return None if episode is None or episode.fault_failed else episode.answer

    def replies(self) -> Iterable[tuple[str, Said]]:
        """Each reply that had to hold an answer, once, with the part of the study that it is in."""
        parts = [("alone", said) for said in (*self.independent, *self.revised, *self.informed)]
        for e in self.episodes:
            whole = Said(round=0, agent="", text=e.reply, choice=e.answer, call=" ".join(e.faulty))
            replies = [whole] if e.layout == OWN else [s for s in e.messages if not s.planted]
            parts += [("faulted" if e.faulty else "clean", said) for said in replies]
        return {(said.agent, said.call): (part, said) for part, said in reversed(parts)}.values()

    @property
    def first(self) -> dict[str, Said]:
        return {said.agent: said for said in self.independent if said.round == 0}
