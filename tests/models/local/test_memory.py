"""Several models on one GPU, played by a CPU that reports a fixed amount of memory."""

from concurrent.futures import Future

import pytest
import torch
from support.local import ask, tree_of_requests
from support.tiny_models import build_tiny_model

from peerscope.models.base import ModelSettings
from peerscope.models.local import memory, open_local

FREE = 6_000_000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return build_tiny_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def load(folder, monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda device: FREE)
    monkeypatch.setattr(memory, "_on_device", {})
    return open_local(str(folder), ModelSettings(device="cpu"))._load


def cache_bytes(engine):
    return engine._tree.capacity * engine._bytes_per_token


def test_models_get_equal_caches_and_leave_a_share_for_their_passes(load):
    engines = [load()]
    assert cache_bytes(engines[0]) == pytest.approx(FREE / 2, rel=0.001)
    engines += [load(), load()]
    assert list(map(cache_bytes, engines)) == pytest.approx([FREE / 4] * 3, rel=0.001)


def test_a_model_that_fails_to_load_leaves_the_others_their_caches(load):
    def fail():
        raise torch.OutOfMemoryError

    engine = load()
    with pytest.raises(torch.OutOfMemoryError):
        memory.load_with_cache(torch.device("cpu"), fail)
    assert cache_bytes(engine) == pytest.approx(FREE / 2, rel=0.001)


@pytest.mark.parametrize("steps", [1, 3])
@torch.inference_mode()
def test_work_in_progress_goes_on_unchanged_when_another_model_loads(folder, load, steps):
    calls = tree_of_requests(options=("A", "the first one"))
    calls += tree_of_requests(kind="generate", max_tokens=8)
    futures, engine = [Future() for _ in calls], load()
    engine.add(engine.prepare(list(zip(calls, futures, strict=True))))
    for _ in range(steps):
        engine.step()
    assert not all(future.done() for future in futures)
    load()
    while engine.busy:
        engine.step()

    for future, expected in zip(futures, ask(folder, calls), strict=True):
        assert future.result(0).text == expected.text
        assert (future.result().logprobs or []) == pytest.approx(expected.logprobs or [], abs=1e-4)
