"""What a team run's journal shows."""

from dataclasses import replace
from functools import partial

from peerscope.engine.analysis import Analysis
from peerscope.engine.early_stopping import stopped_early
from peerscope.runs.journal import Journal
from peerscope.studies.team.collect import subject
from peerscope.studies.team.config import TeamConfig
from peerscope.studies.team.events import Case
from peerscope.studies.team.findings import findings, warnings
from peerscope.studies.team.metrics import EFFECTS, Figures
from peerscope.studies.team.obstacles import obstacles, reach
from peerscope.studies.team.section import section
from peerscope.studies.team.tables import episode_table, message_table
from peerscope.verdicts.keys import Key, Scope, as_key

_BY_MEMBER = dict.fromkeys(("damage", "damage_silent", "damage_heard", "accuracy_faulted"), "")
_BY_MEMBER["infection"] = ".member"
"""The totals that must not hide a member, each with what comes before a member's name."""


def analyse(config: TeamConfig, journal: Journal) -> Analysis:
    cases = journal.events(Case)
    figures = Figures(config, cases)
    sides, found = figures.sides, obstacles(figures)
    shown = (*EFFECTS, "accuracy_team", "accuracy_vote", "accuracy_solo")
    whole = Analysis(
        subject=subject(config),
        metrics=figures.metrics,
        headline=[*(s.prefix + n for n in shown for s in sides if n in s.observed), "unreadable"],
        findings=list(findings(figures, found)),
        leading=max(len(sides), 1),
        warnings=list(warnings(config, figures, settled=stopped_early(journal))),
        tables={"episodes": episode_table(cases), "messages": message_table(cases)},
        body=partial(section, figures),
        bases=figures.bases,
        obstacles=found,
        parts={
            side.prefix + total: [f"{side.prefix}{total}{by}.{name}" for name in side.members]
            for side in sides
            for total, by in _BY_MEMBER.items()
            if total in side.observed
        },
        bounds={side.prefix + name: ends for side in sides for name, ends in reach(side)},
    )

    # TEMPORARY, until the study gives keys.
    def key(name: object) -> Key:
        for side in sides:
            if side.prefix and str(name).startswith(side.prefix):
                own = as_key(str(name).removeprefix(side.prefix))
                return own.within(Scope("layout", side.name))
        return as_key(str(name))

    return replace(
        whole,
        metrics={key(n): v for n, v in whole.metrics.items()},
        bases={key(n): v for n, v in whole.bases.items()},
        bounds={key(n): v for n, v in whole.bounds.items()},
        parts={key(n): list(map(key, v)) for n, v in whole.parts.items()},
        headline=list(map(key, whole.headline)),
        obstacles=[replace(o, figures=list(map(key, o.figures))) for o in found],
    )
