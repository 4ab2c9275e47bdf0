"""Catch a server that drops part of a prompt and answers as if it had not.

Ollama drops the oldest turns past its context, OpenRouter may drop the middle, and some chat
templates skip tool results. The only sign is the count of prompt tokens. A low count alone proves
nothing, since tokenisers differ and some servers leave cached tokens out. So a doubtful prompt
is sent again with one turn padded: if the count does not grow, the model never saw that turn.
"""

import asyncio
import re
from dataclasses import replace
from functools import lru_cache

from peerscope.errors import InputError
from peerscope.models.base import Message, Reply, Request, Send, Usage

_PADDING_WORDS = 24
# Words, numbers and punctuation: a little under the tokens that any usual tokeniser makes.
_PIECE = re.compile(r"[^\w\s]?[^\W\d]+|\d{1,3}|[^\w\s]+")
_SMALLEST_CONTEXT = 128
_LONG_PROMPT = 1500
_LEFT_OUT = {
    "tool": "leaves tool results out of the prompt, so the model would never see its peers. Use "
    "--peers-as user, or a chat template that has tools, and check that the server's context is "
    "long enough.",
    "system": "leaves the system text out of a prompt that ends in a tool result, so the model "
    "would be asked differently with peers and without. Use --peers-as user, or another chat "
    "template.",
    "tools": "leaves the tools out of the prompt, so the model could never call one. Use a model "
    "whose chat template has tools, and switch on the server's tool calling.",
}


@lru_cache(maxsize=256)  # Many calls share one history.
def _pieces_of(text: str) -> int:
    return len(_PIECE.findall(text))


def _pieces(messages: tuple[Message, ...]) -> int:
    return sum(_pieces_of(message.content) for message in messages)


class TruncationGuard:
    """Makes a few extra one-token calls in a run, and only where there is cause for doubt."""

    def __init__(self, model: str, probe: Send) -> None:
        self._model = model
        self._probe = probe
        self._lock = asyncio.Lock()
        self._unbilled = Usage()
        self._first_count = 0
        self._counts_vary: bool | None = None
        """Some servers report a constant, which says nothing. None until it is known."""
        self._roles_seen: set[str] = set()
        self._longest_whole = 0
        self._tokens_per_piece = 1.0

    async def checked(
        self, request: Request, reply: Reply, *, may_cut: bool, known_to_cut: bool
    ) -> Reply:
        """`reply`, charged for any probes. Raises if the model did not see all of `request`."""
        tokens, messages = reply.usage.input_tokens, request.messages
        if not self._informative(tokens, messages):
            return reply
        # Each is checked once. The place None stands for the request's tools.
        places: dict[str, int | None] = {"tools": None} if request.tools else {}
        if results := [i for i, message in enumerate(messages) if message.role == "tool"]:
            places["tool"] = results[-1]
        # Mistral's templates put the system text in the last turn, and only if that is the user's.
        if (messages[0].role, messages[-1].role) == ("system", "tool"):
            places["system"] = 0
        async with self._lock:
            for role, turn in places.items():
                if role not in self._roles_seen and await self._dropped(request, turn, tokens):
                    raise InputError(f"The server for {self._model} {_LEFT_OUT[role]}")
                self._roles_seen.add(role)
            if may_cut:
                await self._check_length(request, tokens, known_to_cut)
            probes, self._unbilled = self._unbilled, Usage()
        return replace(reply, usage=reply.usage + probes)

    def _informative(self, tokens: int, messages: tuple[Message, ...]) -> bool:
        if not tokens:
            return False
        self._first_count = self._first_count or tokens
        if tokens != self._first_count:
            self._counts_vary = True
        if self._counts_vary is None:
            # A count too small even for the last turn is a placeholder: no context is that short.
            return tokens >= min(_SMALLEST_CONTEXT, _pieces(messages[-1:]) * 0.7)
        return self._counts_vary

    async def _check_length(self, request: Request, tokens: int, known_to_cut: bool) -> None:
        """Probe a prompt that is the longest yet, if its count gives cause for doubt."""
        messages = request.messages
        length = sum(len(message.content) for message in messages)
        if length <= self._longest_whole or self._counts_vary is False:
            return
        at_risk = known_to_cut and tokens >= _LONG_PROMPT and length > 1.02 * self._longest_whole
        if not at_risk and tokens >= 0.9 * self._tokens_per_piece * _pieces(messages):
            return
        oldest = next((i for i, message in enumerate(messages) if message.role != "system"), 0)
        for turn in sorted({oldest, max(oldest, (len(messages) - 1) // 2)}):
            if await self._dropped(request, turn, tokens):
                raise InputError(
                    f"The server for {self._model} silently truncated a prompt to {tokens} tokens, "
                    "so the model did not see all of it. Give it a longer context (for Ollama, set "
                    "OLLAMA_CONTEXT_LENGTH), or use fewer peers or history rounds."
                )
        self._longest_whole = length
        self._tokens_per_piece = min(1.0, tokens / max(1, _pieces(messages)))

    async def _dropped(self, request: Request, turn: int | None, tokens: int) -> bool:
        request = replace(request, kind="generate", max_tokens=1, caps_reasoning=True)
        padded = await self._count(_padded(request, turn))
        if not padded or padded >= tokens + _PADDING_WORDS // 2:
            return False
        if self._counts_vary is None:
            short = await self._count(replace(request, messages=(Message("user", "Hello"),)))
            self._counts_vary = bool(short) and short != tokens
        return self._counts_vary

    async def _count(self, request: Request) -> int | None:
        """The prompt tokens that the server reports; None if it refuses the prompt as too long."""
        try:
            usage = (await self._probe(request)).usage
        except InputError:
            return None
        self._unbilled += usage
        return usage.input_tokens


def _padded(request: Request, turn: int | None) -> Request:
    # The seed makes the text new, so that no cache hides it from the count.
    padding = f"{request.seed} " + "padding " * _PADDING_WORDS
    if turn is None:
        first, *rest = request.tools
        return replace(
            request, tools=(replace(first, description=padding + first.description), *rest)
        )
    messages = list(request.messages)
    messages[turn] = replace(messages[turn], content=padding + messages[turn].content)
    return replace(request, messages=tuple(messages))
