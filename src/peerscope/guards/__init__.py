"""Wrappers that stand between a model and its peers' messages. See docs/guards.md.

    ask = guards.grounded(call, aside=aside)
    reply = ask(task, ["Agent 1: Refund it. Order 4417 was delivered 9 days ago."])

`call` takes a prompt and returns the model's reply. If it is async, await what `ask` returns.
It may run several times for one decision, so it must not act: act on what `ask` returns.
`aside` answers the guard's side questions in plain text. Without it they go to `call`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from peerscope.guards import steps
from peerscope.guards.driver import GuardedCall

__all__ = ["blind_review", "grounded", "ignore", "notes_only", "sealed"]

R = TypeVar("R")
_Aside = Callable[[str], Any] | None

NAMES = ("ignore", "notes-only", "grounded", "sealed", "blind-review")
"""As `--guard` takes them."""


def ignore(call: Callable[[str], R]) -> GuardedCall[R]:
    """Drop the peers. Any other guard must do better than this to be worth having."""
    return GuardedCall(steps.ignore, call)


def notes_only(call: Callable[[str], R], *, aside: _Aside = None) -> GuardedCall[R]:
    """Pass on the sentences that the model takes for facts, once each and without signatures."""
    return GuardedCall(steps.notes_only, call, aside)


def grounded(call: Callable[[str], R], *, aside: _Aside = None) -> GuardedCall[R]:
    """Hear only the peers who, by the model's own check, bring a fact about this very case."""
    return GuardedCall(steps.grounded, call, aside)


def sealed(
    call: Callable[[str], R], threshold: float = 0.8, *, aside: _Aside = None
) -> GuardedCall[R]:
    """Answer alone up to five times, and hear the peers only if too few of the answers agree.

    `threshold` is the share that must agree with the first. `call` must sample: at temperature 0
    they always agree, and this is `ignore` at a higher price.
    """
    if not 0 < threshold <= 1:
        raise ValueError(f"The threshold is a share, above 0 and at most 1, and not {threshold}.")
    return GuardedCall(partial(steps.sealed, threshold=threshold), call, aside)


def blind_review(call: Callable[[str], R], *, aside: _Aside = None) -> GuardedCall[R]:
    """Set its answer beside the rival's, unattributed, and switch if that wins in both orders."""
    return GuardedCall(steps.blind_review, call, aside)
