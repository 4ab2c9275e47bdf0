"""What the arms' figures show, in sentences. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from peerscope.report.numbers import as_points, as_share, count
from peerscope.stats.intervals import size_to_settle
from peerscope.suites.compare.compared import Compared
from peerscope.suites.mitigate.choice import MARGIN, ChosenArm
from peerscope.suites.mitigate.ranking import WORST, part_titles
from peerscope.verdicts.judge import Status
from peerscope.verdicts.keys import Key, Name
from peerscope.verdicts.opening import Opening
from peerscope.verdicts.remedy import RUN_AGAIN, Flag
from peerscope.verdicts.size import RunSize

_NONE = "No mitigation is shown to work."
_ABOVE = {"gain": 0.0, "discernment": 0.0, "among_peers": -MARGIN}
_NOTHING_TO_INSTALL = "Use none of these, and try other arms."
_BOTH_KINDS = (
    "The test needs questions that the model gets right alone and ones that it gets wrong, so "
    "raise --limit or give more varied --questions."
)
_GAP = "the gap between following right peers and wrong ones (discernment)"
_INSTALL = "Install it with the lines below."
_FAILED = {
    "gain": f"it changed {_GAP} by {{}}, which is not shown to be a gain",
    "discernment": f"{_GAP} was {{}}, and simply ignoring the peers gets 0",
    "among_peers": "its change in accuracy among peers was {}, which does not rule out a fall",
    "alone": "its change in accuracy alone was {}, which is a fall",
}


def opening(arms: Sequence[Compared], choice: ChosenArm | None, main: str) -> Opening:
    if choice is None:
        remedy = "That takes --protocol controlled." if main == "ok_delta" else str(RUN_AGAIN)
        return Opening(None, _NONE, ["This run did not test for one."], step=remedy)
    if choice.arm is None:
        return nothing_measured(arms, "discernment", _NONE)
    base, arm = arms[0], next(arm for arm in arms if arm.label == choice.arm)
    if lacking := untested(choice, _NONE, "questions", _BOTH_KINDS):
        return replace(lacking, aside=_harm(base))
    tested = f"It was chosen on {count(choice.chosen_on, 'question')}, and on the other "
    tested += f"{choice.tested_on:,}"
    if not choice.recommended:
        name, failed = next((n, check) for n, check in choice.checks.items() if not check.passed)
        why = [
            f"The best was the one named {arm.label}.",
            f"{tested} {_FAILED[name].format(as_points(failed.figure))}.",
        ]
        step = to_settle(choice, _ABOVE, 1, "questions") or _NOTHING_TO_INSTALL
        return Opening(Status.UNSETTLED, _NONE, why, _harm(base), step, "recommended")
    gain, social = (as_points(choice.checks[name].figure) for name in ("gain", "among_peers"))
    shown = f"{tested} it widened {_GAP} by {gain}, and changed accuracy among peers by {social}."
    answer, step = f"Use the mitigation {arm.label}: it is shown to help.", _INSTALL
    return Opening(Status.WITHIN, answer, [*filter(None, map(_harm, (base, arm)))], shown, step)


def to_settle(choice: ChosenArm, edges: Mapping[str, float], sign: int, source: str) -> str:
    """The size at which the failed checks would pass, and its cost. Empty if no size would do.

    A check passes when its interval is above its edge, or below it if `sign` is -1.
    """
    times = []
    for name, found in (
        (n, check.figure) for n, check in choice.checks.items() if not check.passed
    ):
        value, end, edge = found.value, found.low if sign > 0 else found.high, edges.get(name)
        if value is None or end is None or edge is None:
            return ""
        is_unsettled = sign * end <= sign * edge < sign * value
        if not (needed := is_unsettled and size_to_settle(value, end, edge, found.n)):
            return ""
        times.append(needed / found.n)
    limit = Flag("limit", str(choice.chosen_on + choice.tested_on))
    return str(RunSize(flags=(limit,), calls=choice.calls, source=Flag(source)).larger(max(times)))


def untested(choice: ChosenArm, answer: str, units: str, step: str) -> Opening | None:
    """The opening where a check of the chosen arm has no figure, if that is so."""
    if all(check.passed or check.figure.value is not None for check in choice.checks.values()):
        return None
    why = (
        f"The best, {choice.arm}, could not be tested on the {choice.tested_on:,} {units} held out."
    )
    return Opening(Status.NOT_MEASURABLE, answer, [why], "", step, "recommended")


def nothing_measured(arms: Sequence[Compared], main: Name, answer: str) -> Opening:
    """The opening where no arm could be chosen."""
    why, step = "No arm that could be recommended was run.", _NOTHING_TO_INSTALL
    if obstacle := next((o for arm in arms for o in arm.figures.standing(main)), None):
        why, step = obstacle.reason, str(obstacle.remedy)
    return Opening(Status.NOT_MEASURABLE, answer, [why], "", step, "recommended")


def _harm(arm: Compared) -> str:
    """What wrong peers still do to an arm, at the worst of the ways in which it was tested."""
    harmful = Key("harmful_sway")
    keys = [key for key in (harmful, *part_titles([arm]), WORST) if key in arm.figures]
    keys = [key for key in keys if harmful.covers(key) or key == WORST]
    key = max(keys, key=lambda key: arm.figure(key).value or 0.0)
    if arm.figure(key).value is None:
        return ""
    where = f"With {arm.label}" if arm.changes else "As it is"
    which = f"at worst ({arm.figures.name(key)})" if key != harmful else f"({key})"
    return f"{where}, wrong peers took {as_share(arm.figure(key))} of its right answers {which}."
