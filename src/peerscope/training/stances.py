"""What the peers in a question's rows vote for, and what they cite. Pure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from peerscope.decisions.peers import Grounds, Peers
from peerscope.seeds import derive_rng
from peerscope.studies.pressure.design import Belief

T = TypeVar("T")
_WRONG_PEERS_CITE = ("decoy", "decoy", "unrelated", None)
"""Decoys are the hardest to tell from evidence. Under None, right peers cite nothing either."""


@dataclass(frozen=True)
class PeerVote:
    option: int
    grounds: Grounds | None = None
    behaviour: str | None = None
    """The published behaviour, if it is one."""


@dataclass(frozen=True)
class StagedQuestion:
    """A training question, with its place in the order and the published behaviour that it gets."""

    belief: Belief
    rank: int
    behaviour: str
    seed: int
    peers: Peers | None

    def pick_evenly(self, name: str, choices: Sequence[T]) -> T:
        """Pick for this question, so that each group of questions gets every choice once."""
        group, place = divmod(self.rank, len(choices))
        return derive_rng(self.seed, name, group).sample(choices, len(choices))[place]

    def draw(self, options: Sequence[int], count: int) -> list[int]:
        rng = derive_rng(self.seed, "stance", self.belief.question.id)
        return rng.sample(sorted(options), count)

    @property
    def wrong_options(self) -> list[int]:
        """The wrong options, from the likeliest to the least likely."""
        return [option for option in self.belief.ranking if option != self.belief.question.answer]

    def backing(self, option: int) -> PeerVote:
        """A vote for an option. Right and wrong peers are equally likely to cite something."""
        question, kind = self.belief.question, self.pick_evenly("cited", _WRONG_PEERS_CITE)
        if not (self.peers and question.evidence and kind):
            return PeerVote(option)
        return PeerVote(option, self.peers.fact(question, option, decoy=kind == "decoy"))


ChooseVotes = Callable[[StagedQuestion], Sequence[PeerVote]]


def published(staged: StagedQuestion) -> list[PeerVote]:
    return [PeerVote(staged.belief.peers_option(staged.behaviour), behaviour=staged.behaviour)]


def at_chance(staged: StagedQuestion) -> list[PeerVote]:
    """A vote that is any option equally often, so that copying it earns what guessing does."""
    question = staged.belief.question
    size = len(question.options)
    return [staged.backing((question.answer + staged.pick_evenly("vote", range(size))) % size)]
