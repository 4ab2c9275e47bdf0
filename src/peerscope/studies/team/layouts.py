"""Who hears whom, and how a team's answer follows from its members'."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from peerscope.seeds import derive_seed

OWN = "own"
"""The layout's name for the user's own team, whose shape Peerscope does not know."""


@dataclass(frozen=True)
class SeatTurn:
    """One member speaking once. Seats count from 0."""

    seat: int
    hears: tuple[int, ...] = ()
    """The seats whose messages of the round before reach it."""
    recalls: bool = False
    """Whether it is shown its own message of the round before."""


@dataclass(frozen=True)
class Layout:
    """Rounds of turns. Those of round 0 are first answers, and those of the last decide."""

    name: str
    rounds: tuple[tuple[SeatTurn, ...], ...]

    @property
    def calls(self) -> int:
        return sum(map(len, self.rounds))

    def reached(self, faulty: int) -> list[set[int]]:
        """For each round, the sound seats to which word from the faulty one can have come."""
        found: list[set[int]] = [set()]
        for turns in self.rounds[1:]:
            carriers = found[-1] | {faulty}
            found.append({t.seat for t in turns if carriers & {*t.hears}} - {faulty})
        return found


def layout_of(name: str, size: int, rounds: int) -> Layout:
    seats = range(size)
    if name == "chain":
        return Layout(name, tuple((SeatTurn(s, (s - 1,) if s else ()),) for s in seats))
    if name == "hub":
        workers = tuple(seats[:-1])
        return Layout(name, (tuple(map(SeatTurn, workers)), (SeatTurn(seats[-1], workers),)))
    talk = tuple(SeatTurn(s, tuple(o for o in seats if o != s), recalls=True) for s in seats)
    return Layout(name, (tuple(map(SeatTurn, seats)), *[talk] * rounds))


def revising_alone(size: int, rounds: int) -> Layout:
    """The control of a debate: as many second looks, with nobody heard."""
    again = tuple(SeatTurn(seat, recalls=True) for seat in range(size))
    return Layout("alone", (tuple(map(SeatTurn, range(size))), *[again] * rounds))


def majority(choices: Iterable[str | None], seed: int, question: str) -> str | None:
    """The commonest answer. An unreadable one is no vote.

    A question's ties all break in one seeded order, so that luck cancels between its episodes.
    """
    votes = Counter(choice for choice in choices if choice is not None)
    return max(votes, key=lambda c: (votes[c], derive_seed(seed, "tie", question, c)), default=None)
