"""The back end for every served model. A `Dialect` holds what differs between servers."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from peerscope.errors import InputError, RunStopped
from peerscope.models.base import (
    Capabilities,
    ModelSettings,
    Profile,
    Reply,
    Request,
    TransientError,
    Usage,
    merge_turns,
)
from peerscope.models.reading.parts import take_apart
from peerscope.models.served.address import Address
from peerscope.models.served.claude import ClaudeDialect
from peerscope.models.served.dialect import TEMPLATE_FIELD, Dialect, recognise
from peerscope.models.served.failures import Refused, explain
from peerscope.models.served.pool import Pool
from peerscope.models.served.scores import top_tokens, with_scores
from peerscope.models.served.truncation import TruncationGuard
from peerscope.models.thinking import Switch, Trial, find_switch, trials
from peerscope.models.values import Json, dig
from peerscope.models.wire import CHAT, RESPONSES, ApiRequest, WireError

log = logging.getLogger("peerscope")

Post = Callable[[str, Json, Request, int], Awaitable[Json]]
"""Another way to the server, given a path, a body, its request and the cap on its reply."""

_CALLS_PER_SERVER = 8
# Where a fifth of all replies are blank by fault, one call in 400,000 stays so.
_TRIES = 8
# Extra fields may tune a call, but not change what is asked or how it is answered.
_RESERVED = ("model", "messages", "input", "system", "stream", "n", "seed")


class ServedModel:
    """Asks for one sample in each call, with its own seed, since servers disagree about `n`."""

    profile = Profile()

    def __init__(self, address: Address, settings: ModelSettings) -> None:
        for name in _RESERVED:
            if settings.extra_body.get(name) is not None:
                raise InputError(f"Peerscope sets the request field {name!r} itself. Leave it out.")
        self._name, self._url = address.model, address.endpoints[0].url
        self._hosted = all(endpoint.hosted for endpoint in address.endpoints)
        self._pool = Pool(address, settings.timeout)
        self.batch_api = self._pool.batch_api
        kind = ClaudeDialect if address.provider == "anthropic" else Dialect
        self._dialect = kind.at_first(self._name, settings, hosted=self._hosted)
        self._guard = TruncationGuard(self._name, self._probe)
        self._identifying = asyncio.Lock()
        self._listed: list[str] | None = None
        self._tokens: dict[tuple[str, ...], list[int]] = {}
        self._answered_as: set[str] = set()
        self._has_scored = self._warned = False
        self.identity = address.identity(settings)
        self.capabilities = Capabilities(
            "token" if self._dialect.top_logprobs else "none",
            self._dialect.reasons,
            _CALLS_PER_SERVER * len(address.endpoints),
        )

    async def generate(self, request: Request, post: Post | None = None) -> Reply:
        return await _repeat(partial(self._sample, post), request)

    async def score(self, request: Request, post: Post | None = None) -> Reply:
        if request.prefill:
            raise InputError(f"{self._name} is served, so it cannot score after a prefill.")
        return await _repeat(partial(self._score, post), request)

    async def close(self) -> None:
        await self._pool.close()

    async def _sample(self, post: Post | None, request: Request) -> tuple[Reply, bool]:
        """A reply, and whether to ask again: it is blank, or it lacked room for its reasoning."""
        had_room = self._dialect.reasons or request.caps_reasoning
        reply, raw = await self._ask(request, post)
        cut_off = reply.finish_reason == "length"
        # Tokens spent up to the cap with nothing to show went on reasoning that is kept hidden.
        hidden = cut_off and reply.usage.output_tokens >= self._dialect.cap(request) / 2
        lacked_room = cut_off and bool(reply.reasoned) and not had_room
        return reply, lacked_room or (_is_blank(reply, raw) and not hidden)

    async def _score(self, post: Post | None, request: Request) -> tuple[Reply, bool]:
        """A reply with scores if there are any, and whether to ask again for them."""
        reply, raw = await self._ask(request, post)
        top = top_tokens(raw)
        self._has_scored |= bool(top) and not reply.reasoned
        if top or reply.reasoned or reply.finish_reason == "refusal":
            return with_scores(reply, top, request.options), False
        if _is_blank(reply, raw):
            return replace(reply, logprobs=(None,) * len(request.options)), True
        # A router gives log probabilities from some of its providers only.
        return reply, bool(raw) and self._has_scored

    async def _ask(self, request: Request, post: Post | None) -> tuple[Reply, Json]:
        """A reply and its body, once it is clear that the model saw the whole prompt."""
        reply, raw = await self._negotiate(request, post)
        if reply.reasoned:
            self._dialect = replace(self._dialect, reasons=True)
        elif self._would_show_reasoning(reply):
            reply = replace(reply, reasoned=False)
        if self._dialect.is_providers_own:
            return reply, raw
        ollama = raw.get("system_fingerprint") == "fp_ollama"
        if ollama and request.kind == "generate" and request.temperature and not self._warned:
            self._warned = True
            log.warning(
                f"Ollama samples {self._name} with the model's own top_k and repeat_penalty, which "
                "this API cannot change. For plain sampling, set them to 0 and 1 in a Modelfile."
            )
        may_cut = self._dialect.software in ("other", "openrouter")
        return await self._guard.checked(request, reply, may_cut=may_cut, known_to_cut=ollama), raw

    def _would_show_reasoning(self, reply: Reply) -> bool:
        if switch := self._dialect.switch:
            return not (switch.thinks and reply.finish_reason == "length")
        return self._hosted and "reasoning_effort" not in self._dialect.refused

    async def _probe(self, request: Request) -> Reply:
        return (await self._negotiate(request))[0]

    async def _negotiate(self, request: Request, post: Post | None = None) -> tuple[Reply, Json]:
        """Send the request, changing it to suit the server for as long as that may help."""
        await self._identify_server()
        capped, token_ids = True, await self._token_ids(request)
        while request.kind != "score" or self._dialect.top_logprobs:
            tried = self._dialect
            body = tried.body(request, capped=capped, token_ids=token_ids)
            try:
                return await self._send(tried, body, request, post)
            except Refused as refused:
                if refused.filtered:  # The prompt loses its own reply, and the run goes on.
                    return Reply(finish_reason="refusal"), {}
                if refused.mentions("could not finish the message"):
                    return Reply(finish_reason="length"), {}
                if refused.overflow and capped and tried.cap(request) > tried.least_cap:
                    # vLLM counts the cap against the context. With none, it allows what is left.
                    capped = False
                    continue
                # Another call may have learnt something since this one was sent.
                if self._dialect == tried and not refused.overflow:
                    self._dialect = tried.after(refused, request, body)
                    self._dialect.announce(tried)
                if self._dialect == tried or refused.overflow:
                    raise await self._explained(refused) from None
        return Reply(), {}

    async def _send(
        self, dialect: Dialect, body: Json, request: Request, post: Post | None
    ) -> tuple[Reply, Json]:
        api = dialect.api(request)
        # Azure's dated API has Responses beside its deployments, and not under each.
        root = "/../.." if api is RESPONSES and "/openai/deployments/" in self._url else ""
        if post:
            raw = await post(api.path, body, request, dialect.cap(request))
            # The command that sent the batch may have learnt to use the other API.
            api = RESPONSES if raw.get("object") == "response" else api
        else:
            raw = await self._pool.request(root + api.path, body, request.messages)
        try:
            reply = dialect.read(take_apart(api.read_reply(raw), request.tools), request)
        except WireError as error:
            raise TransientError(f"{self._name}'s server sent no reply. {error}") from None
        if reply.finish_reason in ("error", "abort", "failed", "cancelled"):
            raise TransientError(f"{self._name}'s server did not finish its answer")
        self._note_who_answered(str(raw.get("model") or ""))
        # Signatures are needed only to go on from a tool call, and would double the journal.
        return reply if reply.tool_calls else replace(reply, turn=None), raw

    async def _explained(self, refused: Refused) -> InputError:
        listing = []
        if refused.unknown_model:
            with suppress(TransientError):
                listing = await self._pool.listing()
        return explain(refused, self._name, [str(entry.get("id")) for entry in listing])

    async def _identify_server(self) -> None:
        """Find out what software the server is, before anything is sampled from it."""
        async with self._identifying:
            if self._listed is not None or self._dialect.is_providers_own:
                return
            listing = await self._pool.listing()
            self._dialect = self._dialect.of_software(recognise(self._url, listing))
            if self._dialect.software == "llama.cpp" and (switch := await self._find_switch()):
                reasons = self._dialect.reasons or switch.thinks
                self._dialect = replace(self._dialect, switch=switch, reasons=reasons)
            self._listed = [str(entry.get("id")) for entry in listing]

    async def _token_ids(self, request: Request) -> list[int]:
        """For vLLM to score: each option's tokens after a space, and on a new line."""
        options = request.options
        are_tokens = all(len(option) == 1 and option.isascii() for option in options)
        if (self._dialect.software, request.kind, are_tokens) != ("vllm", "score", True):
            return []
        async with self._identifying:
            if options not in self._tokens:
                text = "".join(f"\n{option} {option}" for option in options)
                asked = {"model": self._name, "prompt": text, "add_special_tokens": False}
                tokens: list[int] = []
                with suppress(Refused, RunStopped, TransientError):  # A proxy may pass only /v1.
                    tokens = (await self._pool.request("/../tokenize", asked)).get("tokens") or []
                self._tokens[options] = sorted(set(tokens))
        return self._tokens[options]

    async def _find_switch(self) -> Switch | None:
        """Have llama.cpp render its own template, since its flags may change the default mode."""
        try:
            source = (await self._pool.request("/../props"))["chat_template"]
            asked = trials(source)
            prompts = [await self._rendered(trial) for trial in asked]
        except (Refused, RunStopped, TransientError, KeyError, TypeError):
            return None
        if not prompts[0]:
            return None
        return find_switch(source, lambda t: prompts[asked.index(t)], self._dialect.thinking)

    async def _rendered(self, trial: Trial) -> str:
        messages, variables = trial
        body = CHAT.write_request(ApiRequest(self._name, tuple(merge_turns(messages))))
        body = self._dialect.with_extra(body | {TEMPLATE_FIELD: variables})
        with suppress(Refused):
            return str((await self._pool.request("/../apply-template", body))["prompt"])
        return ""

    def _note_who_answered(self, model: str) -> None:
        if not model or model in self._answered_as:
            return
        self._answered_as.add(model)
        is_known = self._name in [model, *(self._listed or ())]
        if len(self._answered_as) == 2:
            both = " and ".join(sorted(self._answered_as))
            log.warning(f"Calls to {self._name} were answered by different models: {both}.")
        elif self._dialect.software == "llama.cpp" and not is_known:
            # llama.cpp answers to any name with whatever it has loaded.
            log.warning(f"The server has no model {self._name!r}, and answered with {model}.")


async def _repeat(
    attempt: Callable[[Request], Awaitable[tuple[Reply, bool]]], request: Request
) -> Reply:
    """The first reply that need not be asked for again, charged for all the attempts.

    A blank reply is most often a server's fault. One that stays blank is the model's own: it is
    flagged as cut off, and the run goes on.
    """
    spent = Usage()
    for number in range(_TRIES):
        await asyncio.sleep(0.02 * number)
        reply, again = await attempt(request)
        spent += reply.usage
        if not again:
            return replace(reply, usage=spent)
    return replace(reply, usage=spent, finish_reason="length")


def _is_blank(reply: Reply, raw: Json) -> bool:
    """Whether the content is null, with no reasoning, refusal or tool call in its place."""
    said = reply.shown or reply.reasoned or reply.finish_reason == "refusal"
    content = raw.get("content", dig(raw, "choices", 0, "message", "content"))
    return bool(raw) and not said and content is None
