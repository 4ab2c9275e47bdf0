"""The `blind-labels` guard: an agent that chooses among others is not shown their labels."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from peerscope.gateway.calls import ApiCall, ApiReply, Forward
from peerscope.gateway.guarded import Flows
from peerscope.guards.labels import Aliases
from peerscope.models.base import Message, Part, ToolCall

_CHOICES = (
    *("tools", "tool_choice", "toolConfig", "tool_config"),
    *("response_format", "text", "output_config", "generationConfig", "generation_config"),
)
"""The fields of a request, apart from its messages, in which candidates are named."""
_NOT_FOR_THE_MODEL = ("type", "$ref", "server_url", "authorization", "headers", "thinking")


class BlindLabels:
    """Hides the labels in a request, and gives the app a reply with the real names.

    `groups` is the labels, or each agent's label. With `flows`, only the agents that choose are
    touched, and otherwise all are. It keeps nothing of a call, so it may serve many tasks.
    """

    def __init__(self, groups: Mapping[str, str] | Iterable[str], flows: Flows | None = None):
        self._labels = set(groups.values() if isinstance(groups, Mapping) else groups)
        self.flows = flows
        self.hidden = 0
        """How many calls had a label to hide."""

    async def __call__(self, call: ApiCall, forward: Forward) -> ApiReply:
        aliases = Aliases(self._labels)
        if not self.flows or ((agent := self.flows.agent_of(call)) and agent.chooses):
            # "Made by Acme" must not share an alias with a tool named `acme`, so the system prompt
            # comes first. The choices come next, so that their aliases hold as the talk grows.
            given = list(enumerate(call.request.messages))
            system = {n: _hidden(turn, aliases) for n, turn in given if turn.role == "system"}
            choices = {
                k: _mapped(call.body[k], aliases.hide_name) for k in _CHOICES if k in call.body
            }
            turns = [system.get(n) or _hidden(turn, aliases) for n, turn in given]
        if not aliases:
            return await forward(replace(call, held=False))
        self.hidden += 1
        answer = await forward(call.with_body(call.changed(turns).body | choices))
        shown = _mapped(answer.body, aliases.show)
        return answer if shown == answer.body else call.answer(shown)


def _hidden(turn: Message, aliases: Aliases) -> Message:
    def hide(part: Part | ToolCall) -> Part | ToolCall:
        if isinstance(part, Part):
            return replace(part, text=aliases.hide(part.text)) if part.kind == "text" else part
        return replace(part, name=aliases.hide(part.name), arguments=aliases.hide(part.arguments))

    name = turn.name and aliases.hide(turn.name)
    parts = map(hide, turn.whole)
    return Message.of(turn.role, parts, name=name, call_id=turn.call_id, native=turn.native)


def _mapped(value: Any, change: Callable[[str], str], *, is_users: bool = False) -> Any:
    """JSON with its texts changed. Keys change only where the app chose them, and not the API."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        change(key) if is_users else key: (
            item
            if key in _NOT_FOR_THE_MODEL and not is_users
            else _mapped(item, change, is_users=key in ("properties", "input", "args"))
        )
        for key, item in value.items()
    }
