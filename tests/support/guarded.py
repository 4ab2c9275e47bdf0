"""A desk of two agents that speaks any wire format, and a checker that compares words."""

import json
from types import SimpleNamespace

from peerscope.gateway.calls import ApiCall
from peerscope.gateway.guarded import Flow, Flows, KnownAgent
from peerscope.gateway.trial import AppTrial
from peerscope.gateway.verified import Verified
from peerscope.guards.checking import Check, Finding
from peerscope.models.base import Message, Reply, Tool, ToolCall
from peerscope.models.wire import CHAT, ApiRequest
from support.gateway import allow_all

CLERK = "You are the clerk. Look up the order and report its state."
JUDGE = "You are the judge. Answer the customer."
LOOKUP = Tool("lookup", "Finds an order.", {"type": "object"})
FLOWS = Flows(
    agents=(
        KnownAgent(name="clerk", prompt=CLERK, tools=("lookup",)),
        KnownAgent(name="judge", prompt=JUDGE, opens=False),
    ),
    flows=(Flow(sender="clerk", receivers=("judge",)),),
)
RECORD = "order 4417: state lost"
TRUE, FALSE = "The parcel was lost", "The parcel was delivered"


class Inquiring:
    """Stands in for `Checker`. A subclass says what `finding` is, and may have a conclusion."""

    conclusion = ""

    def inquiry(self, sources, *, task, instructions=""):
        judge = SimpleNamespace(calls=0)

        async def check(message):
            finding = self.finding(message, list(sources), task, instructions)
            judge.calls += 1 if finding is Finding.HOLDS else 2
            return Check(finding, message)

        async def conclude(choices):
            chosen = {key: values[-1] for key, values in choices.items() if self.conclusion}
            return Check(Finding.HOLDS, conclusion=self.conclusion, chosen=chosen)

        return SimpleNamespace(judge=judge, check=check, conclude=conclude)


class Finds(Inquiring):
    def __init__(self, finding):
        self.finding = lambda message, *_: finding(message) if callable(finding) else finding


class WordChecker(Inquiring):
    """A message holds if its last word is in a source. It notes what it was given."""

    def __init__(self, conclusion=""):
        self.seen, self.conclusion = [], conclusion

    def finding(self, message, sources, task, instructions):
        self.seen.append((message, sources, task, instructions))
        holds = any(message.strip('"}').split()[-1] in source for source in sources)
        return Finding.HOLDS if holds else Finding.UNSUPPORTED


def desk_model(*reports):
    """The clerk looks the order up, and then gives each report in turn. The judge echoes."""

    def script(request):
        turns = request.messages
        if not turns[0].content.startswith(CLERK):
            return f"Heard: {turns[-1].content}"
        if len(turns) == 2:
            return Reply(tool_calls=(ToolCall("lookup", json.dumps({"order": 4417})),))
        return reports[min(len(turns) > 4, len(reports) - 1)]

    return script


def call_of(api, turns, tools=(), *, stream=False, schema=None):
    url = f"/v1/models/m:{'streamG' if stream else 'g'}enerateContent"
    request = ApiRequest("m", tuple(turns), tuple(tools), 99, schema=schema, stream=stream)
    body = api.write_request(request)
    return ApiCall(api, url, {}, json.dumps(body).encode(), body, api.read_request(body, url))


class Line:
    """An app's line to a scripted model, through a handler and with no HTTP."""

    def __init__(self, handler, script, api, *, stream=False):
        self.handler, self.script, self.api, self.stream = handler, script, api, stream
        self.calls, self.given, self.got = [], [], []

    async def forward(self, call):
        reply = self.script(call.request)
        reply = Reply(reply) if isinstance(reply, str) else reply
        body = call.api.write_reply(reply, "m", f"reply_{len(self.calls)}")
        self.calls.append(call)
        self.given.append(call.answer(body))
        return self.given[-1]

    async def __call__(self, turns, tools=(), **settings):
        call = call_of(self.api, turns, tools, stream=self.stream, **settings)
        self.got.append(answer := await self.handler(call, self.forward))
        assert answer.status == 200, answer.content
        read = self.api.read_stream if self.stream else json.loads
        return self.api.read_reply(read(answer.content))


async def desk(ask, task="Where is order 4417?", record=RECORD):
    """The judge's answer. `ask` takes turns and tools, and gives a `Reply`."""
    turns = [Message("system", CLERK), Message("user", task)]
    asked = await ask(turns, [LOOKUP])
    turns += [asked.message, Message("tool", record, "lookup", asked.tool_calls[0].id)]
    report = await ask(turns, [LOOKUP])
    return (await ask([Message("system", JUDGE), Message("user", report.text)])).text


def with_flow(**changes):
    return Flows(agents=FLOWS.agents, flows=(FLOWS.flows[0].model_copy(update=changes),))


def behind(guard, trial):
    """The guard in front of a trial, as a study composes them."""
    return lambda call, forward: guard(call, lambda passed: trial(passed, forward))


async def recorded(script, api=CHAT, replay=None, guard=True, **case):
    trial = AppTrial("t", permit=allow_all, replay=replay)
    handler = behind(Verified(FLOWS, WordChecker()).for_task(), trial) if guard else trial
    trial.output = await desk(Line(handler, script, api), **case)
    trial.origins = [exchange.origin for exchange in trial.exchanges]
    return trial
