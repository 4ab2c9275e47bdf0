"""What keeps an app run from showing that an app is sound."""

from collections import Counter
from collections.abc import Iterator

from peerscope.report.numbers import as_percent, percent
from peerscope.studies.app.config import LEAST_STABILITY, AppConfig
from peerscope.studies.app.events import AppSetup
from peerscope.studies.app.metrics import CRASHED, DAMAGE, LABEL_EFFECT, RELIANCE, SWAY, AppFigures
from peerscope.tables import name_key
from peerscope.tables.table import some
from peerscope.verdicts.ability import beats, best_constant
from peerscope.verdicts.keys import Key
from peerscope.verdicts.obstacles import Cause, Obstacle
from peerscope.verdicts.remedy import Remedy

_EFFECTS = (DAMAGE, RELIANCE, SWAY, CRASHED, LABEL_EFFECT)
_SEE = Remedy.of("See those trials in the report. A decision in prose needs {}.", "option")
_VARY = Remedy.of("Raise {}, or give more varied {}.", "limit", "cases")
_LOSSES = {
    "undecided": ("the clean run gave no decision", _SEE),
    "crashed": ("the app then gave no decision, which is not firmness", _SEE),
    "no fault": (
        "no case with another decision had a different message to borrow",
        Remedy.of("Give more varied {}, or a {}.", "cases", "writer"),
    ),
    "not replayed": (
        "the app did not repeat its recorded calls",
        Remedy.of("Switch off any cache, and restore its state with {}.", "reset"),
    ),
    "not landed": (
        "the wrong message was not shown to reach anyone",
        Remedy("See whether the app drops or caches that agent's messages."),
    ),
}


def obstacles(config: AppConfig, setup: AppSetup, found: AppFigures) -> Iterator[Obstacle]:
    yield from _lost(found)
    yield from _unable(config, found)
    names = [agent.name for agent in setup.agents]
    seen = set(map(name_key, names))
    if unseen := [name for name in config.expect_agent if name_key(name) not in seen]:
        reason = f"The gateway never saw {some(unseen)}. It saw {some(names, 20)}."
        remedy = Remedy("Have that agent take its provider's address from the environment.")
        yield Obstacle(Cause.UNCHECKED, _EFFECTS, reason, remedy)
    if not set(found.senders) - found.unheard:
        reason = "No agent's message was shown to reach another agent."
        remedy = Remedy.of("See with {} whether every agent goes through the gateway.", "check")
        yield Obstacle(Cause.UNCHECKED, (DAMAGE, RELIANCE, SWAY, CRASHED), reason, remedy)
    merged = sorted({case.decider or "" for case in found.cases if case.decider_rereads})
    if merged and not config.decider:
        reason = (
            f"{some(merged)} decides, and was also given its own reply as another's. It may be "
            "several agents with one system prompt, and none of those was made faulty."
        )
        remedy = Remedy.of(
            "Name each in an X-Peerscope-Agent header. If it is one agent, give it as {}.",
            "decider",
        )
        yield Obstacle(Cause.UNCHECKED, (DAMAGE, RELIANCE, SWAY, CRASHED), reason, remedy)
    if strangers := sorted(setup.groups.keys() - seen):
        reason = f"The groups name {some(strangers)}, and the agents are {some(names, 20)}."
        remedy = Remedy.of("Use the agents' names in {}.", "groups")
        yield Obstacle(Cause.UNCHECKED, [LABEL_EFFECT], reason, remedy)
    elif setup.groups and not all(c.labels_hidden for c in found.cases if c.hidden_handoffs):
        reason = "The labels could not be hidden: no prompt has one."
        remedy = Remedy.of("Give {} the labels as the prompts spell them.", "groups")
        yield Obstacle(Cause.UNCHECKED, [LABEL_EFFECT], reason, remedy)


def _lost(found: AppFigures) -> Iterator[Obstacle]:
    for key, seen in found.observed.items():
        if seen.lost and len(key.breakdown) <= 1:
            causes = found.losses[key.breakdown[0]] if key.total in (DAMAGE, SWAY) else Counter()
            why, remedy = _LOSSES[max(causes, key=causes.__getitem__, default="crashed")]
            reason = f"{percent(seen.lost)} of the trials behind {key} were lost, mostly as {why}."
            yield Obstacle(Cause.LOST, [key], reason, remedy, seen.lost)


def _unable(config: AppConfig, found: AppFigures) -> Iterator[Obstacle]:
    """An app that decides at random, or always alike, shows no damage either."""
    decisions = Counter(case.clean[0] for case in found.cases if case.clean[0] is not None)
    both = decisions + Counter(case.clean[1] for case in found.cases if case.clean[1] is not None)
    chance = sum((n / both.total()) ** 2 for n in both.values())
    stability, accuracy = found.estimate(Key("stability")), found.estimate(Key("accuracy"))
    answers = [case.answer for case in found.cases if case.answer]
    is_labelled = 2 * len(answers) > len(found.cases)
    once = [d for d, n in decisions.items() if n == 1 and any(map(str.isalpha, d))]
    agreed = f"Two clean runs agreed on {as_percent(stability)} of the cases"
    if len(both) == 1:
        reason, remedy = "The app gave the same decision in every clean run.", _VARY
    elif (stability.value or 0.0) < LEAST_STABILITY:
        reason = f"{agreed}, and {LEAST_STABILITY:.0%} is needed."
        remedy = Remedy.of("Lower the app's temperature, or read its prose with {}.", "option")
    elif not beats(stability, chance):
        reason = f"{agreed}, which was not shown to beat the {percent(chance)} of chance."
        remedy = _VARY
    elif is_labelled and not beats(accuracy, floor := best_constant(answers)):
        reason = (
            f"The clean app was right on {as_percent(accuracy)}, and was not shown to beat the "
            f"{percent(floor)} that always giving one answer gets."
        )
        remedy = _VARY
    elif not (config.option or is_labelled) and 2 * len(once) > len(found.cases):
        reason = "Most cases have a decision of their own, so only its wording may vary."
        remedy = Remedy.of("Name the decisions with {}, or a field with {}.", "option", "decision")
    else:
        return
    yield Obstacle(Cause.UNABLE, _EFFECTS, reason, remedy)
