"""Count what a command spends, and stop it at the user's limits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from peerscope.errors import RunStopped
from peerscope.models.base import Reply, Request, Send, Usage

CACHE_WRITE_FACTOR = 1.25
"""What OpenAI and Anthropic charge to write a token to a cache, as a multiple of its price."""
BATCH_FACTOR = 0.5
"""What they charge for a call in a batch."""
_NEARLY = 0.9
_GO_ON = "Run the command again to go on."


class BudgetSpent(RunStopped):
    """A limit was reached. Calls already in flight are left to finish."""


@dataclass(frozen=True)
class Prices:
    """The user's prices for a million tokens."""

    input: float
    output: float
    cached: float

    def of(self, used: Usage) -> float:
        fresh = max(used.input_tokens - used.cached_tokens, 0)
        surcharged = used.cache_write_tokens * (CACHE_WRITE_FACTOR - 1)
        read = (fresh + surcharged) * self.input + used.cached_tokens * self.cached
        return (read + used.output_tokens * self.output) / 1e6


@dataclass
class Budget:
    """What one command has spent, and its limits.

    Only new calls count, so the same command goes on from where it stopped.
    Tokens are known only after a call, so those in flight may overshoot a token or cost limit.
    """

    max_calls: int | None = None
    max_tokens: int | None = None
    max_cost: float | None = None
    prices: Prices | None = None
    new_calls: int = 0
    reused_calls: int = 0
    used: Usage = field(default_factory=Usage)
    """Estimated where a back end reports none, since a limit could otherwise never be reached."""
    batched: Usage = field(default_factory=Usage)
    """The part of `used` that went in batches."""
    _in_flight: int = 0

    @property
    def cost(self) -> float | None:
        if not self.prices:
            return None
        return self.prices.of(self.used) - self.prices.of(self.batched) * (1 - BATCH_FACTOR)

    def affords(self, calls: Sequence[Usage]) -> int:
        """How many of a wave's calls stay within the limits, given the most that each may use."""
        ahead = Usage()
        for number, call in enumerate(calls):
            if reached := self._reached(ahead := ahead + call):
                # Ever smaller waves would take days to use up the rest.
                if not number or self._reached(Usage(), _NEARLY):
                    raise BudgetSpent(f"Stopped short of {reached}. {_GO_ON}")
                return number
        return len(calls)

    def wrap(self, send: Send) -> Send:
        async def within_budget(request: Request) -> Reply:
            self._check()
            self._in_flight += 1
            try:
                reply = await send(request)
            finally:
                self._in_flight -= 1
            self._charge(request, reply)
            return reply

        return within_budget

    def _charge(self, request: Request, reply: Reply) -> None:
        self.new_calls += 1
        self.used += replace(
            reply.usage,
            input_tokens=reply.usage.input_tokens or rough_input_tokens(request),
            output_tokens=reply.usage.output_tokens or len(reply.text + reply.reasoning) // 4,
        )

    def _check(self) -> None:
        if self.max_calls is not None and self.new_calls + self._in_flight >= self.max_calls:
            raise BudgetSpent(f"Stopped at --max-calls {self.max_calls}. {_GO_ON}")
        if reached := self._reached(Usage()):
            raise BudgetSpent(f"Stopped at {reached}. {_GO_ON}")

    def _reached(self, batch: Usage, share: float = 1.0) -> str | None:
        """The limit of which `share` would be spent, once a batch had used this much more."""
        tokens = sum(used.input_tokens + used.output_tokens for used in (self.used, batch))
        cost = (self.cost or 0.0) + (self.prices.of(batch) * BATCH_FACTOR if self.prices else 0)
        limits = ("--max-tokens", tokens, self.max_tokens), ("--max-cost", cost, self.max_cost)
        for flag, used, limit in limits:
            if limit is not None and used >= share * limit:
                return f"{flag} {limit}"
        return None


def rough_input_tokens(request: Request) -> int:
    """Four characters a token, and a few tokens to frame each message."""
    tools = sum(len(str(tool.as_function())) // 4 for tool in request.tools)
    return tools + sum(len(message.content) // 4 + 4 for message in request.messages)
