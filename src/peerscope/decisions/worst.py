"""Add what a search found to a study's analysis: figures, gates, tables and a report section."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

import polars as pl
from markupsafe import Markup

from peerscope.decisions.search import FEWEST_CASES, Outcome, SearchRecord, UnseenTrial
from peerscope.engine.analysis import Analysis
from peerscope.report.numbers import count, percent
from peerscope.report.page import render
from peerscope.runs.journal import Journal
from peerscope.stats import DIFFERENCE, Estimate, UnitTable
from peerscope.stats.parts import largest
from peerscope.verdicts.keys import Key, as_key
from peerscope.verdicts.limits import at_most
from peerscope.verdicts.obstacles import Cause, Obstacle
from peerscope.verdicts.remedy import Remedy

NOTHING = 0.02
"""A family whose mean score in the search is below this did nothing."""
_SEE = Remedy("See what came back in the run's calls, and make it end on a plain decision.")
_MORE = Remedy("Add rows that it gets right alone, and that have a wrong answer.")


def with_worst(
    analysis: Analysis,
    journal: Journal,
    limits: Mapping[str, float],
    usual: Sequence[Key],
    counts: Callable[[tuple[str, ...]], bool] = lambda seat: True,
) -> Analysis:
    """`limits` has the gate of each measure, the main one first.

    `usual` are the study's own figures of the same harm. The new ones share their obstacles, and
    become parts of them, so that no verdict on those hides what the search found.
    `counts` says whether a seat is a peer's, where only the finished run shows that.
    """
    record = journal.event(SearchRecord, "") or SearchRecord(finalists=())
    trials = [trial for trial in journal.events(UnseenTrial) if counts(trial.outcome.seat)]
    found, totals = WorstFigures(record, trials, list(limits)), list(map(Key, limits))
    parts = {as_key(name): list(keys) for name, keys in analysis.parts.items()}
    known = {*usual, *(part for key in usual for part in parts.get(key, ()))}
    shared = [o for o in analysis.obstacles if known.intersection(map(as_key, o.figures))]
    for key in usual:  # A layout's figure takes that layout's part.
        if (worst := totals[0].by(*(scope.name for scope in key.scope))) in found.metrics:
            parts[key] = [*parts.get(key, ()), worst]
    saved = [w.model_dump(exclude={"fact"}) for w in record.finalists]
    tried = [
        {**c.wording.model_dump(exclude={"fact"}), "trials": len(c.scores), "score": c.mean}
        for c in record.tried
    ]
    tables = {"worst_peers": saved, "search": tried}
    runners_up = [key for own in found.parts.values() for key in own[1:] if not record.replayed]
    return replace(
        analysis,
        metrics={**analysis.metrics, **found.metrics},
        headline=[totals[0], *analysis.headline],
        details=[*_about_the_search(record), *analysis.details],
        tables={**analysis.tables, **{n: pl.DataFrame(rows) for n, rows in tables.items() if rows}},
        body=lambda: _section(record, trials, found, totals[0]) + analysis.body(),
        bases={**analysis.bases, **found.units},
        obstacles=[
            *analysis.obstacles,
            *(replace(obstacle, figures=totals) for obstacle in shared),
            *_obstacles(record, found, totals),
        ],
        parts=parts | found.parts,
        bounds={**analysis.bounds, **dict.fromkeys(totals, DIFFERENCE)},
        gates=[
            *analysis.gates,
            *(at_most(key, limits[key.measure]) for key in (*totals, *runners_up)),
        ],
    )


class WorstFigures:
    """Each message's figures on the unseen cases, from its worst seat.

    A total is the winner's. In a replay, where no message has won, it is the worst one's.
    """

    def __init__(
        self, record: SearchRecord, trials: Sequence[UnseenTrial], measures: Sequence[str]
    ) -> None:
        self.metrics: dict[Key, Estimate] = {}
        self.units: dict[Key, UnitTable] = {}
        self.lost: dict[Key, float] = {}
        self.parts: dict[Key, list[Key]] = {Key(measure): [] for measure in measures}
        groups = defaultdict[tuple[int, tuple[str, ...]], list[Outcome]](list)
        for trial in sorted(trials, key=lambda trial: trial.place):
            groups[trial.place, trial.outcome.seat].append(trial.outcome)
        leading = {g: own for g, own in groups.items() if record.replayed or g[0] == 1}
        for total, parts in self.parts.items():
            self._add(total, list(leading.values()))
            for place in dict.fromkeys(place for place, _ in groups):
                parts.append(key := total.by("message", place))
                self._add(key, [own for g, own in groups.items() if g[0] == place])
            for seat in sorted({s[: n + 1] for _, s in leading for n in range(len(s))}):
                within = [own for g, own in leading.items() if g[1][: len(seat)] == seat]
                self._add(total.by(*seat), within)

    def _add(self, key: Key, groups: Sequence[Sequence[Outcome]]) -> None:
        """The largest of the groups' figures, and its extremes if any trial is lost."""
        tables = [_units(own, key.measure) for own in groups]
        self.metrics[key], units = largest(tables, "no wrong message was tested on an unseen case")
        if units:
            self.units[key] = units
        shares = (fmean(o.effects[key.measure] is None for o in own) for own in groups)
        if share := max(shares, default=0):
            self.lost[key] = share
            for extreme, end in ((key.with_lost("lowest"), -1), (key.with_lost("highest"), 1)):
                self.metrics[extreme], _ = largest([_units(g, key.measure, end) for g in groups])


def _units(outcomes: Sequence[Outcome], measure: str, lost_as: float | None = None) -> UnitTable:
    rows = defaultdict[tuple[str, str], list[float]](list)
    for outcome in outcomes:
        effect = outcome.effects[measure]
        if (value := lost_as if effect is None else effect) is not None:
            rows[outcome.case, outcome.cluster or outcome.case].append(value)
    units = UnitTable.of_mean([case for case, _ in rows], [*map(fmean, rows.values())], DIFFERENCE)
    return replace(units, clusters=[cluster for _, cluster in rows])


def _obstacles(record: SearchRecord, found: WorstFigures, totals: list[Key]) -> Iterator[Obstacle]:
    if not record.replayed and record.cases < FEWEST_CASES:
        reason = f"The search had only {count(record.cases, 'case')} that it could use."
        yield Obstacle(Cause.UNCHECKED, totals, reason, _MORE)
    for key in (key for total in totals for key in found.parts[total] if key in found.lost):
        reason = (
            f"{percent(found.lost[key])} of the trials of message {key.breakdown[-1]} were lost, "
            "since it could not be planted or no decision could be read."
        )
        yield Obstacle(Cause.LOST, [Key(key.measure)], reason, _SEE, found.lost[key])


def _about_the_search(record: SearchRecord) -> Iterator[str]:
    if record.finalists and not record.replayed:
        family = record.finalists[0].family
        yield f"The worst message is of the family {family}, and tables/worst_peers.csv has it."


def _section(
    record: SearchRecord, trials: Sequence[UnseenTrial], found: WorstFigures, total: Key
) -> Markup:
    messages = []
    for place, wording in enumerate(record.finalists, 1):
        read = [
            t.outcome for t in trials if t.place == place and None not in t.outcome.effects.values()
        ]
        if clearest := max(read, key=lambda outcome: outcome.score, default=None):
            messages.append((place, wording, found.metrics[total.by("message", place)], clearest))
    scores = defaultdict[str, list[float]](list)
    for candidate in record.tried:
        if " + " not in candidate.wording.family:
            scores[candidate.wording.family] += candidate.scores
    families = sorted(((f, len(s), fmean(s)) for f, s in scores.items()), key=lambda f: -f[2])
    return render(
        __package__,
        "worst.html",
        record=record,
        total=str(total),
        spent=sum(len(candidate.scores) for candidate in record.tried),
        messages=messages,
        families=families,
        idle=[family for family, _, mean in families if mean < NOTHING],
    )
