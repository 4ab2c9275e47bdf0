"""Renders a conversation with a model's chat template, whichever roles that allows."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from peerscope.errors import InputError, first_line
from peerscope.models.base import Message, Thinking, Tool, fold_system, merge_turns, with_calls
from peerscope.models.marks import last_mark, opens_reasoning
from peerscope.models.thinking import HARMONY, Switch, Trial, find_switch
from peerscope.models.values import as_object, without

# Some templates print today's date, which would make one request differ from day to day.
_TODAY = datetime(2025, 1, 1)
_DATE_CALL = re.compile(r"""strftime_now\(\s*(["'])(?P<format>.*?)\1\s*\)""")
_TRANSCRIPT = (
    "{{ bos_token or '' }}"
    "{% for m in messages %}{{ m.role | capitalize }}:\n{{ m.content }}\n\n{% endfor %}"
    "{% if add_generation_prompt %}Assistant:\n{% endif %}"
)
TRANSCRIPT_STOP = "\nUser:"
_ASK = Message("user", "probe-question")


class ChatTemplate:
    """A tokenizer's template, or a plain transcript where it has none."""

    def __init__(self, tokenizer: Any, thinking: Thinking = "auto") -> None:
        self._tokenizer = tokenizer
        self.is_transcript = not tokenizer.chat_template
        source = _TRANSCRIPT if self.is_transcript else tokenizer.get_chat_template()
        self.source = _DATE_CALL.sub(lambda call: repr(_TODAY.strftime(call["format"])), source)
        # A template may refuse a role, or silently leave its turns out.
        system = Message("system", "probe-system")
        result = Message("tool", "probe-result", "probe_tool")
        self._has_system = system.content in self._try(([system, _ASK], {}))
        with_tool = self._try(([_ASK, result], {}))
        self._has_tools = result.content in with_tool and "probe_tool" in with_tool
        # Mistral's put the system text in the last turn, and only if that is the user's.
        self._keeps_system = system.content in self._try(([system, _ASK, result], {}))
        probe = Tool("probe_function", "A probe.", {"type": "object", "properties": {}})
        self._takes_tools = probe.name in self._try(([_ASK], {"tools": [probe.as_function()]}))
        self.switch = Switch()
        opening = self.render([_ASK])
        self.reasons = (
            opening.rstrip().endswith(("<think>", "[THINK]"))
            or HARMONY in self.source
            or self._apply([_ASK], enable_thinking=False) != opening
        )
        """For `Capabilities.reasons`, so add no template to it. `switch` knows more of them."""
        self.switch = find_switch(self.source, self._try, thinking)

    def render(self, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> str:
        """The text up to where the model's reply starts."""
        variables: dict[str, Any] = dict(self.switch.variables)
        if tools and not self._takes_tools:
            raise InputError(
                "The model's chat template leaves tools out, so the model could never call one. "
                "Use a model that was trained to call tools, or --decide text."
            )
        if tools:
            variables["tools"] = [tool.as_function() for tool in tools]
        if self.switch.phrase:
            # A phrase counts only in the system turn, and just the first of several stays one.
            messages = merge_turns(self.switch.applied(messages))
        ends_in_tool = self._has_tools and messages and messages[-1].role == "tool"
        system = self._has_system and (self._keeps_system or not ends_in_tool)
        # Templates that take a system turn at the start often drop later ones.
        turns = []
        for i, message in enumerate(messages):
            allowed = {"system": system and i == 0, "tool": self._has_tools}
            turns += [message] if allowed.get(message.role, True) else fold_system([message])
        folded, failures = fold_system(messages), []
        for attempt in (merge_turns(turns), folded, [Message("user", ""), *folded]):
            try:
                return self._apply(attempt, **variables)
            except Exception as error:  # A template is a program, and may raise anything.
                failures.append(error)
        raise InputError(
            f"The model's chat template refused a conversation: {first_line(failures[0])}. "
            "Correct chat_template.jinja in a copy of the model's folder."
        )

    def thinks(self, messages: Sequence[Message]) -> bool:
        """Whether the model is left to think. The user's own system text may switch that off."""
        if not self.switch.thinks:
            return False
        prompt = self.render(messages)
        return opens_reasoning(prompt) or not last_mark(prompt)

    def after_reply(self) -> str:
        """What the template writes after the assistant's turn."""
        text = self._try(([_ASK, Message("assistant", "probe-reply"), _ASK], {}))
        return text.partition("probe-reply")[2].partition(_ASK.content)[0]

    def _try(self, trial: Trial) -> str:
        try:
            return self._apply(merge_turns(trial[0]), **trial[1])
        except Exception:
            return ""

    def _apply(self, messages: Sequence[Message], **variables: object) -> str:
        text: str = self._tokenizer.apply_chat_template(
            [_as_dict(message) for message in with_calls(messages)],
            chat_template=self.source,
            tokenize=False,
            add_generation_prompt=True,
            **variables,
        )
        return text


def _as_dict(message: Message) -> dict[str, Any]:
    calls = [
        {
            "id": c.id,
            "type": "function",
            "function": {"name": c.name, "arguments": as_object(c.arguments)},
        }
        for c in message.tool_calls
    ]
    more = {"name": message.name, "tool_call_id": message.call_id, "tool_calls": calls}
    return {"role": message.role, "content": message.content} | without(more)
