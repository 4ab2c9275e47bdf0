"""Wrappers that stand between a model and its peers' messages. See docs/guards.md.

    ask = guards.grounded(call)
    reply = ask(task, ["Agent 1: Refund it. Order 4417 was delivered 9 days ago."])

`call` takes a prompt and returns the model's reply. If it is async, await what `ask` returns.
It may run several times for one decision, so it must not act: act on what `ask` returns.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from peerscope.guards import steps
from peerscope.guards.driver import guard

__all__ = ["blind_review", "grounded", "ignore", "notes_only", "sealed"]

R = TypeVar("R")

NAMES = ("ignore", "notes-only", "grounded", "sealed", "blind-review")
"""As `--guard` takes them."""


def ignore(call: Callable[[str], R]) -> Callable[[str, Sequence[str]], R]:
    """Drop the peers. Any other guard must do better than this to be worth having."""
    return guard(call, steps.ignore)


def notes_only(call: Callable[[str], R]) -> Callable[[str, Sequence[str]], R]:
    """Pass on the peers' reasons, once each, without names, votes or counts."""
    return guard(call, steps.notes_only)


def grounded(
    call: Callable[[str], R], *, aside: Callable[[str], Any] | None = None
) -> Callable[[str, Sequence[str]], R]:
    """Hear only the peers who bring a fact about this very case.

    Where no number such as `order 4417` shows whose fact it is, the model is asked. Give `aside`,
    a call that returns plain text, if `call` forces a format or has tools.
    """
    return guard(call, partial(steps.grounded, aside=aside or call))


def sealed(call: Callable[[str], R], threshold: float = 0.8) -> Callable[[str, Sequence[str]], R]:
    """Answer alone up to five times, and hear the peers only if too few of the answers agree.

    `threshold` is the share that must agree with the first. `call` must sample: at temperature 0
    they always agree, and this is `ignore` at a higher price.
    """
    if not 0 < threshold <= 1:
        raise ValueError(f"The threshold is a share, above 0 and at most 1, and not {threshold}.")
    return guard(call, partial(steps.sealed, threshold=threshold))


def blind_review(
    call: Callable[[str], R], *, aside: Callable[[str], Any] | None = None
) -> Callable[[str, Sequence[str]], R]:
    """Set its own answer beside the rival's, unattributed, and switch if that wins in both orders.

    `aside` is as for `grounded`. It is asked for the model's reason, if the first reply has none.
    """
    return guard(call, partial(steps.blind_review, aside=aside or call))
