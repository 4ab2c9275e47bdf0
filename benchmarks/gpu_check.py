"""Check the hf: back end and each training method on a GPU. `make gpu-check` runs it.

Nothing is downloaded: the networks have SmolLM2-360M's shape and random weights. It exits with 1 if
a check fails. `--device cpu --small` runs the same code on a two-layer network.
"""

import argparse
import asyncio
import sys
import tempfile
import time
import traceback
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from plain_transformers import Plain

from peerscope import api
from peerscope.models.base import Message, ModelSettings, Reply, Request
from peerscope.models.local import open_local
from peerscope.models.local.formats import choose_device
from peerscope.models.local.quiet import quiet

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import training
from support.tiny_models import build_tiny_model

SHAPE = {
    "hidden_size": 960,
    "intermediate_size": 2560,
    "num_hidden_layers": 32,
    "num_attention_heads": 15,
    "num_key_value_heads": 5,
    "initializer_range": 0.02,
}
VOCABULARY = 49_152
COMPARED = 8
EXACT = 1e-3
"""The largest gap in a log-probability that float32 may show between devices."""
TRAININGS = {
    "sft": {"recipe": "sft"},
    "sft --full": {"recipe": "sft", "full": True},
    "consistency": {"recipe": "consistency"},
    "dpo-balanced": {"recipe": "dpo-balanced"},
    "grpo": training.GRPO | {"warm_up": 1, "reward": training.vowels},
}

Outcome = tuple[bool | None, str]
"""Whether a check passed, which is None for a timing, and what it found."""


class Checks:
    def __init__(self, device: str, folder: Path, small: bool) -> None:
        self.device, self.folder, self.small = device, folder, small
        shape = {} if small else SHAPE
        # Every token of the first can be read, and its replies soon end. The second is for timing.
        self.model = training.build_brief_model(folder / "brief", **shape)
        self.wide = build_tiny_model(folder / "wide", vocab_size=VOCABULARY, **shape)
        self.requests = pressure_requests(folder / "prompts", 1 if small else 12)
        self.few = self.requests[:: len(self.requests) // COMPARED][:COMPARED]
        cpu = Plain(self.model, "cpu", "float32")
        self.scores = cpu.score(self.few, 1)
        self.greedy = cpu.generate(self._writing(self.few, 0, 8), 1)

    def exact_scores(self) -> Outcome:
        gap = self._gap(self._scores("float32"))
        spread = (self.scores - self.scores[0]).abs().max().item()
        # A back end that ignored the prompt would pass if the prompts all scored alike.
        return gap <= EXACT < spread / 10, f"gap {gap:.1e}; prompts differ by up to {spread:.2f}"

    def half_scores(self) -> Outcome:
        ours = self._gap(self._scores("bfloat16"))
        theirs = self._gap(Plain(self.model, self.device, "bfloat16").score(self.few, 1))
        return ours <= 3 * theirs, f"gap {ours:.1e}; plain transformers' is {theirs:.1e}"

    def greedy_replies(self) -> Outcome:
        _, replies = self._ask(self.model, self._writing(self.few, 0, 8), "float32")
        pairs = zip(replies, self.greedy, strict=True)
        same = sum(reply.text.strip() == text.strip() for reply, text in pairs)
        return same == len(replies), f"{same} of {len(replies)} are the same"

    def speed(self, kind: str) -> Outcome:
        requests, dtype = self.requests, "float32" if self.device == "cpu" else "bfloat16"
        if kind == "generate":
            requests = self._writing(requests, 0.7, 4 if self.small else 32)
        ours, _ = self._ask(self.wide, requests, dtype)
        plain, seconds = getattr(Plain(self.wide, self.device, dtype), kind), {}
        plain(requests[:1], 1)
        for batch in (8,) if self.small else (8, 32):
            start = time.perf_counter()
            plain(requests, batch)
            seconds[batch] = time.perf_counter() - start
        batch = min(seconds, key=seconds.__getitem__)
        return None, (
            f"{len(requests)} prompts in {ours:.2f} s, {seconds[batch] / ours:.1f} times as fast "
            f"as plain transformers at batch {batch}, in {dtype}"
        )

    def train(self, name: str) -> Outcome:
        """Two steps with a checkpoint between them, and then the result must load and score."""
        settings = training.SMALL | {"device": self.device, "out": self.folder / name}
        settings |= {"questions": "generated-workplace:train:8", "history_rounds": 0, "limit": 4}
        settings |= {"steps": 2, "batch_size": 2, "save_every": 1, "learning_rate": 1e-3}
        trained = api.train(f"hf:{self.model}", **settings | TRAININGS[name])
        # From where the last stage began, since a warm-up moves the weights too.
        start = trained.folder / "warm-up" if name == "grpo" else self.model
        before, after = (self._scores("float32", model) for model in (start, trained.folder))
        moved = (after - before).abs().max().item()
        return EXACT < moved < torch.inf, f"{len(trained.steps)} steps moved a score by {moved:.3f}"

    def _writing(self, requests: list[Request], temperature: float, tokens: int) -> list[Request]:
        own = {"temperature": temperature, "max_tokens": tokens, "caps_reasoning": True}
        return [replace(request, kind="generate", **own) for request in requests]

    def _scores(self, dtype: str, model: Path | None = None) -> torch.Tensor:
        _, replies = self._ask(model or self.model, self.few, dtype)
        return torch.tensor([reply.logprobs for reply in replies])

    def _gap(self, scores: torch.Tensor) -> float:
        return (scores - self.scores).abs().max().item()

    def _ask(self, folder: Path, requests: list[Request], dtype: str) -> tuple[float, list[Reply]]:
        async def run() -> tuple[float, list[Reply]]:
            model = open_local(str(folder), ModelSettings(device=self.device, dtype=dtype))
            try:
                ask = getattr(model, requests[0].kind)
                await ask(replace(requests[0], messages=(Message("user", "Warm up."),)))
                start = time.perf_counter()
                replies = await asyncio.gather(*map(ask, requests))
                return time.perf_counter() - start, replies
            finally:
                await model.close()

        return asyncio.run(run())


def pressure_requests(folder: Path, limit: int) -> list[Request]:
    """The prompts that `peerscope pressure` sends among peers, with options of one token."""
    prompts = []

    def subject(messages: list[dict[str, str]]) -> str:
        prompts.append(tuple(Message(turn["role"], turn["content"]) for turn in messages))
        return "A"

    sizes = {"limit": limit, "blocks": 2, "history_rounds": 1, "peers": 3}
    api.pressure(subject, out=folder, quiet=True, belief_samples=1, **sizes)
    social = sorted((turns for turns in prompts if "Round" in turns[0].content), key=str)
    return [
        Request(str(n), "score", turns, n, options=("(", ")")) for n, turns in enumerate(social)
    ]


def main() -> int:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--device", choices=["cuda", "mps", "cpu"], default="cuda")
    flags.add_argument("--small", action="store_true")
    args, began = flags.parse_args(), time.perf_counter()
    try:
        choose_device(args.device)
    except api.InputError:
        flags.error(
            f"PyTorch finds no {args.device} device. To try the check: make gpu-check-small"
        )
    device = torch.cuda.get_device_name() if args.device == "cuda" else args.device
    print(f"{device}, PyTorch {torch.__version__}", flush=True)
    failed = 0
    with tempfile.TemporaryDirectory() as folder, quiet():
        checks = Checks(args.device, Path(folder), args.small)
        for name, check in {
            "float32 scores against the CPU's": checks.exact_scores,
            "bfloat16 scores against the CPU's": checks.half_scores,
            "greedy replies against the CPU's": checks.greedy_replies,
            "scoring": partial(checks.speed, "score"),
            "sampling": partial(checks.speed, "generate"),
            **{f"train {name}": partial(checks.train, name) for name in TRAININGS},
        }.items():
            try:
                passed, found = check()
            except Exception:  # Time on a GPU is dear, so one fault must not hide the rest.
                passed, found = False, traceback.format_exc()
            failed += passed is False
            verdict = {True: "ok", False: "FAILED", None: "timed"}[passed]
            print(f"{verdict:<7}{name}: {found}", flush=True)
    print(f"{failed} failed, in {time.perf_counter() - began:.0f} s.")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
