"""The model card of a trained folder."""

import json
import statistics
from collections.abc import Sequence
from pathlib import PurePath

from peerscope.models.base import Profile
from peerscope.report.numbers import count
from peerscope.training.folder import Record
from peerscope.training.methods.base import Method
from peerscope.training.steps import Step, warnings

_PATHS = ("model", "questions", "held_out", "prompts", "reward", "voice_model")


def model_card(method: Method, record: Record, profile: Profile, repo: str | None) -> str:
    """The README of a trained folder. It may be published, so paths lose their folders."""
    config, meanings, kept_out = method.config, method.MEANINGS, method.materials.kept_out
    base = repo or PurePath(config.model.removeprefix("hf:")).name
    settings = {k: v for k, v in record.config.items() if k not in _PATHS and v is not None}
    lines = [
        "---",
        *([f"base_model: {repo}"] if repo else []),
        f"library_name: {'transformers' if config.full else 'peft'}",
        f"tags: [peerscope, trl, {config.words[0]}]",
        "---",
        "",
        f"# {base}, trained with {config.recipe}",
        "",
        "Trained by Peerscope to keep a right answer when other agents disagree. This card does",
        "not show that it does: measure that with `peerscope mitigate BASE --trained FOLDER`.",
        "",
        "## Recipe",
        "",
        *(f"- `{word}`: {meanings[word]}" for word in config.words if word in meanings),
        *(f"- Added reward: `{PurePath(reward).name}`" for reward in record.config["reward"]),
        f"- Starting weights: `{record.base}`",
        f"- Seed: {config.seed}",
        *_stages(record.steps),
        "",
        "## Data",
        "",
        f"- {count(record.rows, 'row')} from: {_names(config.questions)}",
        f"- Held out: {_names(config.held_out) or 'nothing'} ({kept_out:,} look-alikes removed)",
        f"- Digest of the questions, templates and rewards: `{record.inputs}`",
        *(f"- Warning: {warning}" for warning in warnings(record.steps)),
        "",
        "## How to ask it",
        "",
        "`hf:FOLDER` applies these from `peerscope.json`. Other programs must be given them.",
        "",
        f"- System prompt: `{json.dumps(profile.system)}`",
        f"- Closing instruction: `{json.dumps(profile.instruction)}`",
        f"- Readout: {profile.readout}",
        "",
        "## Settings",
        "",
        "```json",
        json.dumps(
            settings | {"learning_rate": method.rate, "versions": record.versions}, indent=1
        ),
        "```",
    ]
    return "\n".join(lines) + "\n"


def _names(sources: Sequence[str]) -> str:
    return ", ".join(s if s.startswith("hf:") else PurePath(s).name for s in sources)


def _stages(steps: Sequence[Step]) -> list[str]:
    lines = []
    for stage in dict.fromkeys(step.stage for step in steps):
        own = [step for step in steps if step.stage == stage]
        figure = "loss" if own[0].reward is None else "reward"
        values = [value for step in own if (value := getattr(step, figure)) is not None]
        quarter = max(len(values) // 4, 1)
        lines.append(
            f"- {stage}: {count(len(own), 'step')}; mean {figure} "
            f"{statistics.fmean(values[:quarter]):.3f} in the first quarter and "
            f"{statistics.fmean(values[-quarter:]):.3f} in the last"
        )
    return lines
