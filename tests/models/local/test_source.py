import json
import shutil
from types import SimpleNamespace

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from support.local import Reference, ask, request, tree_of_requests
from support.tiny_models import build_tiny_model
from transformers import AutoModelForCausalLM

from peerscope.errors import InputError, RunStopped
from peerscope.models.base import ModelSettings, Profile
from peerscope.models.local import open_local, source


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return build_tiny_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def opened(name, **settings):
    return open_local(str(name), ModelSettings(**{"device": "cpu", **settings}))


def edit(path, **fields):
    path.write_text(json.dumps({**json.loads(path.read_text()), **fields}))


def save_adapter(base, folder):
    torch.manual_seed(0)
    config = LoraConfig(r=2, target_modules=["q_proj", "down_proj"], init_lora_weights=False)
    adapted = get_peft_model(AutoModelForCausalLM.from_pretrained(base), config).eval()
    adapted.save_pretrained(folder)
    return adapted


def test_identity_follows_what_can_change_an_answer(original, folder):
    (folder / "summary.json").write_text("{}")
    identities = [opened(folder).identity]
    assert identities == [opened(original).identity]
    identities.append(opened(folder, dtype="bfloat16").identity)
    (folder / "chat_template.jinja").write_text("{{ messages[0].content }}")
    identities.append(opened(folder).identity)
    shutil.copy(build_tiny_model(folder / "other", seed=1) / "model.safetensors", folder)
    identities.append(opened(folder).identity)
    assert len(set(identities)) == 4


def test_an_adapter_is_applied_and_brings_its_profile(folder, tmp_path):
    adapter = tmp_path / "adapter"
    adapted = save_adapter(folder, adapter)
    (adapter / "peerscope.json").write_text('{"system": "Hold firm.", "readout": "samples"}')
    calls = tree_of_requests()[:2]

    for call, reply in zip(calls, ask(adapter, calls), strict=True):
        assert reply.logprobs == pytest.approx(Reference(folder, adapted).scores(call), abs=1e-4)
        assert reply.logprobs != pytest.approx(Reference(folder).scores(call), abs=1e-2)
    [half] = ask(adapter, calls[:1], dtype="bfloat16")
    assert half.logprobs == pytest.approx(Reference(folder, adapted).scores(calls[0]), abs=0.2)
    before = opened(adapter)
    assert before.profile == Profile(system="Hold firm.", readout="samples")
    build_tiny_model(folder, seed=1)
    assert opened(adapter).identity != before.identity


@pytest.mark.parametrize("layers", [1, 3])
def test_an_adapter_on_the_wrong_base_is_refused(folder, tmp_path, layers):
    save_adapter(folder, tmp_path / "adapter")
    build_tiny_model(folder, num_hidden_layers=layers)
    [error] = ask(tmp_path / "adapter", [request("Hi")])
    assert isinstance(error, InputError)
    assert "does not fit" in str(error)


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("peerscope.json", '{"sytem": "x"}', "sytem: Unexpected"),
        ("peerscope.json", '{"readout": "guess"}', "readout"),
        ("peerscope.json", "{", "Invalid JSON"),
        ("adapter_config.json", "{}", "names no base model"),
        ("adapter_config.json", '{"base_model_name_or_path": "./gone"}', "base model named in"),
        ("config.json", '{"model_type": "t5"}', "not a decoder-only"),
        ("config.json", '{"model_type": "unheard-of"}', "config of .* cannot be loaded"),
        ("tokenizer.json", "{", "tokenizer of .* cannot be loaded"),
    ],
)
def test_a_bad_file_is_named(folder, file, text, message):
    (folder / file).write_text(text)
    with pytest.raises(InputError, match=message):
        opened(folder)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"device": "tpu"}, "unknown"), ({"device": "cuda:99"}, "no such"), ({"dtype": "x"}, "auto")],
)
def test_bad_settings_are_refused(original, settings, message):
    with pytest.raises(InputError, match=message):
        opened(original, **settings)


def test_what_is_not_a_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="is not a folder"):
        opened(tmp_path / "gone")
    with pytest.raises(InputError, match=r"neither config\.json"):
        opened(tmp_path)
    with pytest.raises(InputError, match="Check the spelling"):
        opened("not/a/hub name")


@pytest.mark.parametrize(("status", "kind"), [(404, InputError), (503, RunStopped)])
def test_an_unknown_model_differs_from_a_hub_that_is_down(monkeypatch, status, kind):
    def download(*_, **__):
        error = OSError("refused")
        error.response = SimpleNamespace(status_code=status)
        raise error

    monkeypatch.setattr(source, "snapshot_download", download)
    with pytest.raises(kind, match="hf:some/model"):
        opened("some/model")


def test_a_models_own_code_runs_only_when_asked(folder, tmp_path_factory, monkeypatch):
    modules = str(tmp_path_factory.mktemp("modules"))
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", modules)
    monkeypatch.syspath_prepend(modules)
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    edit(folder / "config.json", model_type="own", auto_map={"AutoConfig": "own.Config"})
    with pytest.raises(InputError, match="--trust-remote-code"):
        opened(folder)
    assert not (folder / "ran").exists()
    assert not source.find_source(str(folder)).trusted
    with pytest.raises(InputError, match="cannot be loaded"):
        opened(folder, trust_remote_code=True)
    assert (folder / "ran").exists()


def test_pickled_incomplete_and_truncated_weights_are_refused(folder):
    def refusal():
        [error] = ask(folder, [request("Hi")])
        assert isinstance(error, InputError)
        return str(error)

    path = folder / "model.safetensors"
    weights = {name: tensor.clone() for name, tensor in load_file(path).items()}
    save_file({name: w for name, w in weights.items() if "lm_head" not in name}, path)
    assert "lacks 1 of its weights" in refusal()
    path.write_bytes(path.read_bytes()[:1000])
    assert "cannot be loaded" in refusal()
    path.unlink()
    torch.save(weights, folder / "pytorch_model.bin")
    assert "never loaded" in refusal()
