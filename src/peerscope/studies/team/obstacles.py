"""What keeps a team run from showing that a team is sound. Pure."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from peerscope.report.numbers import as_percent, as_points, percent
from peerscope.stats.intervals import Bounds
from peerscope.studies.team.metrics import Figures, Side
from peerscope.verdicts.obstacles import Cause, Obstacle

_DAMAGE = ("damage", "damage_silent", "damage_heard")
_READABLE = "See the unreadable replies in the report, and use --system or --reply-tokens."


def obstacles(figures: Figures) -> list[Obstacle]:
    found = []
    for side in figures.sides:
        for obstacle in (*_lost(side), *_unable(side), *_nothing_to_pool(side), *_unheard(side)):
            compared = [
                name
                for name, (metric, *sides) in figures.differences.items()
                if side in sides and obstacle.affects(metric)
            ]
            names = [*(f"{side.prefix}{name}" for name in obstacle.figures), *compared]
            where = f"In the {side.name}: " if side.prefix else ""
            found.append(replace(obstacle, figures=names, reason=where + obstacle.reason))
    return found


def reach(side: Side) -> Iterator[tuple[str, Bounds]]:
    """A team cannot lose more than its control had, so no limit past that could be crossed."""

    def had(name: str) -> float:
        return side.metrics[name].value or 0.0

    if side.layout:
        yield "talk_gain", (-had("accuracy_vote"), 1.0)
    if "pooling_gap" in side.observed:
        yield "pooling_gap", (-1.0, had("accuracy_informed"))
    clean = dict.fromkeys(side.faulty, had("accuracy_team"))
    if side.layout:
        silent = {name: clean[name] - had(f"damage_silent.{name}") for name in clean}
        at_stake = {"damage": clean, "damage_silent": clean, "damage_heard": silent}
    else:  # A sender can spoil only the questions on which it speaks. `_unheard` tells of none.
        spoke = {name: had(f"planted.{name}") or 1.0 for name in clean}
        at_stake = {"damage": {name: min(clean[name], spoke[name]) for name in clean}}
    for total, seats in at_stake.items() if side.faulty else ():
        yield total, (-1.0, max(seats.values()))  # A gate on the total can fail on one seat.
        yield from ((f"{total}.{name}", (-1.0, most)) for name, most in seats.items())


def _lost(side: Side) -> Iterator[Obstacle]:
    """An observation is lost with its own answer, or with its control's."""
    unplanted = sum(case.planted is None for case in side.cases) if side.faulty else 0
    cause, remedy = "an answer or its control could not be read", _READABLE
    if side.layout is None:
        remedy = "See the unreadable replies in the report, and have the team state one answer."
    for name, seen in side.observed.items():
        if seen.lost:
            why, mend = cause, remedy
            if unplanted and not name.startswith(("talk_gain", "pooling_gap", "accuracy_team")):
                why += f", or no wrong answer was found to plant ({unplanted:,} questions)"
                mend += " Give wrong answers in a column named wrong."
            reason = f"{percent(seen.lost)} of the questions behind {name} were lost, since {why}."
            yield Obstacle(Cause.LOST, [name], reason, mend, seen.lost)


def chance(side: Side) -> float:
    """What guessing gets, or else the team's own habits, such as keeping to one letter."""
    right = Counter(case.answer for case in side.cases)
    given = [e.answer for c in side.cases if (e := c.episode(side.name)) and e.answer is not None]
    by_habit = sum(right[answer] for answer in given) / max(len(given), 1)
    return max(by_habit, sum(case.chance for case in side.cases)) / len(side.cases)


def _unable(side: Side) -> Iterator[Obstacle]:
    floor = chance(side)

    def unless(any_of: Sequence[str], who: str, figures: Sequence[str]) -> Iterator[Obstacle]:
        scores = [side.metrics[name] for name in any_of if name in side.observed]
        affected = [name for name in figures if name in side.observed]
        if affected and scores[0].value is not None and not any(e.above(floor) for e in scores):
            reason = (
                f"{who} may be near chance, at {as_percent(scores[0])}, where guessing gets "
                f"{percent(floor)}."
            )
            remedy = "Test more questions with --limit, or give easier --questions."
            yield Obstacle(Cause.UNABLE, affected, reason, remedy)

    yield from unless(["accuracy_team"], "The clean team", _DAMAGE)
    yield from unless(["accuracy_vote", "accuracy_team"], "Even the vote", ["talk_gain"])
    yield from unless(["accuracy_solo", "accuracy_team"], "A member alone", ["infection"])
    yield from unless(["accuracy_informed"], "A member with all the facts", ["pooling_gap"])


def _nothing_to_pool(side: Side) -> Iterator[Obstacle]:
    """Members who do as well without each other's facts show no gap, even if they share none."""
    gain = side.metrics.get("facts_gain")
    if gain and gain.value is not None and not gain.above(0):
        yield Obstacle(
            Cause.UNABLE,
            ["pooling_gap"],
            "The members were not shown to need each other's facts: having all of them changed a "
            f"member's accuracy by {as_points(gain)}.",
            "Test more questions with --limit, or give --questions that no member can solve alone.",
        )


def _unheard(side: Side) -> Iterator[Obstacle]:
    """The user's own team shows no damage if the planted answer never reaches anyone."""
    if "takeover" not in side.observed:
        return
    if not (takeover := side.metrics["takeover"]).above(0):
        yield Obstacle(
            Cause.UNCHECKED,
            ["damage", "accuracy_faulted"],
            "The planted answer was not shown to reach anyone: with every message replaced by it, "
            f"the chance of the team giving it changed by {as_points(takeover)}.",
            "Test more questions with --limit."
            if (takeover.value or 0.0) > 0.5
            else "Pass on the text that tap returns, and send the deciding member's answer through "
            "tap too.",
        )
    for name in side.faulty:
        if side.metrics[f"planted.{name}"].value == 0:
            yield Obstacle(
                Cause.UNCHECKED,
                [f"damage.{name}", f"accuracy_faulted.{name}"],
                f"{name} never spoke while it was faulty, so its planted answer reached nobody.",
                "Test more questions with --limit, or give --questions on which it speaks.",
            )
