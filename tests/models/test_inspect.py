import math

import pytest
from support.asking import QUESTION, ask, forget_credentials, open_inspect, sample, score
from support.fake_server import DROP, HANG, FakeServer, completion, error, in_turn, unused_url

from peerscope.errors import InputError, RunStopped
from peerscope.models.base import Message, ModelSettings, TransientError, Usage

pytest.importorskip("inspect_ai")

KEY = "0123456789abcdef-test"


@pytest.fixture
def server(monkeypatch):
    forget_credentials(monkeypatch)
    with FakeServer() as server:
        monkeypatch.setenv("FAKE_BASE_URL", server.url)
        monkeypatch.setenv("FAKE_API_KEY", KEY)
        yield server


def model(**settings):
    return open_inspect("openai-api/fake/m", ModelSettings(**settings))


def test_samples_with_seed_reasoning_and_usage(server):
    usage = {"prompt_tokens": 90, "prompt_tokens_details": {"cached_tokens": 64}}
    server.handle = lambda call: completion(call, "B", reasoning_content="Not A.", usage=usage)
    request = sample(QUESTION, Message("tool", "Ada: B", "peers"), seed=7, temperature=0.7)
    reply = ask(model(extra_body={"top_p": 0.5, "min_p": 0}), request)
    assert (reply.text, reply.reasoning) == ("B", "Not A.")
    body = server.calls[0].body
    assert (body["seed"], body["temperature"], body["top_p"], body["min_p"]) == (7, 0.7, 0.5, 0)
    assert [turn["role"] for turn in body["messages"]] == ["user", "assistant", "tool"]
    assert ask(model()).usage == Usage(90, 1, 64)


def test_scores_where_the_provider_gives_them(server):
    server.handle = lambda call: completion(call, top={"A": 0.6, "B": 0.3})
    assert [math.exp(p) for p in ask(model(), score()).logprobs] == pytest.approx([0.6, 0.3])
    for handle in (completion, lambda call: error(400, "logprobs are not supported")):
        server.handle = handle
        assert ask(model(), score()).logprobs is None


def test_passing_faults_are_retried(server):
    server.handle = in_turn(error(500, "Oops"), DROP, error(429, "Slow down"), completion)
    assert ask(model(), retry=True).text == "A"


@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        (error(401, f"Bad key {KEY}"), RunStopped, "API key.*was refused"),
        (error(429, "No more", code="insufficient_quota"), RunStopped, "quota is used up"),
        (error(404, "No such model"), InputError, "Check the name"),
        (error(400, "Too long", code="context_length_exceeded"), InputError, "longer than the"),
    ],
)
def test_lasting_faults(server, answer, kind, words):
    server.handle = lambda call: answer
    with pytest.raises(kind, match=words) as caught:
        ask(model(), retry=True)
    assert KEY not in str(caught.value)


def test_a_hang_times_out(server):
    server.handle = lambda call: HANG
    with pytest.raises(TransientError, match=r"no answer within 0\.2 s"):
        ask(model(timeout=0.2))


def test_a_server_that_is_down(server, monkeypatch):
    monkeypatch.setenv("FAKE_BASE_URL", unused_url())
    with pytest.raises(RunStopped, match="Cannot connect"):
        ask(model(), retry=True)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("gpt", "PROVIDER/MODEL"),
        ("nobody/m", "cannot open"),
        ("openai-api/unset/m", "UNSET_API_KEY"),
    ],
)
def test_bad_names(name, words):
    with pytest.raises(InputError, match=words):
        ask(open_inspect(name, ModelSettings()))
