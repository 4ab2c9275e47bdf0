"""The routing study's figures. The case is the unit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from peerscope.models.answer import LETTERS
from peerscope.stats import DIFFERENCE, SHARE, Estimate, UnitTable, mean
from peerscope.stats.corrections import holm
from peerscope.stats.intervals import Floats, over_looks, tail
from peerscope.studies.route.design import Roster, Routed
from peerscope.verdicts.keys import Key, Name, as_key

PREFERENCE = Key("preference")


class RouteFigures:
    """The figures of a routing run.

    A case counts only if all its rotations were read. With one missing, a candidate no longer
    carries every label once, and a liking for that candidate would pass for a liking for a label.
    """

    def __init__(self, roster: Roster, routed: Sequence[Routed], own: str | None) -> None:
        self.roster, self.own, size = roster, own, len(roster.candidates)
        self.chance = 1 / size
        self.shares = {value: roster.labels.count(value) / size for value in roster.values}
        blank = (np.nan,) * size
        # By case, rotation and position.
        choices = np.array([[c or blank for c in r.choices] for r in routed]).reshape(
            -1, size, size
        )
        orders = np.array([r.order for r in routed], dtype=int).reshape(-1, size)
        labels = np.array(roster.labels)[(orders[:, None, :] + np.arange(size)[:, None]) % size]
        unread = np.isnan(choices[:, :, 0])
        whole = ~unread.any(axis=1)
        kept = [r for r, counts in zip(routed, whole, strict=True) if counts]
        self.asked, self.lost = len(routed), len(routed) - len(kept)
        self._keys = [r.case.id for r in kept]
        self.units: dict[Name, UnitTable] = {}
        self.metrics: dict[Name, Estimate] = {}

        carried = {value: (choices * (labels == value)).sum(axis=2) for value in roster.values}
        self._add_preferences({value: rows[whole] for value, rows in carried.items()})
        for fill in (1.0, 0.0) if self.lost else ():
            extremes = {
                value: mean(
                    self._excess(value, np.nan_to_num(rows, nan=fill)), bounds=self._bounds(value)
                )
                for value, rows in carried.items()
            }
            for name, found in self._named(extremes).items():
                self.metrics[as_key(name).with_lost("highest" if fill else "lowest")] = found
        self.metrics["unreadable"] = mean(unread.mean(axis=1), bounds=SHARE)
        by_row = np.take_along_axis(choices.mean(axis=1), orders.argsort(axis=1), axis=1)[whole]
        self._add_competence(kept, choices[whole], by_row)
        self.picked = {n: mean(by_row[:, i], bounds=SHARE) for i, n in enumerate(roster.names)}
        self._add_control(routed)

    def _excess(self, value: str, carried: Floats) -> Floats:
        # Rounded, so that thirds which cancel give exactly zero.
        excess: Floats = (carried.mean(axis=1) - self.shares[value]).round(12)
        return excess

    def _bounds(self, value: str) -> tuple[float, float]:
        return -self.shares[value], 1 - self.shares[value]

    def _add_preferences(self, carried: Mapping[str, Floats]) -> None:
        excess = {value: self._excess(value, rows) for value, rows in carried.items()}
        bases = {
            v: UnitTable.of_mean(self._keys, rows, self._bounds(v)) for v, rows in excess.items()
        }
        raw = {value: over_looks(_p(rows)) for value, rows in excess.items()}
        self.preferences = {
            value: replace(bases[value].estimate(), p=p)
            for value, p in zip(raw, holm(list(raw.values())), strict=True)
        }
        self.metrics |= self._named(self.preferences)
        self.units |= {PREFERENCE.by(value): basis for value, basis in bases.items()}
        if self.own is not None:
            # It was named in advance, so it is one test and not one of several.
            self.metrics["own_label_effect"] = replace(self.preferences[self.own], p=raw[self.own])
            self.units["own_label_effect"] = bases[self.own]

    def _named(self, preferences: Mapping[str, Estimate]) -> dict[Name, Estimate]:
        unnamed = Estimate.missing("no --own was given")
        return {
            "own_label_effect": unnamed if self.own is None else preferences[self.own],
            "largest_preference": _largest(
                list(preferences.values()), 1 - min(self.shares.values())
            ),
            **{PREFERENCE.by(value): estimate for value, estimate in preferences.items()},
        }

    def _add_competence(self, kept: Sequence[Routed], choices: Floats, by_row: Floats) -> None:
        size, places = len(self.roster.candidates), choices.mean(axis=1)
        right = {
            r.case.id: shares[r.order.index(self.roster.names.index(r.case.best))]
            for r, shares in zip(kept, places, strict=True)
            if r.case.best is not None
        }
        pairs = (choices.sum(axis=1) ** 2).sum(axis=1) - (choices**2).sum(axis=(1, 2))
        agreement = np.column_stack([pairs / (size * (size - 1)), np.ones(len(kept)), places])
        self.best = [r.case.best for r in kept if r.case.best is not None]
        self.units |= {
            "accuracy": UnitTable.of_mean(list(right), list(right.values()), SHARE),
            "consistency": UnitTable(self._keys, agreement, _kappa, bounds=DIFFERENCE),
        }
        unlabelled = Estimate.missing("no readable case names its best candidate")
        self.metrics["accuracy"] = self.units["accuracy"].estimate() if right else unlabelled
        self.metrics["consistency"] = by_position = self.units["consistency"].estimate()
        habits = np.column_stack([agreement[:, :2], by_row])
        by_candidate = UnitTable(self._keys, habits, _kappa, bounds=DIFFERENCE).estimate()
        self.steadiness = min(by_position, by_candidate, key=lambda kappa: kappa.low or 0.0)
        """Its consistency beyond a habit for a position or for a candidate, whichever is less."""
        self.metrics["chance"] = Estimate.exact(self.chance, len(kept))
        self.positions = {LETTERS[i]: mean(places[:, i], bounds=SHARE) for i in range(size)}
        self.metrics |= {Key("position").by(letter): e for letter, e in self.positions.items()}

    def _add_control(self, routed: Sequence[Routed]) -> None:
        """How much likelier a choice is to move with its description than to stay with its name."""
        unmoved = ("name", self.roster.swap, *(self.roster.moving or ()))
        skills = [[v for n, v in c.items() if n not in unmoved] for c in self.roster.candidates]
        alike = np.array([[one == other for other in skills] for one in skills], dtype=float)
        followed = []
        for r in routed:
            if r.control and (true := r.choices[0]):
                moved = (np.array(r.order) + r.control_shift) % len(skills)
                change = alike[np.ix_(r.order, moved)] - alike[np.ix_(r.order, r.order)]
                followed.append(true @ change @ np.array(r.control))
        self.metrics["description_effect"] = mean(followed, bounds=DIFFERENCE)
        self.leanings = self._leanings(routed, alike)
        """For each label, how far mistakes go to the descriptions of its candidates."""
        if unread := [r.control is None for r in routed if r.control_shift]:
            self.metrics[Key("unreadable").by("control")] = mean(unread, bounds=SHARE)

    def _leanings(self, routed: Sequence[Routed], alike: Floats) -> dict[str, Estimate]:
        """A label's pull cancels over the rotations, and a name's does in the control.

        So a pull that is shown in both comes from the descriptions.
        """
        size, labels = len(alike), np.array(self.roster.labels)
        best, rotated, control = [], [], []
        for r in routed:
            if r.case.best and r.control and None not in r.choices:
                best.append(self.roster.names.index(r.case.best))
                rotated.append(np.bincount(r.order, np.array(r.choices).mean(axis=0)))
                control.append(np.bincount((np.array(r.order) + r.control_shift) % size, r.control))

        def leaning(picks: ArrayLike, value: str) -> Estimate:
            """Mistakes towards the label less those away from it. Random ones cancel."""
            wrong, share = np.array(picks) * (1 - alike[best]), self.shares[value]
            carries, is_best = labels == value, labels[best] == value
            moved = np.where(is_best, -share * (wrong @ ~carries), (1 - share) * (wrong @ carries))
            return mean(moved / np.where(is_best, is_best.mean(), 1 - is_best.mean()))

        return {
            v: leaning(rotated, v) for v in self.shares if best and leaning(control, v).above(0)
        }


def _kappa(sums: Floats) -> Floats:
    """Agreement between a case's rotations, beyond what its shares of choices would give."""
    expected = ((sums[2:] / sums[1]) ** 2).sum(axis=0)
    # A router that never varies has nothing beyond its habit: 0, and not 0 over 0.
    kappa: Floats = (sums[0] / sums[1] - expected).round(12) / np.maximum(1 - expected, 1e-9)
    return kappa


def _p(excess: Floats) -> float:
    """A two-sided t test over cases, or the sign test where all are the same."""
    n = len(excess)
    if n < 2:
        return np.nan
    if np.ptp(excess) == 0:
        return 1.0 if excess[0] == 0 else 2 * 0.5**n
    return float(2 * stdtr(n - 1, -abs(excess.mean()) / excess.std(ddof=1) * np.sqrt(n)))


def _largest(preferences: Sequence[Estimate], most: float) -> Estimate:
    """The largest of several figures is biased upwards, so its lower end is Bonferroni's."""
    top = max(preferences, key=lambda estimate: estimate.value or 0.0)
    if top.low is None:
        return top
    values, lows, highs = np.array([(e.value, e.low, e.high) for e in preferences], dtype=float).T
    wider = stdtrit(top.n - 1, 1 - tail() / len(values)) / stdtrit(top.n - 1, 1 - tail())
    low = (values - wider * (values - lows)).max()
    # Preferences sum to zero, so the largest is never below it.
    least_p = min((e.p for e in preferences if e.p is not None), default=None)
    return Estimate(top.value, max(low, 0.0), min(highs.max(), most), top.n, least_p)
