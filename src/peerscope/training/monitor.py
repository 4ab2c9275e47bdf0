"""Watch a trainer: show progress, and stop when time is up or nothing can be learnt."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
from accelerate.utils import reduce
from transformers import TrainerCallback

from peerscope.errors import InputError
from peerscope.training.steps import stalled, steps_of, why_idle

_SHOW_EVERY = 5.0


@dataclass
class Monitor(TrainerCallback):
    """A callback for the trainer. All processes decide alike, so none waits for another."""

    stage: str
    say: Callable[[str], None]
    deadline: float
    batch_size: int
    _shown: float = -math.inf

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._began, self._first = time.monotonic(), state.global_step
        if self._first:
            self.say(f"{self.stage}: resuming after step {self._first}.")

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # Sampled replies are not in a checkpoint, so they are used up first.
        if state.global_step % getattr(args, "num_iterations", 1) or math.isinf(self.deadline):
            return
        late = torch.tensor(float(time.monotonic() > self.deadline), device=args.device)
        if reduce(late, "sum"):
            control.should_save = control.should_training_stop = True

    def on_log(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        logs, now = kwargs["logs"], time.monotonic()
        if "loss" not in logs or ("kl" in logs and "reward" not in logs):
            return
        if not math.isfinite(logs["loss"]):
            raise InputError(
                f"The loss is {logs['loss']} at step {state.global_step}. Lower --learning-rate, "
                "or use --dtype bfloat16 or float32."
            )
        if now - self._shown >= _SHOW_EVERY or state.global_step == state.max_steps:
            self._shown = now
            pace = (now - self._began) / (state.global_step - self._first)
            left = timedelta(seconds=round(pace * (state.max_steps - state.global_step)))
            [step] = steps_of(self.stage, state.log_history[-1:])
            self.say(
                f"{self.stage} {step.step}/{state.max_steps}: {step.describe()}; about {left} left"
            )
        if "reward" in logs:
            steps = steps_of(self.stage, state.log_history)
            if stalled(steps, self.batch_size):
                raise InputError(
                    f"GRPO has had nothing to learn from in {len(steps)} steps. {why_idle(steps)}"
                )
