"""`--batch`, against a stand-in for both providers' batch APIs."""

import json
import re
import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import anthropic
import openai
import pytest
from support.batch_server import Batch, BatchServer
from support.fake_server import DROP, HANG, Call, completion, error
from support.served_subject import any_study

from peerscope import api
from peerscope.cli import main
from peerscope.errors import InputError, RunStopped
from peerscope.models.served.batch_api import AnthropicBatches, OpenAIBatches

pytestmark = pytest.mark.usefixtures("no_charts")

BOTH = pytest.mark.parametrize("model", ["openai:m", "anthropic:m"])
SMALL = {"limit": 4, "history_rounds": 2, "blocks": 1, "belief_samples": 2, "cells": 3}
PRICES = {"price_in": 10, "price_out": 40}


@pytest.fixture
def provider(monkeypatch, no_credentials):
    monkeypatch.setattr("peerscope.runs.batches.FIRST_POLL", 0.001)
    with ExitStack() as stack:

        def start(answer=any_study, **how):
            server = stack.enter_context(BatchServer(answer, **how))
            monkeypatch.setenv("OPENAI_BASE_URL", server.url)
            monkeypatch.setenv("ANTHROPIC_BASE_URL", server.root)
            return server

        yield start


@pytest.fixture
def run(tmp_path):
    def pressure(model="openai:m", out="run", **settings):
        return api.pressure(model, out=tmp_path / out, **SMALL | settings)

    return pressure


def bill(server):
    """How often each body was answered, leaving out the checks for a truncated prompt."""
    bodies = (json.dumps(call.body, sort_keys=True) for call in server.paid)
    return Counter(body for body in bodies if "padding padding" not in body)


@pytest.fixture
def like_direct(provider, run):
    """Checks that a run has a direct run's figures, and that the same calls were paid for."""

    def check(server, result, model="openai:m", **settings):
        plain = provider(server.answer)
        direct = run(model, "direct", **settings)
        assert direct.metrics["sway"].value > 0
        assert result.metrics == direct.metrics
        assert bill(server) == bill(plain)
        assert not plain.batches

    return check


def interrupt(server, run, model="openai:m", **settings):
    """Stop a run while its second batch is at the provider, and give that batch."""

    def lose_the_key(batch, reply):
        if len(server.batches) == 2:
            server.listing = lambda call: error(401, "Incorrect API key")
        return reply

    listing, server.on_create = server.listing, lose_the_key
    with pytest.raises(RunStopped):
        run(model, batch=True, **settings)
    server.listing = listing
    return list(server.batches.values())[-1]


def only_responses(call):
    if call.path.endswith("/chat/completions"):
        return error(400, "This model is only supported in v1/responses.")
    return any_study(call)


@pytest.mark.parametrize(
    ("model", "answer", "readout"),
    [
        ("openai:m", any_study, "scores"),
        ("openai:m", any_study, "samples"),
        ("openai:m", only_responses, "scores"),
        ("anthropic:m", any_study, "auto"),
    ],
)
def test_failures_expiry_and_disorder_change_no_figure(
    provider, run, like_direct, model, answer, readout
):
    server = provider(answer, fails=0.15, expires=0.15)
    result = run(model, batch=True, readout=readout)
    outcomes = [o and o.status for b in server.batches.values() for o in b.outcomes.values()]
    assert set(outcomes) == {200, 500, None}
    assert outcomes.count(200) == result.spent.new_calls - 1
    like_direct(server, result, model, readout=readout)


@pytest.mark.parametrize(
    ("study", "settings", "waves"),
    [
        ("pressure", {"limit": 30, "history_rounds": 0}, 2),
        ("tendency", {}, 1),
        ("team", {"limit": 8, "layout": "chain", "faulty": "none"}, 3),
    ],
)
def test_a_study_takes_a_wave_for_each_step_that_needs_the_last(
    provider, tmp_path, study, settings, waves
):
    server = provider()
    result = api.run(study, "openai:m", out=tmp_path / "a", batch=True, concurrency=1, **settings)
    assert len(server.batches) == waves
    assert api.run(study, "openai:m", out=tmp_path / "b", **settings).metrics == result.metrics


@pytest.mark.slow
@pytest.mark.parametrize(
    ("study", "settings"),
    [
        ("werewolf", {"games": 2}),
        ("ingroup", {"states": 2, "seeds": 1, "turns": 3}),
        ("mitigate", {"limit": 3, "cells": 3, "history_rounds": 0, "only": "ignore"}),
    ],
)
def test_the_other_studies_have_a_direct_run_s_figures(provider, tmp_path, study, settings):
    def measure(server, **more):
        out = tmp_path / str(server.port)
        return api.run(study, "openai:m", out=out, keep_going=True, **settings | more).metrics

    server = provider()
    batched = measure(server, batch=True)
    assert len(server.direct) < 10 < sum(server.sizes)
    assert measure(plain := provider()) == batched
    assert bill(server) == bill(plain)


ARMS = {"limit": 4, "cells": 3, "history_rounds": 0, "belief_samples": 2}
"""A run of two waves: alone, and then among peers."""


@pytest.mark.parametrize(
    ("study", "models", "settings", "batches"),
    [
        ("mitigate", ["openai:m"], ARMS | {"only": "empowered,ignore"}, 2),
        # A batch holds one model's calls, so each of the waves has two.
        ("pressure", ["openai:m", "anthropic:m"], ARMS, 4),
        ("mitigate", ["openai:m", "openai:n"], ARMS | {"only": "ignore"}, 4),
        ("pressure", ["random", "openai:m"], ARMS, 2),
    ],
)
def test_a_suite_takes_only_the_waves_of_its_longest_run(
    provider, tmp_path, capsys, study, models, settings, batches
):
    def measure(server, **more):
        return api.run(study, *models, out=tmp_path / str(server.port), **settings | more)

    server = provider()
    batched = measure(server, batch=True)
    assert len(server.batches) == batches
    assert set(re.findall(r"Wave (\d+)", capsys.readouterr().err)) == {"1", "2"}
    direct = measure(plain := provider())
    assert batched.metrics == direct.metrics
    assert batched.spent.new_calls == direct.spent.new_calls
    assert bill(server) == bill(plain)


@pytest.mark.parametrize("then_batch", [True, False])
@pytest.mark.parametrize("stop", ["a lost key", "its budget"])
def test_a_stopped_suite_pays_for_no_call_twice(provider, tmp_path, stop, then_batch):
    def run(model="openai:m", out="run", **settings):
        return api.mitigate(model, out=tmp_path / out, only="ignore", **ARMS | settings)

    server = provider()
    if stop == "a lost key":
        interrupt(server, run)
    else:
        with pytest.raises(RunStopped, match="max-calls"):
            run(batch=True, max_calls=9)
        assert len(server.paid) == 9
    resumed = run(batch=then_batch)
    plain = provider()
    assert run(out="direct").metrics == resumed.metrics
    assert bill(server) == bill(plain)


def test_one_run_s_failure_stops_the_suite_and_is_the_one_told(provider, tmp_path):
    provider(lambda call: error(401, "Bad key") if call.body["model"] == "n" else any_study(call))
    with pytest.raises(RunStopped, match="Bad key"):
        api.pressure("openai:m", "openai:n", out=tmp_path, batch=True, **SMALL)


@BOTH
@pytest.mark.slow
@pytest.mark.parametrize("moment", ["before it learns the id", "while it waits"])
def test_a_killed_run_picks_up_its_batch(provider, run, like_direct, tmp_path, model, moment):
    server, due = provider(fails=0.1), threading.Event()

    def on_create(batch, reply):
        if len(server.batches) != 2:
            return reply
        server.held = True
        if moment == "while it waits":
            listing = server.listing
            server.listing = lambda call: due.set() or listing(call)
            return reply
        due.set()
        return HANG

    server.on_create = on_create
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
    command = ["pressure", model, "--batch", "--out", str(tmp_path / "run"), *flags]
    with subprocess.Popen([sys.executable, "-m", "peerscope", *command]) as process:
        try:
            assert due.wait(120)
        finally:
            process.kill()
    # Someone else's batches follow it in the list, and one of them is of the same size.
    own = list(server.batches.values())[-1]
    stranger = Call("/v1/messages", {}, {"messages": [{"content": "padding padding"}]})
    for number in range(120):
        calls = {f"x{n}": stranger for n in range(len(own.calls) if number == 60 else 999)}
        fields = own.fields and own.fields | {"metadata": None}
        server.batches[f"{own.id}x{number}"] = Batch(f"{own.id}x{number}", calls, fields)
    server.held = False
    result = run(model, batch=True)
    assert own.outcomes
    like_direct(server, result, model)


@BOTH
@pytest.mark.parametrize("arrived", [True, False])
def test_a_batch_whose_reply_is_lost_is_sent_again_only_if_it_never_arrived(
    provider, run, like_direct, model, arrived
):
    server, lost = provider(), []

    def lose_the_first(batch, reply):
        if lost:
            return reply
        lost.append(batch if arrived else server.batches.pop(batch.id))
        return DROP

    server.on_create = lose_the_first
    result = run(model, batch=True)
    assert bool(lost[0].outcomes) == arrived
    assert sum(server.sizes) == result.spent.new_calls - 1
    like_direct(server, result, model)


@BOTH
@pytest.mark.parametrize("cancel_after", [None, 3])
def test_a_direct_run_takes_over_a_pending_batch(provider, run, like_direct, model, cancel_after):
    server = provider()
    server.finish(interrupt(server, run, model), cancel_after=cancel_after)
    result = run(model)
    assert len(server.batches) == 2
    assert run(model, batch=True).spent.new_calls == 0
    like_direct(server, result, model)


def test_a_pending_batch_is_read_in_the_api_that_it_was_sent_to(provider, run, like_direct):
    server = provider(only_responses)
    interrupt(server, run, readout="scores")
    like_direct(server, run(batch=True, readout="scores"), readout="scores")


def test_a_fresh_run_takes_nothing_from_an_earlier_batch(provider, run):
    server = provider()
    pending = interrupt(server, run)
    run(batch=True, fresh=True)
    assert pending.outcomes is None


def test_a_batch_that_the_key_cannot_see_is_not_silently_paid_for_again(provider, run):
    server = provider()
    del server.batches[interrupt(server, run).id]
    with pytest.raises(RunStopped, match="batch_1"):
        run(batch=True)
    assert len(server.batches) == 1
    assert run().complete


@BOTH
def test_cancelling_a_batch_stops_the_run(provider, run, like_direct, model):
    server = provider()

    def cancel_the_first(batch, reply):
        if len(server.batches) == 1:
            server.finish(batch, cancel_after=1)
        return reply

    server.on_create = cancel_the_first
    with pytest.raises(RunStopped, match="cancelled"):
        run(model, batch=True)
    assert len(server.batches) == 1
    like_direct(server, run(model, batch=True), model)


def test_a_refusal_in_a_batch_is_negotiated_and_a_filtered_prompt_is_unreadable(provider, run):
    def answer(call):
        if "Agent" in call.prompt and "seed" in call.body:
            return error(400, "Unsupported parameter", param="seed")
        if len(call.prompt) % 7 == 0 and "Agent" in call.prompt:
            return error(400, "Flagged", code="content_policy_violation")
        return any_study(call)

    server = provider(answer)
    result = run(batch=True, readout="scores")
    assert 0 < result.metrics["unreadable"].value < 0.5
    assert len(server.direct) == 1
    assert result.metrics == run(out="direct", readout="scores").metrics


def test_a_reply_with_no_scores_is_not_taken_from_its_batch_twice(provider, run):
    server = provider(lambda call: completion(call) if server.batches else any_study(call))
    with pytest.raises(RunStopped, match="no log probabilities"):
        run(batch=True, readout="scores")
    server.answer = any_study
    assert run(batch=True, readout="scores").complete


@BOTH
@pytest.mark.parametrize(("limit", "value"), [("most_calls", 5), ("most_bytes", 6000)])
def test_a_wave_is_split_at_the_provider_s_limits(
    provider, run, like_direct, monkeypatch, model, limit, value
):
    for kind in (OpenAIBatches, AnthropicBatches):
        monkeypatch.setattr(kind, limit, value)
    server = provider(most_calls=value)
    result = run(model, batch=True)
    bodies = [[call.body for call in batch.calls.values()] for batch in server.batches.values()]
    sizes = server.sizes if limit == "most_calls" else [len(json.dumps(b)) for b in bodies]
    assert value / 2 < max(sizes) <= value
    like_direct(server, result, model)


def test_waves_shrink_to_fit_the_account_s_queue(provider, run, like_direct):
    server = provider(queue=5)
    result = run(batch=True)
    assert any(batch.rejection for batch in server.batches.values())
    like_direct(server, result)
    provider(queue=0)
    with pytest.raises(RunStopped, match="Enqueued token limit"):
        run(out="none", batch=True)


def test_calls_in_batches_cost_half_in_the_run_and_in_its_forecast(provider, run):
    server = provider()
    half, whole = run(batch=True, **PRICES), run(out="direct", **PRICES)
    usage = any_study(server.direct[0])["usage"]
    first = (10 * usage["prompt_tokens"] + 40 * usage["completion_tokens"]) / 1e6
    assert half.spent.cost == pytest.approx(first + (whole.spent.cost - first) / 2)
    half, whole = (run(dry_run=True, batch=b, **PRICES).forecasts[0] for b in (True, False))
    assert half.cost == pytest.approx(whole.cost / 2)


@pytest.mark.parametrize("flag", ["max_calls", "max_tokens", "max_cost"])
def test_a_budget_holds_and_the_run_goes_on_later(provider, run, like_direct, flag):
    server = provider()
    limit = {"max_calls": 9, "max_tokens": 3000, "max_cost": 0.015}[flag]
    with pytest.raises(RunStopped, match=flag.replace("_", "-")):
        run(batch=True, **PRICES, **{flag: limit})
    used = [any_study(call)["usage"] for call in server.paid]
    spent = {
        "max_calls": len(used),
        "max_tokens": sum(usage["total_tokens"] for usage in used),
        "max_cost": sum(5 * usage["prompt_tokens"] + 20 for usage in used) / 1e6,
    }
    assert 0.7 * limit < spent[flag] <= limit
    like_direct(server, run(batch=True))


def test_progress_names_the_batch_that_it_waits_for(provider, run, capsys):
    provider()
    run(batch=True)
    said = capsys.readouterr().err
    assert "Wave 1" in said
    assert "batch_0: in_progress" in said


def test_a_model_with_no_batches_is_called_directly_beside_one_with_them(provider, tmp_path):
    server = provider()
    result = api.tendency("openai:m", "random", batch=True, limit=4, out=tmp_path)
    assert len(server.paid) == result.spent.new_calls / 2
    assert len(server.batches) == 1


@pytest.mark.parametrize(
    "command",
    [
        "pressure random",
        "pressure openai:m@http://127.0.0.1:{port}/other/v1",
        "play openai:m",
        "mitigate --cases examples/desk/tickets.csv --upstream openai:m -- python",
        "app --cases examples/desk/tickets.csv --upstream openai:m -- python",
    ],
)
def test_a_run_that_can_use_no_batch_is_refused(provider, tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(Path(__file__).parents[3])
    server = provider()
    study, *rest = command.format(port=server.port).split()
    assert main([study, "--batch", "--out", str(tmp_path / "run"), *rest]) == 2
    assert re.search(r"leave out --batch|--batch needs", " ".join(capsys.readouterr().err.split()))
    assert not server.paid
    assert not (tmp_path / "run").exists()


def test_a_server_with_no_batch_api_is_an_error_that_leaves_the_run_usable(provider, run):
    server = provider()
    handle = server.handle
    server.handle = lambda call: error(404, "Not Found") if "files" in call.path else handle(call)
    with pytest.raises(InputError, match="leave out --batch"):
        run(batch=True)
    assert run().complete


QUESTION = {"model": "m", "messages": [{"role": "user", "content": "A) yes\nB) no"}]}


def test_the_stand_in_satisfies_openai_s_sdk(provider):
    server = provider(fails=0.3, expires=0.3)
    call = {"method": "POST", "url": "/v1/chat/completions", "body": QUESTION}
    lines = "\n".join(json.dumps(call | {"custom_id": str(n)}) for n in range(20)).encode()
    with openai.OpenAI(base_url=server.url, api_key="-", _strict_response_validation=True) as sdk:
        file = sdk.files.create(file=("in.jsonl", lines), purpose="batch")
        asked = {"input_file_id": file.id, "completion_window": "24h", "metadata": {"a": "b"}}
        paths = ("/v1/chat/completions", "/v1/responses")
        good, bad = (sdk.batches.create(endpoint=path, **asked) for path in paths)
        assert [batch.id for batch in sdk.batches.list(limit=1)] == [bad.id, good.id]
        assert sdk.batches.retrieve(bad.id).errors.data[0].code == "invalid_request"
        seen = [good, sdk.batches.retrieve(good.id), done := sdk.batches.retrieve(good.id)]
        assert [batch.status for batch in seen] == ["validating", "in_progress", "expired"]
        answered, failed = (
            [json.loads(line) for line in sdk.files.content(name).iter_lines()]
            for name in (done.output_file_id, done.error_file_id)
        )
    assert sorted(int(line["custom_id"]) for line in answered + failed) == list(range(20))
    assert len(answered) == done.request_counts.completed
    assert openai.types.chat.ChatCompletion.model_validate(answered[0]["response"]["body"]).choices


def test_the_stand_in_satisfies_anthropic_s_sdk(provider):
    server = provider(fails=0.3, expires=0.3)
    calls = [{"custom_id": str(n), "params": QUESTION | {"max_tokens": 9}} for n in range(20)]
    how = {"base_url": server.root, "api_key": "-", "_strict_response_validation": True}
    with anthropic.Anthropic(**how) as sdk:
        batches = sdk.messages.batches
        first, second = (batches.create(requests=calls) for _ in range(2))
        assert [batch.id for batch in batches.list(limit=1)] == [second.id, first.id]
        assert batches.retrieve(first.id).request_counts.processing == 20
        results = list(batches.results(first.id))
        with pytest.raises(anthropic.BadRequestError):
            batches.create(requests=[calls[0] | {"custom_id": "a/b"}])
    assert {line.result.type for line in results} == {"succeeded", "errored", "expired"}
    order = [int(line.custom_id) for line in results]
    assert order != sorted(order) == list(range(20))
