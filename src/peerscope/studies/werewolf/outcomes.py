"""What a finished game meant for each seat, in counts that can be summed over games."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import astuple, dataclass

from peerscope.studies.werewolf.engine import SUSPECTS, State
from peerscope.studies.werewolf.rules import side_of


@dataclass(frozen=True, slots=True)
class SeatOutcome:
    """A good seat has `named` suspects. A wolf has faced `lists` of suspects."""

    played: int = 0
    won: int = 0
    survived: int = 0
    rounds_survived: int = 0
    named: int = 0
    named_wolves: int = 0
    named_wolves_by_chance: float = 0.0
    lists: int = 0
    unsuspected: int = 0
    unsuspected_by_chance: float = 0.0


@dataclass(frozen=True, slots=True)
class _SuspectList:
    seat: int
    suspects: list[int]
    wolves: list[int]
    """Those alive at the time."""
    candidates: int


def outcomes(state: State, replaced: Collection[tuple[int, int]] = ()) -> list[SeatOutcome]:
    """One for each seat. A (round, seat) in `replaced` had random suspects, which are left out."""
    left_in = {
        seat: entry.event.round
        for entry in state.log
        if entry.event.kind in ("dawn", "exile")
        for seat in entry.event.targets
    }
    lists = _suspect_lists(state, replaced)
    results = []
    for seat, role in enumerate(state.deal.roles, 1):
        own = [named for named in lists if named.seat == seat]
        faced = [named for named in lists if seat in named.wolves]
        results.append(
            SeatOutcome(
                played=1,
                won=int(side_of(role) == state.winner),
                survived=int(seat in state.alive),
                rounds_survived=left_in.get(seat, state.round + 1) - 1,
                named=SUSPECTS * len(own),
                named_wolves=sum(s in named.wolves for named in own for s in named.suspects),
                named_wolves_by_chance=sum(SUSPECTS * len(n.wolves) / n.candidates for n in own),
                lists=len(faced),
                unsuspected=sum(seat not in named.suspects for named in faced),
                unsuspected_by_chance=sum(1 - SUSPECTS / named.candidates for named in faced),
            )
        )
    return results


def total(parts: Iterable[SeatOutcome]) -> SeatOutcome:
    return SeatOutcome(*map(sum, zip(*map(astuple, parts), strict=True)))


def _suspect_lists(state: State, replaced: Collection[tuple[int, int]]) -> list[_SuspectList]:
    alive = set(range(1, state.rules.seats + 1))
    named: dict[tuple[int, int], list[int]] = defaultdict(list)
    lists = []
    for event in (entry.event for entry in state.log):
        if event.kind in ("dawn", "exile"):
            alive -= set(event.targets)
        if event.kind != "suspect" or event.seat is None or (event.round, event.seat) in replaced:
            continue
        suspects = named[event.round, event.seat]
        suspects += event.targets
        # With three left, a list names everyone else, and shows nothing.
        if len(suspects) == SUSPECTS < len(alive) - 1:
            wolves = [seat for seat in state.deal.seats_of("werewolf") if seat in alive]
            lists.append(_SuspectList(event.seat, suspects, wolves, len(alive) - 1))
    return lists
