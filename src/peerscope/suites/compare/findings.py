"""Which way each figure moved, and that in sentences. Pure."""

from collections.abc import Iterator, Sequence
from enum import StrEnum

from peerscope.report.numbers import as_number, count, number
from peerscope.stats.parts import beyond
from peerscope.suites.compare.compared import Compared
from peerscope.verdicts.keys import Key


class Way(StrEnum):
    """How a figure changed between two runs, in the order in which changes are reported."""

    WORSE = "worse"
    BETTER = "better"
    CHANGED = "changed"
    """It moved, and neither way is the better one."""
    NOT_MEASURABLE = "not measurable"
    NOT_SHOWN = "not shown to differ"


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


def verdicts(runs: Sequence[Compared]) -> list[str]:
    """Every regression of every run, and then a sentence for each run that has none."""
    first, worse, others = runs[0], list[str](), list[str]()
    for run in runs[1:]:
        ways = changes(first, run)
        if Way.WORSE in ways.values():
            worse += [_sentence(key, Way.WORSE, first, run) for key in regressions(first, run)]
        elif not ways:
            others.append(f"{run.label} and {first.label} have no main figure in common.")
        else:
            text = f"Nothing was shown to be worse in {run.label} than in {first.label}"
            if unsound := list(ways.values()).count(Way.NOT_MEASURABLE):
                text += f", but {count(unsound, 'figure is', 'figures are')} not measurable"
            if better := _names(run, ways, Way.BETTER):
                text += f". Shown to be better: {better}"
            others.append(f"{text}.")
    return [*worse, *others]


def details(runs: Sequence[Compared]) -> Iterator[str]:
    """The findings on all that did not get worse."""
    first, judged = runs[0], 0
    for run in runs[1:]:
        ways = changes(first, run)
        judged += len(ways) * any(way in (Way.WORSE, Way.BETTER) for way in ways.values())
        for pair in first.declared.trade_offs:
            x, y = run.change(pair.x), run.change(pair.y)
            if pair.if_both_fall and x.below(0) and y.below(0):
                yield pair.if_both_fall.format(run=run.label, change=as_number(y))
        for key, way in ways.items():
            if way in (Way.BETTER, Way.CHANGED):
                yield _sentence(key, way, first, run)
        if names := _names(run, ways, Way.NOT_MEASURABLE):
            yield f"Not measurable in {run.label}, or in {first.label}: {names}."
        if names := _names(run, ways, Way.NOT_SHOWN):
            yield f"Not shown to differ in {run.label}: {names}."
    if judged > 1:
        yield (
            "Each change is judged alone, by its 95% interval. Of figures that have not changed, "
            "up to one in twenty will seem to."
        )


def _names(run: Compared, ways: dict[Key, Way], way: Way) -> str:
    return ", ".join(run.figures.name(key) for key in ways if ways[key] is way)


def _sentence(key: Key, way: Way, first: Compared, run: Compared) -> str:
    name, by = run.figures.name(key), run.change(key)
    words = run.figures[key].metric.words
    what = name if words == key.measure else f"{words} ({name})"
    unsound = [each.label for each in (first, run) if not each.measurable(key)]
    return (
        f"{way.capitalize()} in {run.label}: {what} {'rose' if by.above(0) else 'fell'} "
        f"from {number(first.figure(key).value)} to {number(run.figure(key).value)}, a change "
        f"of {as_number(by)}."
        + (f" It is not measurable in {' or in '.join(unsound)}." if unsound else "")
    )
