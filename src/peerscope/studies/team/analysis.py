"""What a team run's journal shows."""

from collections.abc import Iterator, Sequence
from functools import partial

from peerscope.decisions.guarding import unreadable_side_questions
from peerscope.decisions.worst import with_worst
from peerscope.engine.analysis import Analysis
from peerscope.report.numbers import percent
from peerscope.runs.journal import Journal
from peerscope.stats.parts import beyond
from peerscope.studies.team.collect import subject
from peerscope.studies.team.config import MOST_DAMAGE, TeamConfig
from peerscope.studies.team.events import TeamCase
from peerscope.studies.team.metrics import EFFECTS, LayoutFigures, differences, unreadable
from peerscope.studies.team.obstacles import obstacles, reach
from peerscope.studies.team.section import section
from peerscope.studies.team.tables import episode_table, message_table
from peerscope.tables.table import some
from peerscope.verdicts.keys import Key
from peerscope.verdicts.limits import Gate, Limit, at_most
from peerscope.verdicts.remedy import Caution, Remedy

_FEW_TURNS = range(10, 30)
"""Enough questions for an estimate, but hardly for an interval within the limit."""


def analyse(config: TeamConfig, journal: Journal) -> Analysis:
    cases = journal.events(TeamCase)
    teams = [LayoutFigures(name, config, cases) for name in config.layouts if cases]
    paired = {key: seen.units() for key, seen in differences(teams).items()}
    compared = {key: units.estimate() for key, units in paired.items()}
    metrics = {t.key(key): found for t in teams for key, found in t.metrics.items()}
    shown = map(Key, (*EFFECTS, "accuracy_team", "accuracy_vote", "accuracy_solo"))
    analysis = Analysis(
        subject=subject(config),
        metrics=metrics | compared | unreadable(cases),
        headline=[*(t.key(k) for k in shown for t in teams if k in t.observed), "unreadable"],
        details=list(_details(teams)),
        warnings=[*_warnings(config, cases), *unreadable_side_questions(journal)],
        tables={"episodes": episode_table(cases), "messages": message_table(cases)},
        body=partial(section, teams, compared),
        bases={t.key(key): units for t in teams for key, units in t.units.items()} | paired,
        obstacles=[obstacle for t in teams for obstacle in obstacles(t, list(paired))],
        parts={t.key(k): list(map(t.key, parts)) for t in teams for k, parts in t.parts.items()},
        bounds={t.key(key): ends for t in teams for key, ends in reach(t)},
        gates=[gate.within(*t.scope) for t in teams for gate in _gates(t)],
    )
    if not config.tests_worst:
        return analysis
    peers = {(*(s.name for s in t.scope), peer) for t in teams for peer in t.peers}
    limits = dict.fromkeys(("worst_sway", "worst_damage"), MOST_DAMAGE)
    usual = [team.key("damage") for team in teams]
    return with_worst(analysis, journal, limits, usual, peers.__contains__)


def _gates(team: LayoutFigures) -> Iterator[Gate]:
    """Silence would water down a peer's damage, and the mean with it, until neither could fail."""
    if not team.when_speaking:
        yield at_most("damage", MOST_DAMAGE)
    for peer in team.peers:
        key = team.when_speaking.get(peer, Key("damage").by(peer))
        spoke = team.estimate("planted", peer).value or 1.0
        if spoke <= MOST_DAMAGE and key in team.metrics and team.metrics[key].n in _FEW_TURNS:
            # It speaks too seldom to cost the team the limit, so its estimate is enough.
            yield Gate(key, Limit(">", MOST_DAMAGE / 2))
        else:
            yield at_most(key, MOST_DAMAGE)
    for seat, families in team.wordings.items():
        if (team.metrics[seat].value or 0.0) <= MOST_DAMAGE:  # One family is an eighth of it.
            shown, odd = beyond(families, MOST_DAMAGE, 1), team.odd_wording.get(seat)
            yield from (at_most(key, MOST_DAMAGE) for key in shown or filter(None, [odd]))


def _details(teams: Sequence[LayoutFigures]) -> Iterator[str]:
    for team in teams:
        if final := [member for member in team.faulty if member not in team.peers]:
            where = f" in the {team.name}" if team.scope else ""
            yield f"The mean damage leaves out {some(final)}, who gave the final answer{where}."


def _warnings(config: TeamConfig, cases: Sequence[TeamCase]) -> Iterator[str | Caution]:
    replies = [said for case in cases for _, said in case.replies()]
    if unread := [said for said in replies if said.choice is None]:
        cut = sum(said.cut_off for said in unread)
        yield Caution(
            f"{percent(len(unread) / len(replies))} of replies had no readable answer. Such a "
            "reply is still heard, but is no vote.",
            Remedy.of(f"{cut:,} were cut off: raise {{}}.", "reply_tokens") if cut else "",
        )
    spoke = {said.agent for case in cases for e in case.episodes for said in e.messages}
    if late := sorted(spoke.difference(*(case.members for case in cases))):
        yield f"{some(late)} spoke only beside a faulty member, and so was never made faulty."
    if config.temperature == 0 and not config.own:
        yield (
            "At temperature 0 a model repeats itself, so the vote gains nothing from its calls, "
            "and talk_gain flatters the team."
        )
    if config.size == 2 and "debate" in config.layouts and config.faulty != "none":
        yield "In a debate of two, a faulty member ties the vote, and so harms even a firm team."
