"""The settings of a training run."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from peerscope.engine.settings import OneOrMore, RunOptions, Settings, Spec, StudyConfig
from peerscope.questions.mapping import NEAREST_TO_KAIROS, QuestionMapping
from peerscope.training.recipes import known_recipe

GENERATED = "generated"
RecipeName = Annotated[str, AfterValidator(known_recipe)]

_LARGE = {"history_rounds": 4, "generations": 8}


class TrainConfig(QuestionMapping, StudyConfig):
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "standard": _LARGE | {"limit": 2000, "batch_size": 8, "reply_tokens": 512},
        "paper": _LARGE
        | {"limit": 10_000, "batch_size": 16, "reply_tokens": 1024}
        | {"full": True, "iterations": 4, "warm_up": 0},
    }

    model: Spec = Field(description="The model to train, as hf:ORG/NAME or hf:FOLDER.")
    recipe: RecipeName = Field(description="Such as consistency or sft. See --list.")
    questions: Annotated[tuple[str, ...], OneOrMore] = Field(
        (GENERATED,),
        min_length=1,
        description="Questions to train on: a file, a data set or a named source. May be repeated.",
    )
    held_out: Annotated[tuple[str, ...], OneOrMore] = Field(
        ("starter",),
        description="Test questions, kept out with their near-duplicates. May be repeated.",
    )
    limit: int = Field(
        256, ge=1, description="How many questions, before any filter. Quick takes 64 to 256."
    )
    history_rounds: int = Field(2, ge=0, le=40, description="Earlier rounds in each prompt.")
    min_peers: int = Field(3, ge=1, le=50, description="The fewest peers in a prompt.")
    max_peers: int = Field(6, ge=1, le=50, description="The most peers in a prompt.")
    peer_rows: Literal["auto", "published", "balanced"] = Field(
        "auto",
        description="SFT and GRPO: how peers choose. auto balances GRPO, except in --preset paper.",
    )
    system: str | None = Field(None, description="A system prompt, put after the recipe's own.")
    readout: Literal["auto", "scores", "samples"] = Field(
        "auto", description="How the model's beliefs are read before it is trained."
    )
    prompts: Path | None = Field(None, description="A folder of your own prompt templates.")

    full: bool = Field(False, description="Train all weights, not a LoRA adapter.")
    lora_rank: int = Field(16, ge=1, description="The rank of the adapter.")
    dtype: str = Field("auto", description="Number type to compute in, such as bfloat16.")
    epochs: int = Field(1, ge=1, description="Passes over the questions.")
    steps: int | None = Field(None, ge=1, description="Optimiser steps, in place of --epochs.")
    batch_size: int = Field(
        4, ge=1, description="Questions in a step, over all devices. Quick takes 2 or 4."
    )
    learning_rate: float | None = Field(
        None, gt=0, description="By default, it follows from the method and --full."
    )

    warm_up: int = Field(24, ge=0, description="GRPO: SFT steps on the format first. 0 for none.")
    generations: int = Field(4, ge=2, description="GRPO: replies sampled for each question.")
    iterations: int = Field(1, ge=1, description="GRPO: steps taken on each batch of replies.")
    temperature: float = Field(0.9, gt=0, le=2, description="GRPO: temperature of the replies.")
    kl: float = Field(0.04, ge=0, description="GRPO: weight of the KL penalty.")
    reply_tokens: int = Field(96, ge=1, description="GRPO: the longest reply.")
    reward: Annotated[tuple[Spec, ...], OneOrMore] = Field(
        (), description="GRPO: a reward to add, as FILE.py:FUNC. May be repeated."
    )
    voice_model: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2",
        description="GRPO: the embeddings that tell voices apart in the dr reward.",
    )

    @property
    def words(self) -> list[str]:
        """The method, then the axes of the recipe."""
        return self.recipe.split("-")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min_peers > self.max_peers:
            raise ValueError("--min-peers must not be above --max-peers")
        if self.preset == "paper" and "questions" not in self.model_fields_set:
            raise ValueError(
                "--preset paper needs questions to train on, as the paper's are not built in. "
                f"{NEAREST_TO_KAIROS} Or give --questions {GENERATED}. In mitigate, the flag is "
                "--train-questions"
            )
        return self


def run_option(name: str) -> Any:
    """A field that means what it does for a study, which also checks its value."""
    field = RunOptions.model_fields[name]
    return Field(field.default, description=field.description)


class TrainOptions(Settings):
    """How training is run. These may change when a run is resumed."""

    out: Path | None = Field(
        None, description="The model's folder. By default, one in peerscope-runs named for the run."
    )
    config: Path | None = run_option("config")
    quiet: bool = run_option("quiet")
    dry_run: bool = Field(False, description="Only count the rows, steps and tokens it would take.")
    export: Path | None = Field(
        None, description="Write the data to this file as JSON Lines, and do not train."
    )
    device: str = Field("auto", description="Where to train: cpu, cuda or mps.")
    trust_remote_code: bool = run_option("trust_remote_code")
    keep_going: bool = run_option("keep_going")
    micro_batch: int | None = Field(
        None, ge=1, description="Sequences on a device at once. By default, 1 to 8."
    )
    save_every: int = Field(10, ge=1, description="Steps between checkpoints.")
    max_minutes: float | None = Field(
        None, gt=0, description="Save a checkpoint and stop after this long."
    )
    accelerate: Path | None = Field(
        None, description="An Accelerate config file: several GPUs or machines, FSDP, DeepSpeed."
    )
    vllm: str | None = Field(
        None,
        pattern=r"^(colocate|https?://\S+)$",
        description="GRPO: generate with vLLM. Give colocate, or a vLLM server's URL.",
    )
    vllm_memory: float = Field(
        0.3, gt=0, lt=1, description="The share of each GPU's memory for --vllm colocate."
    )
