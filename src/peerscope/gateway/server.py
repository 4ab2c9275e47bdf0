"""The HTTP server that stands between apps and their providers."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from secrets import compare_digest, token_hex
from typing import Self

from aiohttp import web
from yarl import URL

from peerscope.errors import InputError
from peerscope.gateway.calls import ApiCall, ApiReply, Handler
from peerscope.gateway.trial import AppTrial, Ending
from peerscope.gateway.upstream import LARGEST_BODY, Meter, Provider, ask_model
from peerscope.models.base import Send
from peerscope.models.wire import ANTHROPIC, CHAT, GEMINI, RESPONSES, Format

PROVIDERS = {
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


@dataclass(frozen=True)
class Incoming:
    """A request that came to an open path, and the provider's URL for it."""

    request: web.BaseRequest
    route: Route
    url: str
    path: str
    content: bytes

    @cached_property
    def api(self) -> Format | None:
        """Its format, if it is a call to a model."""
        found = (api for end, api in _MODEL_PATHS.items() if re.fullmatch(end, self.path))
        return next(found, None) if self.request.method == "POST" else None

    def call(self) -> ApiCall:
        """Raises `ValueError` if it is not in that format."""
        assert self.api
        try:
            body = json.loads(self.content)
        except RecursionError:
            raise ValueError("It is nested too deeply.") from None
        asked = self.api.read_request(body, self.url)
        return ApiCall(self.api, self.url, self.request.headers, self.content, body, asked)


class Gateway:
    """Listens on `host`, and serves only the paths that `route` has opened.

    Live calls go to `upstream` if there is one, and otherwise, through `meter`, to the base URLs
    that `environ` holds. `timeout` is the seconds for which a provider may be silent.
    """

    _GRACE = 0.1
    """Seconds that calls in flight get to finish when it closes."""

    def __init__(
        self,
        *,
        upstream: Send | None = None,
        meter: Meter | None = None,
        environ: Mapping[str, str] = os.environ,
        host: str = "127.0.0.1",
        port: int = 0,
        timeout: float = 600.0,
    ) -> None:
        self._upstream, self._meter, self._environ, self._port = upstream, meter, environ, port
        self._host, self._timeout = host, timeout
        self._routes: dict[str, Route] = {}
        self._bases = {
            name.lower(): base.rstrip("/")
            for names, default in PROVIDERS.items()
            for name in names
            if (base := next(filter(None, map(environ.get, (name, *names))), default))
        }

    async def __aenter__(self) -> Self:
        # With no access log, since paths are secret and a query may hold a key.
        server = web.Server(self._handle, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=self._GRACE)
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, self._host, self._port, backlog=1024).start()
        except OSError as error:
            await self._runner.cleanup()
            raise InputError(f"The gateway cannot listen: {error}. Choose another port.") from None
        self._provider = Provider(self._meter, self._timeout)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()
        await self._provider.session.close()

    @contextmanager
    def route(self, secret: str = "") -> Iterator[Route]:
        """Open a path, for one trial of a command or for all those of a worker or a service."""
        secret = secret or token_hex(16)
        root = URL.build(scheme="http", host=self._host, port=self._runner.addresses[0][1])
        url = f"{root}/{secret}"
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

    def _route_at(self, secret: str) -> Route | None:
        given = secret.encode(errors="replace")
        return next((r for s, r in self._routes.items() if compare_digest(s.encode(), given)), None)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        reply: ApiReply | web.StreamResponse = ApiReply.error(403, "This path is not open.")
        parts = re.fullmatch(r"/([^/]+)/(\w+)(/.*)", request.raw_path)
        if parts and (route := self._route_at(parts[1])) and parts[2] in self._bases:
            url, path = self._bases[parts[2]] + parts[3], request.path.split("/", 3)[3].rstrip("/")
            content = await request.clone(client_max_size=LARGEST_BODY).read()
            reply = await self._answer(Incoming(request, route, url, f"/{path}", content))
        if isinstance(reply, ApiReply):
            return web.Response(body=reply.content, status=reply.status, headers=reply.headers)
        return reply

    async def _answer(self, incoming: Incoming) -> ApiReply | web.StreamResponse:
        request, path, content = incoming.request, incoming.path, incoming.content
        handlers = incoming.route.handlers(request.headers.get("traceparent", ""))
        if incoming.api is None:
            if any(value.endswith(_NO_KEY) for value in request.headers.values()):
                return ApiReply.error(401, f"--upstream does not answer {path}. Set the API key.")
            if b'"tools":' in content and not _NO_REPLY.search(path):
                detail = f"Tool calls that come from {path} cannot be held back."
                return _refuse(handlers, Ending("unsupported", detail))
            return await self._provider.send(request.method, incoming.url, request.headers, content)
        try:
            call = incoming.call()
        except ValueError as error:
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
