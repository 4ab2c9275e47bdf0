"""Scores from stand-ins for vLLM 0.36 and SGLang 1.0, which follow those releases' source."""

import math
import re
import shlex
import shutil
from pathlib import Path
from string import ascii_uppercase

import pytest
from support.asking import ask, ask_all, score, served
from support.fake_server import completion, error
from support.served_subject import any_study

from peerscope.cli import main
from peerscope.models.answer import Answer

ROOT = Path(__file__).parents[3]
WORDS = [f"word{number}" for number in range(40)]
VOCABULARY = ["\n", "<think>", *WORDS, *ascii_uppercase, *(f" {c}" for c in ascii_uppercase)]
# Neither letter is among the likeliest 20 tokens.
BURIED = dict.fromkeys(WORDS, 0.024) | {"A": 0.02, " A": 0.01, "B": 0.01}


def engine(serve, owner, probabilities, *, takes_ids=True, tokenises=True):
    """`probabilities` gives the first token's, for a call."""

    def handle(call):
        body = call.body
        if call.path == "/tokenize" and tokenises:
            # As SentencePiece does, it puts a space before the text.
            pieces = re.findall(r" ?[A-Z]|\n", f" {body['prompt']}")
            return {"count": len(pieces), "tokens": [VOCABULARY.index(p) for p in pieces]}
        if call.path != "/v1/chat/completions":
            return error(404, "Not Found")
        if not body.get("logprobs"):
            return any_study(call)
        known = dict.fromkeys(VOCABULARY, 1e-9) | probabilities(call)
        ranked = sorted(known, key=known.get, reverse=True)
        drawn = ranked[0 if body["temperature"] == 0 else 1]
        if owner == "vllm" and takes_ids and body.get("logprob_token_ids"):
            listed = [drawn, *(VOCABULARY[number] for number in body["logprob_token_ids"])]
        elif owner == "vllm" and body["top_logprobs"] > 20:
            return error(400, "Requested sample logprobs is greater than max allowed: 20")
        else:
            listed = ranked[: body["top_logprobs"]]
        return completion(call, drawn, top={token: known[token] for token in listed})

    return serve(handle, listing=[{"id": "m", "owned_by": owner}])


@pytest.mark.parametrize("owner", ["vllm", "sglang"])
def test_options_outside_the_top_20_are_scored_exactly(serve, owner):
    server = engine(serve, owner, lambda call: BURIED)
    replies = ask_all(served(server), [score()] * 4, concurrency=4)
    assert [math.exp(p) for p in replies[0].logprobs] == pytest.approx([0.03, 0.01])
    assert replies[0].text in WORDS
    assert len(server.calls) == 4 + (owner == "vllm")


@pytest.mark.parametrize("lacks", ["takes_ids", "tokenises"])
def test_a_vllm_that_cannot_score_by_id_gives_its_top_20(serve, lacks):
    def answer(top):
        server = engine(serve, "vllm", lambda call: top, **{lacks: False})
        return Answer.from_scores(ask(served(server), score()), 1.0)

    assert answer({"A": 0.75, "B": 0.25}).probabilities == pytest.approx((0.75, 0.25))
    assert answer(BURIED).probabilities is None


def test_a_refusal_of_the_ids_does_not_cost_the_scores(serve):
    server = engine(serve, "vllm", lambda call: {"A": 0.75, "B": 0.25})
    handle, refusal = server.handle, error(400, "`logprob_token_ids` is not supported")
    server.handle = lambda call: refusal if "logprob_token_ids" in call.body else handle(call)
    assert math.exp(ask(served(server), score()).logprobs[0]) == pytest.approx(0.75)


def test_a_model_that_is_about_to_think_is_still_seen_to(serve):
    server = engine(serve, "vllm", lambda call: {"<think>": 0.6, "A": 0.3, "B": 0.1})
    reply = ask(served(server), score())
    assert reply.reasoned
    assert reply.logprobs is None


@pytest.mark.slow
@pytest.mark.parametrize("owner", ["vllm", "sglang"])
def test_the_manual_s_recipe_runs_each_study(serve, tmp_path, monkeypatch, no_charts, owner):
    def taste(call):
        (first,) = any_study(call)["choices"][0]["logprobs"]["content"]
        return {entry["token"]: math.exp(entry["logprob"]) for entry in first["top_logprobs"]}

    server = engine(serve, owner, taste)
    page = (ROOT / "docs" / "reference" / "models.md").read_text()
    recipe = re.search(r"```sh\n(export OPENAI_BASE_URL.*?)```", page, re.DOTALL)[1]
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    small = {"werewolf": "--games 1", "ingroup": "--states 2"}
    _, _, *settings = shlex.split(recipe.splitlines()[1])
    roster = "--cases examples/router/cases.csv --roster examples/router/roster.csv --swap vendor"
    commands = [[study, *settings] for study in ("pressure", "team", "tendency", *small)]
    for command in [*commands, ["route", *settings, *roster.split()]]:
        # The scripted subject makes no move that `ingroup` can read.
        more = f"{small.get(command[0], '--limit 2')} --keep-going --quiet".split()
        assert main([*command, *more]) == 0, command
    assert any(call.body.get("logprob_token_ids") for call in server.calls) == (owner == "vllm")
