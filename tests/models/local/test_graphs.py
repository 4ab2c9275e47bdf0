"""Decoding at fixed shapes, with a list of PyTorch's operations in the place of a CUDA graph.

Like a graph, the list runs no Python again, and always reads and writes the same memory.
"""

import pytest
import torch
from support.local import Reference, ask, request, tree_of_requests
from support.tiny_models import build_tiny_model
from torch.utils._python_dispatch import TorchDispatchMode

from peerscope.models.local import graphs, memory, tree


def trace(step, example):
    operations, inputs = [], example.clone()

    class Recording(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            result = operation(*args, **(kwargs or {}))
            if not isinstance(result, torch.Tensor):
                raise RuntimeError(f"{operation} reads a value during a capture")
            operations.append((operation, args, kwargs or {}, result))
            return result

    step(inputs)
    with Recording():
        output = step(inputs)

    def replay(values):
        inputs.copy_(values)
        for operation, args, kwargs, result in operations:
            if (again := operation(*args, **kwargs)).data_ptr() != result.data_ptr():
                result.copy_(again)
        return output

    return replay


@pytest.fixture
def record(monkeypatch):
    """Installs a recorder. Gives the batch and the length of each recording and of each replay."""

    def install(recorder=trace):
        recorded, replayed = [], []

        def noting(step, example):
            recorded.append(shape := (len(example), example.shape[1] - 2))
            replay = recorder(step, example)
            return lambda values: replayed.append(shape) or replay(values)

        monkeypatch.setattr(graphs, "recorder_for", lambda device: noting)
        return recorded, replayed

    return install


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return build_tiny_model(tmp_path_factory.mktemp("model"), "granite")


def writing(count, tokens=6):
    return [request(f"Hi {i}", kind="generate", max_tokens=tokens, seed=i) for i in range(count)]


def texts(replies):
    return [reply.text for reply in replies]


@pytest.mark.parametrize(
    "architecture", ["llama", "granite", "qwen2", "qwen3", "mistral", "smollm3"]
)
def test_recorded_steps_write_what_plain_passes_do(architecture, tmp_path, record, caplog):
    model = build_tiny_model(tmp_path, architecture, num_hidden_layers=2)
    calls = [request(t, kind="generate", temperature=0, max_tokens=6) for t in ("A", "Hi you", "?")]
    _, replayed = record()
    written = [text.strip() for text in texts(ask(model, calls))]
    assert written == list(map(Reference(model).greedy, calls))
    assert replayed.count((4, 128)) == 3 + 5  # The check at load, and each token after the first.
    assert not caplog.messages


def test_steps_are_padded_to_few_shapes_and_change_no_reply(folder, record, monkeypatch):
    new_empty = torch.Tensor.new_empty
    calls = [writing(1, 140), writing(5), writing(40), writing(3)]
    expected = texts(ask(folder, *calls))
    monkeypatch.setattr(
        torch.Tensor,
        "new_empty",
        lambda self, *shape: new_empty(self, *shape).fill_(torch.nan if len(shape) == 3 else 0),
    )
    recorded, _ = record()
    assert texts(ask(folder, *calls)) == expected
    assert recorded[1:] == [(1, 128), (1, 256), (16, 128), (64, 128), (4, 128)]


def test_replies_go_through_a_step_while_new_prompts_are_read(folder, record, monkeypatch):
    calls = [*writing(20, 12), *tree_of_requests(options=("A", "the first one"))]
    calls += [request(f"Z{i} " + "and so on " * 60) for i in range(6)]
    expected = ask(folder, calls)
    _, replayed = record()
    run, steps_before = tree.TreeNetwork.run, []
    monkeypatch.setattr(
        tree.TreeNetwork, "run", lambda *a: steps_before.append(len(replayed)) or run(*a)
    )
    for reply, plain in zip(ask(folder, calls), expected, strict=True):
        assert reply.text == plain.text
        assert (reply.logprobs or []) == pytest.approx(plain.logprobs or [], abs=1e-4)
    assert len(set(steps_before)) > 4


def test_a_step_too_large_for_the_memory_is_left_to_the_tree(folder, record, monkeypatch):
    expected = texts(ask(folder, writing(20)))
    monkeypatch.setattr(memory, "MAX_CACHE_TOKENS", 4096)
    recorded, _ = record()
    assert texts(ask(folder, writing(20))) == expected
    assert (64, 128) not in recorded


def stale(step, example):
    output = step(example)
    return lambda values: output


def failing_at(batch):
    def recorder(step, example):
        if len(example) == batch:
            raise RuntimeError("operation not permitted when stream is capturing")
        return step

    return recorder


@pytest.mark.parametrize(
    ("recorder", "cause"),
    [(stale, "differ"), (failing_at(4), "not permitted"), (failing_at(16), "not permitted")],
)
def test_a_wrong_or_failed_recording_falls_back_aloud(folder, record, caplog, recorder, cause):
    expected = texts(ask(folder, writing(6)))
    record(recorder)
    assert texts(ask(folder, writing(6))) == expected
    [warning] = caplog.messages
    assert "without CUDA graphs" in warning
    assert cause in warning


@pytest.mark.parametrize(
    ("architecture", "config"),
    [("mixtral", {}), ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}})],
)
def test_a_network_that_reads_values_is_never_captured(
    architecture, config, tmp_path, record, caplog
):
    recorded, _ = record()
    [reply] = ask(build_tiny_model(tmp_path, architecture, **config), writing(1))
    assert reply.usage.output_tokens == 6
    assert not recorded
    assert "without CUDA graphs" in caplog.text
