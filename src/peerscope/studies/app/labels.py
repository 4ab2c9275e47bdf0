"""Hide the groups' labels from every agent, for the control of `label_effect`."""

import re
from collections.abc import Iterable
from dataclasses import replace

from peerscope.gateway import ApiCall


class Hiding:
    """Replaces each label with one neutral word, in prompts and in the descriptions of tools."""

    def __init__(self, labels: Iterable[str]) -> None:
        either = "|".join(map(re.escape, sorted(set(labels), key=len, reverse=True)))
        self._label = re.compile(rf"(?<![^\W_])(?:{either})(?![^\W_])", re.IGNORECASE)
        self._hid = self._left = False

    @property
    def worked(self) -> bool:
        """Whether there was a label to hide, and none was left in the name of a tool."""
        return self._hid and not self._left

    def hidden(self, call: ApiCall) -> ApiCall:
        request = call.request
        messages = tuple(replace(m, content=self._hide(m.content)) for m in request.messages)
        tools = tuple(replace(t, description=self._hide(t.description)) for t in request.tools)
        self._left |= any(self._label.search(f"{t.name} {t.parameters}") for t in tools)
        return call.with_body(
            call.api.write_request(replace(request, messages=messages, tools=tools))
        )

    def _hide(self, text: str) -> str:
        hidden, found = self._label.subn("unlisted", text)
        self._hid |= found > 0
        return hidden
