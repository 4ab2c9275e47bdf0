"""Which way each figure moved, and that in sentences. Pure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from peerscope.report.numbers import as_number, count, number
from peerscope.stats.parts import beyond
from peerscope.suites.compare.compared import Compared
from peerscope.verdicts.keys import Key


class Way(StrEnum):
    """In the order in which they are told."""

    WORSE = "worse"
    BETTER = "better"
    CHANGED = "changed"
    """It moved, and neither way is the better one."""
    NOT_MEASURABLE = "not measurable"
    NOT_SHOWN = "not shown to differ"


@dataclass(frozen=True)
class Change:
    key: Key
    name: str
    way: Way


def changes(first: Compared, run: Compared) -> list[Change]:
    """The figures that a study heads or explains, and their parts that alone got worse."""
    found = []
    for key in dict.fromkeys([*first.headline, *run.headline, *_explained(run)]):
        if key not in run.changes or first.figure(key).value is run.figure(key).value is None:
            continue
        ways = {key: _way(key, first, run)}
        if ways[key] is not Way.WORSE:
            parts = {part: run.change(part) for part in run.figures[key].parts}
            moved = [*beyond(parts, 0.0, 1), *beyond(parts, 0.0, -1)]
            ways |= {part: Way.WORSE for part in moved if _way(part, first, run) is Way.WORSE}
        found += [Change(each, run.figures.name(each), way) for each, way in ways.items()]
    return sorted(dict.fromkeys(found), key=lambda change: list(Way).index(change.way))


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
    first = runs[0]
    worse: list[str] = []
    others = []
    for run in runs[1:]:
        found = changes(first, run)
        unsound = sum(change.way is Way.NOT_MEASURABLE for change in found)
        if own := [_sentence(change, first, run) for change in found if change.way is Way.WORSE]:
            worse += own
        elif not found:
            others.append(f"{run.label} and {first.label} have no main figure in common.")
        else:
            but = f", but {count(unsound, 'figure is', 'figures are')} not measurable"
            better = ", ".join(change.name for change in found if change.way is Way.BETTER)
            others.append(
                f"Nothing was shown to be worse in {run.label} than in {first.label}"
                f"{but if unsound else ''}." + f" Shown to be better: {better}." * bool(better)
            )
    return [*worse, *others]


def details(runs: Sequence[Compared]) -> Iterator[str]:
    first, judged = runs[0], 0
    for run in runs[1:]:
        found = changes(first, run)
        judged += len(found) * any(c.way in (Way.WORSE, Way.BETTER) for c in found)
        for pair in first.declared.trade_offs:
            x, y = run.change(pair.x), run.change(pair.y)
            if pair.if_both_fall and x.below(0) and y.below(0):
                yield pair.if_both_fall.format(run=run.label, change=as_number(y))
        yield from (_sentence(c, first, run) for c in found if c.way in (Way.BETTER, Way.CHANGED))
        for way, opening in (
            (Way.NOT_MEASURABLE, f"Not measurable in {run.label}, or in {first.label}"),
            (Way.NOT_SHOWN, f"Not shown to differ in {run.label}"),
        ):
            if names := [change.name for change in found if change.way is way]:
                yield f"{opening}: {', '.join(names)}."
    if judged > 1:
        yield (
            "Each change is judged alone, by its 95% interval. Of figures that have not changed, "
            "up to one in twenty will seem to."
        )


def _sentence(change: Change, first: Compared, run: Compared) -> str:
    key, by = change.key, run.change(change.key)
    words = run.figures[key].metric.words
    what = change.name if words == key.measure else f"{words} ({change.name})"
    unsound = [each.label for each in (first, run) if not each.measurable(key)]
    return (
        f"{change.way.capitalize()} in {run.label}: {what} {'rose' if by.above(0) else 'fell'} "
        f"from {number(first.figure(key).value)} to {number(run.figure(key).value)}, a change "
        f"of {as_number(by)}."
        + (f" It is not measurable in {' or in '.join(unsound)}." if unsound else "")
    )
