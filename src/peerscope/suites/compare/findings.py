"""Which way each figure moved, and that in sentences. Pure."""

from collections.abc import Iterator, Sequence
from enum import StrEnum

from peerscope.report.numbers import as_number, as_points, on_the_scale
from peerscope.stats.parts import beyond
from peerscope.suites.compare.compared import Compared
from peerscope.verdicts.judge import Status
from peerscope.verdicts.keys import Key
from peerscope.verdicts.opening import Opening
from peerscope.verdicts.wording import capitalised, listed, on_its_scale


class Way(StrEnum):
    """How a figure changed between two runs, in the order in which changes are reported."""

    WORSE = "worse"
    BETTER = "better"
    CHANGED = "changed"
    """It moved, and neither way is the better one."""
    NOT_MEASURABLE = "not measurable"
    NOT_SHOWN = "not shown to differ"
    MIXED = "mixed"
    """Of a whole run: some figures are better, and others worse."""


_OVERALL = {
    Way.WORSE: (Status.FOUND, "is worse", "Keep the earlier one, or find what changed."),
    Way.MIXED: (
        Status.UNSETTLED,
        "is better in some ways and worse in others",
        "Take it only if the gain is worth the loss in your own work.",
    ),
    Way.NOT_MEASURABLE: (
        Status.NOT_MEASURABLE,
        "cannot be judged, since a main figure is not measurable",
        "Mend what each run's own report names, and compare again.",
    ),
    Way.NOT_SHOWN: (
        None,
        "is not shown to be better or worse",
        "If a change within that interval would matter, make both runs larger.",
    ),
    Way.BETTER: (
        Status.WITHIN,
        "is better overall",
        "Use it, and keep its run as your --baseline.",
    ),
}
"""For each overall answer, the gravest first: its status, its words, and what to do."""


def changes(first: Compared, run: Compared) -> dict[Key, Way]:
    """How each main figure changed, the worse first. A part is here if it alone got worse."""
    ways = {}
    for key in dict.fromkeys([*first.headline, *run.headline, *_explained(run)]):
        if key not in run.changes or first.figure(key).value is run.figure(key).value is None:
            continue
        ways[key] = _way(key, first, run)
        if ways[key] is not Way.WORSE:
            parts = {part: run.change(part) for part in run.figures[key].parts}
            moved = [*beyond(parts, 0.0, 1), *beyond(parts, 0.0, -1)]
            ways |= {part: Way.WORSE for part in moved if _way(part, first, run) is Way.WORSE}
    return {key: way for way in Way for key in ways if ways[key] is way}


def regressions(first: Compared, run: Compared) -> list[Key]:
    return [key for key, way in changes(first, run).items() if way is Way.WORSE]


def _explained(run: Compared) -> Iterator[Key]:
    """The totals that their study has words for. `unreadable` stands for all the lost replies."""
    for figure in run.figures:
        key, metric = figure.key, figure.metric
        is_told = key.measure == "unreadable" if metric.counts_lost else metric.words != key.measure
        if is_told and key == key.total:
            yield key


def _way(key: Key, first: Compared, run: Compared) -> Way:
    by, old, new = run.change(key), first.figure(key), run.figure(key)
    metric = run.figures[key].metric
    moved = "higher" if by.above(0) else "lower" if by.below(0) else None
    way = Way.CHANGED if moved else Way.NOT_SHOWN
    if moved and (best := metric.neutral) is not None:
        if abs((new.value or 0.0) - best) < abs((old.value or 0.0) - best):
            way = Way.BETTER
        elif new.above(best) or new.below(best):
            way = Way.WORSE
    elif moved and metric.better:
        way = Way.BETTER if moved == metric.better else Way.WORSE
    # A model that has stopped answering would otherwise look cured, or unchanged.
    sound = by.value is not None and first.measurable(key) and run.measurable(key)
    return way if sound or way is Way.WORSE else Way.NOT_MEASURABLE


def overall(first: Compared, run: Compared) -> Way:
    """One answer for a run. A loss that is the declared price of a gain does not undo that."""
    ways = changes(first, run)

    def is_paid_for(key: Key) -> bool:
        gain = run.figures[key].metric.price_of
        return bool(gain) and ways.get(Key(gain or "", scope=key.scope)) is Way.BETTER

    found = {way for key, way in ways.items() if not (way is Way.WORSE and is_paid_for(key))}
    if Way.WORSE in found:
        return Way.MIXED if Way.BETTER in found else Way.WORSE
    # A gain elsewhere must not clear a run that could not have shown its main faults.
    main = [key for key in first.headline if key in ways]
    is_sound = all(first.measurable(key) and run.measurable(key) for key in main)
    if not (main and is_sound) or ways[main[0]] is Way.NOT_MEASURABLE:
        return Way.NOT_MEASURABLE
    return Way.BETTER if Way.BETTER in found else Way.NOT_SHOWN


def opening(runs: Sequence[Compared]) -> Opening:
    """Each run's overall answer, and the main gain and loss of the one that did worst."""
    first = runs[0]
    answers = [(overall(first, run), run) for run in runs[1:]]
    way, run = min(answers, key=lambda each: list(_OVERALL).index(each[0]))
    ways = changes(first, run)
    order = (Way.BETTER, Way.WORSE) if way is Way.BETTER else (Way.WORSE, Way.BETTER)
    moved = [[key for key in ways if ways[key] is side] for side in order]
    told = [keys[0] for keys in moved if keys]
    told = told or [key for key in first.headline if ways.get(key) is Way.NOT_SHOWN][:1]
    evidence = [_sentence(key, ways[key], first, run) for key in told]
    rest = [
        f"also {side}: {listed([run.figures.name(key) for key in keys[1:]], 4)}"
        for side, keys in zip(order, moved, strict=True)
        if keys[1:]
    ]
    status, _, step = _OVERALL[way]
    said = listed([f"{run.label} {_OVERALL[way][1]}" for way, run in answers])
    aside = f"{capitalised('; '.join(rest))}." if rest else ""
    return Opening(status, f"Against {first.label}, {said}.", evidence, aside, step)


def details(runs: Sequence[Compared]) -> Iterator[str]:
    """A finding on each figure that moved, the worse first."""
    first = runs[0]
    for run in runs[1:]:
        for key, way in changes(first, run).items():
            if way in (Way.WORSE, Way.BETTER, Way.CHANGED):
                yield _sentence(key, way, first, run)
        for pair in first.declared.trade_offs:
            x, y = run.change(pair.x), run.change(pair.y)
            # It has lost all of the second figure, and not just a part.
            if pair.if_both_fall and x.below(0) and y.below(0) and not run.figure(pair.y).above(0):
                yield pair.if_both_fall.format(run=run.label, change=as_points(y))


def _sentence(key: Key, way: Way, first: Compared, run: Compared) -> str:
    metric, by, name = run.figures[key].metric, run.change(key), run.figures.name(key)
    was, now = (on_its_scale(metric, each.figure(key).value) for each in (first, run))
    change = f"a change of {as_number(by) if metric.scale == 'number' else as_points(by)}"
    if way is not Way.CHANGED and metric.scale != "number" and (by.above(0) or by.below(0)):
        ends = sorted(abs(number or 0.0) for number in (by.value, *on_the_scale(by)))
        low, size, high = (f"{100 * number:.1f}" for number in ends)
        change = f"which is {size} points {way} (95% interval {low} to {high})"
    whom = f" for {key.breakdown[-1]}" if key.breakdown else ""
    unsound = [each.label for each in (first, run) if not each.measurable(key)]
    doubt = f", though it is not measurable in {' or in '.join(unsound)}" if unsound else ""
    return (
        f"{way.capitalize()} in {run.label}: {metric.words}{whom} ({name}) went from {was} to "
        f"{now}, {change}{doubt}."
    )
