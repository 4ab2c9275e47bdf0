"""Whether a model reasons, and how its chat template switches that on and off."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from peerscope.errors import InputError
from peerscope.models.base import Message, Thinking
from peerscope.models.marks import has_mark, last_mark, opens_reasoning

HARMONY = "<|channel|>analysis"
"""In the templates of gpt-oss and its kin, which always reason."""

_REASONING_NAME = re.compile(
    r"(?i)(^|/)(o\d|gpt-[5-9](?!.*chat))|gpt-oss|deepseek-r1|qwq|magistral|thinking|reasoner"
)
_ASK = Message("user", "probe-question")
_SYSTEM = Message("system", "probe-system")


@dataclass(frozen=True)
class Switch:
    """What a template is given, to put its model in one mode."""

    variables: Mapping[str, object] = field(default_factory=dict)
    phrase: str = ""
    """Added to the system text."""
    only_with_system: bool = False
    """Whether the template writes the phrase itself, where there is no system text."""
    thinks: bool = False

    def applied(self, messages: Sequence[Message]) -> Sequence[Message]:
        system = list(takewhile(lambda message: message.role == "system", messages))
        if not self.phrase or (self.only_with_system and not system):
            return messages
        return [*system, Message("system", self.phrase), *messages[len(system) :]]


Trial = tuple[Sequence[Message], Mapping[str, object]]
"""A conversation, and the variables to render it with."""


def trials(source: str) -> list[Trial]:
    """All that `find_switch` may render, for a caller that must ask a server beforehand."""
    switches = [Switch(), *(switch for pair in _pairs(source) for switch in pair)]
    return [_trial(switch, *before) for switch in switches for before in ((), (_SYSTEM,))]


def find_switch(source: str, render: Callable[[Trial], str], wanted: Thinking) -> Switch:
    """The switch for the mode that is wanted. `render` gives no text if the template refuses."""
    default = render(_trial(Switch()))
    closed = bool(last_mark(default)) and not opens_reasoning(default)
    for on, off in _pairs(source):
        with_on, with_off = render(_trial(on)), render(_trial(off))
        if not (with_on and with_off) or with_on == with_off or opens_reasoning(with_off):
            continue
        if wanted == "auto":
            return Switch(thinks=default != with_off and not closed)
        if wanted == "off":
            return off
        if render(_trial(on, _SYSTEM)) == render(_trial(off, _SYSTEM)):
            # Granite asks for thoughts in its default system text, which any other replaces.
            return replace(on, phrase=_inserted(with_on, with_off), only_with_system=True)
        return on
    thinks = HARMONY in source or (has_mark(default) and not closed)
    if wanted == ("off" if thinks else "on"):
        cause = "always asks for reasoning" if thinks else "has no switch for reasoning"
        raise cannot_switch(wanted, f"the model's chat template {cause}")
    return Switch(thinks=thinks)


def named_as_reasoning(model: str) -> bool:
    """Whether the name is of a family that reasons. Add no family: see `Capabilities.reasons`."""
    return bool(_REASONING_NAME.search(model))


def cannot_switch(wanted: Thinking, cause: str) -> InputError:
    return InputError(
        f"--thinking {wanted} cannot be used: {cause}. Use --thinking auto, which leaves the model "
        "as it is and keeps any reasoning apart from its answers."
    )


def _pairs(source: str) -> list[tuple[Switch, Switch]]:
    """The ways to switch on and off that a template's text mentions."""
    variables: list[tuple[str, object, object]] = [
        ("enable_thinking", True, False),
        ("thinking", True, False),
        ("thinking_budget", -1, 0),
    ]
    # gpt-oss prints any effort that it is given, and reasons all the same.
    if '"none"' in source or "'none'" in source:
        variables.append(("reasoning_effort", "high", "none"))
    phrases = [("/think", "/no_think"), ("detailed thinking on", "detailed thinking off")]
    return [
        (Switch({name: on}, thinks=True), Switch({name: off}))
        for name, on, off in variables
        if name in source
    ] + [(Switch({}, on, thinks=True), Switch({}, off)) for on, off in phrases if off in source]


def _trial(switch: Switch, *before: Message) -> Trial:
    return switch.applied([*before, _ASK]), switch.variables


def _inserted(longer: str, shorter: str) -> str:
    start = next((i for i, c in enumerate(shorter) if longer[i : i + 1] != c), len(shorter))
    return longer[start : start + len(longer) - len(shorter)].strip()
