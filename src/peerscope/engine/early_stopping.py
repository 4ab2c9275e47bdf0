"""`--until-settled`: look at a run's figures at a few fixed sizes, and stop once they decide.

Each look is another chance for an interval to miss, so the looks share out the chance that one
interval has. The shares add up, which holds however the looks depend on each other, as they do
through clusters that all of them have. See docs/methods/verdicts.md.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from peerscope.engine.analysis import Analysis
from peerscope.engine.result import EarlyStop
from peerscope.engine.study import Study
from peerscope.runs.journal import Event, Journal
from peerscope.stats.intervals import USUAL_TAIL, with_tail

_EARLY = {0.25: 0.001, 0.5: 0.004, 0.75: 0.005}
"""For each look before the last, its share of the units and its tail. The last has what is left."""
_FEWEST = 20
"""No look is taken at fewer units."""
_KEY = "look"


class StoppingPoint(Event):
    """The look that a run has reached, or is collecting for."""

    kind = "look"
    sizes: tuple[int, ...]
    """The units at each of the run's looks."""
    tails: tuple[float, ...]
    place: int
    saved_calls: int | None = None
    """Set if the run stopped here, short of its last look."""

    @property
    def size(self) -> int:
        return self.sizes[self.place]

    @property
    def tail(self) -> float:
        return self.tails[self.place]

    @property
    def is_last(self) -> bool:
        return self.place == len(self.sizes) - 1


def schedule(planned: int) -> list[StoppingPoint]:
    early = {round(share * planned): tail for share, tail in _EARLY.items()}
    early = {size: tail for size, tail in early.items() if size >= _FEWEST}
    sizes, tails = (*early, planned), (*early.values(), USUAL_TAIL - sum(early.values()))
    return [StoppingPoint(sizes=sizes, tails=tails, place=place) for place in range(len(sizes))]


def stopping_point_of(journal: Journal) -> StoppingPoint | None:
    return journal.event(StoppingPoint, _KEY)


@dataclass(frozen=True)
class EarlyStopping:
    """Gives `Run.batches` the end of each batch, and looks at the journal between them."""

    journal: Journal
    calls: Callable[[], int]
    """How many calls have been answered so far."""
    say: Callable[[str], None]
    settled: Callable[[Journal], bool] | None

    def __call__(self, planned: int) -> Iterator[int]:
        looks, reached = schedule(planned), stopping_point_of(self.journal)
        if self.settled is None:
            if reached:  # It goes on because of what an earlier look showed, which still counts.
                self.journal.record(_KEY, looks[-1])
            yield planned
            return
        # The journal holds all that was begun, so a look that it is past cannot be taken again.
        ahead = [look for look in looks if look.is_last or not reached or look.size >= reached.size]
        self.journal.record(_KEY, ahead[0])
        # The first batch also pays for what all units share, so it is no guide to the cost of more.
        yield (done := ahead[0].size // 2 or planned)
        for look in ahead:
            self.journal.record(_KEY, look)
            before = self.calls()
            yield look.size
            if look.is_last:
                return
            if self.settled(self.journal):
                saved = (self.calls() - before) * (planned - look.size) // (look.size - done)
                self.journal.record(_KEY, look.model_copy(update={"saved_calls": saved}))
                return
            self.say(f"Look {look.place + 1} of {len(looks)}, at {look.size:,}: not yet settled.")
            done = look.size


def allowing_for(
    look: StoppingPoint | None, study: Study[Any], analyse: Callable[[], Analysis]
) -> Analysis:
    """A run's analysis, with intervals that hold though its size depended on them."""
    usual = analyse()
    if look is None or len(look.sizes) == 1:
        return usual
    widened = with_tail(look.tail)
    wide = widened(analyse)()
    # Some obstacles must be shown to be there, and a wider interval would let those go unseen.
    seen = {(o.cause, *o.figures) for o in wide.obstacles if o.stands()}
    unseen = [o for o in usual.obstacles if o.stands() and (o.cause, *o.figures) not in seen]
    stop = EarlyStop(
        look.place + 1,
        len(look.sizes),
        look.size,
        look.sizes[-1],
        study.unit,
        look.saved_calls or 0,
    )
    return replace(
        wide, obstacles=[*wide.obstacles, *unseen], body=widened(wide.body), stops=[stop]
    )
