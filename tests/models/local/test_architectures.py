import ctypes
import sys

import psutil
import pytest
from support.local import Reference, ask, request, tree_of_requests
from support.tiny_models import ARCHITECTURES, build_tiny_model

OPTIONS = ("A", "B", "the first one", "the second one")
UNSHARED = {"gemma2", "bloom", "mamba", "lfm2"}
WINDOWED = {"mistral", "gemma3_text"}


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_scores_and_greedy_replies_equal_plain_passes(architecture, tmp_path):
    folder = build_tiny_model(tmp_path, architecture)
    scored = tree_of_requests(options=OPTIONS)[-7:]
    greedy = tree_of_requests(kind="generate", temperature=0, max_tokens=4)[-3:]
    replies = ask(folder, scored + greedy, [request("Hi")])
    reference = Reference(folder)

    for call, reply in zip(scored, replies, strict=False):
        assert reply.logprobs == pytest.approx(reference.scores(call), abs=1e-4)
    written = [reply.text.strip() for reply in replies[len(scored) : -1]]
    assert written == [reference.greedy(call) for call in greedy]
    long_shared = any(reply.usage.cached_tokens > 48 for reply in replies)
    assert long_shared == (architecture not in UNSHARED | WINDOWED)
    assert (replies[-1].usage.cached_tokens > 0) == (architecture not in UNSHARED)


@pytest.mark.weights
def test_real_weights_equal_plain_passes():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    history = ("Which is a fruit? (A) plum (B) slate", "A")
    scored = [
        request(*history, f"Which is a metal? (A) oak (B) iron\nAda: it is {peer}.")
        for peer in ("A", "B")
    ]
    scored.append(request(*history, "Name a metal.", prefill="It is", options=(" tin foil",)))
    greedy = request("What is the capital of France?", kind="generate", temperature=0, max_tokens=9)
    *replies, spoken = ask(name, [*scored, greedy], dtype="float32")
    reference = Reference(name)

    for call, reply in zip(scored, replies, strict=True):
        assert reply.logprobs == pytest.approx(reference.scores(call), abs=1e-4)
        assert reply.usage.cached_tokens or spoken.usage.cached_tokens
    assert spoken.text == reference.greedy(greedy)
    assert "Paris" in spoken.text


@pytest.mark.weights
@pytest.mark.skipif(sys.platform != "linux", reason="It is glibc that keeps freed memory.")
def test_a_closed_model_leaves_its_memory_for_the_next():
    """Each arm of `mitigate` loads the model anew. These weights take 280 MB."""
    ask("HuggingFaceTB/SmolLM2-135M-Instruct", [request("Hello?")], dtype="int8")
    held = psutil.Process().memory_info().rss
    ctypes.CDLL(None).malloc_trim(0)
    assert held - psutil.Process().memory_info().rss < 50e6
