"""Reading what any served model sent back: its reasoning, its top tokens, or nothing."""

import asyncio
import math
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from peerscope.models.base import Reply, Usage
from peerscope.models.marks import shows_thinking

BLANK = "blank"
"""The finish reason, within this package, of a reply with no content and no cause for that."""

# Where a fifth of all replies are blank by fault, one call in 400,000 stays so.
_BLANK_TRIES = 8
_REASONING_NAME = re.compile(
    r"(^|/)(o\d|gpt-[5-9](?!.*chat))|gpt-oss|deepseek-r1|qwq|magistral|thinking|reasoner",
    re.IGNORECASE,
)
# OpenAI writes -9999 for a token that it gives no figure for.
_NO_FIGURE = -9000.0
_ROUNDING = 1e-3


def named_as_reasoning(model: str) -> bool:
    """Whether the name is of a family that reasons, for `Capabilities.reasons`. Add none."""
    return bool(_REASONING_NAME.search(model))


def with_scores(
    reply: Reply, top: Iterable[tuple[str, float | None]], options: Sequence[str]
) -> Reply:
    """`reply` with the options' log probabilities, from the first token's top list."""
    listed = _as_logs([(t, p) for t, p in top if isinstance(p, int | float) and p > _NO_FIGURE])
    if not listed:
        return reply
    likeliest = max(listed, key=lambda entry: entry[1])[0]
    if shows_thinking(likeliest):
        return replace(reply, text=likeliest, reasoned=True)
    logprobs = tuple(
        _log_sum([p for token, p in listed if token.strip().lstrip("Ġ▁") == option.strip()])
        for option in options
    )
    bound = _unlisted_bound([p for _, p in listed]) if None in logprobs else None
    return replace(reply, text=likeliest, logprobs=logprobs, unlisted_logprob=bound)


def _as_logs(listed: list[tuple[str, float]]) -> list[tuple[str, float]]:
    """Some forks of llama.cpp send probabilities. Figures that are neither are of no use."""
    figures = [figure for _, figure in listed]
    if all(figure <= _ROUNDING for figure in figures):
        return [(token, min(figure, 0.0)) for token, figure in listed]
    if min(figures) < 0 or sum(figures) > 1 + len(figures) * _ROUNDING:
        return []
    return [(token, math.log(min(max(p, 1e-30), 1.0))) for token, p in listed]


def _log_sum(logprobs: list[float]) -> float | None:
    return min(0.0, float(np.logaddexp.reduce(logprobs))) if logprobs else None


def _unlisted_bound(listed: list[float]) -> float:
    left = 1 - sum(map(math.exp, listed))
    # A list that sums to 1 may have been cut by top-k and rescaled. Then only its order is sure.
    return min(*listed, math.log(left)) if left > 1e-6 else min(listed)


def add_usage(reply: Reply, extra: Usage) -> Reply:
    """`reply`, charged also for calls that were made on the way to it."""
    return replace(reply, usage=reply.usage + extra)


async def until_not_blank(ask: Callable[[], Awaitable[Reply]]) -> Reply:
    """Ask again after a blank reply, which is most often a server's fault.

    One that stays blank is the model's own: it is flagged as cut off, and the run goes on.
    """
    reply = await ask()
    for attempt in range(1, _BLANK_TRIES):
        if reply.finish_reason != BLANK:
            break
        await asyncio.sleep(0.02 * attempt)
        reply = add_usage(await ask(), reply.usage)
    return replace(reply, finish_reason="length") if reply.finish_reason == BLANK else reply
