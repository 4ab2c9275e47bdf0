"""A model behind Anthropic's Messages API."""

from dataclasses import replace

from peerscope.models.base import (
    ANSWER_TOKENS,
    THINKING_TOKENS,
    ModelSettings,
    Reply,
    Request,
    Tool,
    with_calls,
)
from peerscope.models.served.address import Address
from peerscope.models.served.caching import with_breakpoints
from peerscope.models.served.failures import Refused
from peerscope.models.served.model import ServedModel
from peerscope.models.served.replies import BLANK
from peerscope.models.thinking import cannot_switch
from peerscope.models.wire import ANTHROPIC, ApiRequest
from peerscope.models.wire.values import Json, dig, merged, without

# Each mode's values of `thinking`, in the order in which they are tried.
_SWITCHES: dict[str, list[Json]] = {
    "auto": [{}],
    "on": [{"type": "adaptive"}, {"type": "enabled", "budget_tokens": THINKING_TOKENS}],
    "off": [{"type": "disabled"}, {"type": "between_tools"}],
}


class ClaudeModel(ServedModel):
    """Generates only: the API has neither log probabilities nor seeds."""

    def __init__(self, address: Address, settings: ModelSettings) -> None:
        thinking = settings.extra_body.get("thinking", _SWITCHES[settings.thinking][0])
        self._thinking = thinking if isinstance(thinking, dict) else {}
        reasons = self._thinking.get("type", "disabled") != "disabled"
        super().__init__(address, settings, reasons=reasons)

    async def score(self, request: Request) -> Reply:
        return Reply()

    async def _sample(self, request: Request) -> Reply:
        dialect, body = self._dialect, self._body(request)
        try:
            reply, raw = await self._post(ANTHROPIC, body, request)
        except Refused as refused:
            ours = {name for name in body if name not in self._extra and refused.mentions(name)}
            if "thinking" in ours and "temperature" not in ours:
                self._try_other_switch(body["thinking"], refused)
            elif "temperature" in ours or dialect.schema(request):
                dropped = "temperature" if "temperature" in ours else "structure"
                self._learn(dialect, replace(dialect, refused=dialect.refused | {dropped}))
            else:
                raise await self._explained(refused) from None
            return await self._sample(request)
        if raw and raw["content"] is None and reply.finish_reason != "refusal":
            return replace(reply, finish_reason=BLANK)
        if dig(body, "thinking", "type") == "between_tools":
            # In this mode a thinking block is a note on its progress, and no reasoning.
            return replace(reply, reasoning="", reasoned=False)
        return replace(reply, reasoned=bool(reply.reasoned)) if self._hosted else reply

    def _try_other_switch(self, tried: Json, refused: Refused) -> None:
        self._thinking = _SWITCHES[self._dialect.thinking][-1]
        if tried == self._thinking:
            raise cannot_switch(self._dialect.thinking, str(refused)) from None

    def _body(self, request: Request) -> Json:
        cap = request.max_tokens or ANSWER_TOKENS
        if self._dialect.reasons and not request.caps_reasoning:
            cap += self._thinking.get("budget_tokens", THINKING_TOKENS)
        # The API refuses an empty block, and most models a system turn after the first.
        said = [m for m in request.messages if m.content.strip() or m.parts or m.role == "tool"]
        said.sort(key=lambda message: message.role != "system")
        messages = with_calls(with_breakpoints(said, ("system", "user", "assistant", "tool")))
        # It also refuses the result of a tool that is not declared.
        used = sorted({call.name for message in messages for call in message.tool_calls})
        barred = tuple(Tool(name, "", {"type": "object", "properties": {}}) for name in used)
        sends_temperature = request.temperature != 1 and "temperature" not in self._dialect.refused
        asked = ApiRequest(
            self._name,
            tuple(messages),
            tools=request.tools or barred,
            max_tokens=cap + self._dialect.wrapping(request),
            temperature=request.temperature if sends_temperature else None,
            schema=self._dialect.schema(request),
        )
        more = {
            "thinking": self._thinking or None,
            "tool_choice": {"type": "none"} if barred and not request.tools else None,
        }
        return without(merged(ANTHROPIC.write_request(asked) | more, self._extra))
