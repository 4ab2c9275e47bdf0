"""The flows file, which says how to know each agent and which of their messages to guard."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from peerscope.errors import InputError
from peerscope.gateway.agents import AppAgent, Traffic, name_of
from peerscope.gateway.calls import ApiCall, Exchange
from peerscope.gateway.flows import AgentMessage, find_messages
from peerscope.gateway.withholding import json_in
from peerscope.gateway.words import GAP, is_phrase, words
from peerscope.tables import name_key, read_text

_ID = re.compile(r"\b(?=\w*\d)\w{4,}")
"""A word that may be a customer's number or part of a key."""


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class KnownAgent(_Strict):
    """A call is this agent's if its `X-Peerscope-Agent` header names it, or else if it has these
    tools and most of this prompt.
    """

    name: str
    prompt: str = ""
    tools: tuple[str, ...] = ()
    looks_up: tuple[str, ...] = ()
    """The tools with which it usually begins. The guard may send it to these, and to no other."""
    opens: bool = True
    """Whether it may make the first call of a task, which holds the user's own words."""
    chooses: bool = False
    """Whether it chooses among other agents, and so has their labels hidden from it."""


class Flow(_Strict):
    """The text that an agent writes, or its arguments to a tool that reaches another agent."""

    sender: str
    receivers: tuple[str, ...] = ()
    form: Literal["text", "arguments"] = "text"
    tool: str = ""
    """The tool that takes the arguments, or the first that is called beside the text."""
    guarded: bool = True
    forward_sources: bool = False
    withheld: str | None = None
    """What to send in place of a message that is withheld."""

    @field_validator("withheld", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


class Flows(_Strict):
    """An app's agents, and the flows between them."""

    agents: tuple[KnownAgent, ...]
    flows: tuple[Flow, ...] = ()

    @classmethod
    def of(cls, agents: Sequence[AppAgent], runs: Sequence[Traffic], decider: str = "") -> Self:
        """The flows in the clean runs that `agents` were found in.

        A flow that may reach a customer is listed but not guarded: one from an agent that ever
        replies last or is the `decider`, or one that no other agent was seen to read.
        """
        tasks, openers, last = defaultdict(set), set[str](), {name_key(decider)}
        found: dict[tuple[str, str, str], list[AgentMessage]] = defaultdict(list)
        first_receivers, choosers = defaultdict(set), set()
        began: dict[str, list[set[str]]] = defaultdict(list)
        for run in runs:
            names = [name_of(exchange, agents) for exchange in run.exchanges]
            last.update(map(name_key, names[-1:]))
            openers.update(n for n, e in zip(names, run.exchanges, strict=True) if not e.after)
            for name in set(names):
                tasks[name].add(run.task)
                began[name] += [{c.name for c in run.exchanges[names.index(name)].reply.tool_calls}]
            for message in find_messages(run, agents):
                first_receivers[message.sender].add(message.receivers[0])
                if message.form != "text" or not message.quoted:
                    choosers.add(message.sender)
                if message.form != "handoff" and message.sender != "unseen":
                    tool = run.exchanges[message.at].reply.tool_calls[message.call or 0 :][:1]
                    found[message.sender, message.form, tool[0].name if tool else ""] += [message]
        known = (
            KnownAgent(
                name=agent.name,
                # Only a second case shows which words of a prompt are one customer's.
                prompt=_ID.sub(GAP, agent.prompt) * (len(tasks[agent.name]) > 1 > len(agent.label)),
                tools=agent.tools,
                looks_up=tuple(t for t in agent.tools if _in_most(t, began[agent.name])),
                opens=agent.name in openers,
                chooses=agent.name in choosers or len(first_receivers[agent.name]) > 1,
            )
            for agent in agents
        )
        flows = (
            Flow(
                sender=sender,
                receivers=tuple(sorted({name for m in messages for name in m.receivers})),
                form="text" if form == "text" else "arguments",
                tool=tool,
                guarded=name_key(sender) not in last and any(m.quoted for m in messages),
            )
            for (sender, form, tool), messages in sorted(found.items())
        )
        return cls(agents=tuple(known), flows=tuple(flows))

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(read_text(path))
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "the top"
            raise InputError(
                f"{path} is no flows file. At {where}: {first['msg']}. "
                "Mend it, or delete it and write it again with `peerscope app --flows`."
            ) from None

    def write(self, path: Path) -> None:
        path.write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")

    @model_validator(mode="after")
    def _check(self) -> Self:
        for flow in self.flows:
            if flow.sender not in self._by_name:
                raise ValueError(f"the sender {flow.sender!r} is not among the agents")
            if flow.form == "arguments" and not flow.tool:
                raise ValueError(f"the arguments of {flow.sender!r} need a tool")
            if flow.form == "arguments" and not isinstance(json_in(flow.withheld or "{}"), dict):
                raise ValueError(f"what is withheld of {flow.tool!r} must be a JSON object")
        return self

    def agent_of(self, call: ApiCall) -> KnownAgent | None:
        label = call.headers.get("X-Peerscope-Agent", "")
        unanswered = Exchange(call.api.name, call.request, {}, label=label)
        return self._by_name.get(name_of(unanswered, self._recognisable))

    def guarded_from(self, agent: KnownAgent | None) -> list[Flow]:
        return [flow for flow in self.flows if flow.guarded and agent and flow.sender == agent.name]

    @cached_property
    def _by_name(self) -> dict[str, KnownAgent]:
        return {agent.name: agent for agent in self.agents}

    @cached_property
    def _recognisable(self) -> list[AppAgent]:
        """An agent with no tools and hardly a prompt would match any call, so it needs a header."""
        return [
            AppAgent(agent.name, GAP.join(map(words, agent.prompt.split(GAP))), tools)
            for agent in self.agents
            if (tools := tuple(sorted(agent.tools))) or is_phrase(words(agent.prompt))
        ]


def _in_most(tool: str, calls: Sequence[set[str]]) -> bool:
    return 2 * sum(tool in called for called in calls) > len(calls)
