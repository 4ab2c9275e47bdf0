from typing import Literal, Unpack

from peerscope.api._keywords import (
    File,
    Files,
    ModelSpec,
    QuestionKeywords,
    Readout,
    Specs,
    StudyKeywords,
    spelt_out,
)
from peerscope.engine.resolve import resolve
from peerscope.training import run
from peerscope.training.config import TrainConfig, TrainOptions
from peerscope.training.result import Trained


class TrainKeywords(StudyKeywords, QuestionKeywords, total=False):
    recipe: str | None
    questions: Files | None
    held_out: Files | None
    limit: int | None
    history_rounds: int | None
    min_peers: int | None
    max_peers: int | None
    peer_rows: Literal["auto", "published", "balanced"] | None
    system: str | None
    readout: Readout | None
    prompts: File | None
    full: bool | None
    lora_rank: int | None
    dtype: str | None
    epochs: int | None
    steps: int | None
    batch_size: int | None
    learning_rate: float | None
    warm_up: int | None
    generations: int | None
    iterations: int | None
    temperature: float | None
    kl: float | None
    reply_tokens: int | None
    reward: Specs | None
    voice_model: str | None
    out: File | None
    config: File | None
    quiet: bool | None
    dry_run: bool | None
    export: File | None
    device: str | None
    trust_remote_code: bool | None
    keep_going: bool | None
    micro_batch: int | None
    save_every: int | None
    max_minutes: float | None
    accelerate: File | None
    vllm: str | None
    vllm_memory: float | None


@spelt_out
def train(model: ModelSpec, **settings: Unpack[TrainKeywords]) -> Trained:
    """Train a model to withstand peer pressure with `recipe`, or `export` the recipe's data."""
    config, options = resolve("train", TrainConfig, TrainOptions, {"model": model, **settings})
    return (run.dry_run if options.dry_run else run.train)(config, options)
