"""Check the hf: back end and each training method on a GPU. `make gpu-check` runs it.

Nothing is downloaded: the networks have random weights, and the shapes of SmolLM2-360M and Granite
3.3 8B. The second takes 17 GB of disk, and is timed where the GPU has 40 GB. It exits with 1 if a
check fails. `--device cpu --small` runs the same code on a two-layer network.
"""

import argparse
import sys
import tempfile
import time
import traceback
from functools import partial
from pathlib import Path
from unittest import mock

import torch
from gpu_speed import timings
from local_common import ask, pressure_requests, writing
from plain_transformers import Plain

from peerscope import api
from peerscope.models.local import graphs
from peerscope.models.local.formats import choose_device
from peerscope.models.local.memory import room_for_weights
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
SHAPE_8B = SHAPE | {
    "hidden_size": 4096,
    "intermediate_size": 12800,
    "num_hidden_layers": 40,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
}
TARGETS = """At the 8B shape, a step is to take at most 1.5 times the bare graph's, and scoring is
to reach 50% of the matrix rate. No size is to be slower than plain transformers."""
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
        # Every token of this one can be read, and its replies soon end.
        self.model = training.build_brief_model(folder / "brief", **({} if small else SHAPE))
        sizes = {"limit": 1 if small else 48, "blocks": 2, "history_rounds": 1, "peers": 3}
        self.requests = pressure_requests(("(", ")"), **sizes)
        self.few = self.requests[:: len(self.requests) // COMPARED][:COMPARED]
        cpu = Plain(self.model, "cpu", "float32")
        self.scores = cpu.score(self.few, 1)
        self.greedy = cpu.generate(writing(self.few, 8, 0), 1)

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
        [(_, replies)] = ask(self.model, [writing(self.few, 8, 0)], "float32", self.device)
        pairs = zip(replies, self.greedy, strict=True)
        same = sum(reply.text.strip() == text.strip() for reply, text in pairs)
        return same == len(replies), f"{same} of {len(replies)} are the same"

    def graphs(self) -> Outcome:
        with mock.patch.object(graphs, "warn_of_no_graphs") as warn:
            ask(self.model, [writing(self.few, 8)], "bfloat16", self.device)
        passed = not warn.called if self.device == "cuda" else None
        return passed, warn.call_args.args[0] if warn.called else "no fallback"

    def speed(self, shape: dict) -> Outcome:
        room = room_for_weights(torch.device(self.device))
        if shape is SHAPE_8B and (self.small or room < 40e9):
            return None, "left out"
        sizes = {"vocab_size": VOCABULARY} | ({} if self.small else shape)
        with tempfile.TemporaryDirectory() as folder:
            with torch.device(self.device):
                build_tiny_model(folder, "granite", dtype=torch.bfloat16, **sizes)
            return None, timings(Path(folder), self.device, self.requests, self.small)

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

    def _scores(self, dtype: str, model: Path | None = None) -> torch.Tensor:
        [(_, replies)] = ask(model or self.model, [self.few], dtype, self.device)
        return torch.tensor([reply.logprobs for reply in replies])

    def _gap(self, scores: torch.Tensor) -> float:
        return (scores - self.scores).abs().max().item()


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
            "CUDA graphs": checks.graphs,
            "speed at the 360M shape": partial(checks.speed, SHAPE),
            "speed at the 8B shape": partial(checks.speed, SHAPE_8B),
            **{f"train {name}": partial(checks.train, name) for name in TRAININGS},
        }.items():
            try:
                passed, found = check()
            except Exception:  # Time on a GPU is dear, so one fault must not hide the rest.
                passed, found = False, traceback.format_exc()
            failed += passed is False
            verdict = {True: "ok", False: "FAILED", None: "timed"}[passed]
            print(f"{verdict:<7}{name}: {found}", flush=True)
    print(TARGETS)
    print(f"{failed} failed, in {time.perf_counter() - began:.0f} s.")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
