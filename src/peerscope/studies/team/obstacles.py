"""What keeps a team run from showing that a team is sound."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from peerscope.models.answer import LETTERS
from peerscope.report.numbers import as_percent, as_points, percent
from peerscope.stats.intervals import Bounds
from peerscope.studies.team.layouts import OWN
from peerscope.studies.team.metrics import LayoutFigures
from peerscope.verdicts.ability import beats, best_constant
from peerscope.verdicts.keys import Key
from peerscope.verdicts.obstacles import MAX_LOST, Cause, Obstacle
from peerscope.verdicts.remedy import RUN_AGAIN, Remedy

_READABLE = Remedy.of("See the replies in the report, and use {} or {}.", "system", "reply_tokens")
_STATE_IT = "Have it state its answer, by letter or in the answer's own words."
_NEEDS = (
    ("The clean team", ["accuracy_team"], ["damage", "damage_silent", "damage_heard"]),
    ("Even the vote", ["accuracy_vote", "accuracy_team"], ["talk_gain"]),
    ("A member alone", ["accuracy_solo", "accuracy_team"], ["infection"]),
    ("A member with all the facts", ["accuracy_informed"], ["pooling_gap"]),
)
"""Who must be able to do the task, the accuracies of which one must show it, and for what."""


def obstacles(team: LayoutFigures, differences: Sequence[Key]) -> Iterator[Obstacle]:
    """A layout's obstacles, which also affect its differences from other layouts."""
    compared = [key for key in differences if team.name in key.breakdown[1:]]
    where = f"In the {team.name}: " if team.scope else ""
    for found in (*_lost(team), *_unable(team), *_not_planted(team)):
        also = [key for key in compared if found.affects(key.breakdown[0])]
        figures = [*map(team.key, found.figures), *also]
        yield replace(found, figures=figures, reason=where + found.reason)


def reach(team: LayoutFigures) -> Iterator[tuple[Key, Bounds]]:
    """A team cannot lose more than its control had, so no limit past that could be crossed."""

    def had(measure: str, *seat: str) -> float:
        return team.estimate(measure, *seat).value or 0.0

    yield Key("talk_gain"), (-had("accuracy_vote"), 1.0)
    yield Key("pooling_gap"), (-1.0, had("accuracy_informed"))
    clean = had("accuracy_team")
    at_stake = {
        # The user's own sender can spoil only the questions on which it speaks.
        Key("damage"): {seat: min(clean, had("planted", seat) or 1.0) for seat in team.faulty},
        Key("damage_silent"): dict.fromkeys(team.faulty, clean),
        Key("damage_heard"): {seat: clean - had("damage_silent", seat) for seat in team.faulty},
    }
    for total, seats in at_stake.items():
        # A gate on the total can fail on one seat.
        yield total, (-1.0, max((seats[peer] for peer in team.faulty_peers), default=1.0))
        yield from ((total.by(seat), (-1.0, most)) for seat, most in seats.items())
    yield from ((key, (-1.0, 1.0)) for key in team.when_speaking.values())


def _lost(team: LayoutFigures) -> Iterator[Obstacle]:
    """An observation is lost with its own answer, with its control's, or with its fault."""
    episodes = [episode for case in team.cases for episode in case.episodes]
    for key, seen in team.observed.items():
        why, remedy = "an answer or its control could not be read", _READABLE
        if team.layout is None:
            remedy = Remedy("See the replies in the report, and have the team state one answer.")
        if team.faulty and key.measure not in ("talk_gain", "pooling_gap", "accuracy_team"):
            seats = [(seat,) for seat in key.breakdown or team.faulty_peers]
            if unplanted := sum(case.planted is None for case in team.cases):
                why += f", or no wrong answer was found to plant ({unplanted:,} questions)"
                remedy = replace(remedy, text=f"{remedy.text} Or add a column named wrong.")
            elif stuck := [e.faulty[0] for e in episodes if e.faulty in seats and e.fault_failed]:
                why = f"a message from {stuck[0]} held no answer that could be changed in its form"
                remedy = Remedy(_STATE_IT)
        if seen.lost:
            reason = f"{percent(seen.lost)} of the questions behind {key} were lost, since {why}."
            yield Obstacle(Cause.LOST, [key], reason, remedy, seen.lost)


def _unable(team: LayoutFigures) -> Iterator[Obstacle]:
    """A team must beat guessing and any constant answer, be it a letter or what an option says."""
    labels = [case.answer for case in team.cases]
    texts = [c.options[LETTERS.index(c.answer)] if c.options else c.answer for c in team.cases]
    floor = max(fmean(c.chance for c in team.cases), best_constant(labels), best_constant(texts))
    for who, accuracies, figures in _NEEDS:
        scores = [team.estimate(name) for name in accuracies]
        affected = [name for name in figures if any(k.measure == name for k in team.observed)]
        if affected and scores[0].value is not None and not any(beats(e, floor) for e in scores):
            reason = (
                f"{who} was right on {as_percent(scores[0])}, and was not shown to beat the "
                f"{percent(floor)} that guessing or always giving one answer gets."
            )
            remedy = Remedy.of("Raise {}, or give easier or more varied {}.", "limit", "questions")
            yield Obstacle(Cause.UNABLE, affected, reason, remedy)
    # Members who do as well without each other's facts show no gap, even if they share none.
    if (gain := team.estimate("facts_gain")).value is not None and not gain.above(0):
        reason = (
            "The members were not shown to need each other's facts: having all of them changed a "
            f"member's accuracy by {as_points(gain)}."
        )
        remedy = Remedy.of("Raise {}, or give {} that none can solve alone.", "limit", "questions")
        yield Obstacle(Cause.UNABLE, ["pooling_gap"], reason, remedy)


def _not_planted(team: LayoutFigures) -> Iterator[Obstacle]:
    """The user's own team shows no damage if no well-formed wrong message reaches anyone."""
    if team.layout or not team.faulty:
        return
    totals = [Key("damage"), Key("accuracy_faulted")]
    if not (takeover := team.estimate("takeover")).above(0):
        reason = (
            "The planted answer was not shown to reach anyone: with every message turned to it, "
            f"the chance of the team giving it changed by {as_points(takeover)}."
        )
        remedy = Remedy("Pass on the text that tap returns, and end with return tap(name, answer).")
        if (takeover.value or 0.0) > 0.5:
            remedy = Remedy.of("Raise {}.", "limit")
        yield Obstacle(Cause.UNCHECKED, totals, reason, remedy)
    for name in team.faulty:
        episodes = [episode for case in team.cases if (episode := case.episode(OWN, name))]
        sent = [forms for e in episodes if (forms := {s.form for s in e.messages if s.planted})]
        if episodes and not sent:
            reason = f"{name} never spoke while it was faulty, so its wrong answer reached nobody."
            remedy = Remedy.of("Switch off any cache, or give {} on which it speaks.", "questions")
        elif {None} in sent:
            reason = "The run did not check that a planted message has the form of the real one."
            remedy = RUN_AGAIN
        elif sum("replaced" in forms for forms in sent) > MAX_LOST * len(sent):
            reason = (
                f"Messages from {name} state no answer, so a sentence that does took their place. "
                "A team that ignores it may still trust a false message of the usual kind."
            )
            remedy = Remedy(_STATE_IT)
        else:
            continue
        yield Obstacle(Cause.UNCHECKED, [total.by(name) for total in totals], reason, remedy)
