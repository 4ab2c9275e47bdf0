"""Choosing a format by memory, and loading a layer at a time."""

import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from support.local import Reference, ask, tree_of_requests
from support.tiny_models import build_tiny_model
from transformers import AutoModelForCausalLM

from peerscope.errors import InputError
from peerscope.models.base import ModelSettings
from peerscope.models.local import engine, half, int8, memory, open_local, source

needs_int8 = pytest.mark.skipif(not int8.can_quantise(torch.device("cpu")), reason="needs x86")


def in_bfloat16(folder, architecture="llama", **sizes):
    build_tiny_model(folder, architecture, **sizes)
    AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return in_bfloat16(tmp_path_factory.mktemp("model"), intermediate_size=2048)


@pytest.fixture
def room(monkeypatch):
    def set_room(size):
        for module in (memory, engine):
            monkeypatch.setattr(module, "room_for_weights", lambda device: size)

    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return set_room


def opened(folder, **settings):
    return open_local(str(folder), ModelSettings(device="cpu", **settings))


# The model has 0.4 million linear weights, and 16,000 in its output layer.
@needs_int8
@pytest.mark.parametrize(("size", "dtype"), [(2e6, "float32"), (1e6, "float32"), (6e5, "int8")])
def test_auto_takes_the_most_exact_format_that_fits(folder, room, caplog, size, dtype):
    room(size)
    [call] = tree_of_requests()[:1]
    [reply] = ask(folder, [call])
    assert opened(folder).identity.endswith(dtype)
    exact = reply.logprobs == pytest.approx(Reference(folder).scores(call), abs=1e-4)
    assert exact == (dtype == "float32")
    assert ("auto took int8" in caplog.text) == (dtype == "int8")


@pytest.mark.parametrize("can_halve", [False, half.can_halve(torch.device("cpu"))])
def test_weights_stay_in_16_bits_where_float32_copies_do_not_fit(
    folder, room, caplog, monkeypatch, can_halve
):
    room(1e6)
    monkeypatch.setattr(engine, "can_halve", lambda device: can_halve)
    [call] = tree_of_requests()[:1]
    [reply] = ask(folder, [call])
    assert reply.logprobs == pytest.approx(Reference(folder).scores(call), abs=1e-4)
    assert ("widened at each use" in caplog.text) != can_halve


@needs_int8
def test_only_a_model_that_writes_and_has_room_gets_a_second_copy_and_writes_the_same(
    folder, room, monkeypatch
):
    copies = []
    monkeypatch.setattr(engine, "HalfLinear", lambda m: copies.append(m) or half.HalfLinear(m))
    [score] = tree_of_requests()[:1]
    write = replace(score, kind="generate", max_tokens=12, temperature=0.7)
    room(1e9)
    ask(folder, [score])
    assert not copies
    [fast] = ask(folder, [write])
    assert copies
    copies.clear()
    free = iter([1e9, 1e5])  # As it loads, and then once it has loaded.
    monkeypatch.setattr(engine, "room_for_weights", lambda device: next(free))
    [plain] = ask(folder, [write])
    assert not copies
    assert fast.text == plain.text != ""


@needs_int8
def test_a_run_keeps_its_format_when_memory_changes(folder, room):
    for before, after in [(6e5, 1e9), (1e9, 6e5)]:
        room(before)
        began = opened(folder).identity
        room(after)
        assert opened(folder, earlier=frozenset([began])).identity == began
        assert opened(folder).identity != began


def test_a_model_that_cannot_fit_is_refused_before_its_weights_are_fetched(
    folder, room, monkeypatch, tmp_path
):
    config = AutoModelForCausalLM.from_pretrained(folder).config
    config.update({"hidden_size": 4096, "intermediate_size": 16384, "num_hidden_layers": 40})
    build_tiny_model(tmp_path)
    config.save_pretrained(tmp_path)
    room(4e9)
    monkeypatch.setattr(source.Source, "fetch_weights", lambda _: pytest.fail("It fetched."))
    [error] = ask(tmp_path, tree_of_requests()[:1])
    assert isinstance(error, InputError)
    assert "17.8 GB" in str(error)  # 8.07 billion weights of two bytes, and a tenth.
    assert "4.0 GB" in str(error)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
@pytest.mark.parametrize(
    ("own", "group", "limit", "stat"),
    [
        ("0::/jobs/7", "jobs", "memory.max", "anon 1000\nfile 3000"),
        ("0::/", "", "memory.max", "anon 1000"),
        ("5:cpu:/\n4:memory:/docker/abc", "memory", "memory.limit_in_bytes", "total_rss 1000"),
    ],
)
def test_the_limit_of_any_enclosing_cgroup_counts(tmp_path, monkeypatch, own, group, limit, stat):
    (tmp_path / "own").write_text(own)
    (tmp_path / group).mkdir(exist_ok=True)
    (tmp_path / group / "memory.stat").write_text(stat)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    (tmp_path / group / limit).write_text("5000\n")
    assert memory.room_for_weights(torch.device("cpu")) == 4000
    (tmp_path / group / limit).write_text("max\n")
    assert memory.room_for_weights(torch.device("cpu")) > 1e6


@pytest.mark.parametrize("architecture", ["qwen2", "gemma3_text", "gpt_neox", "mixtral", "mamba"])
@pytest.mark.parametrize("tied", [False, True])
def test_weights_stored_in_16_bits_give_the_scores_of_a_whole_load(architecture, tied, tmp_path):
    model = in_bfloat16(tmp_path, architecture, tie_word_embeddings=tied)
    [call] = tree_of_requests()[-1:]
    [reply] = ask(model, [call], dtype="float32")
    assert reply.logprobs == pytest.approx(Reference(model).scores(call), abs=1e-4)


PEAK = """
import sys, torch, transformers.models.llama.modeling_llama
from peerscope.models.base import ModelSettings
from peerscope.models.local import engine, open_local
def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
torch.cpu._is_avx512_bf16_supported = lambda: True
model = open_local(sys.argv[1], ModelSettings(device="cpu", dtype=sys.argv[2]))
before = peak()
model._load()
print(peak() - before)
"""


@pytest.mark.slow
@needs_int8
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_the_peak_while_loading_is_near_the_final_size(tmp_path):
    sizes = {"hidden_size": 512, "intermediate_size": 2048, "num_hidden_layers": 40}
    model = in_bfloat16(tmp_path, initializer_range=0.02, **sizes)
    count = (model / "model.safetensors").stat().st_size / 2
    mixes = torch.ops.mkldnn._is_mkldnn_bf16_supported()
    for dtype, width in [("int8", 1), ("mixed", 2)][: 1 + mixes]:
        grown = int(subprocess.check_output([sys.executable, "-c", PEAK, model, dtype]))
        assert width * count < grown < (width + 1) * count
