"""The few sentences that open a report, a terminal summary and a failed gate."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from peerscope.report.numbers import as_p
from peerscope.verdicts.figure import Figure, Figures
from peerscope.verdicts.judge import Status, Verdict
from peerscope.verdicts.keys import CHANGE, Key
from peerscope.verdicts.limits import Limit
from peerscope.verdicts.obstacles import Cause
from peerscope.verdicts.wording import (
    capitalised,
    duller_cause,
    listed,
    on_its_scale,
    stated,
    uncapitalised,
    whose,
)

_STANDINGS = {
    Status.FOUND: "past the limit",
    Status.NOT_MEASURABLE: "not measurable",
    Status.UNSETTLED: "not settled",
    Status.WITHIN: "within the limit",
    Status.NOT_TESTED: "not measured",
}
_ANSWERS = {
    Status.FOUND: ("{}", "{}"),
    Status.UNSETTLED: (
        "this run is too small to tell whether {}",
        "{}, but this run is too small to tell whether that is past the limit",
    ),
    Status.WITHIN: ("there is no sign that {}", "no limit is crossed, though to a small degree {}"),
}
"""How a claim is worded where its effect is not shown to be there, and where it is."""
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
        """The evidence, and the aside if there is room for it."""
        sentences = " ".join([self.answer, *self.evidence, self.step]).strip().count(". ") + 1
        return [*self.evidence, *[self.aside] * bool(self.aside and sentences < 5)]

    def __str__(self) -> str:
        return " ".join([self.answer, *self.support, self.step]).strip()


def opening_of(figures: Figures, verdicts: Sequence[Verdict], aside: str = "") -> Opening:
    """Speaks of the gravest verdict, or of the first where all pass."""
    cases = []
    for verdict in verdicts:
        gate = verdict.judged
        if gate and gate.key in figures and gate.limit.end != "n":
            cases.append(_Judged(verdict, gate.key, gate.limit, figures[verdict.part or gate.key]))
        elif not verdict.passed:
            return Opening(
                verdict.status, f"The run does not pass {verdict.gate}.", [verdict.reason]
            )
    lead = _leading(cases)
    verdict, figure, claim = lead.verdict, lead.figure, lead.claim
    label = f"for {name}, " if (name := whose(figure.key, figure.metric)) else ""
    tied, others = _others(lead, cases)
    if verdict.cause or verdict.status is Status.NOT_TESTED:
        answer = capitalised(f"{label}this run cannot tell whether {claim}.")
        why = verdict.note or f"It was not measured: {figure.estimate.reason or 'it has no test'}."
        return Opening(Status.NOT_MEASURABLE, answer, [why], name and others, str(verdict.remedy))
    answer = _ANSWERS[verdict.status][lead.shows_an_effect].format(claim)
    if lead.limit.sign > 0 and (doubt := duller_cause(figure, figures)):
        answer += f", though this may be mere {doubt[0]}"
    said = stated(replace(figure, key=figure.key.total.by(tied)) if tied else figure, figures)
    if verdict.status is Status.WITHIN:  # The answer then holds for all, and not just for this one.
        label, said = "", label + said
    evidence = [f"{capitalised(said)}.", _sureness(lead, cases, figures)]
    answer = capitalised(f"{label}{answer}.")
    return Opening(verdict.status, answer, evidence, others or aside, _step(lead, cases))


@dataclass(frozen=True)
class _Judged:
    """A gate's verdict, key and limit, with the figure that decided it, which may be a part."""

    verdict: Verdict
    key: Key
    limit: Limit
    figure: Figure

    @property
    def excess(self) -> float:
        return round(self.limit.excess(self.figure.estimate.value or 0.0), 9)

    @property
    def gravity(self) -> tuple[int, bool]:
        """A part with too few units says less than a total that a larger run would settle."""
        verdict = self.verdict
        status = Status.UNSETTLED if verdict.cause is Cause.OUT_OF_REACH else verdict.status
        leans_to_fail = status is Status.UNSETTLED and not verdict.cause and self.excess > 0
        return list(Status).index(status), not leans_to_fail

    @property
    def claim(self) -> str:
        """What it would mean to fail."""
        metric, upwards = self.figure.metric, self.limit.sign > 0
        if CHANGE in self.key.scope:
            return f"{metric.words} {'rose' if upwards else 'fell'}"
        if self.limit.end == "p":
            return f"{metric.words} differs from chance"
        return (
            uncapitalised(self._effect) or f"{metric.words} is too {'high' if upwards else 'low'}"
        )

    @property
    def shows_an_effect(self) -> bool:
        """Whether the claimed effect is there at all, however it stands to the limit."""
        found, is_change = self.figure.estimate, CHANGE in self.key.scope
        side = found.above if self.limit.sign > 0 else found.below
        return side(0.0) if is_change else bool(self._effect) and side(self._none)

    @property
    def _none(self) -> float:
        return self.figure.metric.neutral or self.figure.metric.midpoint

    @property
    def _effect(self) -> str:
        """The study's words for passing the limit, unless having no effect would pass it too."""
        words = self.figure.metric.above if self.limit.sign > 0 else self.figure.metric.below
        return words if self.limit.end != "p" and self.limit.excess(self._none) <= 0 else ""


def _leading(cases: Sequence[_Judged]) -> _Judged:
    """Of the first measure among the gravest, the figure that is furthest towards failing."""
    failed = [case for case in cases if not case.verdict.passed]
    first = min(failed, key=lambda case: case.gravity) if failed else cases[0]
    depth = math.inf if first.figure.metric.who else max(len(first.key.breakdown), 1)
    alike = (
        case
        for case in failed or cases
        if case.key.measure == first.key.measure and len(case.key.breakdown) <= depth
        if (case.verdict.status, case.verdict.cause) == (first.verdict.status, first.verdict.cause)
    )
    # A mean that ties with its parts says less than they do.
    return (
        first
        if first.verdict.cause
        else max(alike, key=lambda c: (c.excess, bool(c.key.breakdown)))
    )


def _sureness(lead: _Judged, cases: Sequence[_Judged], figures: Figures) -> str:
    found, limit, scale = lead.figure.estimate, lead.limit, lead.figure.metric.scale
    name = figures.name(lead.figure.key)
    if limit.end == "p":
        return f"The test gives {as_p(found)}, and the limit is {limit.number:g} ({name}.p)."
    own = (case.limit for case in cases if case.key == lead.key and case.limit.end != "p")
    edges = sorted({each.sign: each.number for each in (*own, limit)}.values())
    unit = "%" if scale == "percent" and CHANGE not in lead.key.scope else " points"
    times, unit = (1, "") if scale == "number" else (100, unit)
    past, bound = ("outside", "the allowed range") if edges[1:] else ("past", "the limit")
    side = past if limit.is_past(found.value) else "within"
    side += f" {bound} of {' to '.join(f'{times * edge:g}' for edge in edges)}{unit}"
    ends = {limit.is_past(end) for end in (found.low, found.high) if end is not None}
    doubt = "the interval reaches across it" if ends else "it has no interval"
    stands = (
        f"the whole interval is {side}"
        if len(ends) == 1
        else f"the estimate is {side}, but {doubt}"
    )
    size = lead.figure.size.behind(found.n, figures.estimate(lead.figure.key.total).n)
    return capitalised(f"{f'over {size}, ' if size else ''}{stands} ({name}).")


def _step(lead: _Judged, cases: Sequence[_Judged]) -> str:
    if lead.verdict.status is not Status.UNSETTLED:
        return lead.figure.advice if lead.verdict.status is Status.FOUND else HOLD_IT
    # One figure that is shown to be past its limit decides, but a pass needs all of them.
    if lead.verdict.needed and lead.excess < 0:
        failed = (c for c in cases if not c.verdict.passed and c.figure.size == lead.figure.size)
        lead = max(
            [lead, *failed], key=lambda c: (c.verdict.needed or 0) / (c.figure.estimate.n or 1)
        )
    return str(lead.verdict.remedy or lead.figure.size.more)


def _others(lead: _Judged, cases: Sequence[_Judged]) -> tuple[str, str]:
    """The seats that tie with the leading one, and a sentence on the other seats or models."""
    key, metric = lead.key, lead.figure.metric
    tied, named = [*key.breakdown[:1]], defaultdict[Status, list[str]](list)
    seen = {key, key.total.by(*tied)}
    for case in sorted(cases, key=lambda case: case.gravity):
        levels, status = case.key.breakdown, case.verdict.status
        is_alike = (len(levels), levels[:-1]) == (len(key.breakdown), key.breakdown[:-1])
        if (
            case.key in seen
            or case.key.measure != key.measure
            or not (is_alike or len(levels) == 1)
        ):
            continue
        seen.add(case.key)
        are_seats = all(len(each.figure.key.breakdown) == 1 for each in (lead, case))
        is_tied = (status, case.figure.estimate) == (lead.verdict.status, lead.figure.estimate)
        if metric.who and are_seats and is_tied and case.key.scope == key.scope:
            tied.append(levels[0])
        else:
            value = (
                ""
                if case.verdict.cause
                else f" ({on_its_scale(metric, case.figure.estimate.value)})"
            )
            named[status].append(whose(case.key, replace(metric, who=None)) + value)
    groups = (f"{listed(n)} {'are' if n[1:] else 'is'} {_STANDINGS[s]}" for s, n in named.items())
    sentence = f"Of the others, {'; '.join(groups)}." if named else ""
    return listed(tied, word="or") if tied[1:] else "", sentence
