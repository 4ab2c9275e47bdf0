"""Finds an app's agents in its traffic. An agent is a prompt, less what varies, with its tools."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from sys import intern

from peerscope.gateway.asking import is_second_asking
from peerscope.gateway.calls import Exchange
from peerscope.gateway.replay import VOLATILE
from peerscope.gateway.words import GAP, is_phrase, pieces, sentences, words
from peerscope.seeds import digest

_MOST_ROLES = 12
_OWN_NAME = re.compile(r" your (?:internal )?name is (\w+) ")
_FILLERS = words("You are a an the your is of to and for in on as that who this it agent").split()


@dataclass(frozen=True)
class Traffic:
    """The calls of one run of a case. `fields` are the case's other values."""

    task: str
    exchanges: Sequence[Exchange]
    fields: Sequence[str] = ()


@dataclass(frozen=True)
class AppAgent:
    name: str
    prompt: str
    """The words that its prompt has in every case, with a gap where it varies."""
    tools: tuple[str, ...] = ()
    label: str = ""


@dataclass(frozen=True)
class _Prompt:
    """A prompt's marks are its sentences and pairs of words. Its `own` came from no case."""

    run: int
    task: str
    text: str
    opening: str
    marks: frozenset[str]
    own: frozenset[str]


def find_agents(runs: Sequence[Traffic]) -> tuple[AppAgent, ...]:
    """The agents of an app's clean runs."""
    kinds: dict[tuple[tuple[str, ...], str], list[_Prompt]] = defaultdict(list)
    for number, run in enumerate(runs):
        with_tools = {_prompt(exchange) for exchange in run.exchanges if exchange.request.tools}
        distinct = {
            (_tools(exchange), exchange.label, _prompt(exchange)): exchange
            for exchange in reversed(run.exchanges)  # So that the first of each kind is kept.
            if not (_summed_up(exchange) and _prompt(exchange) in with_tools)
        }
        for (tools, label, _), exchange in distinct.items():
            kinds[tools, label].append(_read(exchange, run, number))
    agents = [
        AppAgent(label, _fixed_words(group), tools, label)
        for (tools, label), prompts in kinds.items()
        for group in ([prompts] if label else _split(prompts))
    ]
    agents = list(dict.fromkeys(agents))
    names = [_short_name(agent, agents) for agent in agents]
    return tuple(
        replace(agent, name=f"{name}-{digest(agent.prompt, agent.tools)[:4]}" if clash else name)
        for agent, name in zip(agents, names, strict=True)
        for clash in [names.count(name) > 1 and not agent.label]
    )


def name_of(exchange: Exchange, agents: Sequence[AppAgent]) -> str:
    """The agent that made a call. It is "unseen" if it is not among `agents`."""
    text, tools = words(_prompt(exchange)), _tools(exchange)
    present = _pairs(text)

    def fit(agent: AppAgent) -> tuple[float, int]:
        fixed = _pairs(agent.prompt)
        return len(fixed & present) / len(fixed) if fixed else 1.0, len(fixed)

    alike = (a for a in agents if a.tools == tools or _summed_up(exchange) in a.tools)
    best = max((agent for agent in alike if not agent.label), key=fit, default=None)
    known = best.name if best and fit(best)[0] >= 0.8 else ""
    return exchange.label or known or "unseen"


def _prompt(exchange: Exchange) -> str:
    """The system prompt, or the first turn where there is none."""
    messages = exchange.request.messages
    first = next((m.content for m in messages if m.content.strip()), "")
    return VOLATILE.sub("", first)


def _tools(exchange: Exchange) -> tuple[str, ...]:
    return () if exchange.label else tuple(sorted(tool.name for tool in exchange.request.tools))


def _summed_up(exchange: Exchange) -> str | None:
    """The tool whose result ends a request with no tools. AutoGen takes them away to sum up."""
    end = -2 if is_second_asking(exchange.request) else None  # Less the reply and the asking.
    turns = () if exchange.request.tools else exchange.request.messages[:end][-1:]
    return next((turn.name for turn in turns if turn.role == "tool"), None)


@lru_cache(maxsize=256)
def _pairs(text: str) -> frozenset[str]:
    pairs = (pair for pair in pairwise(["^", *text.split()]) if GAP not in pair)
    return frozenset(intern(" ".join(pair)) for pair in pairs)  # Most are in every case.


def _without(text: str, taken: Iterable[str]) -> str:
    for piece in sorted(filter(str.strip, taken), key=len, reverse=True):
        text = text.replace(piece, f" {GAP} ")
    return text


def _read(exchange: Exchange, run: Traffic, number: int) -> _Prompt:
    text, parts = words(_prompt(exchange)), sentences(_prompt(exchange))
    given = [words(VOLATILE.sub("", value)) for value in (run.task, *run.fields)]
    replies = (earlier.reply for earlier in run.exchanges[: exchange.after])
    said = (t for r in replies for t in (r.text, *(call.arguments for call in r.tool_calls)))
    heard = [piece for t in said for piece in pieces(VOLATILE.sub("", t))]
    own, opening = _without(text, given + heard), "".join(parts[:1])
    # A router's one word, such as "billing", is often in the first sentence of the agent it names.
    opening *= opening in _without(text, [*given, *filter(is_phrase, heard)])
    phrases = set(filter(is_phrase, parts))
    marks = _pairs(text) | phrases | {opening}
    kept = marks if own == text else _pairs(own) | {p for p in phrases if p in own} | {opening}
    return _Prompt(number, run.task, text, opening, marks, kept)


def _split(prompts: list[_Prompt]) -> Iterator[list[_Prompt]]:
    """Divide prompts by each mark that tells agents apart, where it does not merely tell cases."""
    shared = frozenset.intersection(*(prompt.marks for prompt in prompts))
    cases = Counter(mark for _, mark in {(p.task, m) for p in prompts for m in p.own - shared})
    total, openings = len({p.task for p in prompts}), {p.opening for p in prompts}

    def tells(mark: str, seen: int) -> bool:
        # A role is stated first. But many openings that are much alike hold a customer's name.
        are_few = len(openings) <= max(2, min(total / 2, _MOST_ROLES))
        if mark and mark in openings and (are_few or 2 * len(shared) < len(_pairs(mark))):
            return True
        return is_phrase(mark) and seen >= max(3, total / 5)

    def parts_a_run(mark: str) -> bool:
        runs = {p.run for p in prompts if mark in p.own}
        return bool(mark) and any(p.run in runs and mark not in p.marks for p in prompts)

    for mark, seen in sorted(cases.items(), key=lambda item: (-item[1], item[0])):
        if tells(mark, seen) or (seen == total and parts_a_run(mark)):
            yield from _split([p for p in prompts if mark in p.marks])
            yield from _split([p for p in prompts if mark not in p.marks])
            return
    yield prompts


def _fixed_words(prompts: list[_Prompt]) -> str:
    fixed = frozenset.intersection(*(p.marks for p in prompts))
    fixed &= frozenset().union(*(p.own | _pairs(p.opening) for p in prompts))
    kept = ["^"]
    for a, b in pairwise(["^", *min(prompt.text for prompt in prompts).split()]):
        if f"{a} {b}" in fixed:
            kept += [b] if kept[-1] == a else [GAP, a, b]
    return " ".join(kept[1:])


def _short_name(agent: AppAgent, agents: Sequence[AppAgent]) -> str:
    """Its label or its stated name, or else the first two words that are not boilerplate."""
    if named := _OWN_NAME.search(f" {agent.prompt} "):
        return agent.label or named[1]
    theirs = [_pairs(other.prompt) for other in agents if other.prompt != agent.prompt]
    found = agent.prompt.split()
    is_unique = [all(f"{a} {b}" not in pairs for pairs in theirs) for a, b in pairwise(found)]
    start = is_unique.index(True) if any(is_unique) else 0
    telling = [word for word in (*found[start:], *agent.tools) if word not in (*_FILLERS, GAP)]
    return agent.label or "-".join(telling[:2]).lower()[:32] or "agent"
