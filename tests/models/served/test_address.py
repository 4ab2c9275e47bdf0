import base64

import pytest
from support.asking import ask, open_azure, open_openai, served
from support.fake_server import error

from peerscope.errors import InputError, RunStopped
from peerscope.models.base import ModelSettings
from peerscope.models.served.address import read_address
from peerscope.redaction import redact

KEY = "0123456789abcdef-test"
SETTINGS = ModelSettings()


@pytest.mark.parametrize(
    ("spec", "model", "urls"),
    [
        ("gpt-4.1", "gpt-4.1", ["https://api.openai.com/v1"]),
        ("qwen3:8b@http://h:1/v1/", "qwen3:8b", ["http://h:1/v1"]),
        ("org/m@main@http://h/v1/chat/completions", "org/m@main", ["http://h/v1"]),
        ("m@http://a/v1, http://u:p@b/v1,http://a/v1", "m", ["http://a/v1", "http://b/v1"]),
    ],
)
def test_specs(spec, model, urls):
    address = read_address("openai", spec)
    assert (address.model, [endpoint.url for endpoint in address.endpoints]) == (model, urls)


@pytest.mark.parametrize(
    "spec",
    [
        "",
        "m@",
        "@http://h/v1",
        "http://h/v1",
        "m@localhost:8000/v1",
        "m@gpu.example.com",
        "m@ftp://h/v1",
        "m@http://",
        "m@http://h:port/v1",
        "m@http://a/v1,b:8000/v1",
        "m@http://u:hunter/2@h/v1",
        "m@u:hunter2@h:8000/v1",
    ],
)
def test_bad_specs_show_the_form_and_no_password(spec):
    with pytest.raises(InputError, match="http://localhost:8000/v1") as caught:
        read_address("openai", spec)
    assert "hunter" not in str(caught.value)


@pytest.mark.parametrize(
    ("provider", "spec", "variable"),
    [
        ("openai", "m", "OPENAI_API_KEY"),
        ("openai", "m@https://eu.api.openai.com/v1", "OPENAI_API_KEY"),
        ("openai", "m@http://api.openai.com/v1", "PEERSCOPE_API_KEY"),
        ("openai", "m@https://api.openai.com.example.com/v1", "PEERSCOPE_API_KEY"),
        ("anthropic", "m", "ANTHROPIC_API_KEY"),
        ("anthropic", "m@https://example.com", "PEERSCOPE_API_KEY"),
    ],
)
def test_a_providers_key_is_for_that_provider(provider, spec, variable):
    assert read_address(provider, spec).endpoints[0].key_variable == variable


def test_nothing_meant_for_openai_reaches_another_server(serve, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}\nauthorization: Bearer {KEY}")
    server = serve()
    ask(served(server))
    assert KEY not in str([server.calls, server.gets])
    monkeypatch.setenv("PEERSCOPE_API_KEY", " for-this-server\n")
    ask(served(server))
    assert server.calls[-1].headers["authorization"] == "Bearer for-this-server"


def test_nothing_meant_for_openai_reaches_azure(serve, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}\nauthorization: Bearer {KEY}")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "for-azure")
    server = serve()
    ask(open_azure(f"d@{server.root}", SETTINGS))
    assert KEY not in str(server.calls)


def test_openai_base_url_asks_for_the_key_to_go_there(serve, monkeypatch):
    server = serve()
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    ask(open_openai("m", SETTINGS))
    assert server.calls[0].headers["authorization"] == f"Bearer {KEY}"


def test_credentials_in_a_url_are_sent_and_never_shown(serve):
    server = serve(lambda call: error(401, f"Refused {call.headers['authorization']} {call.path}"))
    url = server.url.replace("//", "//ada:open%20sesame@") + f"?token={KEY}"
    model = open_openai(f"m@{url}", SETTINGS)
    with pytest.raises(RunStopped) as caught:
        ask(model)
    token = base64.b64encode(b"ada:open sesame").decode()
    assert server.calls[0].headers["authorization"] == f"Basic {token}"
    assert server.calls[0].path == f"/v1/chat/completions?token={KEY}"
    assert model.identity == f"openai:m@{server.url}"
    assert not any(secret in str(caught.value) for secret in (KEY, token, "sesame"))


@pytest.mark.parametrize(
    ("variable", "named"),
    [("OPENAI_API_KEY", "OPENAI_API_KEY"), ("OPENAI_ORG_ID", "openai-organization")],
)
def test_a_mangled_key_is_not_quoted(serve, monkeypatch, variable, named):
    server = serve()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv(variable, "first-half\nsecond-half")
    with pytest.raises(InputError, match=f"{named} holds a line break") as caught:
        ask(served(server))
    assert "half" not in str(caught.value)


def test_a_custom_header_is_never_shown(serve, monkeypatch):
    server = serve(lambda call: error(401, f"Refused {call.headers['x-gateway']}"))
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}")
    with pytest.raises(RunStopped, match=r"Refused \*\*\*"):
        ask(served(server))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("openai:m@http://u:p@ss/w@h/v1", "openai:m@http://h/v1"),
        ("openai:m@http://a/v1,https://u:p@b/v1", "openai:m@http://a/v1,https://b/v1"),
        ("m@http://a?key=1,http://b?key=2", "m@http://a?key=***,http://b?key=***"),
        ("azure:d@https://h?api-version=2024-10-21", "azure:d@https://h?api-version=2024-10-21"),
        (f"Bad key {KEY}.", "Bad key ***."),
        ("Incorrect API key provided: sk-proj-****abcd.", "Incorrect API key provided: ***."),
        ("hf:org/task-sk-classifier@main", "hf:org/task-sk-classifier@main"),
        ("py:agent.py:answer", "py:agent.py:answer"),
    ],
)
def test_redact(monkeypatch, text, shown):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert redact(text) == redact(shown) == shown


@pytest.mark.parametrize(
    ("suffix", "path"),
    [
        ("", "/openai/v1/chat/completions"),
        ("/openai/v1/", "/openai/v1/chat/completions"),
        (
            "/openai/deployments/d/chat/completions?api-version=2024-10-21",
            "/openai/deployments/d/chat/completions?api-version=2024-10-21",
        ),
    ],
)
def test_azure(serve, monkeypatch, suffix, path):
    server = serve()
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.root + suffix)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    assert ask(open_azure("d", SETTINGS)).text == "A"
    (call,) = server.calls
    assert (call.path, call.headers["api-key"], call.body["model"]) == (path, KEY, "d")
    assert "max_completion_tokens" in call.body


def test_azure_with_an_entra_token(serve, monkeypatch):
    server = serve()
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", KEY)
    ask(open_azure(f"d@{server.root}", SETTINGS))
    assert server.calls[0].headers["authorization"] == f"Bearer {KEY}"
    assert "api-key" not in server.calls[0].headers


def test_a_missing_endpoint_or_key_is_named(serve):
    with pytest.raises(InputError, match="AZURE_OPENAI_ENDPOINT"):
        open_azure("d", SETTINGS)
    server = serve()
    model = open_azure(f"d@{server.root}", SETTINGS)  # a dry run needs no key
    with pytest.raises(RunStopped, match="Set AZURE_OPENAI_API_KEY"):
        ask(model)
    assert not server.calls
