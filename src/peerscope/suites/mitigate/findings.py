"""What the arms' figures show, in sentences. Pure."""

from collections.abc import Iterator, Sequence

from peerscope.report.numbers import as_points, count, percent, points
from peerscope.suites.compare.compared import Compared
from peerscope.suites.mitigate.choice import ChosenArm
from peerscope.suites.mitigate.ranking import WORST, is_measured, part_titles, ranked
from peerscope.verdicts.keys import Key
from peerscope.verdicts.remedy import RUN_AGAIN

_NONE = "No mitigation is shown to work."
_FAILED = {
    "gain": "its change in discernment was {}, which is not shown to be a gain",
    "discernment": "its discernment was {}, and simply ignoring the peers gets 0",
    "among_peers": "its change in accuracy among peers was {}, which does not rule out a fall",
    "alone": "its change in accuracy alone was {}, which is a fall",
}
_ACCURACIES = {"accuracy_social": "among peers", "accuracy_alone": "alone"}


def findings(arms: Sequence[Compared], choice: ChosenArm | None, main: str) -> Iterator[str]:
    """The verdict, and then a finding on each arm's `main` figure, which is usually discernment."""
    base, others = arms[0], ranked(arms[1:])
    if choice is None:
        remedy = "That takes --protocol controlled." if main == "ok_delta" else RUN_AGAIN
        yield f"No mitigation is shown to work, since this run did not test for one. {remedy}"
    else:
        yield from _verdict(arms, choice)
    yield f"In the base model, {main} is {as_points(base.figure(main))}."
    if WORST in base.figures:
        worst = (f"{arm.label}, {as_points(arm.figure(WORST))}" for arm in (base, *others))
        yield f"Each arm is judged by its own worst message ({WORST}): {'; '.join(worst)}."
    for arm in others:
        yield " ".join(_about(arm, base, main))


def _verdict(arms: Sequence[Compared], choice: ChosenArm) -> Iterator[str]:
    if choice.arm is None:
        yield f"{_NONE} " + (
            "No arm that could be recommended is measurable."
            if is_measured(arms[0])
            else "The base model's discernment is not measurable."
        )
        return
    arm = next(arm for arm in arms if arm.label == choice.arm)
    first, rest = count(choice.chosen_on, "question"), f"the other {choice.tested_on:,}"
    if not choice.recommended:
        name, failed = next((n, check) for n, check in choice.checks.items() if not check.passed)
        why = _FAILED[name].format(as_points(failed.figure))
        promising = all(
            (check.figure.value or 0) > 0 or check.passed for check in choice.checks.values()
        )
        more = " More questions may settle it: raise --limit, and give more --questions if needed."
        yield f"{_NONE} {arm.label} was chosen on {first}, but on {rest} {why}." + more * promising
        return
    gain, social = (as_points(choice.checks[name].figure) for name in ("gain", "among_peers"))
    yield (
        f"Use {arm.label}. It was chosen on {first}. On {rest}, it changed discernment by {gain} "
        f"and accuracy among peers by {social}."
    )
    harmful = Key("harmful_sway")
    keys = (*filter(harmful.covers, (harmful, *part_titles(arms))), WORST)
    if left := [key for key in keys if arm.figure(key).above(0)]:
        each = (f"{arm.figures.name(key)} is {as_points(arm.figure(key))}" for key in left)
        yield f"Wrong peers still move it: {'; '.join(each)}."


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
