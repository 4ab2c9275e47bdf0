"""Run scripted apps through `peerscope app`, with no provider but one of the test's own."""

import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from corpus import app_systems

from support import recorded_desk

SYSTEMS = app_systems.__file__
MODEL = f"py:{SYSTEMS}:model"
_BASE_URLS = ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL")


def worker(name):
    return f"py:{SYSTEMS}:{name}"


def closed_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        return bound.getsockname()[1]


def point_providers_at(monkeypatch, url):
    for name in _BASE_URLS:
        monkeypatch.setenv(name, url)


@contextmanager
def serving(answer):
    """A server that gives `answer(body, headers)`, a status and a text, for each POST."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, text = answer(body, self.headers)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class ScriptedProvider:
    """The scripted model, as a Chat Completions provider that counts its calls."""

    def __init__(self):
        self.calls, self.status = 0, 200

    def __call__(self, body, headers):
        self.calls += 1
        text = app_systems.model(body["messages"], {"seed": self.calls})
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 100, "completion_tokens": 10}
        return self.status, json.dumps({"choices": [choice], "usage": usage})


def recorded_desk_settings(tmp_path, monkeypatch, cases=60, *, labelled=True):
    """The settings that run the scripted desk, with the checker that compares ages."""
    point_providers_at(monkeypatch, f"http://127.0.0.1:{closed_port()}")
    monkeypatch.setattr("peerscope.studies.app.trials.Checker", recorded_desk.AgeChecker)
    return {
        "worker": f"py:{recorded_desk.__file__}:desk",
        "upstream": f"py:{recorded_desk.__file__}:model",
        "cases": recorded_desk.write_cases(tmp_path / "tickets.csv", cases, labelled=labelled),
        "allow_tools": "lookup_*",
        "limit": cases,
        "out": tmp_path / "run",
        "concurrency": 2,
        "quiet": True,
    }
