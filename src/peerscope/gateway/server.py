"""The HTTP server that stands between apps and their providers."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from secrets import token_hex
from typing import Self

from aiohttp import web

from peerscope.errors import InputError
from peerscope.gateway.calls import ApiCall, ApiReply, Handler
from peerscope.gateway.trial import AppTrial, Ending
from peerscope.gateway.upstream import Meter, Provider, ask_model
from peerscope.models.base import Send
from peerscope.models.wire import ANTHROPIC, CHAT, GEMINI, RESPONSES

_PROVIDERS = {
    ("OPENAI_BASE_URL", "OPENAI_API_BASE"): "https://api.openai.com/v1",
    ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"): "https://api.anthropic.com",
    ("GOOGLE_GEMINI_BASE_URL",): "https://generativelanguage.googleapis.com",
    ("AZURE_OPENAI_ENDPOINT",): "",
}
"""The variables from which SDKs take a provider's base URL, and its URL where none is set."""
_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY")
_NO_KEY = "no-key"
_MODEL_PATHS = {
    r".*/chat/completions": CHAT,
    r".*/responses": RESPONSES,
    r"(.*/v1)?/messages": ANTHROPIC,
    r".*:(streamG|g)enerateContent": GEMINI,
}
_NO_REPLY = re.compile(r"[tT]okens$|cachedContents$")
"""Other paths that take tools, but at which no model replies."""
_UNTRACED = "Several trials share this path, and a call came without their traceparent header."
_LARGEST_REQUEST = 128 * 2**20


class Route:
    """A secret path, and the handlers that now take its calls."""

    def __init__(self, url: str, environment: dict[str, str]) -> None:
        self.url = url
        self.environment = environment
        """The variables that point an app at this path."""
        self._handlers: dict[str, Handler] = {}
        self._trace_prefix = token_hex(4)

    @contextmanager
    def serving(self, handler: Handler) -> Iterator[str]:
        """Send calls to `handler`. Yields the `traceparent` that tells them from others' calls."""
        trace = self._trace_prefix + token_hex(12)
        self._handlers[trace] = handler
        try:
            yield f"00-{trace}-{token_hex(8)}-01"
        finally:
            del self._handlers[trace]

    def handlers(self, traceparent: str) -> list[Handler]:
        """Those that a call may belong to. One that comes after its trial belongs to none."""
        if (trace := traceparent[3:35]).startswith(self._trace_prefix):
            return [self._handlers[trace]] if trace in self._handlers else []
        return list(self._handlers.values())


class Gateway:
    """Listens on the loopback address, and serves only the paths that `route` has opened.

    Live calls go to `upstream` if there is one, and otherwise, through `meter`, to the base URLs
    that `environ` holds.
    """

    def __init__(
        self,
        *,
        upstream: Send | None = None,
        meter: Meter | None = None,
        environ: Mapping[str, str] = os.environ,
        port: int = 0,
    ) -> None:
        self._upstream, self._meter, self._environ, self._port = upstream, meter, environ, port
        self._routes: dict[str, Route] = {}
        self._bases = {
            name.lower(): base.rstrip("/")
            for names, default in _PROVIDERS.items()
            for name in names
            if (base := next(filter(None, map(environ.get, (name, *names))), default))
        }

    async def __aenter__(self) -> Self:
        # With no access log, since paths are secret and a query may hold a key.
        server = web.Server(self._handle, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, "127.0.0.1", self._port, backlog=1024).start()
        except OSError as error:
            await self._runner.cleanup()
            raise InputError(f"The gateway cannot listen: {error}. Choose another port.") from None
        self._provider = Provider(self._meter)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()
        await self._provider.session.close()

    @contextmanager
    def route(self, secret: str = "") -> Iterator[Route]:
        """Open a path, for one trial of a command or for all those of a worker or a service."""
        secret = secret or token_hex(16)
        url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/{secret}"
        environment = {name.upper(): f"{url}/{name}" for name in self._bases}
        direct = self._environ.get("no_proxy") or self._environ.get("NO_PROXY")
        direct = direct if direct == "*" else ",".join(filter(None, [direct, "127.0.0.1"]))
        environment |= {"no_proxy": direct, "NO_PROXY": direct}
        environment["OPENAI_AGENTS_DISABLE_TRACING"] = "true"  # Or every trial is uploaded.
        if self._upstream:  # An SDK will not start without a key.
            environment |= {name: _NO_KEY for name in _KEYS if not self._environ.get(name)}
        self._routes[secret] = Route(url, environment)
        try:
            yield self._routes[secret]
        finally:
            del self._routes[secret]

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        reply = await self._answer(request)
        return web.Response(body=reply.content, status=reply.status, headers=reply.headers)

    async def _answer(self, request: web.BaseRequest) -> ApiReply:
        parts = re.fullmatch(r"/([^/]+)/(\w+)(/.*)", request.raw_path)
        if not parts or parts[1] not in self._routes or parts[2] not in self._bases:
            return ApiReply.error(403, "This is not the path of a trial that is running.")
        handlers = self._routes[parts[1]].handlers(request.headers.get("traceparent", ""))
        url, path = self._bases[parts[2]] + parts[3], request.path.split("/", 3)[3].rstrip("/")
        content = await request.clone(client_max_size=_LARGEST_REQUEST).read()
        api = next((a for end, a in _MODEL_PATHS.items() if re.fullmatch(end, f"/{path}")), None)
        if api is None or request.method != "POST":
            if any(value.endswith(_NO_KEY) for value in request.headers.values()):
                return ApiReply.error(401, f"--upstream does not answer /{path}. Set the API key.")
            if b'"tools":' in content and not _NO_REPLY.search(path):
                detail = f"Tool calls that come from /{path} cannot be held back."
                return _refuse(handlers, Ending("unsupported", detail))
            return await self._provider.send(request.method, url, request.headers, content)
        try:
            body = json.loads(content)
            call = ApiCall(api, url, request.headers, content, body, api.read_request(body, url))
        except (ValueError, RecursionError) as error:
            return ApiReply.error(400, f"The request cannot be read. {error}")
        if len(handlers) == 1:
            model = partial(ask_model, self._upstream) if self._upstream else None
            return await handlers[0](call, model or self._provider.answer)
        detail = _UNTRACED if handlers else "This call's trial is not running."
        return _refuse(handlers, Ending("untraced", detail))


def _refuse(handlers: list[Handler], ending: Ending) -> ApiReply:
    for handler in handlers:
        if isinstance(handler, AppTrial):
            handler.end(ending)
    return ApiReply.error(403, ending.detail)
