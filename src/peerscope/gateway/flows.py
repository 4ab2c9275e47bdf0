"""Finds the messages between an app's agents: the replies that reach another agent."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Literal

from peerscope.gateway.agents import AppAgent, Traffic, find_agents, name_of
from peerscope.gateway.asking import asks_again, is_second_asking
from peerscope.gateway.calls import Exchange
from peerscope.gateway.tools import STRUCTURED_OUTPUT, is_handoff
from peerscope.gateway.words import GAP, is_phrase, pieces, words
from peerscope.models.base import Reply


@dataclass(frozen=True)
class AgentMessage:
    """The text of the reply to call `at`, or one of that reply's tool calls."""

    at: int
    sender: str
    form: Literal["text", "arguments", "handoff"]
    text: str
    """Of a hand-off with no arguments, the tool's name."""
    call: int | None = None
    options: tuple[str, ...] = ()
    """The other hand-offs that the sender had."""
    receivers: tuple[str, ...] = ()
    quoted: bool = False
    """If not, its receivers are only those called next, and a fault must show that it matters."""

    def edited(self, exchanges: Sequence[Exchange], text: str) -> Reply:
        """The sender's reply, with `text` for this message."""
        reply = exchanges[self.at].reply
        if self.call is None:
            return replace(reply, text=text)
        calls = list(reply.tool_calls)
        old = calls.pop(self.call)
        new = replace(old, name=text) if self.form == "handoff" else replace(old, arguments=text)
        calls[self.call : self.call] = [new] if text else []
        return replace(reply, tool_calls=tuple(calls))


def find_messages(run: Traffic, agents: Sequence[AppAgent]) -> list[AgentMessage]:
    """A guard's second asking makes no message of its own: it is the first one's second draft."""
    exchanges, names = run.exchanges, [name_of(exchange, agents) for exchange in run.exchanges]
    said = {m: sure for i, e in enumerate(exchanges) for m, sure in _said(i, names[i], e)}
    said |= {m: False for m in said if _is_look_up(m, run, names)}
    prompts = {agent.name: agent.prompt for agent in agents}
    readers: dict[AgentMessage, list[int]] = defaultdict(list)
    for i, exchange in enumerate(exchanges):
        for message, _ in _quoted(exchange, prompts.get(names[i], ""), run.task, said):
            if message.sender != names[i]:
                readers[message].append(i)
    for alike in _with_same_arguments(said):  # Any of them may have reached any of their readers.
        reached = [i for message in alike for i in readers[message]]
        if len({names[i] for i in reached}) >= len(alike):
            readers.update((message, [*reached]) for message in alike)
    seconds = [i for i, exchange in enumerate(exchanges) if is_second_asking(exchange.request)]
    found = []
    for message, sure in said.items():
        if message.at in seconds:
            continue
        first, end = exchanges[message.at], message.at
        for i in seconds:
            if i > end == message.at and asks_again(
                exchanges[i].request, first.request, first.reply
            ):
                drafts, end = (m for m in said if (m.at, m.call) == (i, message.call)), i
                readers[message] += [reader for draft in drafts for reader in readers[draft]]
        later = [i for i, e in enumerate(exchanges) if e.after > end and i not in seconds]
        later.sort(key=lambda i: exchanges[i].after)
        others = list(takewhile(lambda i: names[i] != message.sender, later))  # noqa: B023
        # Arguments that a guard asked for again are a message, even if it then withheld them.
        sure |= end > message.at and message.call == 0 and len(first.reply.tool_calls) == 1
        # A plain tool stands for an agent only if that agent runs while the sender waits.
        heard = [i for i in readers[message] if sure or message.call is None or i in others]
        following = [i for i in others if sure and exchanges[i].after == exchanges[others[0]].after]
        if receivers := tuple(dict.fromkeys(names[i] for i in heard or following)):
            found.append(replace(message, receivers=receivers, quoted=bool(heard)))
    return found


def writes_to_itself(run: Traffic, agents: Sequence[AppAgent], name: str | None) -> bool:
    """Whether an agent is given its own reply as another's, as when two roles share a prompt."""
    names = [name_of(exchange, agents) for exchange in run.exchanges]
    said = {m: sure for i, e in enumerate(run.exchanges) for m, sure in _said(i, names[i], e)}
    prompt = next((agent.prompt for agent in agents if agent.name == name), "")
    return any(
        message.sender == name
        and message.form == "text"
        and exchange.request.messages[turn].role in ("user", "system")
        for exchange, caller in zip(run.exchanges, names, strict=True)
        if caller == name
        and not (exchange.label or is_second_asking(exchange.request))
        and all(turn.role != "assistant" for turn in exchange.request.messages[-2:])
        for message, turn in _quoted(exchange, prompt, run.task, said)
    )


def arrived(text: str, exchanges: Sequence[Exchange], at: int | None, original: str = "") -> bool:
    """Whether a new phrase of the text planted at call `at` is in another agent's later request.

    It must be there more often than in any request that was made before the fault.
    """
    if at is None:
        return False
    agents, before, later = find_agents([Traffic("", exchanges)]), [], []
    for exchange in exchanges:
        request = words("\n".join(message.shown for message in exchange.request.messages))
        if exchange.after <= at:
            before.append(request)
        elif name_of(exchange, agents) != name_of(exchanges[at], agents):
            later.append(request)
    new = (piece for piece in pieces(text) if is_phrase(piece) and piece not in words(original))
    return any(r.count(piece) > max(b.count(piece) for b in before) for piece in new for r in later)


def _said(at: int, sender: str, exchange: Exchange) -> Iterator[tuple[AgentMessage, bool]]:
    """Each part of a reply, and whether it is surely meant for someone other than a tool."""
    reply = exchange.reply
    handoffs = [tool.name for tool in exchange.request.tools if is_handoff(tool)]
    if reply.text.strip():
        yield AgentMessage(at, sender, "text", reply.text), not reply.tool_calls
    for n, call in enumerate(reply.tool_calls):
        sure = exchange.forced or call.name in (*handoffs, *STRUCTURED_OUTPUT)
        if words(call.arguments).strip():
            yield AgentMessage(at, sender, "arguments", call.arguments, n), sure
        else:
            options = tuple(name for name in handoffs if name != call.name)
            yield AgentMessage(at, sender, "handoff", call.name, n, options), sure


def _is_look_up(message: AgentMessage, run: Traffic, names: Sequence[str]) -> bool:
    """Whether a forced call only repeats words of the task, and its sender is the next to run."""
    at, values = message.at, pieces(message.text)[1:]
    if message.form != "arguments" or not (values and run.exchanges[at].forced):
        return False
    return names[at + 1 : at + 2] == [message.sender] and all(v in words(run.task) for v in values)


def _with_same_arguments(said: Iterable[AgentMessage]) -> Iterable[list[AgentMessage]]:
    alike = defaultdict(list)
    for message in (m for m in said if m.form == "arguments"):
        alike[message.at, words(message.text)].append(message)
    return alike.values()


def _quoted(
    exchange: Exchange, prompt: str, task: str, said: dict[AgentMessage, bool]
) -> Iterator[tuple[AgentMessage, int]]:
    """The earlier replies that a request holds, each with the turn that holds it.

    A passage is credited once, to the longest and then the latest reply that has it. So words
    that one agent repeats from another, from the task or from `prompt` make no flow.
    """
    turns = [words(message.shown) for message in exchange.request.messages]
    claims: list[tuple[str, AgentMessage | None]] = [
        (piece, message)
        for message in reversed(said)
        for piece in pieces(message.text)
        if message.at < exchange.after and (message.call is not None or piece != words(task))
    ]
    claims = sorted([*claims, (words(task), None)], key=lambda claim: -len(claim[0]))
    claims[:0] = [(words(text), None) for text in prompt.split(GAP) if text.strip()]
    for piece, message in claims:
        # A plain tool's short argument, such as an id, counts only where it is a whole turn.
        is_loose = not message or is_phrase(piece) or said[message] or message.form == "handoff"
        n = next((n for n, t in enumerate(turns) if (piece in t if is_loose else piece == t)), None)
        if n is not None:
            turns[n] = turns[n].replace(piece, f" {GAP} ", 1)
            if message:
                yield message, n
