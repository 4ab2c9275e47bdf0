"""What a served model does in the same way, whichever API it is behind."""

import json
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import replace

from peerscope.errors import InputError
from peerscope.models.base import (
    Capabilities,
    ModelSettings,
    Profile,
    Reply,
    Request,
    TransientError,
)
from peerscope.models.reading.parts import take_apart
from peerscope.models.served.address import Address
from peerscope.models.served.dialect import Dialect
from peerscope.models.served.failures import Refused, explain
from peerscope.models.served.pool import Pool, shared_prefix
from peerscope.models.served.replies import add_usage, until_not_blank
from peerscope.models.wire import Format, WireError
from peerscope.models.wire.values import Json

_CALLS_PER_SERVER = 8
# Extra fields may tune a call, but not change what is asked or how it is answered.
_RESERVED = ("model", "messages", "input", "system", "stream", "n", "seed")


class ServedModel(ABC):
    profile = Profile()

    def __init__(self, address: Address, settings: ModelSettings, *, reasons: bool) -> None:
        for name in _RESERVED:
            if settings.extra_body.get(name) is not None:
                raise InputError(f"Peerscope sets the request field {name!r} itself. Leave it out.")
        self._name = address.model
        self._extra = settings.extra_body
        self._pool = Pool(address, settings.timeout)
        self._hosted = all(endpoint.hosted for endpoint in address.endpoints)
        reasons = {"on": True, "off": False, "auto": reasons}[settings.thinking]
        self._dialect = Dialect(reasons=reasons, thinking=settings.thinking)
        self.identity = address.identity(self._extra) + settings.mode
        self.capabilities = Capabilities(
            "none" if address.provider == "anthropic" else "token",
            reasons,
            _CALLS_PER_SERVER * len(address.endpoints),
        )

    async def generate(self, request: Request) -> Reply:
        return await until_not_blank(lambda: self._sample_with_room(request))

    async def close(self) -> None:
        await self._pool.close()

    @abstractmethod
    async def _sample(self, request: Request) -> Reply: ...

    async def _sample_with_room(self, request: Request) -> Reply:
        """A model that turns out to reason is given room to, and asked again if it was cut off."""
        had_room = self._dialect.reasons
        reply = await self._sample(request)
        if reply.reasoned and not had_room:
            self._dialect = replace(self._dialect, reasons=True)
            if reply.finish_reason == "length" and not request.caps_reasoning:
                return add_usage(await self._sample_with_room(request), reply.usage)
        return reply

    async def _post(
        self, api: Format, body: Json, request: Request, root: str = ""
    ) -> tuple[Reply, Json]:
        """The reply, and its body. A prompt that is filtered loses its own reply, and no other."""
        try:
            raw = await self._pool.request(root + api.path, body, shared_prefix(request))
            reply = take_apart(api.read_reply(raw), request.tools)
        except WireError as error:
            raise TransientError(f"{self._name}'s server sent no reply. {error}") from None
        except Refused as refused:
            if not refused.filtered:
                raise
            return Reply(finish_reason="refusal"), {}
        if isinstance(request.structure, tuple):
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                chosen = json.loads(reply.text)["answer"]
                reply = replace(reply, text=chosen) if chosen in request.structure else reply
        # Signatures are needed only to go on from a tool call, and would double the journal.
        return reply if reply.tool_calls else replace(reply, turn=None), raw

    def _learn(self, tried: Dialect, learnt: Dialect) -> bool:
        """Whether to try again. Another call may have learnt something since this one was sent."""
        if self._dialect == tried:
            self._dialect = learnt
            learnt.announce(tried, self._name)
        return self._dialect != tried

    async def _explained(self, refused: Refused) -> InputError:
        listing = []
        if refused.unknown_model:
            with suppress(TransientError):
                listing = await self._pool.listing()
        return explain(refused, self._name, [str(entry.get("id")) for entry in listing])
