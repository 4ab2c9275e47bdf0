"""The routes, and their server. All lie under a seat's secret link, and any other gets a 404."""

import asyncio
import base64
import hashlib
import hmac
import ipaddress
import re
import socket
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from importlib.resources import files

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from peerscope.errors import InputError
from peerscope.studies.play.guest import Guest, NotNow, Step
from peerscope.studies.play.room import Room
from peerscope.studies.play.screens import screen
from peerscope.studies.tendency.items import LEVELS

MAX_BODY = 32_000
_STRAY = re.compile(r"[^\w-]{1,8}$")
_PRIVATE = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _Sent(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class _Stepped(_Sent):
    step: Step


class _Answered(_Sent):
    question: int
    choice: int | None = Field(ge=0, lt=LEVELS)


class _Moved(_Sent):
    turn: str
    choice: int | str


_POSTS: dict[str, tuple[type[_Sent], Callable[..., None]]] = {
    "step": (_Stepped, Guest.take),
    "answer": (_Answered, Guest.answer),
    "move": (_Moved, Guest.move),
    "draft": (_Moved, Guest.draft),
}


def create_app(rooms: Sequence[Room]) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    game, wrong_link = _page("page.html"), _page("wrong-link.html")

    @app.exception_handler(HTTPException)
    async def refuse(request: Request, error: HTTPException) -> Response:
        status = 413 if error.status_code == 413 else 404
        is_browser = "text/html" in request.headers.get("Accept", "")
        return wrong_link(status) if is_browser else Response(None, status, _PRIVATE)

    @app.get("/seat/{token}/screen")
    async def current(token: str) -> Response:
        return _show(*_find(rooms, token))

    @app.get("/seat/{link:path}")
    async def page(link: str) -> Response:
        """A link that is copied from a message often brings the punctuation after it."""
        _find(rooms, _STRAY.sub("", link))
        return game(200)

    @app.post("/seat/{token}/{what}")
    async def receive(token: str, what: str, request: Request) -> Response:
        """Whether or not it is accepted, the answer is the guest's screen as it now stands."""
        room, guest = _find(rooms, token)
        if what not in _POSTS:
            raise HTTPException(404)
        kind, do = _POSTS[what]
        try:
            sent = kind.model_validate_json(await _body(request))
            if room.table and not room.seats(guest):
                raise NotNow
            do(guest, *dict(sent).values())
        except NotNow:
            return _show(room, guest, 409)
        except (ValueError, ClientDisconnect):
            return _show(room, guest, 422)
        return _show(room, guest)

    return app


def _find(rooms: Sequence[Room], token: str) -> tuple[Room, Guest]:
    """Whose link a request came by, before anything else in it is read."""
    for room in rooms:
        for guest in room.guests:
            if hmac.compare_digest(guest.invited.token.encode(), token.encode(errors="replace")):
                return room, guest
    raise HTTPException(404)


def _show(room: Room, guest: Guest, status: int = 200) -> Response:
    if room.table and room.table.state.winner:
        guest.saw_the_end.set()
    return JSONResponse(screen(room, guest), status, _PRIVATE)


async def _body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_BODY:
            raise HTTPException(413)
    return body


def _page(name: str) -> Callable[[int], Response]:
    """Serves a page with a given status, under a policy that lets only its own script run."""
    folder = files("peerscope.studies.play") / "templates"
    html, css, js = ((folder / file).read_text("utf-8") for file in (name, "page.css", "page.js"))
    style, script = (
        base64.b64encode(hashlib.sha256(t.encode()).digest()).decode() for t in (css, js)
    )
    policy = (
        f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    )
    html = html.replace("/* page.css */", css).replace("/* page.js */", js)
    return partial(HTMLResponse, html, headers=_PRIVATE | {"Content-Security-Policy": policy})


class _PageServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Ctrl-C is to stop the whole run, not the server alone."""
        yield


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from None


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@asynccontextmanager
async def serving(app: FastAPI, listener: socket.socket) -> AsyncIterator[None]:
    """Serve from the run's own event loop, which also owns the journal and the games."""
    # No access log: it would hold people's addresses, and their links.
    config = uvicorn.Config(
        app,
        access_log=False,
        log_config=None,
        lifespan="off",
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    server = _PageServer(config)
    running = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await running
