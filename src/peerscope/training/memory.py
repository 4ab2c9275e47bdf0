"""Refuse a run that cannot fit in memory. The estimate is a lower bound."""

import torch
from transformers import AutoModelForCausalLM

from peerscope.errors import InputError
from peerscope.models.local.memory import room_for_weights
from peerscope.training.methods.base import Method
from peerscope.training.ranks import launched_with, processes
from peerscope.training.student import Student

_GIB = 1 << 30
_OPTIMISER_BYTES = 12
"""For each trained weight: its gradient and Adam's two moments, in float32."""
_KEPT_A_LAYER = 8
"""Hidden states that a layer keeps for the backward pass, unless they are computed again."""


def check_memory(method: Method, student: Student, tokens: int = 0) -> int:
    """Refuse the run, or give the bytes needed. `tokens` is the longest row, once known."""
    config = method.config
    with torch.device("meta"):
        network = AutoModelForCausalLM.from_config(  # type: ignore[no-untyped-call]
            student.architecture, trust_remote_code=student.trusted
        )
    weights = network.num_parameters()
    width = 4 if student.dtype == "float32" else 2
    needed = weights * width
    if config.full:
        needed = weights * (4 + _OPTIMISER_BYTES + 4 * method.keeps_reference)
    if launched_with("ACCELERATE_USE_FSDP", "ACCELERATE_USE_DEEPSPEED"):
        # Accelerate's config may move all but the computing weights to the CPU or the disk.
        needed = weights * width // processes()
    sizes = student.architecture.get_text_config()
    states = getattr(sizes, "hidden_size", 0) * getattr(sizes, "num_hidden_layers", 0)
    needed += tokens * states * width * (_KEPT_A_LAYER if student.device.type == "cpu" else 1)
    room = room_for_weights(student.device)
    if method.options.vllm == "colocate" and config.words[0] == "grpo":
        share = method.options.vllm_memory
        if weights * width > share * room:
            raise InputError(
                f"vLLM's copy of the weights takes {weights * width / _GIB:,.1f} GiB, and "
                f"--vllm-memory {share} gives it {share * room / _GIB:,.1f}. Raise that, or give "
                "--vllm the URL of a server on another GPU."
            )
        needed += int(share * room)
    if needed > room:
        lighter = "Use LoRA (--no-full)" if config.full else "Use a smaller model"
        raise InputError(
            f"Training {config.model} ({weights / 1e9:.1f} billion weights) with {config.recipe} "
            f"needs at least {needed / _GIB:,.1f} GiB, and the {student.device.type} has "
            f"{room / _GIB:,.1f}. {lighter}, or spread it over several GPUs with --accelerate."
        )
    return int(needed)
