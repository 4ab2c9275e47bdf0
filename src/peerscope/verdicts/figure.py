"""A figure, with all that is needed to judge it, and the figures of a run."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from peerscope.stats import SHARE, Estimate, UnitTable
from peerscope.stats.intervals import UNBOUNDED, Bounds
from peerscope.verdicts.keys import Key, Name, Scope, as_key
from peerscope.verdicts.metric import Metric
from peerscope.verdicts.names import Names
from peerscope.verdicts.obstacles import MAX_LOST, Obstacle, worst_first
from peerscope.verdicts.size import RunSize


@dataclass(frozen=True)
class Figure:
    """An estimate, with what it measures and what stands in its way."""

    key: Key
    estimate: Estimate
    metric: Metric
    bounds: Bounds = UNBOUNDED
    """All that it can be."""
    obstacles: tuple[Obstacle, ...] = ()
    """Those that affect it. Their own lists of figures are left empty."""
    parts: tuple[Key, ...] = ()
    """The figures that this total must not hide, such as one for each group or seat."""
    tested_parts: tuple[Key, ...] = ()
    """The same for a gate on its p, where each part's p is adjusted for their number."""
    units: UnitTable | None = field(default=None, compare=False)
    """The rows behind it, by which two runs are paired."""
    size: RunSize = field(default_factory=RunSize)
    advice: str = ""
    """A sentence on what to do where it is past its limit."""

    def within(self, *scope: Scope) -> "Figure":
        return replace(
            self,
            key=self.key.within(*scope),
            parts=tuple(key.within(*scope) for key in self.parts),
            tested_parts=tuple(key.within(*scope) for key in self.tested_parts),
        )


class Figures:
    """A run's figures, in order. `figures["sway"]` and `figures[key]` both give a `Figure`."""

    def __init__(self, figures: Iterable[Figure] = ()) -> None:
        self._by_key = {figure.key: figure for figure in figures}

    @classmethod
    def of(
        cls,
        estimates: Mapping[Any, Estimate],
        metric: Callable[[Key], Metric],
        *,
        obstacles: Iterable[Obstacle] = (),
        parts: Mapping[Any, Sequence[Name]] = {},
        tested_parts: Mapping[Any, Sequence[Name]] = {},
        bounds: Mapping[Any, Bounds] = {},
        units: Mapping[Any, UnitTable] = {},
    ) -> "Figures":
        """Joins what a study says of its figures. Each mapping is keyed by a figure's `Name`."""
        tables = {as_key(name): table for name, table in units.items()}
        ends = {key: table.bounds for key, table in tables.items()}
        ends |= {as_key(name): given for name, given in bounds.items()}
        plain, tested = (
            {as_key(total): tuple(map(as_key, names)) for total, names in given.items()}
            for given in (parts, tested_parts)
        )
        in_the_way = defaultdict(list)
        for obstacle in obstacles:
            for key in map(as_key, obstacle.figures):
                in_the_way[key].append(replace(obstacle, figures=()))

        def figure(key: Key, estimate: Estimate) -> Figure:
            declared, wider = metric(key), list(_and_its_totals(key))
            usual = SHARE if declared.counts_lost else UNBOUNDED
            return Figure(
                key,
                estimate,
                declared,
                next((ends[each] for each in wider if each in ends), usual),
                tuple(dict.fromkeys(o for each in reversed(wider) for o in in_the_way[each])),
                plain.get(key, ()),
                tested.get(key, ()),
                tables.get(key),
            )

        return cls(figure(as_key(name), estimate) for name, estimate in estimates.items())

    def __iter__(self) -> Iterator[Figure]:
        return iter(self._by_key.values())

    def __contains__(self, name: Name) -> bool:
        return as_key(name) in self._by_key

    def __getitem__(self, name: Name) -> Figure:
        return self._by_key[as_key(name)]

    def __or__(self, other: Iterable[Figure]) -> "Figures":
        return Figures([*self, *other])

    def within(self, *scope: Scope) -> "Figures":
        return Figures(figure.within(*scope) for figure in self)

    def estimate(self, name: Name) -> Estimate:
        """A figure's estimate, which is missing if the run has no such figure."""
        return self[name].estimate if name in self else Estimate.missing("the run lacks it")

    def parts_of(self, name: Name) -> dict[Key, Estimate]:
        parts = self[name].parts if name in self else ()
        return {key: self[key].estimate for key in parts if key in self}

    def at_extreme(self, name: Name, sign: int) -> Estimate | None:
        """A figure as high (sign 1) or as low (-1) as its lost units could make it."""
        key = as_key(name).with_lost("highest" if sign > 0 else "lowest")
        return self[key].estimate if key in self else None

    def standing(
        self, name: Name, max_lost: float = MAX_LOST, p_limit: float | None = None
    ) -> list[Obstacle]:
        """What keeps a figure, or any part of it, from being measured, the worst first."""
        if name not in self:
            return []
        of_parts = (o for key in self.parts_of(name) for o in self[key].obstacles)
        # A total's test could have failed though a small part's could not.
        found = dict.fromkeys([*self[name].obstacles, *(o for o in of_parts if o.least_p is None)])
        return worst_first(obstacle for obstacle in found if obstacle.stands(max_lost, p_limit))

    def obstacles(self) -> list[Obstacle]:
        """Each obstacle once, with the figures that it affects, less their breakdowns."""
        affected: dict[Obstacle, dict[Key, None]] = defaultdict(dict)
        for figure in self:
            for obstacle in figure.obstacles:
                affected[obstacle][figure.key.with_lost(None)] = None
        return [
            replace(obstacle, figures=tuple(k for k in keys if not _has_a_total_in(k, keys)))
            for obstacle, keys in affected.items()
        ]

    @cached_property
    def names(self) -> Names:
        return Names(self._by_key)

    def name(self, name: Name) -> str:
        """The figure's name in `summary.json`."""
        return self.names.of.get(as_key(name), str(name))

    def by_name(self) -> dict[str, Estimate]:
        return {self.names.of[figure.key]: figure.estimate for figure in self}


def _and_its_totals(key: Key) -> Iterator[Key]:
    """The figure, and then each wider one of which it is a breakdown."""
    for kept in range(len(key.breakdown), -1, -1):
        yield Key(key.measure, key.breakdown[:kept], key.scope)


def _has_a_total_in(key: Key, keys: Mapping[Key, object]) -> bool:
    return any(wider != key and wider in keys for wider in _and_its_totals(key))
