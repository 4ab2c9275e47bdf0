"""A model behind OpenAI's APIs: Chat Completions, or Responses where it needs that."""

import asyncio
import logging
from dataclasses import replace

from peerscope.errors import InputError, RunStopped
from peerscope.models.base import ModelSettings, Reply, Request, TransientError, merge_turns
from peerscope.models.served.address import Address
from peerscope.models.served.dialect import (
    CAP_FIELDS,
    TEMPLATE_FIELD,
    recognise,
    with_extra,
)
from peerscope.models.served.failures import Refused
from peerscope.models.served.model import ServedModel
from peerscope.models.served.replies import BLANK, named_as_reasoning, until_not_blank, with_scores
from peerscope.models.served.truncation import TruncationGuard
from peerscope.models.thinking import Switch, Trial, find_switch, trials
from peerscope.models.wire import CHAT, RESPONSES, ApiRequest
from peerscope.models.wire.values import Json, dig

log = logging.getLogger("peerscope")


class ChatModel(ServedModel):
    """Asks for one sample in each call, with its own seed: servers disagree about `n`."""

    def __init__(self, address: Address, settings: ModelSettings) -> None:
        switched_off = settings.extra_body.get("reasoning_effort") == "none"
        reasons = named_as_reasoning(address.model) and not switched_off
        super().__init__(address, settings, reasons=reasons)
        self._url = address.endpoints[0].url
        if self._hosted:
            self._dialect = replace(self._dialect, software="openai", cap_field=CAP_FIELDS[1])
        self._guard = TruncationGuard(self._name, self._probe)
        self._introduction = asyncio.Lock()
        self._introduced = self._hosted
        self._listed: list[str] = []
        self._answered_as: set[str] = set()
        self._has_scored = self._warned = False

    async def score(self, request: Request) -> Reply:
        if request.prefill:
            raise InputError(f"{self._name} is served, so it cannot score after a prefill.")
        return await until_not_blank(lambda: self._score(request))

    async def _sample(self, request: Request) -> Reply:
        reply, raw = await self._complete(request)
        # Tokens spent up to the cap with nothing to show went on reasoning that is kept hidden.
        spent = reply.usage.output_tokens >= self._dialect.cap(request) / 2
        if _is_blank(reply, raw) and not (spent and reply.finish_reason == "length"):
            reply = replace(reply, finish_reason=BLANK)
        return await self._checked(request, reply, raw)

    async def _score(self, request: Request) -> Reply:
        reply, raw = await self._complete(request)
        reply = await self._checked(request, reply, raw)
        if reply.reasoned:
            self._dialect = replace(self._dialect, reasons=True)
            return reply
        # With no score for any option, the choice is unreadable and the run goes on.
        unreadable = replace(reply, logprobs=(None,) * len(request.options))
        if reply.finish_reason == "refusal":
            return unreadable
        if top := _top_tokens(raw):
            self._has_scored = True
            return with_scores(replace(reply, finish_reason="stop"), top, request.options)
        if _is_blank(reply, raw):
            return replace(unreadable, finish_reason=BLANK)
        # A router gives log probabilities from some of its providers only.
        return replace(reply, finish_reason=BLANK) if raw and self._has_scored else reply

    async def _complete(self, request: Request) -> tuple[Reply, Json]:
        """Send the request, changing it to suit the server for as long as that may help."""
        if not self._introduced:
            await self._introduce()
        capped = True
        while request.kind != "score" or self._dialect.top_logprobs:
            dialect = self._dialect
            body = dialect.body(self._name, request, self._extra)
            if not capped:
                body = {name: value for name, value in body.items() if name not in CAP_FIELDS}
            try:
                return await self._send(body, request)
            except Refused as refused:
                if refused.mentions("could not finish the message"):
                    return Reply(finish_reason="length"), {}
                if refused.overflow and capped and dialect.cap(request) > dialect.least_cap:
                    # vLLM counts the cap against the context. With none, it allows what is left.
                    capped = False
                elif refused.overflow or not self._learn(
                    dialect, dialect.after(refused, request, body)
                ):
                    raise await self._explained(refused) from None
        return Reply(), {}

    async def _send(self, body: Json, request: Request) -> tuple[Reply, Json]:
        api = self._dialect.api(self._name, request)
        # Azure's dated API has Responses beside its deployments, and not under each.
        root = "/../.." if api is RESPONSES and "/openai/deployments/" in self._url else ""
        reply, raw = await self._post(api, body, request, root)
        if reply.finish_reason in ("error", "abort", "failed", "cancelled"):
            raise TransientError(f"{self._name}'s server did not finish its answer")
        self._note_who_answered(str(raw.get("model") or ""))
        return reply, raw

    async def _checked(self, request: Request, reply: Reply, raw: Json) -> Reply:
        """The reply, once it is clear that the model saw the whole prompt."""
        if reply.reasoned is None and self._would_show_reasoning(reply):
            reply = replace(reply, reasoned=False)
        if self._hosted:
            return reply
        ollama = raw.get("system_fingerprint") == "fp_ollama"
        if ollama and request.kind == "generate" and request.temperature and not self._warned:
            self._warned = True
            log.warning(
                f"Ollama samples {self._name} with the model's own top_k and repeat_penalty, which "
                "this API cannot change. For plain sampling, set them to 0 and 1 in a Modelfile."
            )
        may_cut = self._dialect.software in ("other", "openrouter")
        return await self._guard.checked(request, reply, may_cut=may_cut, known_to_cut=ollama)

    def _would_show_reasoning(self, reply: Reply) -> bool:
        if switch := self._dialect.switch:
            return not (switch.thinks and reply.finish_reason == "length")
        return self._hosted and "reasoning_effort" not in self._dialect.refused

    async def _probe(self, request: Request) -> Reply:
        return (await self._complete(request))[0]

    async def _introduce(self) -> None:
        """Find out what software the server is, before anything is sampled from it."""
        async with self._introduction:
            if self._introduced:
                return
            listing = await self._pool.listing()
            self._listed = [str(entry.get("id")) for entry in listing]
            self._dialect = replace(self._dialect, software=recognise(self._url, listing))
            if self._dialect.software == "llama.cpp" and (switch := await self._find_switch()):
                reasons = self._dialect.reasons or switch.thinks
                self._dialect = replace(self._dialect, switch=switch, reasons=reasons)
            self._introduced = True

    async def _find_switch(self) -> Switch | None:
        """The server renders its own template, since its flags may change the default mode."""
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
        body[TEMPLATE_FIELD] = variables
        try:
            rendered = await self._pool.request("/../apply-template", with_extra(body, self._extra))
        except Refused:
            return ""
        return str(rendered["prompt"])

    def _note_who_answered(self, model: str) -> None:
        if not model or model in self._answered_as:
            return
        self._answered_as.add(model)
        if len(self._answered_as) == 2:
            both = " and ".join(sorted(self._answered_as))
            log.warning(f"Calls to {self._name} were answered by different models: {both}.")
        elif self._dialect.software == "llama.cpp" and self._name not in [model, *self._listed]:
            # llama.cpp answers to any name with whatever it has loaded.
            log.warning(f"The server has no model {self._name!r}, and answered with {model}.")


def _is_blank(reply: Reply, raw: Json) -> bool:
    """Null content, with no reasoning, refusal or tool call in its place."""
    said = reply.shown or reply.reasoned or reply.finish_reason == "refusal"
    return bool(raw) and not said and dig(raw, "choices", 0, "message", "content") is None


def _top_tokens(raw: Json) -> list[tuple[str, float | None]]:
    """The likeliest first tokens, from a body of either API."""
    in_chat = dig(raw, "choices", 0, "logprobs", "content")
    top = dig(in_chat or dig(raw, "output", -1, "content", 0, "logprobs"), 0, "top_logprobs")
    return [(str(dig(entry, "token") or ""), dig(entry, "logprob")) for entry in top or ()]
