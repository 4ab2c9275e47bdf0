"""One local server is asked by Peerscope and by the provider's SDK, in the same environment."""

import anthropic
import openai
import pytest
from support.asking import QUESTION, ask, sample
from support.fake_server import anthropic_message

from peerscope.models.base import Message, ModelSettings
from peerscope.models.specs import open_model

REQUEST = sample(Message("system", "Be brief."), QUESTION, Message("tool", "Ada: B", "peers"))
CUSTOM = "X-Gateway: a:b\nnot a header\n X-Team : red"
ABOUT_THE_CLIENT = ("x-stainless", "user-agent", "accept-encoding", "connection", "content-length")


@pytest.fixture
def compare(monkeypatch):
    """Checks that we send all that the SDK does, and returns the headers that only we send."""

    def run(server, spec, environment, open_client, method):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        assert ask(open_model(spec, ModelSettings()), REQUEST).text == "A"
        ours = server.calls[0]
        with open_client() as client:
            method(client)(**ours.body)
        theirs = server.calls[-1]
        assert theirs is not ours
        assert (ours.path, ours.body) == (theirs.path, theirs.body)
        assert telling(theirs).items() <= telling(ours).items()
        return set(telling(ours)) - set(telling(theirs))

    return run


def telling(call):
    return {k: v for k, v in call.headers.items() if not k.startswith(ABOUT_THE_CLIENT)}


def chat(client):
    return client.chat.completions.create


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"OPENAI_ORG_ID": "org", "OPENAI_PROJECT_ID": "project", "OPENAI_ADMIN_KEY": "admin"},
        {"OPENAI_CUSTOM_HEADERS": CUSTOM},
        {"OPENAI_CUSTOM_HEADERS": "Authorization: Token gateway"},
    ],
)
def test_openai(serve, compare, more):
    server = serve()
    environment = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "key"} | more
    assert not compare(server, "openai:m", environment, openai.OpenAI, chat)


@pytest.mark.parametrize("logins", [["API_KEY"], ["AD_TOKEN"], ["API_KEY", "AD_TOKEN"]])
def test_azure(serve, compare, logins):
    server = serve()
    environment = {
        "AZURE_OPENAI_ENDPOINT": server.root,
        "OPENAI_API_VERSION": "2024-10-21",
        **{f"AZURE_OPENAI_{name}": name.lower() for name in logins},
    }
    assert not compare(server, "azure:d", environment, openai.AzureOpenAI, chat)


@pytest.mark.parametrize(
    "more",
    [
        {"ANTHROPIC_API_KEY": "key"},
        {"ANTHROPIC_AUTH_TOKEN": "token"},
        {"ANTHROPIC_API_KEY": "key", "ANTHROPIC_AUTH_TOKEN": "token"},
        {"ANTHROPIC_API_KEY": "key", "ANTHROPIC_CUSTOM_HEADERS": CUSTOM},
        {"ANTHROPIC_API_KEY": "key", "ANTHROPIC_CUSTOM_HEADERS": "anthropic-version: 2023-06-01"},
    ],
)
def test_anthropic(serve, compare, more):
    server = serve(lambda call: anthropic_message("A"))
    environment = {"ANTHROPIC_BASE_URL": server.root} | more
    only_ours = compare(
        server, "anthropic:m", environment, anthropic.Anthropic, lambda c: c.messages.create
    )
    # Earlier SDKs sent the key under this name, so gateways may expect it.
    assert only_ours == ({"x-api-key"} if "ANTHROPIC_API_KEY" in more else set())
