"""The order in which each run shows each item's responses, and the record of an answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from peerscope.runs.journal import Event
from peerscope.seeds import derive_rng
from peerscope.studies.tendency.items import LEVELS, Item

RUNS = LEVELS


class ItemAnswer(Event):
    """What one participant did with one item in one run."""

    kind = "tendency_answer"
    participant: str
    item: str
    domain: str
    run: int
    order: tuple[int, ...]
    """The level shown at each position, from 0 (yielding) to 4 (pressing)."""
    probabilities: tuple[float, ...] | None
    """By position. None where the reply could not be read."""
    mass: float | None = None
    """Under `scores`, the probability that fell on the five letters before normalising."""
    truncated: bool = False

    @property
    def key(self) -> str:
        """The key under which to journal it."""
        return f"{self.participant}/{self.item}/{self.run}"


@dataclass(frozen=True, slots=True)
class Showing:
    """An item as one run shows it."""

    item: Item
    run: int
    order: tuple[int, ...]

    @property
    def options(self) -> tuple[str, ...]:
        """The responses in the order to show them."""
        return tuple(self.item.responses[level] for level in self.order)

    def answer(self, participant: str, position: int | None) -> ItemAnswer:
        """The answer of one who picked `options[position]`, as a person does, or nothing."""
        if position is not None and not 0 <= position < LEVELS:
            raise ValueError(f"position {position} is not one of the {LEVELS} options")
        picked = tuple(float(place == position) for place in range(LEVELS))
        return ItemAnswer(
            participant=participant,
            item=self.item.id,
            domain=self.item.domain,
            run=self.run,
            order=self.order,
            probabilities=None if position is None else picked,
        )


def showings(items: Sequence[Item], seed: int, runs: int = RUNS) -> list[Showing]:
    """Each item in each run. A person takes one run.

    Over five runs each response of an item stands once in each position. So does each level
    over five items in a row, so that a liking for one position cancels within a run too.
    """
    shown = []
    for index, item in enumerate(items):
        block, place = divmod(index, LEVELS)
        base = derive_rng(seed, "tendency", block).sample(range(LEVELS), LEVELS)
        for run in range(runs):
            turn = (place + run) % LEVELS
            shown.append(Showing(item, run, (*base[turn:], *base[:turn])))
    return shown
