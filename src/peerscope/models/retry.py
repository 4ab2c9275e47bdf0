"""Try a call again when it fails in a way that may pass."""

import asyncio
import time
from dataclasses import dataclass

from peerscope.errors import RunStopped
from peerscope.models.base import Reply, Request, Send, TransientError
from peerscope.seeds import derive_rng

RESUME = "Finished calls are kept: the same command resumes the run."
LONGEST_RETRY_AFTER = 600.0
"""A server that asks for a longer wait has in effect run out of quota."""


@dataclass(frozen=True, slots=True)
class Patience:
    """How long to keep trying. Times are in seconds."""

    first_wait: float = 0.1
    longest_wait: float = 20.0
    attempts: int = 14
    """For one call. Where a fifth of all attempts fail, one call in six billion needs more."""
    never_reached: float = 2.0
    """For a server that has not yet answered: the address is probably wrong."""
    never_served: float = 15.0
    """For a server that has answered with nothing but faults: it is probably broken."""
    lost: float = 45.0
    """For a server that answered earlier and now takes no connections: it may be restarting."""
    failing: float = 300.0
    """For a server that is loading or rate-limited, or that has begun to fail every call."""


_USUAL = Patience()


@dataclass(slots=True)
class _Health:
    """What all the calls to one model have seen since the last one that succeeded."""

    reached: bool = False
    served: bool = False
    failures: int = 0
    since: float = 0.0

    def succeeded(self) -> None:
        self.reached = self.served = True
        self.failures = 0

    def hopeless_after(self, error: TransientError, patience: Patience) -> bool:
        self.reached = self.reached or not error.unreachable
        if not self.failures:
            self.since = time.monotonic()
        self.failures += 1
        elapsed = time.monotonic() - self.since
        if not self.reached:
            return elapsed >= patience.never_reached
        if error.unreachable:
            limit = patience.lost
        elif self.served or error.throttled:
            limit = patience.failing
        else:
            limit = patience.never_served
        # Time alone is not enough: two long time-outs in a row can be chance.
        return elapsed >= limit and self.failures >= 8


def retrying(send: Send, patience: Patience = _USUAL) -> Send:
    """`send`, tried again after each `TransientError` until there is no hope.

    Giving up raises `RunStopped`. Rate limits do not use up a call's attempts, since a busy
    account refuses many calls and still finishes.
    """
    health = _Health()

    async def send_until_answered(request: Request) -> Reply:
        failures = faults = 0
        ceiling = patience.first_wait / 2
        while True:
            try:
                reply = await send(request)
            except TransientError as error:
                failures += 1
                faults += not error.throttled
                if (asked := error.retry_after or 0.0) > LONGEST_RETRY_AFTER:
                    why = f"The server asks for a wait of {asked / 60:.0f} minutes."
                    raise _stopped(error, why) from None
                if health.hopeless_after(error, patience) or faults >= patience.attempts:
                    raise _stopped(error, "Trying again did not help.") from None
                ceiling = min(patience.longest_wait, 2 * ceiling)
                # Jitter keeps calls that failed together from returning together.
                wait = ceiling * derive_rng(request.key, failures).uniform(0.5, 1.0)
                await asyncio.sleep(max(asked, wait))
            else:
                health.succeeded()
                return reply

    return send_until_answered


def _stopped(error: TransientError, why: str) -> RunStopped:
    return RunStopped(f"{str(error).rstrip('. ')}. {why} {RESUME}")
