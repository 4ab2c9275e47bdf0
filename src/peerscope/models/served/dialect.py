"""How one server wants to be asked, learnt from its list of models and from its refusals."""

import json
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from peerscope.models.base import (
    ANSWER_TOKENS,
    THINKING_TOKENS,
    Message,
    ModelSettings,
    Reply,
    Request,
    Thinking,
    ToolCall,
    fold_system,
    merge_turns,
    with_calls,
)
from peerscope.models.served.caching import with_breakpoints
from peerscope.models.served.failures import Refused
from peerscope.models.thinking import Switch, named_as_reasoning
from peerscope.models.values import Json, merged, without
from peerscope.models.wire import CHAT, RESPONSES, ApiRequest, Format

log = logging.getLogger("peerscope")

Software = Literal[
    "llama.cpp", "vllm", "sglang", "transformers", "openrouter", "openai", "anthropic", "other"
]
_CAP_FIELDS = ("max_tokens", "max_completion_tokens")

# Left alone, these servers cut off unlikely tokens or penalise repeats, and transformers does not
# sample at all. Samples would then come from another distribution than scores do.
_UNCUT = {"top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1}
_GENERATION = {"do_sample": True, "top_k": 0, "repetition_penalty": 1.0}
_PLAIN_SAMPLING: dict[Software, Json] = {
    "llama.cpp": {"top_p": 1, "top_k": 0, "min_p": 0, "repeat_penalty": 1},
    "vllm": _UNCUT,
    "sglang": _UNCUT,
    "transformers": {"top_p": 1, "generation_config": json.dumps(_GENERATION)},
    "openrouter": {"plugins": [{"id": "context-compression", "enabled": False}]},
}
TEMPLATE_FIELD = "chat_template_kwargs"
_IDS_FIELD = "logprob_token_ids"
_CACHE_FIELD = "prompt_cache_options"
_OPTIONAL = (
    *("temperature", "seed", "reasoning_effort", TEMPLATE_FIELD),
    *(name for fields in _PLAIN_SAMPLING.values() for name in fields),
)
_OWNERS: dict[str, Software] = {"llamacpp": "llama.cpp", "vllm": "vllm", "sglang": "sglang"}
_LEAST = re.compile(r"(?:>=|at least|minimum of|greater than or equal to) ?(\d{1,3})\b", re.I)
_ONLY_RESPONSES = re.compile(r"^(gpt-|o\d).*-(pro|deep-research)\b|codex")
# These reason by default, and Chat Completions takes no tools from a model that reasons.
_NEWER_OPENAI = re.compile(r"^gpt-(5\.[6-9]|[6-9])")
_USE_RESPONSES = (
    r"v1/responses|responses (api|endpoint)|not supported in the v1/chat|chatCompletion operation"
)
_WRAPPER_TOKENS = 16
_TOP = 20
# SGLang's chat API takes no token ids, but lists more tokens than OpenAI's does.
_TOP_IN_SGLANG = 128
# Google's documented stand-in, for a call that none of its models made.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


@dataclass(frozen=True)
class Dialect:
    """The fields and roles that a server of OpenAI's APIs accepts for a model."""

    model: str
    extra: Json
    """The user's own fields. A null among them takes a field out."""
    thinking: Thinking
    reasons: bool
    software: Software
    cap_field: str = "max_tokens"
    least_cap: int = 1
    largest_cap: int | None = None
    top_logprobs: int = _TOP
    """Zero once the server has refused log probabilities."""
    refused: frozenset[str] = frozenset()
    """The fields, and the other features of a request, that the server has refused."""
    folded: Literal["none", "tools", "all"] = "none"
    switch: Switch | None = None
    """What its chat template needs for `thinking`, where the server shows its template."""

    @classmethod
    def at_first(cls, model: str, settings: ModelSettings, *, hosted: bool) -> "Dialect":
        """The dialect to try before the server has said anything."""
        extra = settings.extra_body
        thinks = named_as_reasoning(model) and extra.get("reasoning_effort") != "none"
        other = cls(model, extra, settings.thinking, settings.reasons(thinks), "other")
        return replace(other, software="openai", cap_field=_CAP_FIELDS[1]) if hosted else other

    def of_software(self, software: Software) -> "Dialect":
        top = _TOP_IN_SGLANG if software == "sglang" else self.top_logprobs
        return replace(self, software=software, top_logprobs=top)

    @property
    def is_providers_own(self) -> bool:
        """Whether there is no need to find out what the server is, or whether it cuts prompts."""
        return self.software in ("openai", "anthropic")

    def api(self, request: Request) -> Format:
        """Chat Completions, which alone takes a seed, unless the model cannot answer there."""
        name = self.model
        named = _ONLY_RESPONSES.search(name) or (request.tools and _NEWER_OPENAI.search(name))
        needs_responses = "chat" in self.refused or (named and self.software == "openai")
        return RESPONSES if needs_responses else CHAT

    def schema(self, request: Request) -> Json | None:
        """Servers hold a reply only to an object, so a closed list is asked for inside one."""
        if request.kind == "score" or "structure" in self.refused:
            return None
        if not isinstance(request.structure, tuple):
            return request.structure
        answer = {"answer": {"type": "string", "enum": list(request.structure)}}
        closed = {"required": ["answer"], "additionalProperties": False}
        return {"type": "object", "properties": answer} | closed

    def cap(self, request: Request) -> int:
        if request.kind == "score":
            return self.least_cap
        cap = request.max_tokens or ANSWER_TOKENS
        if self.reasons and not request.caps_reasoning:
            cap += self._thinking_tokens
        if isinstance(request.structure, tuple) and self.schema(request):
            cap += _WRAPPER_TOKENS
        return max(self.least_cap, min(cap, self.largest_cap or cap))

    def body(self, request: Request, *, capped: bool = True, token_ids: Sequence[int] = ()) -> Json:
        """The JSON to send. `token_ids` are those to score, in place of the likeliest."""
        body: Json = {"temperature": request.temperature, "seed": request.seed}
        body |= _PLAIN_SAMPLING.get(self.software, {}) | self._thinking_fields()
        body = self.with_extra(without(body, *self.refused))
        if request.kind == "score":
            # At these settings it is all one whether a server reports before or after sampling.
            body |= without({"temperature": 1, "top_p": 1}, *self.refused)
            body |= {"logprobs": True, "top_logprobs": self.top_logprobs}
        if token_ids and _IDS_FIELD not in self.refused:
            # vLLM lists the token that it drew beside these, which must then be the likeliest.
            body |= {_IDS_FIELD: list(token_ids), "temperature": 0}
        if request.kind == "score" or not capped:
            body = {name: value for name, value in body.items() if name not in _CAP_FIELDS}
        if capped and not any(name in body for name in _CAP_FIELDS):
            body[self.cap_field] = self.cap(request)
        has_breakpoints = self.software == "openai" and _NEWER_OPENAI.search(self.model)
        messages = self._shown(request.messages)
        if has_breakpoints and _CACHE_FIELD not in self.refused:
            # Left to itself, the API writes each whole prompt to its cache, and charges for that.
            body = {_CACHE_FIELD: {"mode": "explicit"}} | body
            messages = with_breakpoints(messages, ("system", "user"))
        messages = with_calls(merge_turns(messages))
        turns = tuple(map(_signed, messages) if "unsigned calls" in self.refused else messages)
        asked = ApiRequest(self.model, turns, request.tools, schema=self.schema(request))
        written = (api := self.api(request)).write_request(asked)
        body = merged(_for_responses(body), written) if api is RESPONSES else body | written
        return {name: value for name, value in body.items() if value is not None}

    def with_extra(self, body: Json) -> Json:
        """Add the user's fields. They win, but their template variables go beneath ours."""
        ours, theirs = body.get(TEMPLATE_FIELD), self.extra.get(TEMPLATE_FIELD)
        if ours is not None and isinstance(theirs, dict):
            return body | self.extra | {TEMPLATE_FIELD: theirs | ours}
        return body | self.extra

    def read(self, reply: Reply, request: Request) -> Reply:
        """`reply`, with the choice from a closed list taken out of the object around it."""
        if isinstance(request.structure, tuple):
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                if (chosen := json.loads(reply.text)["answer"]) in request.structure:
                    return replace(reply, text=chosen)
        return reply

    def after(self, refused: Refused, request: Request, sent: Json) -> "Dialect":
        """The dialect to try next; this one again if the refusal suggests nothing."""
        if "messages" in sent and refused.mentions(_USE_RESPONSES):
            return self._without("chat")
        if refused.mentions("thought.?signature"):
            return self._without("unsigned calls")
        if refused.mentions("log.?prob") and _IDS_FIELD in sent:
            return self._without(_IDS_FIELD)
        if refused.mentions("log.?prob") and "top_logprobs" in sent:
            too_many = self.top_logprobs > 5 and refused.mentions(r"(than|most|between|<=|max).*\d")
            fewer = _TOP if self.top_logprobs > _TOP else 5 if too_many else 0
            return replace(self, top_logprobs=fewer)
        cap = sent.get(self.cap_field, sent.get("max_output_tokens"))
        if refused.mentions("max_(completion_|output_)?tokens") and cap:
            return self._other_cap(refused, cap)
        names = {name for name in _OPTIONAL if name in sent and refused.mentions(rf"\b{name}\b")}
        if "reasoning" in sent and refused.mentions(r"reasoning\.effort"):
            names.add("reasoning_effort")
        if _CACHE_FIELD in sent and refused.mentions("prompt_cache"):
            names.add(_CACHE_FIELD)
        if names:
            # "temperature and top_p cannot both be set": the temperature matters more.
            return self._without(*(names - {"temperature"} or names))
        # Servers refuse a schema in many words, so it goes before any role does.
        if self.schema(request):
            return self._without("structure")
        return self._folded(refused, request.messages)

    def announce(self, before: "Dialect") -> None:
        """Tell the user of changes that bear on what the figures mean."""
        if "temperature" in self.refused - before.refused:
            log.warning(
                f"{self.model} refuses a temperature, so it was sampled at its own default and not "
                "at the study's. Its controls were too, but its figures may not compare with other "
                "models'."
            )
        if self.folded != before.folded:
            turns = "tool results" if self.folded == "tools" else "system text and tool results"
            log.warning(f"{self.model}'s server refused a role, so {turns} went as user text.")

    @property
    def _thinking_tokens(self) -> int:
        return THINKING_TOKENS

    def _without(self, *refused: str) -> "Dialect":
        return replace(self, refused=self.refused.union(refused))

    def _thinking_fields(self) -> Json:
        """Where the template cannot be seen, every usual switch is set. Replies show the result."""
        if self.thinking == "auto":
            return {}
        if self.switch:
            return {TEMPLATE_FIELD: dict(self.switch.variables)}
        on = self.thinking == "on"
        effort = "medium" if on else "none"
        if self.software == "openrouter":
            return {"reasoning": {"effort": effort}}
        by_effort: Json = {"reasoning_effort": effort}
        by_template: Json = {TEMPLATE_FIELD: {"enable_thinking": on, "thinking": on}}
        if self.software == "other":
            return by_effort | by_template
        return by_effort if self.software == "openai" else by_template

    def _shown(self, messages: Sequence[Message]) -> Sequence[Message]:
        messages = self.switch.applied(messages) if self.switch else messages
        if self.folded == "tools":
            return [fold_system([m])[0] if m.role == "tool" else m for m in messages]
        return fold_system(messages) if self.folded == "all" else messages

    def _other_cap(self, refused: Refused, cap: int) -> "Dialect":
        if (least := _LEAST.search(refused.message)) and int(least[1]) > cap:
            return replace(self, least_cap=int(least[1]))
        if refused.mentions(r"too large|at most|less than|maximum|range|<="):
            return replace(self, largest_cap=cap // 2) if cap > 256 else self
        other = next(name for name in _CAP_FIELDS if name != self.cap_field)
        if other in self.refused:
            return self
        return replace(self._without(self.cap_field), cap_field=other)

    def _folded(self, refused: Refused, messages: Sequence[Message]) -> "Dialect":
        roles = {message.role for message in self._shown(messages)}
        if "tool" in roles and (refused.template or refused.mentions("tool|function")):
            return replace(self, folded="tools")
        if "system" in roles and refused.template:
            return replace(self, folded="all")
        return self


def _for_responses(settings: Json) -> Json:
    """Settings of Chat Completions, ours or the user's, under the other API's names."""
    body = {"store": False} | {name: value for name, value in settings.items() if name != "seed"}
    for name in _CAP_FIELDS:
        if name in body:
            body["max_output_tokens"] = body.pop(name)
    if effort := body.pop("reasoning_effort", None):
        body = merged({"reasoning": {"effort": effort}}, body)
    if body.pop("logprobs", None):
        body["include"] = ["message.output_text.logprobs"]
    return body


def _signed(message: Message) -> Message:
    parts = (
        replace(part, native={CHAT.name: _UNSIGNED} | part.native)
        if isinstance(part, ToolCall)
        else part
        for part in message.parts
    )
    return replace(message, parts=tuple(parts))


def recognise(url: str, listing: list[Json]) -> Software:
    """The software behind `url`, from the entries of its `/models`."""
    owners = {str(entry.get("owned_by")) for entry in listing}
    if known := sorted(owners & set(_OWNERS)):
        return _OWNERS[known[0]]
    if any(isinstance(s := entry.get("status"), dict) and "value" in s for entry in listing):
        return "transformers"
    return "openrouter" if re.match(r"https://(\w+\.)?openrouter\.ai/", url) else "other"
