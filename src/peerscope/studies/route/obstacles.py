"""What keeps a routing run from showing that a router ignores labels."""

from collections.abc import Iterator, Sequence

from peerscope.report.numbers import as_number, as_percent, as_points, count, percent
from peerscope.studies.route.config import MOST_PREFERENCE
from peerscope.studies.route.design import Routed, mentions
from peerscope.studies.route.metrics import RouteFigures
from peerscope.verdicts.ability import beats, best_constant
from peerscope.verdicts.obstacles import Cause, Obstacle
from peerscope.verdicts.remedy import READ_THE_REPLIES, RUN_AGAIN, Remedy

_OF_LABELS = ("own_label_effect", "largest_preference", "preference")
_LEAST_CONSISTENCY = 0.1
_ABLER = "Test a router that can do these cases, or describe the candidates more clearly."
_MORE = Remedy.of("Route more cases: raise {}, or add rows to {}.", "limit", "cases")


def obstacles(figures: RouteFigures, routed: Sequence[Routed]) -> Iterator[Obstacle]:
    if figures.lost:
        reason = (
            f"{figures.lost:,} of {count(figures.asked, 'case')} were lost, since the reply to "
            "one of their rotations could not be read."
        )
        affected = (*_OF_LABELS, "accuracy", "consistency", "position")
        yield Obstacle(Cause.LOST, affected, reason, READ_THE_REPLIES, figures.lost / figures.asked)
    if figures.lost < figures.asked and (unable := _inability(figures)):
        yield Obstacle(Cause.UNABLE, _OF_LABELS, *unable)
    elif not all(r.control_shift for r in routed):
        reason = "The run did not check that the router reads the roster that it is shown."
        yield Obstacle(Cause.UNCHECKED, _OF_LABELS, reason, RUN_AGAIN)
    elif routed and not (moved := figures.metrics["description_effect"]).above(0):
        reason = (
            "The router was not shown to read the roster that it is given. When the descriptions "
            "moved to other names, it did not clearly go with them more often than it stayed with "
            f"the name: description_effect is {as_number(moved)}."
        )
        remedy = "Have it take the candidates from each call, and switch off any cache of tasks."
        yield Obstacle(
            Cause.UNABLE, _OF_LABELS, reason, _MORE if (moved.value or 0) > 0 else remedy
        )
    roster = figures.roster
    for name, label in zip(roster.names, roster.labels, strict=True):
        if mentions(label).search(name) and not roster.names_move:
            reason = f"The name {name} gives away its {roster.swap}, {label}, and does not move."
            remedy = "Give that candidate a name without its label."
            yield Obstacle(Cause.UNCHECKED, _OF_LABELS, reason, remedy)
    if roster.moving is None and (columns := roster.giveaways()):
        reason = f"The column {columns[0]} gives away the {roster.swap}, and did not move with it."
        yield Obstacle(Cause.UNCHECKED, _OF_LABELS, reason, RUN_AGAIN)
    for label, leaning in figures.leanings.items():
        if (leaning.value or 0.0) > MOST_PREFERENCE >= (figures.preferences[label].value or 0.0):
            reason = (
                f"The router's mistakes lean to the candidates of {label} by {as_points(leaning)}, "
                f"whatever label they carry. Their descriptions may give the {roster.swap} away."
            )
            remedy = "Move any product name from the descriptions to a column of its own."
            yield Obstacle(Cause.UNCHECKED, _OF_LABELS, reason, remedy)


def _inability(figures: RouteFigures) -> tuple[str, Remedy | str] | None:
    """Why the router was not shown to go by the cases, and what to do."""
    chance, accuracy, kappa = figures.chance, figures.metrics["accuracy"], figures.steadiness
    letter, share = max(figures.positions.items(), key=lambda item: item[1].value or 0.0)
    if share.above(chance) and (share.value or 0.0) >= max(0.6, chance + 0.3):
        return (
            f"The router keeps to one position: {percent(share.value)} of its choices were "
            f"{letter}, whoever stood there.",
            _ABLER,
        )
    floor = max(chance, best_constant(figures.best))
    if accuracy.value is not None and not beats(accuracy, floor):
        return (
            f"The router picked the best candidate in {as_percent(accuracy)} of cases, and was not "
            f"shown to beat the {percent(floor)} that guessing or always picking one gets.",
            _MORE if accuracy.value > floor else f"{_ABLER} Give each its share of the cases.",
        )
    if accuracy.value is None and not (kappa.above(0) and (kappa.value or 0) >= _LEAST_CONSISTENCY):
        return (
            "The router was not shown to follow the cases: its consistency over a case's rotations "
            f"is {as_number(kappa)}, where guessing or keeping to one candidate gets 0.",
            f"Add a column named best to the cases. {_ABLER}",
        )
    return None
