"""The batch APIs of OpenAI and Anthropic, which take the bodies that a direct call would send."""

import json
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from io import BytesIO

import aiohttp

from peerscope.errors import RunStopped
from peerscope.models.base import TransientError
from peerscope.models.retry import RESUME
from peerscope.models.served.connection import Connection
from peerscope.models.served.failures import BatchRejected, read_failure
from peerscope.models.values import Json, dig

Outcomes = dict[str, Json | Exception]
"""By `custom_id`, the body of each reply, or the error that a direct call would have raised."""

_CLOCK_ERROR = 24 * 3600
_STATUS_OF = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
}


class BatchApi(ABC):
    """One provider's batches. Its methods raise what a `Connection` does."""

    most_calls: int
    most_bytes: int
    _path: str
    _cursor: str

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.url = connection.endpoint.url

    @abstractmethod
    def line(self, custom_id: str, path: str, body: Json) -> bytes:
        """One call of a batch."""

    @abstractmethod
    async def create(self, tag: str, path: str, lines: Sequence[bytes]) -> str:
        """Start a batch of calls to one path, and give its id."""

    @abstractmethod
    async def poll(self, batch_id: str) -> Outcomes | str:
        """The outcomes of a batch that has ended, or else a few words on how far it is."""

    @abstractmethod
    def _describe(self, batch: Json, tag: str, size: int) -> tuple[float, bool]:
        """When a listed batch was made, and whether it may be the one with this tag and size."""

    async def candidates(self, tag: str, size: int, since: float) -> AsyncIterator[str]:
        """The ids that a batch may have, if the reply to `create` was lost. The newest is first."""
        after = ""
        while True:
            page = await self._connection.request(f"{self._path}?limit=100{after}", None)
            for batch in page["data"]:
                made, fits = self._describe(batch, tag, size)
                if made < since - _CLOCK_ERROR:
                    return
                if fits:
                    yield batch["id"]
            if not page.get("has_more"):
                return
            after = f"&{self._cursor}={page['data'][-1]['id']}"

    def _failure(self, status: int, body: object) -> Exception:
        return read_failure(self._connection.endpoint, status, body, {})


def _not_run(batch_id: str, *, cancelled: bool) -> Exception:
    if cancelled:
        return RunStopped(f"The batch {batch_id} was cancelled. {RESUME}")
    return TransientError(f"The batch {batch_id} expired")


class OpenAIBatches(BatchApi):
    most_calls, most_bytes = 50_000, 200_000_000
    _path, _cursor = "/batches", "after"

    def line(self, custom_id: str, path: str, body: Json) -> bytes:
        call = {"custom_id": custom_id, "method": "POST", "url": f"/v1{path}", "body": body}
        return json.dumps(call).encode()

    async def create(self, tag: str, path: str, lines: Sequence[bytes]) -> str:
        form = aiohttp.FormData({"purpose": "batch"})
        form.add_field("file", BytesIO(b"\n".join(lines)), filename=f"peerscope-{tag}.jsonl")
        file = await self._connection.request("/files", form)
        asked = {"input_file_id": file["id"], "endpoint": f"/v1{path}", "completion_window": "24h"}
        asked["metadata"] = {"peerscope": tag}
        return str((await self._connection.request(self._path, asked))["id"])

    async def poll(self, batch_id: str) -> Outcomes | str:
        batch = await self._connection.request(f"{self._path}/{batch_id}", None)
        status = batch["status"]
        if status == "failed":  # It did not pass validation, so no call ran.
            error = dig(batch, "errors", "data", 0)
            full = dig(error, "code") == "token_limit_exceeded"
            raise BatchRejected(str(self._failure(400, error)), queue_full=full)
        if status not in ("completed", "expired", "cancelled"):
            return f"{status}, with {dig(batch, 'request_counts', 'completed') or 0:,} answered"
        outcomes: Outcomes = {}
        for file in filter(None, (batch.get("error_file_id"), batch.get("output_file_id"))):
            for line in await self._connection.download(f"/files/{file}/content"):
                code, body = dig(line, "response", "status_code"), dig(line, "response", "body")
                if code is None and status != "completed":
                    body = _not_run(batch_id, cancelled=status == "cancelled")
                elif code != 200 or dig(body, "error"):
                    body = self._failure(code or 200, body or line)
                outcomes[line["custom_id"]] = body
        return outcomes

    def _describe(self, batch: Json, tag: str, size: int) -> tuple[float, bool]:
        return batch["created_at"], dig(batch, "metadata", "peerscope") == tag


class AnthropicBatches(BatchApi):
    most_calls, most_bytes = 100_000, 255_000_000  # The limit of 256 MB counts the JSON around.
    _path, _cursor = "/v1/messages/batches", "after_id"

    def line(self, custom_id: str, path: str, body: Json) -> bytes:
        return json.dumps({"custom_id": custom_id, "params": body}).encode()

    async def create(self, tag: str, path: str, lines: Sequence[bytes]) -> str:
        body = BytesIO(b'{"requests":[%b]}' % b",".join(lines))
        sent = aiohttp.BytesIOPayload(body, content_type="application/json")
        return str((await self._connection.request(self._path, sent))["id"])

    async def poll(self, batch_id: str) -> Outcomes | str:
        batch = await self._connection.request(f"{self._path}/{batch_id}", None)
        if batch["processing_status"] != "ended":
            return str(batch["processing_status"])
        outcomes: Outcomes = {}
        # This is the path of `results_url`, whose host might be one that the key is not for.
        for line in await self._connection.download(f"{self._path}/{batch_id}/results"):
            result = line["result"]
            if result["type"] == "errored":
                status = _STATUS_OF.get(dig(result, "error", "error", "type"), 500)
                outcome = self._failure(status, result["error"])
            else:
                outcome = _not_run(batch_id, cancelled=result["type"] == "canceled")
            outcomes[line["custom_id"]] = result.get("message") or outcome
        return outcomes

    def _describe(self, batch: Json, tag: str, size: int) -> tuple[float, bool]:
        # These batches bear no label, so only their results will show which is the one.
        made = datetime.fromisoformat(batch["created_at"]).timestamp()
        return made, sum(batch["request_counts"].values()) == size
