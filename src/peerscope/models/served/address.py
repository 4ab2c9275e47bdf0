"""From a spec and the environment to URLs, and the credentials that each URL may be sent."""

import base64
import os
import re
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from peerscope.errors import InputError, RunStopped
from peerscope.models.base import ModelSettings
from peerscope.redaction import redact
from peerscope.seeds import digest

SERVER_KEY = "PEERSCOPE_API_KEY"
"""The key for a URL in a spec. A provider's own key goes only to that provider."""

_OPENAI_URL = "https://api.openai.com/v1"
_OPENAI_HOSTS = re.compile(r"https://(\w+\.)?api\.openai\.com/v1")
_ANTHROPIC_URL = "https://api.anthropic.com"
_LOOKS_LIKE_HOST = re.compile(r".@.*(:\d|://|/v1\b|localhost|\.[a-z]+\.[a-z]+)|.@$")


@dataclass(frozen=True, slots=True)
class Endpoint:
    """One server. Only `url` is fit to show."""

    url: str
    key_variable: str | None = SERVER_KEY
    """None where another library holds the key."""
    hosted: bool = False
    """The provider's own service, which needs a key and never alters a prompt."""
    own: bool = False
    """Whether it may be sent the provider's own key and headers."""
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    query: dict[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @property
    def key(self) -> str:
        return _setting(self.key_variable) if self.key_variable else ""

    def check_key(self) -> None:
        if self.hosted and not self.key:
            raise RunStopped(
                f"{self.url} needs an API key. Set {self.key_variable}, then run the same command."
            )
        for name, value in [(self.key_variable, self.key), *self.headers.items()]:
            if not (value.isascii() and value.isprintable()):
                raise InputError(
                    f"{name} holds a line break or a character that no key has. Copy it again."
                )


@dataclass(frozen=True, slots=True)
class Address:
    """A model's name and the servers that have it."""

    provider: str
    model: str
    endpoints: tuple[Endpoint, ...]

    def identity(self, settings: ModelSettings) -> str:
        urls = ",".join(sorted(endpoint.url for endpoint in self.endpoints))
        return served_identity(f"{self.provider}:{self.model}@{urls}", settings)


def served_identity(spec: str, settings: ModelSettings) -> str:
    extras = f"+{digest(settings.extra_body)[:12]}" if settings.extra_body else ""
    return redact(spec + extras) + settings.mode


def read_address(provider: str, spec: str) -> Address:
    """`spec` is what follows the provider's name: `NAME`, `NAME@URL` or `NAME@URL1,URL2`."""
    model, named = _split(provider, spec)
    if provider == "openai":
        home = _endpoint(os.environ.get("OPENAI_BASE_URL") or _OPENAI_URL)
        servers = [_at_openai(server, home.url) for server in named or [home]]
    elif provider == "anthropic":
        home = _endpoint(os.environ.get("ANTHROPIC_BASE_URL") or _ANTHROPIC_URL)
        servers = [_at_anthropic(server, home.url) for server in named or [home]]
    elif named or _setting("AZURE_OPENAI_ENDPOINT"):
        resources = named or [_endpoint(_setting("AZURE_OPENAI_ENDPOINT"))]
        servers = [_at_azure(resource, model) for resource in resources]
    else:
        raise InputError(
            f"azure:{model} does not say where the deployment is. Set AZURE_OPENAI_ENDPOINT, "
            f"or write azure:{model}@https://RESOURCE.openai.azure.com"
        )
    return Address(provider, model, tuple(servers))


def _at_openai(server: Endpoint, home: str) -> Endpoint:
    hosted = bool(_OPENAI_HOSTS.fullmatch(server.url))
    if not hosted and server.url != home:
        return _signed(server, {})
    server = replace(server, key_variable="OPENAI_API_KEY", hosted=hosted, own=True)
    account = {
        "openai-organization": _setting("OPENAI_ORG_ID"),
        "openai-project": _setting("OPENAI_PROJECT_ID"),
    }
    return _signed(server, account, _setting("OPENAI_CUSTOM_HEADERS"))


def _at_anthropic(server: Endpoint, home: str) -> Endpoint:
    server = replace(server, url=server.url.removesuffix("/v1"))
    hosted = server.url == _ANTHROPIC_URL
    if not hosted and server.url != home.removesuffix("/v1"):
        # Compatible servers know the older version, which alone takes a temperature.
        headers = {"anthropic-version": "2023-06-01", "x-api-key": server.key or "none"}
        return _signed(server, headers)
    by_token = _setting("ANTHROPIC_AUTH_TOKEN") and not _setting("ANTHROPIC_API_KEY")
    variable = "ANTHROPIC_AUTH_TOKEN" if by_token else "ANTHROPIC_API_KEY"
    server = replace(server, key_variable=variable, hosted=hosted, own=True)
    headers = {"anthropic-version": "2026-10-21", "x-api-key": _setting("ANTHROPIC_API_KEY")}
    return _signed(server, headers, _setting("ANTHROPIC_CUSTOM_HEADERS"))


def _at_azure(resource: Endpoint, deployment: str) -> Endpoint:
    # The portal shows the root, the v1 path or a deployment's whole URL.
    root = re.sub(r"(?<!/)/openai(/.*)?$", "", resource.url)
    version = resource.query.get("api-version") or os.environ.get("OPENAI_API_VERSION")
    dated = version is not None and version[:1].isdigit()
    path = f"deployments/{quote(deployment, safe='')}" if dated else "v1"
    query = resource.query | ({"api-version": version} if version else {})
    server = replace(resource, url=f"{root}/openai/{path}", hosted=True, query=query)
    # As in OpenAI's SDK, a token wins over a key, and a key is not sent as a bearer's.
    if _setting("AZURE_OPENAI_AD_TOKEN"):
        return _signed(replace(server, key_variable="AZURE_OPENAI_AD_TOKEN", own=True), {})
    server = replace(server, key_variable="AZURE_OPENAI_API_KEY", own=True)
    return _signed(server, {"api-key": server.key, "authorization": ""})


def _signed(server: Endpoint, headers: dict[str, str], custom: str = "") -> Endpoint:
    """Add the key and `headers`. Lines of `NAME: VALUE` override them, as does a URL's login."""
    # A provider's stand-in may want some key, though it checks none.
    bearer = f"Bearer {server.key or 'none'}" if server.key or server.own else ""
    lines = (line.split(":", 1) for line in custom.splitlines() if ":" in line)
    given = {name.strip().lower(): value.strip() for name, value in lines}
    sent = {"accept": "application/json", "authorization": bearer} | headers | given
    return replace(
        server,
        headers={name: value for name, value in sent.items() if value} | server.headers,
        secrets=(*server.secrets, *given.values()),
    )


def _setting(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _split(provider: str, spec: str) -> tuple[str, list[Endpoint]]:
    # A name may hold "@" too, as in org/model@revision.
    model, *rest = re.split(r"@\s*(?=https?://)", spec.strip(), maxsplit=1, flags=re.IGNORECASE)
    if not model or "://" in model or _LOOKS_LIKE_HOST.search(model):
        raise InputError(
            f"Cannot read {provider}:{redact(spec)}. Write {provider}:NAME, or {provider}:NAME@URL "
            "with a URL that starts with http:// or https://, as in http://localhost:8000/v1"
        )
    urls = re.split(r",\s*(?=https?://)", rest[0].rstrip(", ")) if rest else []
    return model, list({e.url: e for e in map(_endpoint, urls)}.values())


def _endpoint(url: str) -> Endpoint:
    try:
        parts = urlsplit(url.strip())
        host = parts.netloc.rpartition("@")[2]
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.fragment or re.search(r"[,\s]", host + parts.path):
        raise InputError(
            f"{redact(url)} is not a server's URL. Write one such as http://localhost:8000/v1, "
            "start each of several with http:// or https://, and percent-encode a password."
        )
    path = re.sub(r"/(chat/completions|responses|messages)$", "", parts.path.rstrip("/"))
    query = dict(parse_qsl(parts.query))
    secrets = [value for name, value in query.items() if name != "api-version"]
    headers = {}
    if parts.username or parts.password:
        login = [unquote(parts.username or ""), unquote(parts.password or "")]
        token = base64.b64encode(":".join(login).encode()).decode()
        headers["authorization"] = f"Basic {token}"
        secrets += [*login, token]
    return Endpoint(
        f"{parts.scheme}://{host}{path}", headers=headers, query=query, secrets=tuple(secrets)
    )
