"""The dialect of Anthropic's Messages API, which has neither log probabilities nor seeds."""

from collections.abc import Sequence
from dataclasses import replace

from peerscope.models.base import THINKING_TOKENS, ModelSettings, Reply, Request, Tool, with_calls
from peerscope.models.served.caching import with_breakpoints
from peerscope.models.served.dialect import Dialect
from peerscope.models.served.failures import Refused
from peerscope.models.thinking import cannot_switch
from peerscope.models.values import Json, dig, merged, without
from peerscope.models.wire import ANTHROPIC, ApiRequest, Format

# Each mode's values of `thinking`: the usual one, and the one to try if that is refused.
_SWITCHES: dict[str, list[Json | None]] = {
    "auto": [None],
    "on": [{"type": "adaptive"}, {"type": "enabled", "budget_tokens": THINKING_TOKENS}],
    "off": [{"type": "disabled"}, {"type": "between_tools"}],
}


class ClaudeDialect(Dialect):
    @classmethod
    def at_first(cls, model: str, settings: ModelSettings, *, hosted: bool) -> Dialect:
        extra = settings.extra_body
        reasons = settings.reasons(dig(extra, "thinking", "type") not in (None, "disabled"))
        return cls(model, extra, settings.thinking, reasons, "anthropic", top_logprobs=0)

    def api(self, request: Request) -> Format:
        return ANTHROPIC

    def body(self, request: Request, *, capped: bool = True, token_ids: Sequence[int] = ()) -> Json:
        # The API refuses an empty block, and most models a system turn after the first.
        said = [m for m in request.messages if m.content.strip() or m.parts or m.role == "tool"]
        said.sort(key=lambda message: message.role != "system")
        messages = with_calls(with_breakpoints(said, ("system", "user", "assistant", "tool")))
        # It also refuses the result of a tool that is not declared.
        used = sorted({call.name for message in messages for call in message.tool_calls})
        barred = tuple(Tool(name, "", {"type": "object", "properties": {}}) for name in used)
        sends_temperature = request.temperature != 1 and "temperature" not in self.refused
        asked = ApiRequest(
            self.model,
            tuple(messages),
            tools=request.tools or barred,
            max_tokens=self.cap(request),
            temperature=request.temperature if sends_temperature else None,
            schema=self.schema(request),
        )
        more = {
            "thinking": self._switch,
            "tool_choice": {"type": "none"} if barred and not request.tools else None,
        }
        return without(merged(ANTHROPIC.write_request(asked) | more, self.extra))

    def read(self, reply: Reply, request: Request) -> Reply:
        if dig(self._switch, "type") == "between_tools":
            # In this mode a thinking block is a note on its progress, and no reasoning.
            reply = replace(reply, reasoning="", reasoned=False)
        return super().read(reply, request)

    def after(self, refused: Refused, request: Request, sent: Json) -> Dialect:
        ours = {name for name in sent if name not in self.extra and refused.mentions(name)}
        if "temperature" in ours:
            return self._without("temperature")
        if "thinking" not in ours:
            return self._without("structure") if self.schema(request) else self
        if "thinking" in self.refused:
            raise cannot_switch(self.thinking, str(refused)) from None
        return self._without("thinking")

    @property
    def _switch(self) -> Json | None:
        return self.extra.get("thinking", _SWITCHES[self.thinking]["thinking" in self.refused])

    @property
    def _thinking_tokens(self) -> int:
        return int(dig(self._switch, "budget_tokens") or THINKING_TOKENS)
