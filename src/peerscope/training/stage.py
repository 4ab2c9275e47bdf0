"""What every method's trainer is built from: the weights, and the arguments that all share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForCausalLM, set_seed

from peerscope.seeds import derive_seed
from peerscope.training.config import TrainConfig, TrainOptions
from peerscope.training.packed_rows import pack_rows
from peerscope.training.ranks import launched_with, processes
from peerscope.training.shared_prompt import can_share
from peerscope.training.student import Student


@dataclass(frozen=True)
class Stage:
    config: TrainConfig
    options: TrainOptions
    student: Student
    checkpoints: Path
    sequences: int
    """In a step, over all devices."""
    steps: int
    rate: float
    start: Path | None = None
    """The weights after the warm-up, if there was one."""

    def arguments(self, most: int = 0) -> dict[str, Any]:
        """The trainer's arguments. A device takes up to `most` sequences at once."""
        config, student = self.config, self.student
        each, on_cpu = self.sequences // processes(), student.device.type == "cpu"
        most = self.options.micro_batch or most or (1 if on_cpu else 4)
        micro = max(size for size in range(1, most + 1) if each % size == 0)
        return {
            "output_dir": str(self.checkpoints),
            "seed": derive_seed(config.seed, "trainer"),
            "max_steps": self.steps,
            "learning_rate": self.rate,
            "lr_scheduler_type": "cosine",
            # Rounded down, since the first step of a ramp has a rate of zero.
            "warmup_steps": self.steps // 10,
            "per_device_train_batch_size": micro,
            "gradient_accumulation_steps": each // micro,
            "use_cpu": on_cpu,
            "bf16": student.dtype == "bfloat16",
            "fp16": student.dtype == "float16",
            # The trainer refuses to do this as well as FSDP.
            "activation_checkpointing": not (
                on_cpu or launched_with("FSDP_ACTIVATION_CHECKPOINTING")
            ),
            # TRL rounds lengths up to 128 for the sake of a GPU's kernels.
            "pad_to_multiple_of": None if on_cpu else "auto",
            "dataloader_pin_memory": student.device.type == "cuda",
            "ddp_find_unused_parameters": False,
            "save_steps": self.options.save_every,
            "save_total_limit": 2,
            "logging_steps": 1,
            "logging_nan_inf_filter": False,
            "disable_tqdm": True,
            "report_to": "none",
        }

    def supervised_arguments(self, *, paired: bool) -> dict[str, Any]:
        """The arguments for SFT and DPO. Their rows come shuffled, and a pair stays together."""
        if not paired:
            return self.arguments()
        usual = self.arguments(2 if can_share(self.student) else 0)
        return usual | {"train_sampling_strategy": "sequential"}

    def with_packed_rows(self, trainer: Any) -> Any:
        """The same trainer, with what its rows share computed once, where that is safe."""
        for network in (trainer.model, getattr(trainer, "ref_model", None)):
            if network is not None and can_share(self.student):
                pack_rows(network)
        return trainer

    def network(self) -> Any:
        """Load the weights. Make the arguments first, since DeepSpeed shards as they load."""
        config, student, start = self.config, self.student, self.start
        set_seed(derive_seed(config.seed, "adapter"))
        network = AutoModelForCausalLM.from_pretrained(
            start if start and config.full else student.base.fetch_weights(),
            # In 16 bits, a weight would round a small update away.
            dtype=torch.float32 if config.full else getattr(torch, student.dtype),
            use_safetensors=True,
            use_kernels=False,
            trust_remote_code=student.trusted,
        )
        ends = network.generation_config.eos_token_id
        student.stops.update([ends] if isinstance(ends, int) else ends or ())
        network.generation_config.eos_token_id = sorted(student.stops)
        if config.full:
            return network
        if adapter := start or (student.source.base and student.source.fetch_weights()):
            return PeftModel.from_pretrained(network, str(adapter), is_trainable=True)
        lora = LoraConfig(
            task_type="CAUSAL_LM",
            r=config.lora_rank,
            lora_alpha=2 * config.lora_rank,
            target_modules="all-linear",
        )
        return get_peft_model(network, lora)


def unify_dtypes(trainer: Any, dtype: str) -> None:
    """Give adapters the weights' dtype where FSDP 1 or ZeRO-3 stores them together.

    Call it on a built trainer, since TRL adds an adapter of its own as the reference.
    """
    state = trainer.accelerator.state
    flat = trainer.is_fsdp_enabled and state.fsdp_plugin.fsdp_version == 1
    if flat or (trainer.is_deepspeed_enabled and state.deepspeed_plugin.zero_stage == 3):
        for name, weight in trainer.model.named_parameters():
            if "lora_" in name:
                weight.data = weight.data.to(getattr(torch, dtype))
