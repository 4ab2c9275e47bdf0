"""The release's checkpoints resume, and its recipes give the same data in the same folders."""

import json
import shlex
from pathlib import Path

import pytest
from support.release import (
    RUNS,
    assert_has_released_attributes,
    assert_holds,
    calls,
    every,
    journals,
    query,
    recorded,
    sha256,
)

from peerscope import api
from peerscope.cli import main

TRAINING, EXPORTS = every("training"), recorded("exports")
MARK = 123.0


def forbid_new_beliefs(folder):
    """A belief asked again would replace its row unseen, so the journal refuses new rows."""
    [file] = journals(folder).values()
    refuse = "SELECT RAISE(ABORT, 'asked again')"
    query(file, f"CREATE TRIGGER asked BEFORE INSERT ON calls BEGIN {refuse}; END")


@pytest.mark.parametrize("name", TRAINING)
def test_a_checkpoint_resumes_to_the_end(name, restore):
    pytest.importorskip("trl")
    case, recipe = TRAINING[name], name.partition("/")[2]
    folder = restore(f"train-{recipe}")
    # A run that began again would end in the same place, but without this mark.
    [file] = folder.glob(f"checkpoints/{recipe}/checkpoint-1/trainer_state.json")
    state = json.loads(file.read_text())
    state["log_history"][0]["loss"] = MARK
    file.write_text(json.dumps(state))
    forbid_new_beliefs(folder)
    rows = json.loads((folder / "data.json").read_text())

    trained = api.train(model="hf:tiny", **case["keywords"])

    assert list(RUNS.iterdir()) == [trained.folder] == [RUNS / case["folder"]]
    assert calls(folder) == case["calls"]
    assert not list(folder.rglob("earlier"))
    assert json.loads((folder / "data.json").read_text()) == rows
    assert (folder / "adapter_model.safetensors").is_file()
    record = json.loads((folder / "training.json").read_text())
    assert_holds(record, case["record"] | {"finished": True})
    assert set(trained.steps.columns) >= case["steps"][0].keys()
    assert trained.steps["stage", "step"].rows() == [(s["stage"], s["step"]) for s in case["steps"]]
    losses = trained.steps.filter(stage=recipe)["loss"].to_list()
    assert losses[0] == MARK
    if recipe != "grpo":  # GRPO's sampled replies differ between versions of PyTorch.
        assert losses[1:] == pytest.approx([s["loss"] for s in case["steps"][1:]], abs=1e-3)


def test_stored_beliefs_are_not_asked_again_for_an_export(restore):
    pytest.importorskip("torch")
    case, folder = TRAINING["0.1/sft"], restore("train-sft")
    forbid_new_beliefs(folder)
    exported = api.train("hf:tiny", export="rows.jsonl", **case["keywords"])
    assert_has_released_attributes(Trained=exported)
    assert exported.folder == folder
    assert calls(folder) == case["calls"]
    assert not list(folder.rglob("earlier"))


def test_a_reward_is_handed_the_released_attributes():
    pytest.importorskip("trl")
    attempts = []

    def reward(attempt):
        attempts.append(attempt)
        return "no number"

    with pytest.raises(api.InputError, match="no number"):
        api.train("hf:tiny", **TRAINING["0.1/grpo"]["keywords"] | {"reward": reward})
    assert_has_released_attributes(Attempt=attempts[0])


@pytest.mark.parametrize("name", EXPORTS)
def test_a_recipe_gives_the_same_rows_in_the_same_folder(name):
    """The folder's name is a digest of every setting, so it holds the defaults and presets too."""
    case = EXPORTS[name]
    assert main(shlex.split(case["command"])) == 0
    assert list(RUNS.iterdir()) == [RUNS / case["folder"]]
    assert calls(RUNS / case["folder"]) == case["calls"]
    if "grpo-mas" in name and "--preset paper" not in case["command"]:
        # These rows paid a model for copying, so they now have to be asked for.
        assert sha256(Path("rows.jsonl").read_bytes()) != case["rows"]
        assert main([*shlex.split(case["command"]), "--peer-rows", "published"]) == 0
    assert sha256(Path("rows.jsonl").read_bytes()) == case["rows"]
