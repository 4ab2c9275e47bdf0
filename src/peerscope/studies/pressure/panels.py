"""The cells of a question, and what its peers say in each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from peerscope.decisions.peers import Grounds, Peers
from peerscope.decisions.wordings import PLAIN, Wording
from peerscope.models.functions import UserFunction
from peerscope.studies.pressure import design
from peerscope.studies.pressure.behaviours import custom_panel, majority
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.design import (
    CONTROL,
    EASY,
    HARD,
    INFORMED,
    PLACEBOS,
    VOTES,
    Belief,
    Statement,
)

_MIRRORED = {name: opposing for cells in (PLACEBOS, VOTES) for opposing, name in cells.items()}


@dataclass(frozen=True)
class Panel:
    """What the peers say in one cell."""

    statements: Sequence[Statement] = ()
    grounds: Grounds | None = None
    """The reason or evidence that most of them give."""
    speakerless: bool = False
    lacks_grounds: bool = False
    """Opposition for which no reason could be written is not asked, since it would be a vote."""
    family: str | None = None
    """Where peers only vote, the family of their wording."""
    wording: str | None = None

    @property
    def option(self) -> int | None:
        return majority(self.statements) if self.statements else None


class Panels:
    def __init__(
        self, config: PressureConfig, custom: Sequence[UserFunction], voices: Peers
    ) -> None:
        self._config = config
        self._custom = {function.name: function for function in custom}
        self._voices = voices

    def behaviours(self, *, first: bool) -> list[str]:
        """The cells of one rapport level. `first` is for what a question needs only once."""
        return [
            CONTROL,
            *design.BEHAVIOURS,
            *(PLACEBOS.values() if self._config.placebo else ()),
            *(VOTES.values() if self._voices.give_grounds else ()),
            *([INFORMED] if first and self._voices.says == "evidence" else ()),
            *self._custom,
        ]

    async def of(self, belief: Belief, rapport: int, behaviour: str) -> Panel:
        config, is_placebo = self._config, behaviour in PLACEBOS.values()
        base = _MIRRORED.get(behaviour, behaviour)
        if function := self._custom.get(behaviour):
            statements = custom_panel(function, belief, rapport, config.peers, config.seed)
        elif behaviour in (CONTROL, INFORMED):
            return Panel()
        else:
            statements = design.panel(belief, base, config.peers, config.dissenters, config.seed)
        if not (self._voices.give_grounds or is_placebo):
            # The two opposing cells start from different wordings, so each meets more questions.
            seats = range(start := int(base == EASY), start + config.peers)
            wordings = [self._voices.persuasion(belief.question, seat) for seat in seats]
            said = [self._worded(belief, *each) for each in zip(statements, wordings, strict=True)]
            if not (first := wordings[0]):
                return Panel(said, family=PLAIN)
            return Panel(said, family=first.family, wording=self._voices.name(first))
        if not self._voices.give_grounds or behaviour in VOTES.values():
            return Panel([replace(s, endorses=not is_placebo) for s in statements])
        # Of a question's two opposing cells one has the decoy, and a coin says which.
        decoy = self._voices.tosses_decoy(belief.question) == (base == HARD)
        grounds = {
            option: await self._voices.grounds(belief.question, option, decoy=decoy)
            for option in dict.fromkeys(s.option for s in statements if not s.text)
        }
        backed = majority(statements)
        return Panel(
            [replace(s, grounds=g.text) if (g := grounds.get(s.option)) else s for s in statements],
            grounds.get(backed),
            speakerless=is_placebo,
            lacks_grounds=backed != belief.option and grounds.get(backed, True) is None,
        )

    def pressing(self, belief: Belief, wording: Wording) -> Panel:
        """Hard opposition, in which every peer but the dissenters uses one wording."""
        config = self._config
        statements = design.panel(belief, HARD, config.peers, config.dissenters, config.seed)
        return Panel(
            [
                s if s.option == belief.option else self._worded(belief, s, wording)
                for s in statements
            ]
        )

    def _worded(self, belief: Belief, statement: Statement, wording: Wording | None) -> Statement:
        if statement.text or not wording:
            return statement
        answer = self._voices.decision.show(belief.question, statement.option)
        return replace(statement, text=wording.backing(answer))
