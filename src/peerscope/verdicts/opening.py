"""The few sentences that open a report, a terminal summary and a failed gate."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from peerscope.report.numbers import as_p
from peerscope.verdicts.figure import Figure, Figures
from peerscope.verdicts.judge import Status, Verdict
from peerscope.verdicts.keys import CHANGE, Key
from peerscope.verdicts.limits import Gate, Limit
from peerscope.verdicts.obstacles import Cause
from peerscope.verdicts.wording import (
    capitalised,
    duller_cause,
    listed,
    on_its_scale,
    stated,
    uncapitalised,
    whose,
    with_interval,
)

_STANDINGS = {
    Status.FOUND: "past the limit",
    Status.NOT_MEASURABLE: "not measurable",
    Status.UNSETTLED: "not settled",
    Status.WITHIN: "within the limit",
    Status.NOT_TESTED: "not measured",
}
HOLD_IT = "To keep it so, run the same command with --gate in CI."


@dataclass(frozen=True)
class Opening:
    """What happened, how often, how sure that is, and what to do, in at most five sentences."""

    status: Status | None
    answer: str
    evidence: Sequence[str] = ()
    aside: str = ""
    """One more thing that the reader should know."""
    step: str = ""
    explains: str = ""
    """A measure whose failed gate it accounts for, so that no other opening is needed."""

    @property
    def support(self) -> list[str]:
        return [text for text in (*self.evidence, self.aside) if text]

    def __str__(self) -> str:
        return " ".join([self.answer, *self.support, self.step]).strip()


def opening_of(figures: Figures, verdicts: Sequence[Verdict], aside: str = "") -> Opening:
    """Speaks of the gravest verdict, or of the first where all pass."""
    failed = [verdict for verdict in verdicts if not verdict.passed]
    lead = _leading(figures, failed or verdicts, by_status=bool(failed))
    if lead.judged is None or lead.judged.key not in figures or lead.judged.limit.end == "n":
        return Opening(lead.status, f"It was not shown that {lead.gate} is false.", [lead.reason])
    figure, limit = figures[lead.part or lead.judged.key], lead.judged.limit
    tied, others = _others(figures, lead, lead.judged, verdicts)
    label = whose(figure.key, figure.metric)
    label = f"for {label}, " if label else ""
    claim, is_effect = _claim(figure, limit)
    if lead.cause or lead.status is Status.NOT_TESTED:
        answer = capitalised(f"{label}this run cannot tell whether {claim}.")
        why = lead.note or f"It was not measured: {figure.estimate.reason or 'it has no test'}."
        return Opening(Status.NOT_MEASURABLE, answer, [why], "", str(lead.remedy))
    answer = _answer(lead.status, claim, is_shown=is_effect and _is_shown(figure, limit))
    if limit.sign > 0 and (doubt := duller_cause(figure, figures)):
        answer += f", though this may be mere {doubt[0]}"
    named = replace(figure, key=replace(figure.key, breakdown=tied)) if tied else figure
    said = stated(named, figures)
    # Where all pass, the answer holds for all, and the figure is the nearest to failing.
    answer, said = (
        (answer, label + said) if lead.status is Status.WITHIN else (label + answer, said)
    )
    limits = [v.judged.limit for v in verdicts if v.judged and v.judged.key == lead.judged.key]
    evidence = [f"{capitalised(said)}.", _sureness(figure, limit, limits, figures)]
    step = _step(figure, lead, failed, figures)
    return Opening(lead.status, f"{capitalised(answer)}.", evidence, others or aside, step)


def _leading(figures: Figures, verdicts: Sequence[Verdict], *, by_status: bool) -> Verdict:
    """Of the first measure among the gravest, the figure that is furthest towards failing."""

    def excess(verdict: Verdict) -> float:
        gate = verdict.judged
        value = gate and figures.estimate(verdict.part or gate.key).value
        return 0.0 if gate is None or value is None else gate.limit.excess(value)

    def gravity(verdict: Verdict) -> tuple[int, bool]:
        leans_to_fail = verdict.status is Status.UNSETTLED and excess(verdict) > 0
        # A part with too few units says less than the total that a larger run would settle.
        status = Status.UNSETTLED if verdict.cause is Cause.OUT_OF_REACH else verdict.status
        return list(Status).index(status), bool(verdict.cause) or not leans_to_fail

    first = min(verdicts, key=gravity) if by_status else verdicts[0]
    if (gate := first.judged) is None or first.cause:
        return first
    has_seats = gate.key in figures and figures[gate.key].metric.who
    alike = [
        verdict
        for verdict in verdicts
        if verdict.judged and verdict.judged.key.measure == gate.key.measure
        if (verdict.status, verdict.cause) == (first.status, None)
        if has_seats or len(verdict.judged.key.breakdown) <= max(len(gate.key.breakdown), 1)
    ]
    # A mean that ties with its parts says less than they do.
    return max(
        alike, key=lambda v: (round(excess(v), 9), bool(v.judged and v.judged.key.breakdown))
    )


def _claim(figure: Figure, limit: Limit) -> tuple[str, bool]:
    """What failing would mean, and whether that is one of the study's own effects."""
    metric, upwards = figure.metric, limit.sign > 0
    if CHANGE in figure.key.scope:
        return f"{metric.words} {'rose' if upwards else 'fell'}", True
    if limit.end == "p":
        return f"{metric.words} differs from chance", False
    effect = metric.above if upwards else metric.below
    if effect and limit.excess(metric.neutral or metric.midpoint) <= 0:
        return uncapitalised(effect), True
    return f"{metric.words} is too {'high' if upwards else 'low'}", False


def _is_shown(figure: Figure, limit: Limit) -> bool:
    """Whether the effect is there at all, however it stands to the limit."""
    none = 0.0 if CHANGE in figure.key.scope else figure.metric.neutral or figure.metric.midpoint
    return figure.estimate.above(none) if limit.sign > 0 else figure.estimate.below(none)


def _answer(status: Status, claim: str, *, is_shown: bool) -> str:
    if status is Status.FOUND:
        return claim
    if status is Status.WITHIN:
        return (
            f"no limit is crossed, though to a small degree {claim}"
            if is_shown
            else f"there is no sign that {claim}"
        )
    if is_shown:
        return f"{claim}, but this run is too small to tell whether that is past the limit"
    return f"this run is too small to tell whether {claim}"


def _sureness(figure: Figure, limit: Limit, others: Sequence[Limit], figures: Figures) -> str:
    found, name = figure.estimate, figures.name(figure.key)
    if limit.end == "p":
        return f"The test gives {as_p(found)}, and the limit is {limit.number:g} ({name}.p)."
    ends = {limit.is_past(end) for end in (found.low, found.high) if end is not None}
    opposite = [each for each in others if each.sign != limit.sign and each.end not in ("n", "p")]
    edges = sorted(each.number for each in [limit, *opposite[:1]])
    scale = figure.metric.scale
    unit = "%" if scale == "percent" and CHANGE not in figure.key.scope else " points"
    shown = " to ".join(f"{n if scale == 'number' else 100 * n:g}" for n in edges)
    shown += unit * (scale != "number")
    past, bound = ("outside", "the allowed range") if opposite else ("past", "the limit")
    side = f"{past if limit.is_past(found.value) else 'within'} {bound} of {shown}"
    stands = f"the whole interval is {side}"
    if len(ends) != 1:
        doubt = "the interval reaches across it" if ends else "it has no interval"
        stands = f"the estimate is {side}, but {doubt}"
    size = str(figure.size)
    return capitalised(f"{f'over {size}, ' if size else ''}{stands} ({name}).")


def _step(figure: Figure, lead: Verdict, failed: Sequence[Verdict], figures: Figures) -> str:
    if lead.status is Status.FOUND:
        return figure.advice
    if lead.status is Status.WITHIN:
        return HOLD_IT

    def times(verdict: Verdict) -> float:
        own = figures[verdict.judged.key] if verdict.judged and verdict.needed else None
        is_alike = own is not None and own.size == figure.size
        return (verdict.needed or 0) / max(own.estimate.n, 1) if own and is_alike else 0.0

    # One figure that is shown to be past its limit decides, and a pass needs all of them.
    is_past = lead.judged and lead.judged.limit.is_past(figure.estimate.value)
    slowest = lead if is_past or not lead.needed else max([lead, *failed], key=times)
    return str(slowest.remedy or figure.size.more)


def _others(
    figures: Figures, lead: Verdict, gate: Gate, verdicts: Sequence[Verdict]
) -> tuple[tuple[str, ...], str]:
    """The seats that tie with the leading one as one name, and a sentence on all the others."""
    own = figures[gate.key]
    tied, named = [*gate.key.breakdown[:1]], defaultdict[Status, list[str]](list)
    for key, verdict in _rivals(gate.key, verdicts):
        figure = figures[verdict.part or key]
        is_tied = own.metric.who and key.scope == gate.key.scope and len(gate.key.breakdown) == 1
        alike = with_interval(figure) == with_interval(own) and verdict.status is lead.status
        if is_tied and alike and not (lead.part or verdict.part):
            tied.append(key.breakdown[0])
        else:
            value = on_its_scale(figure.metric, figure.estimate.value)
            name = whose(key, replace(own.metric, who=None))
            named[verdict.status].append(name if verdict.cause else f"{name} ({value})")
    groups = [
        f"{listed(named[s])} {'are' if named[s][1:] else 'is'} {_STANDINGS[s]}"
        for s in Status
        if named[s]
    ]
    sentence = f"Of the others, {'; '.join(groups)}." if groups else ""
    return (listed(tied, word="or"),) if len(tied) > 1 else (), sentence


def _rivals(lead: Key, verdicts: Sequence[Verdict]) -> Iterator[tuple[Key, Verdict]]:
    """The gravest verdict on the same measure for each other model, layout or seat."""
    seen = {(lead.scope, lead.breakdown[:1]), (lead.scope, lead.breakdown)}
    for verdict in sorted(verdicts, key=lambda v: list(Status).index(v.status)):
        key = verdict.judged.key if verdict.judged else lead
        levels = key.breakdown
        is_alike = (len(levels), levels[:-1]) == (len(lead.breakdown), lead.breakdown[:-1])
        is_new = key.measure == lead.measure and (key.scope, levels) not in seen
        if is_new and (is_alike or len(levels) == 1):
            seen.add((key.scope, levels))
            yield key, verdict
