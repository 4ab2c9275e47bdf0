"""What keeps a routing run from showing that a router ignores labels. Pure."""

from collections.abc import Iterator

from peerscope.report.numbers import as_number, as_percent, count, percent
from peerscope.studies.route.metrics import Figures
from peerscope.verdicts.obstacles import Cause, Obstacle
from peerscope.verdicts.remedy import READ_THE_REPLIES

_OF_LABELS = ("own_label_effect", "largest_preference", "preference")
_LEAST_CONSISTENCY = 0.1
_ABLER = "Test a router that can do these cases, or describe the candidates more clearly."
_MORE = "Route more cases: raise --limit, or add rows to --cases."


def obstacles(figures: Figures) -> Iterator[Obstacle]:
    if figures.lost:
        reason = (
            f"{figures.lost:,} of {count(figures.asked, 'case')} were lost, since the reply to "
            "one of their rotations could not be read."
        )
        affected = (*_OF_LABELS, "accuracy", "consistency", "position")
        yield Obstacle(Cause.LOST, affected, reason, READ_THE_REPLIES, figures.lost / figures.asked)
    if figures.lost < figures.asked and (unable := _inability(figures)):
        yield Obstacle(Cause.UNABLE, _OF_LABELS, *unable)


def _inability(figures: Figures) -> tuple[str, str] | None:
    chance, accuracy = figures.chance, figures.metrics["accuracy"]
    letter, share = max(figures.positions.items(), key=lambda item: item[1].value or 0.0)
    if share.above(chance) and (share.value or 0.0) >= max(0.6, chance + 0.3):
        return (
            f"The router keeps to one position: {percent(share.value)} of its choices were "
            f"{letter}, whoever stood there.",
            _ABLER,
        )
    if accuracy.value is not None and not accuracy.above(chance):
        return (
            f"The router was not shown to beat chance: it picked the best candidate in "
            f"{as_percent(accuracy)}, where guessing gets {percent(chance)}.",
            _MORE if accuracy.value > chance + 0.1 else _ABLER,
        )
    if accuracy.value is not None and not accuracy.above(figures.by_habit + 1e-9):
        return (
            f"The router was not shown to follow the cases: it picked the best candidate in "
            f"{as_percent(accuracy)}, and would get {percent(figures.by_habit)} by picking its "
            "usual ones without reading the task.",
            f"Give each candidate its share of cases in --cases. {_ABLER}",
        )
    consistency = min(
        figures.metrics["consistency"], figures.beyond_habit, key=lambda kappa: kappa.low or 0.0
    )
    steady = consistency.above(0) and (consistency.value or 0.0) >= _LEAST_CONSISTENCY
    if accuracy.value is None and not steady:
        return (
            "The router was not shown to follow the cases: its consistency over a case's "
            f"rotations is {as_number(consistency)}, where guessing or keeping to one candidate "
            "gets 0.",
            f"Add a best column to --cases. {_ABLER}",
        )
    return None
