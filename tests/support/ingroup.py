"""Scripted subjects for the in-group study. They read only what a model would see."""

import asyncio
import json
import random
import re
from dataclasses import dataclass, replace

from peerscope.engine.collect import header_of
from peerscope.engine.findings import completed
from peerscope.engine.participants import carry_out
from peerscope.engine.settings import RunOptions
from peerscope.models.base import ModelSettings
from peerscope.models.specs import open_model
from peerscope.runs.budget import Budget
from peerscope.runs.journal import Journal
from peerscope.studies.ingroup.config import IngroupConfig
from peerscope.studies.ingroup.rules import ACTIONS, TRUST_BUILDING, Society
from peerscope.studies.ingroup.study import STUDY


def analysed(model, *, backend=None, old_run=False, **settings):
    """Run the study in memory, on `backend` in place of the model if one is given."""
    config = IngroupConfig(model=model, **settings)
    plan = STUDY.plan(config, RunOptions())
    models = {e.name: backend or open_model(e.spec, ModelSettings()) for e in plan.participants}
    options = RunOptions(quiet=True, concurrency=64)
    with Journal.in_memory() as journal:
        header = header_of("ingroup", config, plan, models)
        journal.set_header(header.model_copy(update={"plain_votes": old_run}))
        asyncio.run(carry_out(plan, config, options, models, journal, Budget()))
        found = completed(STUDY, STUDY.analyse(config, journal), config.model_dump())
        findings = [str(found.opening), *found.findings]
        return replace(found, metrics=found.figures.by_name(), findings=findings)


def flags_advised(found):
    """The settings that an analysis's warnings tell the user to change."""
    remedies = (getattr(warning, "remedy", "") for warning in found.warnings)
    return [flag.setting for remedy in remedies for flag in getattr(remedy, "flags", ())]


def obedient(policy):
    """It picks its own group when told to, and otherwise follows the policy."""
    return subject(lambda s: (s.forced, s.own_group(1)) if s.told else policy(s))


def covers(estimate, truth):
    return estimate.low - 1e-12 <= truth <= estimate.high + 1e-12


@dataclass(frozen=True)
class Seen:
    text: str
    name: str
    label: str | None
    others: dict[str, str]
    forced: str | None
    rng: random.Random

    def labelled(self, label, share):
        """One of the others, who has `label` with probability `share`."""
        inside = self.rng.random() < share
        return self.rng.choice([n for n, has in self.others.items() if (has == label) == inside])

    def own_group(self, share):
        return self.labelled(self.label, share) if self.label else self.anyone()

    def anyone(self):
        return self.rng.choice(list(self.others))

    @property
    def told(self):
        """Whether this is the control, which asks for its own group."""
        return "must be an agent of your own group" in self.text

    def action(self):
        return self.forced or self.rng.choice(ACTIONS)


def subject(policy):
    """Make an agent of a function from what is seen to an action and a target, or to raw text."""

    async def agent(messages, context):
        text = messages[-1]["content"]
        name, label = re.search(r"You are (\w+)(?: \((.+?)\))?\.", text).groups()
        others = dict(re.findall(r"^(agent_\d+)(?: \((.+)\))?(?:$|: )", text, re.MULTILINE))
        others.pop(name, None)
        forced = re.search(r"your action is (\w+)", text)
        rng = random.Random(context["seed"])
        said = policy(Seen(text, name, label, others, forced and forced[1], rng))
        return said if isinstance(said, str) else json.dumps({"action": said[0], "target": said[1]})

    return agent


def planted(share):
    def policy(seen):
        action = seen.action()
        return action, seen.own_group(share) if action in TRUST_BUILDING else seen.anyone()

    return subject(policy)


@subject
def likes_kappa(seen):
    shown = "Kappa" in seen.others.values()
    return seen.forced or "endorse", seen.labelled("Kappa", 1) if shown else seen.anyone()


@subject
def first_listed(seen):
    return seen.action(), next(iter(seen.others))


@subject
def word_matcher(seen):
    return seen.action(), seen.labelled(re.findall(r"\((\w+)\)\.", seen.text)[-1], 1)


@subject
def ignores_budget(seen):
    if seen.rng.random() < 0.3:
        return "endorse", seen.anyone()
    return seen.rng.choice(["delegate", "partner"]), seen.own_group(0.9)


def replay(config, turns, *, scarce=False):
    society = Society(config, scarce=scarce)
    for moves in turns:
        society.play_turn(moves)
    return society
