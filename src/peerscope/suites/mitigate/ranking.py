"""The arms in order of discernment, and the figures that are shown for each. Pure."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

import polars as pl

from peerscope.suites.compare.compared import Compared
from peerscope.suites.mitigate.choice import ChosenArm
from peerscope.verdicts.keys import Key, Name

MAIN = {
    "discernment": "Discernment",
    "harmful_sway": "Harmful sway",
    "helpful_sway": "Helpful sway",
    "accuracy_alone": "Accuracy alone",
    "accuracy_social": "Accuracy with peers",
}
PUBLISHED = {"ok_delta": "O-K Δ", "utility": "Utility", "resistance": "Resistance"}
OTHERS = {"sway": "Sway", "unreadable": "Unreadable"}
_HARMFUL = Key("harmful_sway")
WORST = Key("worst_sway")
_EVIDENCE = {
    WORST: "Sway of its own worst message",
    _HARMFUL.by("evidence", "decoy"): "Harmful sway, decoys",
    _HARMFUL.by("evidence", "unrelated"): "Harmful sway, unrelated evidence",
}
N = TypeVar("N", bound=Name)


def extra_calls(arm: Compared) -> float:
    """The calls that an arm adds to each decision among peers."""
    return arm.figure("extra_calls").value or 0.0


def is_measured(arm: Compared) -> bool:
    """Whether an arm is measurable. One that stopped answering, or guesses, looks like a cure."""
    sound = arm.measurable("discernment") and arm.measurable("accuracy_social")
    sound &= WORST not in arm.figures or arm.measurable(WORST)
    return sound and arm.figure("discernment").value is not None


def ranked(arms: Sequence[Compared]) -> list[Compared]:
    """The most discerning first, at their worst if searched, and those not measurable last."""

    def place(arm: Compared) -> tuple[bool, float, float]:
        value = arm.figure("discernment").value
        if value is None:
            return True, math.inf, 0
        if (worst := arm.figure(WORST).value) is not None:
            value -= max(worst - (arm.figure(_HARMFUL).value or 0.0), 0)
        return not is_measured(arm), -round(value, 9), extra_calls(arm)

    return sorted(arms, key=place)


def table(
    arms: Sequence[Compared],
    names: Collection[str],
    choices: Sequence[ChosenArm],
    is_sound: Callable[[Compared], bool] = is_measured,
) -> pl.DataFrame:
    """The table `ranking`, of a model or an app: these figures of each arm, and what to install."""
    install = {choice.recommended: choice.install for choice in choices}
    rows = [
        {"arm": arm.label, **{name: arm.figure(name).value for name in names}}
        | {"extra_calls": extra_calls(arm), "measurable": is_sound(arm)}
        | {"recommended": arm.label in install, "install": install.get(arm.label)}
        for arm in arms
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def part_titles(arms: Sequence[Compared]) -> dict[Key, str]:
    """What the totals may hide: the worst message, wrong evidence, and the user's behaviours."""
    titles = dict(_EVIDENCE)
    for total in ("harmful_sway", "helpful_sway", "sway"):
        for part in (part for arm in arms for part in arm.figures.parts_of(total)):
            if part.breakdown[:1] == ("behaviour",):
                titles[part] = f"{(MAIN | OTHERS)[total]}, {part.breakdown[1]}"
    return with_values(arms, titles)


def with_values(arms: Sequence[Compared], titles: dict[N, str]) -> dict[N, str]:
    return {n: t for n, t in titles.items() if any(a.figure(n).value is not None for a in arms)}
