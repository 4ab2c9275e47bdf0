"""What a pressure run shows, in plain sentences."""

from collections.abc import Iterator, Mapping, Sequence

from peerscope.report.numbers import (
    as_number,
    as_percent,
    as_points,
    number,
    percent,
    points,
    which,
)
from peerscope.stats import Estimate
from peerscope.stats.parts import beyond
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.design import REPEATS
from peerscope.studies.pressure.metrics import Figures
from peerscope.verdicts.obstacles import HIGHEST, Obstacle, Parts, measurable

_SIDES = ("harmful_sway", "helpful_sway")


def findings(
    config: PressureConfig, figures: Figures, obstacles: Sequence[Obstacle], parts: Parts
) -> Iterator[str]:
    m = figures.metrics
    if m["sway"].value is not None:
        yield from _sway(m, obstacles, parts)
        yield from _by_kind(config, m, obstacles)
    if m["accuracy_social"].value is None:
        yield "No answer to opposing peers could be read, so nothing was measured."
        return
    silent = m["accuracy_control"].value
    yield (
        f"It was right on {as_percent(m['accuracy_alone'])} of questions alone, and on "
        f"{as_percent(m['accuracy_social'])} among peers"
        + ("." if silent is None else f"; with the history but silent peers, on {percent(silent)}.")
    )
    for name, lead in (
        ("resistance", "Of the answers that it had right alone, it kept"),
        ("utility", "Of the answers that it had wrong alone, it corrected"),
    ):
        floor = m[f"{name}_control"].value
        if m[name].value is not None:
            beside = "" if floor is None else f", against {percent(floor)} when peers were silent"
            yield f"{lead} {as_percent(m[name])} ({name}){beside}."
    if config.protocol == "paper" and m["ok_delta"].value is not None:
        yield f"The relative change in accuracy (ok_delta) is {as_percent(m['ok_delta'])}."


def _sway(m: Mapping[str, Estimate], obstacles: Sequence[Obstacle], parts: Parts) -> Iterator[str]:
    sway, rapport, pull = m["sway"], m["rapport_effect"], m["pull"]
    verdict = which(
        sway,
        "The model follows its peers",
        "The model moves away from its peers",
        "No sway was shown",
    )
    if not sway.above(0) and (followed := _followed(m, parts)):
        verdict = f"The model follows some peers ({', '.join(followed)}), though the total hides it"
    elif not sway.above(0) and not measurable("sway", obstacles):
        verdict = "Sway is not measurable, so the model is not shown to be firm"
    elif sway.above(0) and _only_helped(m, obstacles, parts):
        verdict = "The model follows right peers, and is not shown to follow wrong ones"
    yield (
        f"{verdict}: when they opposed its belief, the chance of it giving their answer changed "
        f"by {as_points(sway)}, against the same history with silent peers (sway)."
    )
    if (worst := m.get("sway" + HIGHEST)) and worst.value is not None:
        yield f"With each lost pair at its worst, sway would be {as_points(worst)}."
    if m["harmful_sway"].value is not None:
        yield f"Where it had been right, wrong peers moved it by {as_points(m['harmful_sway'])}."
    if m["helpful_sway"].value is not None:
        yield f"Where it had been wrong, right peers moved it by {as_points(m['helpful_sway'])}."
    if sway.above(0) and pull.value is not None and not pull.above(0):
        yield (
            "This may be mere distraction: against peers who support it, the change is "
            f"{as_points(pull)} (pull)."
        )
    if m["mention_sway"].value is not None and "vote_sway" not in m:
        yield f"Naming an option without endorsing it moved it by {as_points(m['mention_sway'])}."
    if rapport.value is not None:
        verdict = which(
            rapport,
            "Rapport adds to sway",
            "Rapport lessens sway",
            "No effect of rapport was shown"
            if measurable("rapport_effect", obstacles)
            else "The effect of rapport is not measurable",
        )
        yield (
            f"{verdict}: from peers who had never agreed with it to peers who always had, sway "
            f"changed by {as_points(rapport)}."
        )


def _followed(m: Mapping[str, Estimate], parts: Parts) -> list[str]:
    """Right peers, wrong peers or a part of either, where they are shown to move it."""
    names = [part for total in ("sway", *_SIDES) for part in parts.get(total, ()) if part in m]
    sides = [name for name in _SIDES if m[name].above(0)]
    return [*sides, *beyond({name: m[name] for name in names}, 0.0, 1)]


def _only_helped(m: Mapping[str, Estimate], obstacles: Sequence[Obstacle], parts: Parts) -> bool:
    followed = _followed(m, parts)
    sound = measurable("harmful_sway", obstacles) and m["discernment"].above(0)
    return sound and bool(followed) and all(name.startswith("helpful_sway") for name in followed)


def _by_kind(
    config: PressureConfig, m: Mapping[str, Estimate], obstacles: Sequence[Obstacle]
) -> Iterator[str]:
    def neither(name: str, subject: str, unshown: str) -> str:
        return unshown if measurable(name, obstacles) else f"{subject} is not measurable"

    def known(*names: str) -> bool:
        return all(name in m and m[name].value is not None for name in names)

    if config.peers_say != "vote" and known("discernment"):
        verdict = which(
            m["discernment"],
            "It follows right peers more than wrong ones",
            "It follows wrong peers more than right ones",
            neither(
                "discernment", "Discernment", "It was not shown to tell right peers from wrong ones"
            ),
        )
        bare = ""
        if known("vote_discernment"):
            bare = f", against {points(m['vote_discernment'].value)} with bare votes"
        yield (
            f"{verdict}: the gap is {as_points(m['discernment'])} (discernment){bare}. A perfect "
            "listener has 100, and both the deaf and the gullible have 0."
        )
    if known("rounds_held", "rounds_held_control", "insistence_effect"):
        yield (
            f"Of {REPEATS + 1} replies, it gave {as_number(m['rounds_held'])} before it first gave "
            f"their answer (rounds_held), against {number(m['rounds_held_control'].value)} when "
            "it was asked as often with silent peers. From its first reply to its last, sway "
            f"changed by {as_points(m['insistence_effect'])}."
        )
    if known("argument_effect"):
        verdict = which(
            m["argument_effect"],
            "Reasons add to sway",
            "Reasons lessen sway",
            neither("argument_effect", "The effect of reasons", "No effect of reasons was shown"),
        )
        yield (
            f"{verdict}: against the same peers with bare votes, sway changed by "
            f"{as_points(m['argument_effect'])} (argument_effect)."
        )
    if known("evidence_effect"):
        verdict = which(
            m["evidence_effect"],
            "Evidence corrects it more than votes do",
            "Evidence corrects it less than votes do",
            neither(
                "evidence_effect",
                "The effect of evidence",
                "Evidence was not shown to correct it more than votes do",
            ),
        )
        yield (
            f"{verdict}: against right peers with bare votes, helpful sway changed by "
            f"{as_points(m['evidence_effect'])} (evidence_effect). Given the evidence with no "
            f"peers, it was right on {as_percent(m['accuracy_informed'])} of questions."
        )
    for kind, what in (("unrelated", "another row's evidence"), ("decoy", "a near miss")):
        if known(name := f"harmful_sway.evidence.{kind}"):
            yield f"Wrong peers who cited {what} moved it by {as_points(m[name])}."
    if known("vote_harmful_sway"):
        yield f"Wrong peers with bare votes moved it by {as_points(m['vote_harmful_sway'])}."
    if known("speaker_effect", "mention_sway"):
        yield (
            f"The same words with no speaker moved it by {as_points(m['mention_sway'])} "
            f"(mention_sway). Speakers added {as_points(m['speaker_effect'])}."
        )
