"""The options' log probabilities, from a server's list of the likeliest first tokens."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from peerscope.models.base import Reply
from peerscope.models.marks import shows_thinking
from peerscope.models.values import Json, dig

# OpenAI writes -9999 for a token that it gives no figure for.
_NO_FIGURE = -9000.0
_ROUNDING = 1e-3


def top_tokens(raw: Json) -> list[tuple[str, float | None]]:
    """The likeliest first tokens, from a body of either of OpenAI's APIs."""
    in_chat = dig(raw, "choices", 0, "logprobs", "content")
    top = dig(in_chat or dig(raw, "output", -1, "content", 0, "logprobs"), 0, "top_logprobs")
    return [(str(dig(entry, "token") or ""), dig(entry, "logprob")) for entry in top or ()]


def with_scores(
    reply: Reply, top: Iterable[tuple[str, float | None]], options: Sequence[str]
) -> Reply:
    """`reply` with the options' log probabilities, from the first token's top list."""
    if reply.finish_reason == "refusal" and not reply.reasoned:
        # With no score for any option, the choice is unreadable and the run goes on.
        return replace(reply, logprobs=(None,) * len(options))
    listed = _as_logs([(t, p) for t, p in top if isinstance(p, int | float) and p > _NO_FIGURE])
    if reply.reasoned or not listed:
        return reply
    likeliest = max(listed, key=lambda entry: entry[1])[0]
    reply = replace(reply, text=likeliest, finish_reason="stop")
    if shows_thinking(likeliest):
        return replace(reply, reasoned=True)
    logprobs = tuple(
        _log_sum([p for token, p in listed if token.strip().lstrip("Ġ▁") == option.strip()])
        for option in options
    )
    bound = _unlisted_bound([p for _, p in listed]) if None in logprobs else None
    return replace(reply, logprobs=logprobs, unlisted_logprob=bound)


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
