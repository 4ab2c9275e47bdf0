"""Take a recipe's steps, from the last checkpoint, and save a folder that `hf:` loads."""

import json
import math
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import release_memory
from pydantic import TypeAdapter
from transformers import PrinterCallback

from peerscope.engine.outputs import write_whole
from peerscope.errors import RunStopped, first_line
from peerscope.training.folder import CHECKPOINTS, WARM_UP, Data, last_checkpoint
from peerscope.training.methods.base import Method
from peerscope.training.methods.sft import Sft
from peerscope.training.monitor import Monitor
from peerscope.training.ranks import is_first, processes
from peerscope.training.rows import WARM_UP_BATCH, TrainRow
from peerscope.training.stage import Stage, unify_dtypes
from peerscope.training.steps import Step, steps_of
from peerscope.training.student import Student

_STEPS = TypeAdapter(list[Step])
_WARM_UP_STEPS = "steps.json"


@dataclass(frozen=True)
class Fitting:
    """The training of one recipe: any warm-up, and then the method's own steps."""

    method: Method
    student: Student
    say: Callable[[str], None]
    deadline: float

    def fit(self, data: Data) -> list[Step]:
        try:
            return self._stages(data)
        except (MemoryError, torch.OutOfMemoryError) as error:
            raise RunStopped(
                f"Training ran out of memory: {first_line(error)}. Checkpoints are kept. Run the "
                "command again with a lower --micro-batch, or on more GPUs with --accelerate."
            ) from None
        except OSError as error:
            raise RunStopped(
                f"Training could not read or write a file: {first_line(error)}. Checkpoints are "
                "kept. Check the free disk space, then run the command again."
            ) from error
        finally:
            release_memory()

    def _stages(self, data: Data) -> list[Step]:
        method, start, steps = self.method, None, []
        if data.warm_up:
            start = method.folder / WARM_UP
            if not (start / _WARM_UP_STEPS).exists():
                self._warm_up(data.warm_up, start)
                release_memory()  # A trainer is a reference cycle, and two may not fit.
            steps = _STEPS.validate_json((start / _WARM_UP_STEPS).read_bytes())
        return steps + self._run(method.config.words[0], method, data.rows, start, method.folder)

    def _warm_up(self, rows: Sequence[TrainRow], target: Path) -> None:
        main, batch = self.method, math.lcm(WARM_UP_BATCH, processes())
        own = {"batch_size": batch, "steps": main.config.warm_up, "learning_rate": None}
        sft = Sft(main.config.model_copy(update=own), main.options, main.materials, main.folder)
        steps = self._run(WARM_UP, sft, rows, None, target)
        if is_first():
            write_whole(target / _WARM_UP_STEPS, _STEPS.dump_json(steps).decode())
        PartialState().wait_for_everyone()

    def _run(
        self, stage: str, method: Method, rows: Sequence[TrainRow], start: Path | None, target: Path
    ) -> list[Step]:
        checkpoints = method.folder / CHECKPOINTS / stage
        sizes = method.sequences, method.steps(len(rows)), method.rate
        setup = Stage(method.config, method.options, self.student, checkpoints, *sizes, start)
        trainer = method.trainer(setup, rows)
        unify_dtypes(trainer, self.student.dtype)
        trainer.remove_callback(PrinterCallback)
        trainer.add_callback(Monitor(stage, self.say, self.deadline, method.config.batch_size))
        checkpoint = last_checkpoint(checkpoints)
        trainer.train(resume_from_checkpoint=checkpoint and str(checkpoint))
        state = trainer.state
        if state.global_step < state.max_steps:
            trainer.accelerator.wait_for_everyone()
            raise RunStopped(
                f"--max-minutes is spent, after step {state.global_step} of {state.max_steps} of "
                f"{stage}. The same command resumes from there."
            )
        self._save(trainer, target)
        return steps_of(stage, state.log_history)

    def _save(self, trainer: Any, target: Path) -> None:
        if trainer.is_fsdp_enabled:
            trainer.accelerator.state.fsdp_plugin.set_state_dict_type("FULL_STATE_DICT")
        staging = Path(trainer.args.output_dir) / "final"
        trainer.save_model(str(staging))
        if is_first():
            if not any(staging.glob("*.safetensors")):
                raise RunStopped(
                    "The weights were not gathered from the processes. Set zero3_save_16bit_model: "
                    "true in the Accelerate config, then run the command again."
                )
            self._publish(staging, target)
        trainer.accelerator.wait_for_everyone()

    def _publish(self, staging: Path, target: Path) -> None:
        if (adapter := staging / "adapter_config.json").exists():
            # PEFT names the folder that it loaded, which for a hub model is this machine's cache.
            base = self.student.base
            named = {
                "base_model_name_or_path": base.repo or str(base.folder),
                "revision": base.version if base.repo else None,
            }
            adapter.write_text(json.dumps(json.loads(adapter.read_bytes()) | named, indent=1))
        target.mkdir(exist_ok=True)
        profile = self.student.adjust(self.method.profile)
        (target / "peerscope.json").write_text(json.dumps(asdict(profile), indent=1))
        # Left behind: the pickled arguments, PEFT's blank card and the KL reference adapter.
        for path in staging.iterdir():
            if path.name not in ("training_args.bin", "README.md", "ref"):
                shutil.move(path, target / path.name)
