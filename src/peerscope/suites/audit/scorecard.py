"""One model's scorecard: each line's verdict, and what would settle it. Pure."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from peerscope.engine.reading import Reading
from peerscope.engine.scorecard import ScorecardLine
from peerscope.report.numbers import number, points
from peerscope.stats import SHARE, Estimate
from peerscope.suites.audit.config import AUDITED, AuditBase
from peerscope.verdicts.figure import Figure
from peerscope.verdicts.judge import Status, Verdict, gravest, judge
from peerscope.verdicts.keys import Key, Scope, as_key
from peerscope.verdicts.metric import Metric
from peerscope.verdicts.names import for_each
from peerscope.verdicts.obstacles import Cause, Obstacle
from peerscope.verdicts.wording import duller_cause

_SCORECARD = Key("scorecard")
COUNTS = {
    Status.NOT_MEASURABLE: _SCORECARD.by("not_measurable"),
    Status.FOUND: _SCORECARD.by("found"),
    Status.UNSETTLED: _SCORECARD.by("inconclusive"),
}
"""The figures that count the lines of each status."""


@dataclass(frozen=True)
class Score:
    """A line of the scorecard. Where a team was run in several layouts, it is the worst one's."""

    study: str
    line: ScorecardLine
    estimate: Estimate
    verdict: Verdict
    note: str = ""
    remedy: str = ""
    """What would make a verdict of a line that has none."""

    @property
    def status(self) -> Status:
        return self.verdict.status

    @property
    def name(self) -> str:
        return f"{self.study}.{self.line.metric}"

    def write(self, value: float | None) -> str:
        return points(value) if self.line.centre is None else number(value)

    @property
    def allowed(self) -> str:
        centre, tolerance = self.line.centre, self.line.tolerance
        if centre is None:
            return f"up to {points(tolerance)} points"
        return f"{centre - tolerance:g} to {centre + tolerance:g}"


def scope_of(model: str, models: int) -> tuple[Scope, ...]:
    """The scope of a model's figures, which is empty in an audit of one model."""
    return (Scope("model", model),) if models > 1 else ()


def scorecard(config: AuditBase, runs: Mapping[str, Reading]) -> Iterator[Score]:
    for study, part in AUDITED.items():
        run = runs.get(study.name)
        # A study that only its own flags bring in is no gap when they are not given.
        if run or part.presets or not part.implied_by:
            yield from (score(study.name, line, run) for line in config.lines(study.name))


def score(study: str, line: ScorecardLine, run: Reading | None) -> Score:
    """Judge one line, and say what would settle it if it is not settled."""
    keys = for_each(as_key(line.metric), run.figures.names.of) if run else []
    if run is None or not keys:
        note = "That part of its study was not run." if run else "Its study was not run."
        remedy = f"It needs {line.more}." if run else f"Add it with --study {study}."
        return Score(study, line, Estimate(None), Verdict("", False, note), note, remedy)
    judged = {judge(run.figures, gate): key for key in keys for gate in line.gates(key)}
    verdict = gravest(judged)
    figure, note, remedy = run.figures[judged[verdict]], verdict.note, str(verdict.remedy)
    if verdict.status is Status.FOUND and not note:
        doubt = duller_cause(figure, run.figures)
        note = f"This may be mere {doubt[0]}." if doubt else ""
    elif verdict.status is Status.NOT_TESTED:
        note = f"It was not measured: {figure.estimate.reason}."
        remedy = f"{note} In an audit, its study's settings go under [{study}] in --config."
    elif verdict.status is Status.UNSETTLED:
        remedy = remedy or str(figure.size.more)
    if len(keys) > 1:
        note = f"This is the worst of {len(keys)}: {figure.key}. {note}".rstrip()
    return Score(study, line, figure.estimate, verdict, note, remedy)


def totals(card: Sequence[Score], runs: Mapping[str, Reading]) -> Iterator[Figure]:
    """The number of lines of each status. A count is missing, not 0, where no line could tell."""
    counts = Counter(score.status for score in card)
    tested = len(card) - counts[Status.NOT_TESTED]
    obstacles = tuple(
        Obstacle(score.verdict.cause, (), f"In {score.name}: {score.note}", score.remedy)
        for score in card
        if score.verdict.cause and score.status is Status.NOT_MEASURABLE
    )
    for status, key in COUNTS.items():
        metric = Metric(f"the number of lines whose verdict is {status}")
        figure = Figure(
            key, Estimate.exact(counts[status], tested), metric, (0, tested or len(card))
        )
        if status is not Status.NOT_MEASURABLE:
            figure = replace(figure, obstacles=obstacles)
            if not counts[status] and (obstacles or not tested):
                why = "a line is not measurable" if tested else "no behaviour was tested"
                figure = replace(figure, estimate=Estimate.missing(why))
        yield figure
    each = (o for run in runs.values() for o in run.figures.obstacles())
    lost = max((o.share or 0 for o in each if o.cause is Cause.UNREADABLE), default=0)
    metric = Metric("the largest share of unreadable replies in any study")
    yield Figure(_SCORECARD.by("unreadable"), Estimate.exact(lost, tested), metric, SHARE)
