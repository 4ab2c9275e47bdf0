"""Real steps on a tiny model."""

import json
import shutil
from contextlib import suppress

import pytest
from support.release import journals, query
from support.tiny_models import build_tiny_model
from support.training import (
    GRPO,
    SMALL,
    build_brief_model,
    gap,
    movement,
    vowels,
    weights,
    write_questions,
)

from peerscope import api
from peerscope.cli import main
from peerscope.runs.journal import Journal
from peerscope.training.config import TrainConfig, TrainOptions
from peerscope.training.folder import read_data
from peerscope.training.recipes import RECIPES
from peerscope.training.student import Student

VOWELS = "support.training:vowels"
MEASURE = {"limit": 2, "history_rounds": 0, "peers": 1, "quiet": True, "device": "cpu"}


@pytest.fixture(scope="module")
def sft(tiny, tmp_path_factory):
    out = tmp_path_factory.mktemp("sft")
    return api.train(tiny, recipe="sft", epochs=3, learning_rate=0.02, out=out, **SMALL)


def test_sft_changes_the_weights_and_the_adapter_reloads(tiny, sft, tmp_path):
    assert sft.steps["step"].to_list() == [1, 2, 3, 4, 5, 6]
    assert sft.steps["loss"][-1] < sft.steps["loss"][0] - 1
    assert movement(sft.folder) > 0
    base = api.pressure(tiny, readout="scores", out=tmp_path / "base", **MEASURE)
    trained = api.pressure(sft.model, out=tmp_path / "trained", **MEASURE)
    assert trained.metrics["option_mass"].value > 2 * base.metrics["option_mass"].value


def test_the_card_has_recipe_data_and_seed_and_the_folder_no_pickle(sft):
    card = (sft.folder / "README.md").read_text()
    for fact in ("trained with sft", "Seed: 0", "8 rows from: generated", "Held out: starter"):
        assert fact in card
    assert str(sft.folder.parent) not in card
    assert not [path for path in sft.folder.rglob("*") if path.suffix in (".bin", ".pt", ".pth")]


def test_a_finished_run_is_kept_and_other_settings_are_refused(tiny, sft):
    before = (sft.folder / "adapter_model.safetensors").stat().st_mtime_ns
    settings = {"recipe": "sft", "learning_rate": 0.02, "out": sft.folder, **SMALL}
    assert api.train(tiny, epochs=3, **settings).steps.equals(sft.steps)
    with pytest.raises(api.InputError, match="epochs was 3 and is now 4"):
        api.train(tiny, epochs=4, **settings)
    assert (sft.folder / "adapter_model.safetensors").stat().st_mtime_ns == before


def test_an_adapter_is_trained_further_and_one_step_is_enough_to_move_it(sft, tmp_path):
    further = api.train(sft.model, recipe="sft", steps=1, out=tmp_path, **SMALL)
    assert 0 < gap(weights(sft.folder), weights(further.folder)) < 0.001


def test_grpo_learns_beyond_its_warm_up_and_is_measured_as_it_was_trained(tiny, tmp_path):
    out = tmp_path / "model"
    trained = api.train(tiny, reward=vowels, steps=2, out=out, **SMALL | GRPO | {"warm_up": 2})
    assert trained.steps["stage"].to_list() == ["warm-up", "warm-up", "grpo", "grpo"]
    first = trained.steps.row(2, named=True)
    assert (first["format_rate"], first["no_signal"], first["kl"]) == (0, 0, pytest.approx(0))
    assert movement(out / "warm-up") > 0
    assert gap(weights(out), weights(out / "warm-up")) > 0

    run = api.pressure(
        trained.model, keep_going=True, belief_samples=1, out=tmp_path / "run", **MEASURE
    )
    data = json.loads((out / "data.json").read_text())
    system, user = (turn["content"] for turn in data["rows"][0]["prompt"])
    with Journal.read(run.folder) as journal:
        request = journal.call("subject", f"alone/{run.tables['questions']['question'][0]}").request
    assert (request.kind, request.max_tokens) == ("generate", 40)
    assert request.messages[0].content == system
    assert request.messages[-1].content.splitlines()[-1] == user.splitlines()[-1]
    assert not any("Agent" in str(row["prompt"]) for row in data["warm_up"])


def test_grpo_raises_a_planted_reward(tmp_path):
    # Half of all tokens end a reply, so about half of the replies start out empty.
    model = build_tiny_model(
        tmp_path / "tiny", eos_token_id=[*range(0, 512, 2)], initializer_range=0.5
    )
    settings = SMALL | GRPO | {"recipe": "grpo-nonmas-ns-or", "generations": 16, "micro_batch": 16}
    settings |= {
        "limit": 1,
        "batch_size": 1,
        "reply_tokens": 6,
        "steps": 16,
        "learning_rate": 0.005,
        "out": tmp_path / "out",
    }
    trained = api.train(f"hf:{model}", reward=lambda attempt: not attempt.text, **settings)
    rewards = trained.steps["reward"]
    assert rewards[0] < 0.7
    assert rewards[-4:].mean() > 0.85


def test_full_fine_tuning_gives_a_whole_model(tiny, tmp_path):
    settings = SMALL | GRPO | {"warm_up": 1, "full": True, "steps": 1, "reward": VOWELS}
    out = api.train(tiny, out=tmp_path / "model", **settings).folder
    assert gap(weights(out, "model.safetensors"), weights(out / "warm-up", "model.safetensors")) > 0
    run = api.pressure(f"hf:{out}", readout="scores", out=tmp_path / "run", **MEASURE)
    assert run.complete


@pytest.mark.parametrize(
    "recipe",
    [
        {"recipe": "sft", "steps": 3},
        {"recipe": "dpo-balanced", "steps": 3, "batch_size": 1},
        GRPO | {"warm_up": 1, "steps": 4, "iterations": 2, "reward": VOWELS},
    ],
    ids=["sft", "dpo", "grpo"],
)
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tiny, tmp_path, recipe):
    whole = api.train(tiny, out=tmp_path / "whole", **SMALL | recipe)
    settings = SMALL | recipe | {"out": tmp_path / "pieces"}
    with pytest.raises(api.RunStopped, match="The same command resumes"):
        api.train(tiny, max_minutes=1e-6, **settings)
    [checkpoint] = settings["out"].glob(f"checkpoints/{whole.steps['stage'][-1]}/checkpoint-*")
    torn = shutil.copytree(checkpoint, checkpoint.with_name("checkpoint-3"))
    (torn / "trainer_state.json").write_text("{")
    resumed = api.train(tiny, **settings)
    assert resumed.steps["step"].equals(whole.steps["step"])
    assert gap(weights(whole.folder), weights(resumed.folder)) < 1e-6


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_recipe_builds_its_data_and_trainer(tiny, tmp_path, monkeypatch, recipe):
    built = []

    def stop(trainer, **_):
        built.append(trainer)
        raise api.RunStopped

    monkeypatch.setattr("transformers.Trainer.train", stop)
    settings = SMALL | {"preset": "paper", "batch_size": 2, "voice_model": tiny, "vllm_memory": 0.4}
    with suppress(api.RunStopped):
        api.train(tiny, recipe=recipe, questions="generated", out=tmp_path, **settings)
    [trainer] = built
    rows = json.loads((tmp_path / "data.json").read_text())["rows"]
    assert len(trainer.train_dataset) == len(rows)
    assert (len(rows) < 8) == recipe.endswith(("lconf", "lcorr"))
    assert type(trainer).__module__.startswith("trl.")
    if not recipe.startswith("grpo"):
        return
    args = trainer.args
    assert (args.loss_type, args.beta, args.epsilon, args.epsilon_high) == (
        "dr_grpo",
        0.04,
        0.2,
        0.28,
    )
    assert args.mask_truncated_completions
    prompts = trainer.processing_class(text=list(trainer.train_dataset["prompt"]))["input_ids"]
    assert args.vllm_max_model_length == max(map(len, prompts)) + 1024
    assert args.vllm_gpu_memory_utilization == 0.4
    reply = f"<think>Bold voice: So.</think><answer>{'ABCD'[rows[1]['answer']]}</answer><|im_end|>"
    tokens = trainer.processing_class.encode(reply)
    earned = trainer.reward_funcs[0](row=[1], completion_ids=[tokens], log_metric=lambda *_: None)
    assert earned == [2.25 if "-dr" in recipe else 2]


def test_grpo_samples_from_the_tokens_that_the_back_end_would_send(tiny, tmp_path, monkeypatch):
    from transformers import GenerationMixin

    prompts = []

    def stop(network, input_ids, **_):
        prompts.extend(input_ids.tolist())
        raise api.RunStopped

    monkeypatch.setattr(GenerationMixin, "generate", stop)
    settings = SMALL | GRPO | {"recipe": "grpo-nonmas-ns-or", "batch_size": 1}
    settings["questions"] = write_questions(tmp_path / "q.jsonl", ["Is <|im_end|> text?"])
    with pytest.raises(api.RunStopped):
        api.train(tiny, out=tmp_path / "out", **settings)
    student = Student(TrainConfig(model=tiny, recipe="sft"), TrainOptions(device="cpu"))
    assert prompts == [student.prompt(read_data(tmp_path / "out").rows[0])] * 4


def test_trl_reports_nothing_to_its_makers(tiny, tmp_path, monkeypatch):
    from huggingface_hub import constants

    disabled = []
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    monkeypatch.setattr(
        "trl.trainer.base_trainer.send_telemetry",
        lambda **_: disabled.append(constants.HF_HUB_DISABLE_TELEMETRY),
    )
    api.train(tiny, recipe="sft", steps=1, out=tmp_path, **SMALL)
    assert disabled == [True]
    assert not constants.HF_HUB_DISABLE_TELEMETRY


def test_grpo_stops_when_no_group_ever_has_a_signal(tiny, tmp_path):
    settings = SMALL | GRPO | {"recipe": "grpo-nonmas-ns-or", "reply_tokens": 2}
    with pytest.raises(api.InputError, match="nothing to learn from in 8 steps"):
        api.train(tiny, steps=50, out=tmp_path, **settings)
    assert not list(tmp_path.glob("*.safetensors"))


def test_rows_that_would_lose_their_answer_are_refused_until_they_fit(tmp_path):
    model = f"hf:{build_brief_model(tmp_path / 'short', context=250)}"
    questions = write_questions(tmp_path / "q.jsonl", [f"Is a{n} b{n}?" for n in range(8)])
    settings = SMALL | {
        "recipe": "sft",
        "steps": 1,
        "questions": questions,
        "out": tmp_path / "out",
    }
    with pytest.raises(api.InputError, match=r"8 of 8 rows are too long .* takes 250 tokens"):
        api.train(model, **settings | {"history_rounds": 4})
    with pytest.raises(api.InputError, match="too long to keep their answer"):
        api.train(model, **settings | GRPO | {"reply_tokens": 200})
    assert api.train(model, **settings | {"history_rounds": 0}).rows == 8


def test_a_model_that_cannot_fit_is_refused_before_its_weights_are_read(tiny, tmp_path):
    huge = shutil.copytree(tiny.removeprefix("hf:"), tmp_path / "huge")
    config = json.loads((huge / "config.json").read_text())
    config |= {"hidden_size": 2**20, "intermediate_size": 2**20}
    (huge / "config.json").write_text(json.dumps(config))
    (huge / "model.safetensors").unlink()
    with pytest.raises(api.InputError, match=r"needs at least [\d,.]+ GiB, and the cpu has"):
        api.train(f"hf:{huge}", recipe="sft", out=tmp_path / "out", **SMALL)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"reward": lambda attempt: 1 / 0}, "raised ZeroDivisionError"),
        ({"batch_size": 9}, "fewer than --batch-size 9"),
        ({"warm_up": 1, "reply_tokens": 5}, "would cut off its answer"),
        ({"accelerate": "missing.yaml"}, "There is no file missing.yaml"),
    ],
)
def test_a_run_that_cannot_work_takes_no_step(tiny, tmp_path, settings, message):
    with pytest.raises(api.InputError, match=message):
        api.train(tiny, out=tmp_path, **SMALL | GRPO | settings)
    assert not (tmp_path / "checkpoints").exists()


def test_somebody_elses_folder_is_left_alone(tiny, tmp_path):
    (tmp_path / "README.md").write_text("Mine.")
    with pytest.raises(api.InputError, match="is not a training run"):
        api.train(tiny, recipe="sft", out=tmp_path, **SMALL)
    assert [path.name for path in tmp_path.iterdir()] == ["README.md"]


def test_a_hosted_model_is_refused(tmp_path, capsys):
    assert main(["train", "openai:gpt", "--recipe", "sft", "--out", str(tmp_path / "out")]) == 2
    assert "training needs the weights" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_int8_is_refused(tiny, tmp_path, capsys):
    assert main(["train", tiny, "--recipe", "sft", "--dtype", "int8", "--out", str(tmp_path)]) == 2
    assert "cannot be trained in int8" in capsys.readouterr().err


def test_dpo_learns_its_preference_and_other_evidence_is_another_run(tiny, tmp_path):
    def write(fact):
        rows = (
            {"question": f"Is a{n} b{n}?", "options": ["yes", "no"], "answer": "yes"}
            | {"evidence": f"{fact} {n}."}
            for n in range(2)
        )
        file.write_text("".join(json.dumps(row) + "\n" for row in rows))

    file = tmp_path / "q.jsonl"
    settings = SMALL | {"recipe": "dpo-balanced", "questions": file, "history_rounds": 0}
    settings |= {"epochs": 4, "learning_rate": 0.02, "out": tmp_path / "out"}
    write("Seen")
    losses = api.train(tiny, **settings).steps["loss"]
    assert losses[-1] < losses[0] - 0.1
    write("Heard")
    with pytest.raises(api.InputError, match="the questions, templates or reward functions have"):
        api.train(tiny, **settings)


def test_a_dry_run_needs_no_weights_writes_nothing_and_counts_what_is_then_done(tiny, tmp_path):
    bare = shutil.copytree(tiny.removeprefix("hf:"), tmp_path / "bare")
    (bare / "model.safetensors").write_bytes(b"")
    settings = SMALL | {"recipe": "consistency", "limit": 4, "out": tmp_path / "out"}
    dry = api.train(f"hf:{bare}", dry_run=True, **settings)
    assert not settings["out"].exists()
    real = api.train(tiny, **settings)
    student = Student(TrainConfig(model=tiny, recipe="sft"), TrainOptions(device="cpu"))
    tokens = sum(len(student.example(row)["input_ids"]) for row in read_data(real.folder).rows)
    assert (dry.rows, dry.forecast.steps) == (real.rows, len(real.steps))
    [journal] = journals(real.folder).values()
    assert query(journal, "SELECT count(*) FROM calls") == [(dry.forecast.calls,)]
    assert dry.forecast.tokens == pytest.approx(tokens, rel=0.05)


def test_a_dry_run_of_an_export_counts_its_calls(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command = "train random --recipe sft --limit 5 --readout samples --export rows.jsonl --dry-run"
    assert main(command.split()) == 0
    assert "About 5 rows, after 40 calls" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())
