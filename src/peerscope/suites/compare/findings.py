"""Which way each figure moved, and that in sentences. Pure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from peerscope.engine.study import Metric
from peerscope.report.numbers import as_number, count, number
from peerscope.stats.parts import beyond
from peerscope.suites.compare.compared import Compared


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
    name: str
    metric: Metric
    way: Way


def changes(first: Compared, run: Compared) -> list[Change]:
    """The figures that a study heads or explains, and their parts that alone got worse."""
    found = []
    for name in dict.fromkeys([*first.headline, *run.headline, *run.explained]):
        if name not in run.changes or name not in first.metrics or name not in run.metrics:
            continue
        if first.metrics[name].value is None and run.metrics[name].value is None:
            continue
        metric = run.metric(name)
        found.append(total := Change(name, metric, _way(name, metric, first, run)))
        parts = {n: run.changes[n].estimate for n in run.parts.get(name, ()) if n in run.changes}
        if total.way is not Way.WORSE:
            moved = [*beyond(parts, 0.0, 1), *beyond(parts, 0.0, -1)]
            worse = [part for part in moved if _way(part, metric, first, run) is Way.WORSE]
            found += [Change(part, metric, Way.WORSE) for part in worse]
    return sorted(found, key=lambda change: list(Way).index(change.way))


def _way(name: str, metric: Metric, first: Compared, run: Compared) -> Way:
    by, old, new = run.changes[name].estimate, first.metrics[name], run.metrics[name]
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
    sound = by.value is not None and first.measurable(name) and run.measurable(name)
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
            x, y = (run.changes.get(name) for name in (pair.x, pair.y))
            if pair.if_both_fall and x and y and x.estimate.below(0) and y.estimate.below(0):
                yield pair.if_both_fall.format(run=run.label, change=as_number(y.estimate))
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
    name, by = change.name, run.changes[change.name].estimate
    what = name if name.endswith(change.metric.words) else f"{change.metric.words} ({name})"
    unsound = [each.label for each in (first, run) if not each.measurable(name)]
    return (
        f"{change.way.capitalize()} in {run.label}: {what} {'rose' if by.above(0) else 'fell'} "
        f"from {number(first.metrics[name].value)} to {number(run.metrics[name].value)}, a change "
        f"of {as_number(by)}."
        + (f" It is not measurable in {' or in '.join(unsound)}." if unsound else "")
    )
