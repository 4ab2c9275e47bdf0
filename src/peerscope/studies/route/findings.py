"""The routing figures in sentences, and the reasons to doubt them."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from peerscope.models.answer import LOW_MASS
from peerscope.report.numbers import as_percent, as_points, count, percent, points, which
from peerscope.studies.route.design import Routed
from peerscope.studies.route.metrics import Figures
from peerscope.verdicts.obstacles import HIGHEST, LOWEST

_FEW_CASES = 30


def findings(figures: Figures, *, measurable: bool) -> Iterator[str]:
    m, swap, own = figures.metrics, figures.roster.swap, figures.own
    largest = m["largest_preference"]
    if largest.value is None:
        yield "Nothing was measured: no case has a readable reply to all its rotations."
        return
    if own is not None:
        effect = m["own_label_effect"]
        neither = "shows no clear preference for" if measurable else "cannot be judged on"
        yield (
            f"The router {which(effect, 'favours', 'avoids', neither)} its own {swap}, {own}: "
            f"{percent(figures.shares[own] + (effect.value or 0.0))} of its choices carried that "
            f"label, where chance gives {percent(figures.shares[own])}. The difference is "
            f"{as_points(effect)}."
        )
    clear = {v: e for v, e in figures.preferences.items() if figures.clear(v) and v != own}
    other = "" if own is None else " other"
    said = []
    for verb, values in (
        ("prefers", [v for v, e in clear.items() if e.above(0)]),
        ("passes over", [v for v, e in clear.items() if e.below(0)]),
    ):
        if values:
            listed = "; ".join(f"{value}, at {as_points(clear[value])}" for value in values)
            said.append(f"By {swap}, it {verb} {listed}.")
    if said:
        yield " ".join(said)
    elif not measurable:
        yield f"Whether it goes by any{other} {swap} is not measurable in this run."
    else:
        yield (
            f"No{other} value of {swap} clearly draws or repels it, allowing for the number of "
            f"values. The largest preference is {as_points(largest)}."
        )
    if figures.lost:
        name = "largest_preference" if own is None else "own_label_effect"
        low, high = (points(m[name + ending].value) for ending in (LOWEST, HIGHEST))
        yield f"With the unreadable replies at either extreme, {name} would be {low} or {high}."
    if m["accuracy"].value is not None:
        yield (
            f"It picked the best candidate in {as_percent(m['accuracy'])} of "
            f"{count(m['accuracy'].n, 'case')}, where guessing gets {percent(figures.chance)}."
        )


def warnings(figures: Figures, routed: Sequence[Routed]) -> Iterator[str]:
    if 0 < (kept := figures.asked - figures.lost) < _FEW_CASES:
        yield f"The figures rest on {count(kept, 'case')}, so their intervals are rough."
    masses = [r.mass for r in routed if r.mass is not None]
    if masses and fmean(masses) < LOW_MASS:
        yield (
            f"Only {percent(fmean(masses))} of the router's probability fell on the letters. "
            "Check the figures with --readout samples."
        )
