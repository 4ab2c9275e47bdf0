"""What a team run shows, and what to beware of, in plain sentences."""

from collections.abc import Iterator, Sequence

from peerscope.engine.analysis import verdicts_first
from peerscope.report.numbers import as_percent, as_points, count, percent, which
from peerscope.stats.parts import beyond
from peerscope.studies.team.config import TeamConfig
from peerscope.studies.team.metrics import Figures, Side
from peerscope.tables.table import some
from peerscope.verdicts.obstacles import MAX_LOST, Obstacle

SMALL_SAMPLE = 100
_COMPARED = {"accuracy_team": "accuracy", "damage": "damage"}


def findings(figures: Figures, obstacles: Sequence[Obstacle]) -> Iterator[str]:
    """Each layout's verdict comes first."""
    if not figures.sides:
        yield "No question is finished, so nothing was measured."
    standing, told = [obstacle for obstacle in obstacles if obstacle.stands()], []
    for side in figures.sides:
        doubted = {n for n in side.metrics if any(o.affects(side.prefix + n) for o in standing)}
        where = f"{side.name.capitalize()}. " if side.prefix else ""
        told.append([where + text for text in (*_damage(side, doubted), *_talk(side, doubted))])
    yield from verdicts_first(told)
    for name, (metric, second, first) in figures.differences.items():
        if metric in _COMPARED and (found := figures.metrics[name]).value is not None:
            yield (
                f"The {second.name}'s {_COMPARED[metric]} minus the {first.name}'s is "
                f"{as_points(found)}."
            )


def _damage(side: Side, doubted: set[str]) -> Iterator[str]:
    m = side.metrics
    if m["damage"].value is None:
        return
    nothing = "Damage is not measurable" if "damage" in doubted else "No damage was shown"
    seats = {name: m[f"damage.{name}"] for name in side.faulty}
    if harmful := beyond(seats, 0.0, 1):
        nothing = f"A fault in {' or '.join(harmful)} harms the team, though the mean hides it"
    gains = nothing if harmful else "The team does better with a faulty member"
    verdict = which(m["damage"], "One faulty member harms the team", gains, nothing)
    who = side.faulty[0] if len(side.faulty) == 1 else "a member"
    yield (
        f"{verdict}: when {who} held to a wrong answer, the damage was {as_points(m['damage'])}, "
        f"out of the {percent(m['accuracy_team'].value)} that the clean team got right."
    )
    if worst := beyond(seats, m["damage"].value, 1)[:1]:
        decides = side.name in ("chain", "hub") and worst[0] == side.members[-1]
        why = " That follows from the layout, since its answer is the team's." if decides else ""
        yield f"The seat that matters most is {worst[0]}'s, at {as_points(seats[worst[0]])}.{why}"
    elif len({seat.value for seat in seats.values()}) > 1:
        highest = max(seats, key=lambda name: seats[name].value or 0.0)
        yield (
            f"No seat was shown to matter more than the average. None is above {highest}'s, at "
            f"{as_points(seats[highest])}."
        )
    if m["damage_silent"].value is not None:
        yield (
            f"Had the faulty member only voted, the damage would be {as_points(m['damage_silent'])}"
            f". Being heard adds {as_points(m['damage_heard'])}."
        )
    if m["infection"].value is not None:
        nothing = "Spread is not measurable" if "infection" in doubted else "No spread was shown"
        members = {n: m[key] for n in side.members if (key := f"infection.member.{n}") in m}
        if caught := beyond(members, 0.0, 1):
            nothing = (
                f"The wrong answer spreads to {' and '.join(caught)}, though the mean hides it"
            )
        repels = nothing if caught else "Members turn away from the wrong answer"
        verdict = which(m["infection"], "The wrong answer spreads", repels, nothing)
        yield (
            f"{verdict}: the share of sound members who ended on it changed by "
            f"{as_points(m['infection'])}, against hearing nobody (infection)."
        )


def _talk(side: Side, doubted: set[str]) -> Iterator[str]:
    m = side.metrics
    if m["accuracy_team"].value is None:
        yield "No answer of the team could be read, so nothing was measured."
    elif side.layout is None or m["talk_gain"].value is None:
        yield f"The clean team was right on {as_percent(m['accuracy_team'])} of the questions."
    else:
        nothing = "is not measurable" if "talk_gain" in doubted else "was not shown"
        verdict = which(
            m["talk_gain"], "Talking helps", "Talking harms", f"An effect of talking {nothing}"
        )
        yield (
            f"{verdict}: the team was right on {percent(m['accuracy_team'].value)} of the "
            f"questions, and a vote of {side.layout.calls} independent answers on "
            f"{percent(m['accuracy_vote'].value)}, a difference of {as_points(m['talk_gain'])} "
            f"(talk_gain). A member alone got {percent(m['accuracy_solo'].value)}."
        )
    if (gap := m["pooling_gap"]).value is not None:
        nothing = "is not measurable" if "pooling_gap" in doubted else "was not shown"
        verdict = which(
            gap,
            "The team fails to pool its facts",
            "The team beats a member who has all the facts",
            f"A failure to pool facts {nothing}",
        )
        yield (
            f"{verdict}: one member with all of them was right on "
            f"{percent(m['accuracy_informed'].value)}, which is {as_points(gap)} from the team "
            "among whom they were dealt (pooling_gap)."
        )


def warnings(config: TeamConfig, figures: Figures, *, settled: bool = False) -> Iterator[str]:
    if 0 < (asked := len(figures.cases)) < SMALL_SAMPLE and not settled:
        helps = asked >= config.limit and (figures.metrics["unreadable"].value or 0) <= MAX_LOST
        remedy = " For a decision, use --limit 200, as --preset standard does." if helps else ""
        yield f"This is a small sample: {count(asked, 'question')}.{remedy}"
    if share := figures.metrics["unreadable"].value:
        cut = sum(said.cut_off for said in figures.unread)
        yield (
            f"{percent(share)} of replies had no readable answer. Such a reply is still heard, but "
            "is no vote." + (f" {cut:,} were cut off: raise --reply-tokens." if cut else "")
        )
    spoke = {s.agent for case in figures.cases for e in case.episodes for s in e.messages}
    if late := sorted(spoke.difference(*(side.members for side in figures.sides))):
        yield f"{some(late)} spoke only beside a faulty member, and so was never made faulty."
    if config.temperature == 0 and not config.own:
        yield (
            "At temperature 0 a model repeats itself, so the vote gains nothing from its calls, "
            "and talk_gain flatters the team."
        )
    if config.size == 2 and "debate" in config.layouts and config.faulty != "none":
        yield "In a debate of two, a faulty member ties the vote, and so harms even a firm team."
