"""Share calls among the servers that have one model."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from peerscope.errors import RunStopped
from peerscope.models.base import Message, TransientError
from peerscope.models.served.address import Address
from peerscope.models.served.batch_api import AnthropicBatches, BatchApi, OpenAIBatches
from peerscope.models.served.connection import Connection
from peerscope.models.served.failures import Refused
from peerscope.models.values import Json

log = logging.getLogger("peerscope")

# How far above an even share a server is loaded for the sake of its prefix cache.
_IMBALANCE = 1.25
_LONGEST_REST = 30.0
# Azure lists the models that could be deployed, and not the deployments.
_LISTING_PATHS = {"openai": "/models", "anthropic": "/v1/models"}
_LISTING_TRIES = 6
_BATCH_APIS: dict[str, type[BatchApi]] = {"openai": OpenAIBatches, "anthropic": AnthropicBatches}


@dataclass(eq=False)
class _Server:
    connection: Connection
    busy: int = 0
    failures: int = 0
    rests_until: float = 0.0
    reported: bool = False


class Pool:
    """Sends a prefix to the same server while that one is up and has no more than its share."""

    def __init__(self, address: Address, timeout: float) -> None:
        self._servers = [_Server(Connection(endpoint, timeout)) for endpoint in address.endpoints]
        self._listing_path = _LISTING_PATHS.get(address.provider)
        first, *replicas = (server.connection for server in self._servers)
        kind = _BATCH_APIS.get(address.provider)
        self.batch_api = kind(first) if kind and first.endpoint.own and not replicas else None

    async def request(
        self, path: str, body: Json | None = None, messages: Sequence[Message] = ()
    ) -> Json:
        """Ask one server, passing over those that cannot be reached."""
        untried = list(self._servers)
        while True:
            untried.remove(server := _choose(untried, messages))
            server.busy += 1
            try:
                reply = await server.connection.request(path, body)
            except TransientError as error:
                server.failures += 3 if error.unreachable else 1
                # The rest also sends this call's retry to another server.
                rest = min(_LONGEST_REST, 0.25 * 2.0 ** min(server.failures, 8))
                server.rests_until = time.monotonic() + (error.retry_after or rest)
                if not (error.unreachable and untried):
                    raise
            else:
                server.failures = 0
                self._report_lost()
                return reply
            finally:
                server.busy -= 1

    async def listing(self) -> list[Json]:
        """The entries of a server's list of models; none if it will not say."""
        if self._listing_path is None:
            return []
        for _ in range(_LISTING_TRIES):
            try:
                data = (await self.request(self._listing_path)).get("data")
                return [e for e in data if isinstance(e, dict)] if isinstance(data, list) else []
            except (Refused, RunStopped):
                break  # Many servers have no list. If the key is at fault, the call will say so.
            except TransientError as error:
                if error.unreachable or error.throttled:
                    raise
        return []

    async def close(self) -> None:
        for server in self._servers:
            await server.connection.close()

    def _report_lost(self) -> None:
        for server in self._servers:
            if server.failures >= 3 and not server.reported:
                server.reported = True
                url = server.connection.endpoint.url
                log.warning(f"{url} kept failing, so the other servers took its share.")


def _choose(servers: list[_Server], messages: Sequence[Message]) -> _Server:
    """Choose by rendezvous hashing with bounded loads."""
    now = time.monotonic()
    awake = [server for server in servers if server.rests_until <= now] or servers
    share = math.ceil(_IMBALANCE * (sum(server.busy for server in awake) + 1) / len(awake))
    # A server could cache the history for other calls, or else all for repeated samples.
    has_history = any(message.role != "system" for message in messages[:-1])
    prefix = hash(tuple(messages[:-1] if has_history else messages))
    return max(
        (server for server in awake if server.busy < share),
        key=lambda server: hash(f"{prefix}{server.connection.endpoint.url}"),
    )
