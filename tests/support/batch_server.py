"""A stand-in for the batch APIs of OpenAI and Anthropic, from their guides and their SDKs' types.

It answers direct calls too, with the same handler. A batch runs when it is first looked at.
"""

import json
import random
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

from support.fake_server import Call, FakeServer, Response, error

DAY = 24 * 3600
_TYPES = {400: "invalid_request_error", 402: "billing_error", 529: "overloaded_error"}
_EXPIRED = {"code": "batch_expired", "message": "Not run within the completion window."}
_QUEUE_FULL = {"code": "token_limit_exceeded", "message": "Enqueued token limit reached."}


@dataclass
class Batch:
    id: str
    calls: dict[str, Call]
    fields: dict
    made: float = field(default_factory=time.time)
    looks: int = 0
    rejection: dict | None = None
    outcomes: dict[str, Response | None] | None = None
    """None stands for a call that was not run."""
    cancelled: bool = False


class BatchServer(FakeServer):
    """`fails` is the share of calls that get a fault, and `expires` the share that are not run."""

    def __init__(self, answer, *, fails=0.0, expires=0.0, queue=None, most_calls=50_000):
        super().__init__(self._post, listing=self._get, record=False)
        self.answer, self.fails, self.expires = answer, fails, expires
        self.queue, self.most_calls = queue, most_calls
        self.batches, self.files = {}, {}
        self.direct, self.paid = [], []
        """The direct calls, and all that were answered."""
        self.held = False
        self.on_create = lambda batch, reply: reply
        self._rng = random.Random(0)

    @property
    def sizes(self):
        return [len(batch.calls) for batch in self.batches.values()]

    def _post(self, call):
        if call.path == "/v1/files":
            return self._upload(call.body)
        if call.path == "/v1/batches":
            return self._create_at_openai(call.body)
        if call.path == "/v1/messages/batches":
            return self._create_at_anthropic(call)
        self.direct.append(call)
        return self._answered(call)

    def _answered(self, call):
        answer = self.answer(call)
        if not isinstance(answer, Response):
            self.paid.append(call)
        return answer if isinstance(answer, Response) else Response(answer)

    def _upload(self, form):
        if form["purpose"] != b"batch":
            return error(400, "Invalid purpose", param="purpose")
        about = {"object": "file", "bytes": len(form["file"]), "created_at": int(time.time())}
        about |= {"filename": "in.jsonl", "purpose": "batch", "status": "processed"}
        return about | {"id": self._keep(form["file"])}

    def _keep(self, content):
        self.files[name := f"file-{len(self.files)}"] = content
        return name

    def _create_at_openai(self, fields):
        if fields["completion_window"] != "24h" or fields["input_file_id"] not in self.files:
            return error(400, "Invalid window or file")
        lines = [json.loads(line) for line in self.files[fields["input_file_id"]].splitlines()]
        calls = {line["custom_id"]: Call(line["url"], {}, line["body"]) for line in lines}
        batch = Batch(f"batch_{len(self.batches)}", calls, fields)
        asked = {(line["method"], line["url"], line["body"]["model"]) for line in lines}
        is_uniform = len(asked) == 1 and asked.pop()[:2] == ("POST", fields["endpoint"])
        queued = sum(len(b.calls) for b in self.batches.values() if not (b.outcomes or b.rejection))
        if not (is_uniform and len(calls) == len(lines) <= self.most_calls):
            batch.rejection = {"code": "invalid_request", "message": "The file is not valid."}
        elif self.queue is not None and queued + len(calls) > self.queue:
            batch.rejection = _QUEUE_FULL
        return self._created(batch)

    def _create_at_anthropic(self, call):
        lines = call.body["requests"]
        calls = {line["custom_id"]: Call("/v1/messages", {}, line["params"]) for line in lines}
        well_named = all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in calls)
        is_json = call.headers["content-type"] == "application/json"
        if not (is_json and well_named and 0 < len(calls) == len(lines) <= self.most_calls):
            return error(400, "requests: not valid", type="invalid_request_error")
        return self._created(Batch(f"msgbatch_{len(self.batches)}", calls, {}))

    def _created(self, batch):
        self.batches[batch.id] = batch
        return self.on_create(batch, self._shown(batch))

    def _get(self, call):
        url = urlsplit(call.path)
        match url.path.removeprefix("/v1").removeprefix("/messages").split("/")[1:]:
            case ["batches"]:
                return self._page(dict(parse_qsl(url.query)), "/messages" in url.path)
            case ["batches", name] if name in self.batches:
                self._look_at(self.batches[name])
                return self._shown(self.batches[name])
            case ["batches", name, "results"] if self.batches[name].outcomes:
                return Response(self._results(self.batches[name]))
            case ["files", name, "content"] if name in self.files:
                return Response(self.files[name])
        return error(404, "Not found", type="not_found_error")

    def _page(self, query, at_anthropic):
        names = [n for n in reversed(self.batches) if n.startswith("msg") == at_anthropic]
        if after := query.get("after_id" if at_anthropic else "after"):
            names = names[names.index(after) + 1 :]
        page = names[: int(query.get("limit", 20))]
        return {
            "data": [self._shown(self.batches[name]) for name in page],
            "has_more": len(page) < len(names),
            "first_id": page[0] if page else None,
            "last_id": page[-1] if page else None,
        }

    def _look_at(self, batch):
        batch.looks += 1
        if batch.looks > 1 and not (self.held or batch.outcomes or batch.rejection):
            self.finish(batch)

    def finish(self, batch, *, cancel_after=None):
        """Run a batch's calls, in no particular order."""
        batch.outcomes, batch.cancelled = {}, cancel_after is not None
        for place, name in enumerate(self._rng.sample(list(batch.calls), len(batch.calls))):
            luck = self._rng.random()
            if luck < self.expires or (batch.cancelled and place >= cancel_after):
                batch.outcomes[name] = None
            elif luck < self.expires + self.fails:
                batch.outcomes[name] = error(500, "The server had an error", type="server_error")
            else:
                batch.outcomes[name] = self._answered(batch.calls[name])
        if batch.fields:
            self._write_files(batch)

    def _write_files(self, batch):
        files = {}
        for name, outcome in batch.outcomes.items():
            response = outcome and {"status_code": outcome.status, "body": outcome.body}
            line = {"id": "req", "custom_id": name, "response": response}
            file = "output_file_id" if outcome and outcome.status == 200 else "error_file_id"
            files.setdefault(file, []).append(line | {"error": None if outcome else _EXPIRED})
        batch.fields |= {file: self._keep(_jsonl(lines)) for file, lines in files.items()}

    def _results(self, batch):
        return _jsonl({"custom_id": n, "result": _result(batch, n)} for n in batch.outcomes)

    def _shown(self, batch):
        return _at_openai(batch) if batch.fields else _at_anthropic(batch, self.root)


def _jsonl(lines):
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def _result(batch, name):
    if not (outcome := (batch.outcomes or {}).get(name)):
        unrun = "canceled" if batch.cancelled else "expired"
        return {"type": unrun if batch.outcomes else "processing"}
    if outcome.status == 200:
        return {"type": "succeeded", "message": outcome.body}
    said = {"type": _TYPES.get(outcome.status, "api_error")}
    said["message"] = outcome.body["error"]["message"]
    return {"type": "errored", "error": {"type": "error", "error": said}}


def _at_openai(batch):
    outcomes = list((batch.outcomes or {}).values())
    if outcomes:
        status = "cancelled" if batch.cancelled else "completed" if all(outcomes) else "expired"
    else:
        status = "validating" if not batch.looks else "failed" if batch.rejection else "in_progress"
    done = sum(bool(outcome) and outcome.status == 200 for outcome in outcomes)
    counts = {"total": len(batch.calls), "completed": done, "failed": len(outcomes) - done}
    errors = {"object": "list", "data": [batch.rejection]} if status == "failed" else None
    about = {"id": batch.id, "object": "batch", "status": status, "created_at": int(batch.made)}
    empty = {"output_file_id": None, "error_file_id": None}
    return empty | batch.fields | about | {"request_counts": counts, "errors": errors}


def _at_anthropic(batch, root):
    kinds = [_result(batch, name)["type"] for name in batch.calls]
    counts = ("processing", "succeeded", "errored", "canceled", "expired")
    return {
        "id": batch.id,
        "type": "message_batch",
        "processing_status": "ended" if batch.outcomes else "in_progress",
        "request_counts": {kind: kinds.count(kind) for kind in counts},
        "created_at": _time(batch.made),
        "expires_at": _time(batch.made + DAY),
        "results_url": batch.outcomes and f"{root}/v1/messages/batches/{batch.id}/results",
    }


def _time(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")
