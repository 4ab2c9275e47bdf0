"""bfloat16 products. oneDNN emulates them, with the same rounding, on any CPU with AVX-512."""

import pytest
import torch
from support.local import Reference, ask, tree_of_requests
from support.tiny_models import build_tiny_model
from transformers import AutoModelForCausalLM

from peerscope import api
from peerscope.errors import InputError, RunStopped
from peerscope.models.base import ModelSettings
from peerscope.models.local import checks, onednn, open_local
from peerscope.runs.journal import Journal

pytestmark = pytest.mark.skipif(
    not (onednn.can_pack(torch.device("cpu")) and torch.ops.mkldnn._is_mkldnn_bf16_supported()),
    reason="needs AVX-512",
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = build_tiny_model(tmp_path_factory.mktemp("model"))
    AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16).save_pretrained(folder)
    return folder


@pytest.fixture
def cpu(monkeypatch):
    def has_bfloat16(has):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has)

    has_bfloat16(True)
    return has_bfloat16


def dtype_of(folder, **settings):
    return open_local(str(folder), ModelSettings(device="cpu", **settings)).dtype


def test_it_is_the_default_for_bfloat16_weights_on_a_cpu_that_has_it(folder, cpu, tmp_path):
    assert dtype_of(folder) == "mixed"
    assert dtype_of(folder, dtype="float32") == dtype_of(build_tiny_model(tmp_path)) == "float32"
    cpu(False)
    assert dtype_of(folder) == "float32"
    with pytest.raises(InputError, match="needs a CPU with AVX-512 BF16"):
        dtype_of(folder, dtype="mixed")


def test_scores_move_a_little_and_prefixes_are_shared(folder, cpu, caplog):
    calls = tree_of_requests()[:2]
    replies, exact = ask(folder, calls), Reference(folder).scores(calls[0])
    assert replies[0].logprobs == pytest.approx(exact, abs=0.05)
    assert replies[0].logprobs != pytest.approx(exact, abs=1e-4)
    assert any(reply.usage.cached_tokens for reply in replies)
    assert not caplog.messages


def test_a_model_beyond_the_bound_runs_in_float32_and_says_so(folder, cpu, caplog, monkeypatch):
    monkeypatch.setattr(checks, "MIXED_BOUND", 1e-6)
    [call] = tree_of_requests()[:1]
    assert ask(folder, [call])[0].logprobs == pytest.approx(
        Reference(folder).scores(call), abs=1e-4
    )
    assert "ran in float32" in caplog.text


@pytest.mark.parametrize("study", ["pressure", "audit"])
def test_a_run_that_began_in_float32_resumes_in_it(study, folder, cpu, tmp_path):
    def stored_after(calls, **options):
        with pytest.raises(RunStopped):
            getattr(api, study)(
                f"hf:{folder}", preset="quick", max_calls=calls, out=tmp_path, quiet=True, **options
            )
        identities = set()
        for file in tmp_path.rglob("run.db"):
            with Journal.read(file.parent) as journal:
                identities.add(journal.header.members[0].identity.split()[-1])
        return identities

    cpu(False)
    assert stored_after(2) == {"float32"}
    cpu(True)
    assert stored_after(4) == {"float32"}
    assert "mixed" in stored_after(2, fresh=True)
