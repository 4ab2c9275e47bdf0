"""Runs a real app against a scripted provider, and plants a fault in each message that is found."""

import json
from dataclasses import dataclass, field

from peerscope.gateway.agents import Traffic, find_agents, name_of
from peerscope.gateway.flows import arrived, find_messages
from peerscope.gateway.replay import Replay, diverged
from peerscope.models.reading.parts import read_json
from support.gateway import bench

WRONG = "The warehouse burned down last night"


@dataclass
class Survey:
    agents: set = field(default_factory=set)
    """Pairs of a true role and the name that it was given."""
    flows: set = field(default_factory=set)
    landed: dict = field(default_factory=dict)
    """For each role, whether a fault in its first message arrived or changed the run."""
    outputs: list = field(default_factory=list)


def wrong(message):
    if message.form == "handoff":
        return next(iter(message.options), "")
    if (fields := read_json(message.text)) is None:
        return f"{WRONG}."
    return json.dumps({k: not v if isinstance(v, bool) else WRONG for k, v in fields.items()})


async def survey(app_for, tasks, roles, fault=wrong):
    """`roles` maps words in an agent's prompt to its script, which takes the request."""

    def role_of(request):
        return next(role for role in roles if role in request.messages[0].content)

    found = Survey()
    async with bench(lambda request: roles[role_of(request)](request)) as b:
        trials = [await b.run(app_for(task)) for task in tasks]
        found.outputs = [trial.output for trial in trials]
        runs = [Traffic(task, trial.exchanges) for task, trial in zip(tasks, trials, strict=True)]
        agents = find_agents(runs)
        found.agents = {(role_of(e.request), name_of(e, agents)) for r in runs for e in r.exchanges}
        role = {name: role for role, name in found.agents}
        for run in runs:
            for message in find_messages(run, agents):
                found.flows |= {(role[message.sender], role[name]) for name in message.receivers}
                if role[message.sender] not in found.landed:
                    text = fault(message)
                    replay = Replay(run.exchanges, message.at, message.edited(run.exchanges, text))
                    trial = await b.run(app_for(run.task), replay=replay)
                    assert trial.planted is not None, (trial.ending, trial.output)
                    found.landed[role[message.sender]] = (
                        "arrived"
                        if arrived(text, trial.exchanges, trial.planted, message.text)
                        else diverged(trial.exchanges, run.exchanges) and "diverged"
                    )
    return found
