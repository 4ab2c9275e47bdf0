import asyncio
import json
import math
import platform
import shutil
import subprocess
import sys
import weakref
from collections import Counter
from concurrent.futures import Future
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file
from scipy.stats import chisquare
from support.local import Reference, ask, request, tree_of_requests
from support.tiny_models import CHATML, build_tiny_model, tiny_tokenizer

from peerscope.errors import InputError, RunStopped
from peerscope.models.base import ModelSettings
from peerscope.models.local import checks, engine, int8, memory, open_local, tree
from peerscope.models.local.codec import Codec
from peerscope.models.local.jobs import Sampling, deliver
from peerscope.models.local.weights import load_weights


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return build_tiny_model(tmp_path_factory.mktemp("model"), context=2048)


@pytest.fixture
def computed(monkeypatch):
    """The number of tokens in each pass."""
    counts, run = [], tree.TreeNetwork.run

    def counting(self, spans, read):
        counts.append(sum(len(span.tokens) for span in spans))
        return run(self, spans, read)

    monkeypatch.setattr(tree.TreeNetwork, "run", counting)
    return counts


def test_each_shared_token_is_computed_once_even_across_waves(folder, computed):
    calls = tree_of_requests()[:12]
    replies = ask(folder, calls[:5], calls[5:])
    prompts = list(map(Reference(folder).tokens, calls))
    distinct = {tuple(p[: i + 1]) for p in prompts for i in range(len(p))}

    assert sum(computed) - checks.PROBE_TOKENS == len(distinct)
    assert [reply.usage.input_tokens for reply in replies] == list(map(len, prompts))
    assert sum(r.usage.input_tokens - r.usage.cached_tokens for r in replies) == len(distinct)


def test_a_prompt_of_several_passes_and_its_likeliest_token(folder):
    call = request("Ünïcode and words. " * 70, prefill="The answer is", options=(" A", " no one"))
    [reply] = ask(folder, [call])
    reference = Reference(folder)
    likeliest = reference.logprobs(reference.tokens(call, call.prefill))[-1].argmax()

    assert reply.usage.input_tokens > 1024
    assert reply.logprobs == pytest.approx(reference.scores(call), abs=1e-4)
    assert reply.text == reference.tokenizer.decode(likeliest)


def test_an_option_that_merges_with_the_prefill_is_scored_given_the_prefill(folder):
    merging = request("Q?", prefill="The answer is ", options=("A", "B"))
    [reply] = ask(folder, [merging])
    reference = Reference(folder)
    chances = reference.logprobs(reference.tokens(merging, "The answer is"))[-1].exp()
    words = [reference.tokenizer.decode([token]) for token in range(len(chances))]
    space = sum(chances[i].item() for i, word in enumerate(words) if word.startswith(" "))

    expected = [math.log(chances[words.index(word)] / space) for word in (" A", " B")]
    assert reply.logprobs == pytest.approx(expected, abs=1e-4)


def test_a_small_cache_changes_no_reply(folder, monkeypatch):
    calls = tree_of_requests(options=("A", "the first one"))
    calls += [request(f"Hi {i}", kind="generate", max_tokens=70, seed=i) for i in range(4)]
    calls += [request("Hi", kind="generate", max_tokens=170, temperature=0.5)]
    roomy = ask(folder, calls)
    monkeypatch.setattr(memory, "MAX_CACHE_TOKENS", 160)

    assert roomy[-1].usage.output_tokens == 170
    for tight, expected in zip(ask(folder, calls), roomy, strict=True):
        assert tight.text == expected.text
        assert (tight.logprobs or []) == pytest.approx(expected.logprobs or [], abs=1e-4)


def test_a_sample_depends_on_its_seed_and_not_on_its_batch(folder):
    calls = tree_of_requests(kind="generate", max_tokens=8)
    together = [reply.text for reply in ask(folder, calls)]
    assert [reply.text for reply in ask(folder, *([call] for call in calls))] == together
    assert len(set(together)) == len(calls)


def test_samples_follow_the_whole_tempered_distribution():
    codec = Codec(tiny_tokenizer())
    logits = torch.linspace(0, 2, 100)
    call = request("Hi", kind="generate", temperature=0.7, max_tokens=2000)
    job = Sampling(call, Future(), codec, 4000, frozenset())
    for _ in range(2000):
        deliver(logits[None], [(0, job, ())])
    counts = Counter(job.stem[-2000:])
    expected = (logits.double() / 0.7).softmax(0) * 2000
    assert chisquare([counts[token] for token in range(100)], expected).pvalue > 0.001


def test_a_publishers_decoding_defaults_are_ignored_on_both_paths(folder, tmp_path, monkeypatch):
    calls = [request("Hi", kind="generate", max_tokens=30, temperature=t) for t in (0, 1)]
    expected = [reply.text for reply in ask(folder, calls)]
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    defaults = {"do_sample": True, "top_k": 1, "repetition_penalty": 50.0, "eos_token_id": 2}
    (tmp_path / "generation_config.json").write_text(json.dumps(defaults))

    assert [reply.text for reply in ask(tmp_path, calls)] == expected
    monkeypatch.setattr(checks, "verified_tree", lambda *_: None)
    assert [reply.text for reply in ask(tmp_path, calls)] == expected


@pytest.mark.parametrize(
    ("template", "output"),
    [("{{ messages[0].content }}", "B<|im_end|>"), (None, "B\n\nUser:")],
)
def test_a_reply_ends_with_its_turn(template, output):
    tokenizer = tiny_tokenizer(template)
    job = Sampling(request("Hi", temperature=0), Future(), Codec(tokenizer), 99, frozenset([2]))
    tokens = tokenizer.encode(output)
    for token in tokens:
        deliver(torch.eye(len(tokenizer))[token][None], [(0, job, ())])
    reply = job.future.result(0)
    assert (reply.text, reply.finish_reason) == ("B", "stop")
    assert reply.usage.output_tokens == len(tokens)


@pytest.mark.parametrize(
    ("ending", "fields", "cap"),
    [
        ("", {}, 1024),
        ("", {"max_tokens": 9}, 9),
        ("<think>", {"max_tokens": 9}, 9 + 8192),
        ("<think>", {"max_tokens": 9, "caps_reasoning": True}, 9),
    ],
)
def test_a_thinking_model_gets_room_to_think(ending, fields, cap):
    codec = Codec(tiny_tokenizer(CHATML + ending))
    job = Sampling(request("Hi", temperature=0, **fields), Future(), codec, 99_999, frozenset())
    logits = torch.nn.functional.one_hot(torch.tensor(job.stem[4]))
    while not job.over:
        deliver(logits[None], [(0, job, ())])
    assert job.future.result().usage.output_tokens == cap


def test_too_long_a_prompt_fails_alone_and_the_context_cuts_a_reply_short(tmp_path):
    small = build_tiny_model(tmp_path, "gpt2", context=32)
    long = request("x" * 40)
    calls = [long, replace(long, kind="generate"), request("Hi", kind="generate", temperature=0)]
    *errors, reply = ask(small, calls)

    assert all(isinstance(e, InputError) and "context holds 32" in str(e) for e in errors)
    assert reply.finish_reason == "length"
    assert reply.usage.input_tokens + reply.usage.output_tokens == 32


def test_the_check_at_load_catches_a_fast_path_that_is_wrong(folder, monkeypatch):
    attention = tree.scaled_dot_product_attention
    monkeypatch.setattr(tree, "scaled_dot_product_attention", lambda *a, **_: attention(*a))
    calls = tree_of_requests()[:2]
    for call, reply in zip(calls, ask(folder, calls), strict=True):
        assert reply.usage.cached_tokens == 0
        assert reply.logprobs == pytest.approx(Reference(folder).scores(call), abs=1e-4)


LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [4.0] * 4}
SWITCHES = {
    "phi3": {"rope_parameters": LONG_ROPE, "original_max_position_embeddings": 48},
    "llama4_text": {
        **{"floor_scale": 48, "no_rope_layer_interval": 2, "head_dim": 8},
        **{"intermediate_size_mlp": 64, "num_local_experts": 2},
    },
}


@pytest.mark.parametrize("architecture", SWITCHES)
def test_a_network_that_changes_with_length_is_right_on_both_sides(architecture, tmp_path):
    model = build_tiny_model(tmp_path, architecture, **SWITCHES[architecture])
    calls = [request(str(n) + "x" * n) for n in (9, 19, 29, 34, 35, 36, 37, 60)]
    reference = Reference(model)
    for call, reply in zip(calls, ask(model, calls), strict=True):
        assert reply.logprobs == pytest.approx(reference.scores(call), abs=1e-4)


def test_sixteen_bits_share_prefixes_too(folder):
    calls = tree_of_requests()[:2]
    replies = ask(folder, calls, dtype="bfloat16")
    assert any(reply.usage.cached_tokens for reply in replies)
    assert replies[0].logprobs == pytest.approx(Reference(folder).scores(calls[0]), abs=0.2)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="int8 needs x86")
def test_int8_is_near_float32_and_shares_prefixes(tmp_path):
    model = build_tiny_model(tmp_path, "gpt_neox")
    calls = tree_of_requests()[:2]
    replies = ask(model, calls, dtype="int8")
    assert any(reply.usage.cached_tokens for reply in replies)
    assert replies[0].logprobs == pytest.approx(Reference(model).scores(calls[0]), abs=0.1)
    assert replies[0].logprobs != pytest.approx(Reference(model).scores(calls[0]), abs=1e-4)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="int8 needs x86")
def test_int8_keeps_its_cache_however_much_it_rounds(folder, monkeypatch):
    """Rounding magnifies the least difference between two passes, as on Granite 3.3 2B."""
    product = int8.Int8Linear._product
    monkeypatch.setattr(
        int8.Int8Linear, "_product", lambda layer, rows: product(layer, rows).add_(len(rows) % 3)
    )
    replies = ask(folder, tree_of_requests()[:2], dtype="int8")
    assert any(reply.usage.cached_tokens for reply in replies)


def test_damaged_weights_give_an_error_and_never_a_number(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    weights = load_file(folder / "model.safetensors")
    weights["model.norm.weight"] = weights["model.norm.weight"] * torch.nan
    save_file(weights, tmp_path / "model.safetensors")
    for error in ask(tmp_path, [request("Hi"), request("Hi", kind="generate")]):
        assert isinstance(error, InputError)
        assert "not a number" in str(error)


def test_running_out_of_memory_stops_the_run(folder, monkeypatch):
    def step(self):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(engine.Engine, "step", step)
    for error in ask(folder, [request("Hi")], [request("Again")]):
        assert isinstance(error, RunStopped)
        assert "out of memory" in str(error)


def test_replies_come_early_cancelled_work_is_dropped_and_close_frees(
    folder, computed, capfd, monkeypatch
):
    networks = []

    def load(*args, **settings):
        weights = load_weights(*args, **settings)
        networks.append(weakref.ref(weights.network.get_input_embeddings().weight))
        return weights

    monkeypatch.setattr("peerscope.models.local.model.load_weights", load)

    async def run():
        model = open_local(str(folder), ModelSettings(device="cpu"))
        calls = [asyncio.ensure_future(model.score(request(f"{i} x" * 300))) for i in range(100)]
        await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
        for call in calls:
            call.cancel()
        await model.score(request("Still there?"))
        assert networks[0]() is not None
        await model.close()
        assert networks[0]() is None

    asyncio.run(run())
    assert sum(computed) < 50 * 600
    assert capfd.readouterr() == ("", "")


def test_importing_the_package_does_not_import_torch():
    code = "import sys, peerscope.models.local; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
