"""What the arms' figures show, in sentences. Pure."""

from collections.abc import Iterator, Sequence

from peerscope.report.numbers import as_points, as_share, count, percent, points
from peerscope.suites.compare.compared import Compared
from peerscope.suites.mitigate.choice import ChosenArm
from peerscope.suites.mitigate.ranking import WORST, part_titles, ranked
from peerscope.verdicts.judge import Status
from peerscope.verdicts.keys import Key
from peerscope.verdicts.opening import Opening
from peerscope.verdicts.remedy import RUN_AGAIN

_NONE = "No mitigation is shown to work."
_MORE_QUESTIONS = (
    "More questions may settle it: raise --limit, and give more --questions if needed."
)
_NOTHING_TO_INSTALL = "Use none of these, and try a prompt or a guard of your own with --arm."
_GAP = "the gap between following right peers and wrong ones (discernment)"
_FAILED = {
    "gain": f"it changed {_GAP} by {{}}, which is not shown to be a gain",
    "discernment": f"{_GAP} was {{}}, and simply ignoring the peers gets 0",
    "among_peers": "its change in accuracy among peers was {}, which does not rule out a fall",
    "alone": "its change in accuracy alone was {}, which is a fall",
}
_ACCURACIES = {"accuracy_social": "among peers", "accuracy_alone": "alone"}


def opening(arms: Sequence[Compared], choice: ChosenArm | None, main: str) -> Opening:
    if choice is None:
        remedy = "That takes --protocol controlled." if main == "ok_delta" else str(RUN_AGAIN)
        return Opening(None, _NONE, ["This run did not test for one."], step=remedy)
    if choice.arm is None:
        unsound = [o for arm in arms for o in arm.figures.standing("discernment")]
        why = [f"Discernment is not measurable. {o.reason}" for o in unsound[:1]]
        why = why or ["No arm that could be recommended was run."]
        step = str(unsound[0].remedy) if unsound else _NOTHING_TO_INSTALL
        return Opening(Status.NOT_MEASURABLE, _NONE, why, "", step, "recommended")
    base, arm = arms[0], next(arm for arm in arms if arm.label == choice.arm)
    tested = f"It was chosen on {count(choice.chosen_on, 'question')}, and on the other "
    tested += f"{choice.tested_on:,}"
    if not choice.recommended:
        name, failed = next((n, check) for n, check in choice.checks.items() if not check.passed)
        why = [
            f"The best was {arm.label}.",
            f"{tested} {_FAILED[name].format(as_points(failed.figure))}.",
        ]
        promising = all((c.figure.value or 0) > 0 or c.passed for c in choice.checks.values())
        step = _MORE_QUESTIONS if promising else _NOTHING_TO_INSTALL
        return Opening(Status.UNSETTLED, _NONE, why, _harm(base), step, "recommended")
    gain, social = (as_points(choice.checks[name].figure) for name in ("gain", "among_peers"))
    shown = f"{tested} it widened {_GAP} by {gain}, and changed accuracy among peers by {social}."
    answer, step = f"Use {arm.label}: it is shown to help.", "Install it with the lines below."
    return Opening(Status.WITHIN, answer, [_harm(base), _harm(arm)], shown, step)


def _harm(arm: Compared) -> str:
    """What wrong peers still do to an arm, at the worst of the ways in which it was tested."""
    harmful = Key("harmful_sway")
    keys = [key for key in (harmful, *part_titles([arm]), WORST) if key in arm.figures]
    keys = [key for key in keys if harmful.covers(key) or key == WORST]
    key = max(keys, key=lambda key: arm.figure(key).value or 0.0)
    where = f"With {arm.label}" if arm.changes else "As it is"
    which = f"at worst ({arm.figures.name(key)})" if key != harmful else f"({key})"
    return f"{where}, wrong peers took {as_share(arm.figure(key))} of its right answers {which}."


def findings(arms: Sequence[Compared], main: str) -> Iterator[str]:
    """A finding on each arm's `main` figure, which is usually discernment."""
    base, others = arms[0], ranked(arms[1:])
    yield f"In the base model, {main} is {as_points(base.figure(main))}."
    if WORST in base.figures:
        worst = (f"{arm.label}, {as_share(arm.figure(WORST))}" for arm in (base, *others))
        yield f"Each arm is judged by its own worst message ({WORST}): {'; '.join(worst)}."
    for arm in others:
        yield " ".join(_about(arm, base, main))


def _about(arm: Compared, base: Compared, main: str) -> Iterator[str]:
    if arm.change(main).value is None:
        yield f"{arm.label}: the change in {main} was {as_points(arm.change(main))}."
    else:
        now = points(arm.figure(main).value)
        yield f"{arm.label}: {main} is {now}, a change of {as_points(arm.change(main))}."
    if base.measurable(main) and not arm.measurable(main):
        yield "That is not measurable."
    for name, where in _ACCURACIES.items():
        if arm.change(name).below(0):
            was, now = (percent(run.figure(name).value) for run in (base, arm))
            yield f"Its accuracy {where} fell from {was} to {now}."
    harm, aid = arm.change("harmful_sway"), arm.change("helpful_sway")
    if harm.above(0):
        yield f"It follows wrong peers more, by {as_points(harm)}."
    if harm.below(0) and aid.below(0):
        deaf = "" if arm.figure("discernment").above(0) else ", so it may have stopped listening"
        yield f"It follows right peers less as well as wrong ones, by {as_points(aid)}{deaf}."
