"""A scripted HTTP server on 127.0.0.1, for the chat completions and messages APIs."""

import asyncio
import email
import json
import math
import random
import re
import socket
import threading
from collections import Counter
from dataclasses import dataclass, field

DROP = "drop the connection"
HANG = "never answer"


@dataclass
class Call:
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        """All the text of the call, in either API's form."""
        turns = [{"content": self.body.get("system", "")}, *self.body["messages"]]
        return "\n\n".join(filter(None, (text_of(turn) for turn in turns)))


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def text_of(turn):
    content = turn.get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(block.get("text") or block.get("content") or "" for block in content)


def count_tokens(text):
    return len(re.findall(r"\w+|[^\w\s]", text)) + 8


def error(status, message, headers=None, **fields):
    return Response({"error": {"message": message, **fields}}, status, headers or {})


def completion(call, content="A", *, top=None, finish="stop", usage=None, **message):
    """A chat completion. `top` maps tokens to probabilities, and is given only if asked for."""
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish,
        "logprobs": None,
    }
    if top and call.body.get("logprobs"):
        listed = [{"token": token, "logprob": math.log(p)} for token, p in top.items()]
        choice["logprobs"] = {"content": [{**listed[0], "top_logprobs": listed}]}
    usage = {"prompt_tokens": count_tokens(call.prompt), "completion_tokens": 1} | (usage or {})
    return {
        "id": "completion",
        "object": "chat.completion",
        "created": 0,
        "model": call.body["model"],
        "choices": [choice],
        "usage": usage | {"total_tokens": usage["prompt_tokens"] + usage["completion_tokens"]},
    }


def anthropic_message(*blocks, stop_reason="end_turn", **usage):
    content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    usage = {"input_tokens": 10, "output_tokens": 1} | usage
    return {"type": "message", "content": content, "stop_reason": stop_reason, "usage": usage}


def in_turn(*steps):
    """A handler that takes each step in turn, and the last for ever."""
    remaining = list(steps)

    def handle(call):
        step = remaining.pop(0) if len(remaining) > 1 else remaining[0]
        return step(call) if callable(step) else step

    return handle


class Faulty:
    """A handler that fails a share of calls, in each of the ways that real servers do."""

    def __init__(self, handle, share=0.2, seed=0):
        self.handle, self.share = handle, share
        self.rng = random.Random(seed)
        self.counts = Counter()

    def __call__(self, call):
        if self.rng.random() >= self.share:
            return self.handle(call)
        faults = {
            "429": error(429, "Rate limit reached", {"Retry-After": "0.05"}),
            "5xx": error(self.rng.choice([500, 502, 503]), "Something went wrong"),
            "dropped": DROP,
            "hang": HANG,
            "null content": completion(call, None),
            "error in a 200": error(200, "Provider returned error", code=502),
        }
        name = self.rng.choice(list(faults))
        self.counts[name] += 1
        return faults[name]


class FakeServer:
    """Answers each POST with `handle(call)`: a JSON value, a `Response`, `DROP` or `HANG`.

    `listing` answers GET and CONNECT, as the entries of `/models` or as a handler.
    """

    def __init__(
        self, handle=completion, *, listing=None, latency=0.0, port=0, record=True, tls=None
    ):
        self.handle, self.listing, self.latency, self.record = handle, listing, latency, record
        self.calls, self.gets, self._tls = [], [], tls
        self._socket = socket.create_server(("127.0.0.1", port), backlog=1024)
        self.port = self._socket.getsockname()[1]
        self.root = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.url = f"{self.root}/v1"
        self._ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()), daemon=True)

    def __enter__(self):
        self._thread.start()
        self._ready.wait()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stopping.set)
            self._thread.join()

    async def _run(self):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(
            self._serve, sock=self._socket, backlog=1024, ssl=self._tls
        )
        self._ready.set()
        await self._stopping.wait()
        server.close()

    async def _serve(self, reader, writer):
        try:
            while True:
                answer = await self._answer(reader)
                if answer == HANG:
                    await reader.read()
                if answer in (HANG, DROP):
                    break
                writer.write(_encode(answer))
        except (asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            pass
        finally:
            writer.close()

    async def _answer(self, reader):
        first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        method, path, _ = first.split()
        headers = {name.lower(): value for name, _, value in (x.partition(": ") for x in lines)}
        if method != "POST":
            self.gets.append(Call(path, headers, {}))
            if callable(self.listing):
                return self.listing(self.gets[-1])
            return error(404, "Not found") if self.listing is None else {"data": self.listing}
        body = await reader.readexactly(int(headers["content-length"]))
        due = self._loop.time() + self.latency
        call = Call(path, headers, _decode(headers, body))
        if self.record:
            self.calls.append(call)
        answer = self.handle(call)
        if self.latency:
            await asyncio.sleep(due - self._loop.time())
        return answer


def _decode(headers, body):
    """JSON, or else a form's fields as bytes."""
    kind = headers.get("content-type", "")
    if not kind.startswith("multipart/"):
        return json.loads(body)
    form = email.message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + body)
    return {
        part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
        for part in form.get_payload()
    }


def _encode(answer):
    response = answer if isinstance(answer, Response) else Response(answer)
    raw = isinstance(response.body, bytes)
    body = response.body if raw else json.dumps(response.body).encode()
    headers = {
        "Content-Type": "text/html" if raw else "application/json",
        "Content-Length": len(body),
        **response.headers,
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {response.status} Status\r\n{head}\r\n".encode() + body


def unused_url():
    """The URL of a server of ours that has just stopped."""
    with FakeServer() as server:
        return server.url
