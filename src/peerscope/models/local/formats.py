"""Chooses a device and a number format, and works out whether the weights fit."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from peerscope.errors import InputError
from peerscope.models.local import memory
from peerscope.models.local.int8 import can_quantise
from peerscope.models.local.onednn import is_known, multiplies_bfloat16
from peerscope.models.local.source import Source
from peerscope.models.local.weights import loading

DTYPES = ("float32", "bfloat16", "float16", "mixed", "int8")


@dataclass(frozen=True, slots=True)
class Footprint:
    """The least memory, in bytes, that a model needs in each format that a device has."""

    name: str
    device: torch.device
    needs: dict[str, float]

    def best(self, usual: str) -> str:
        """`usual` if it fits, and otherwise the most exact format that does, if there is one."""
        room = memory.room_for_weights(self.device)
        fitting = (d for d in (usual, "bfloat16", "int8") if self.needs.get(d, torch.inf) <= room)
        return next(fitting, usual)

    def check(self, dtype: str) -> None:
        room = memory.room_for_weights(self.device)
        if self.needs[dtype] <= room:
            return
        least = min(self.needs, key=self.needs.__getitem__)
        remedy = "Free some memory, use a smaller model, or serve it and use openai:NAME@URL."
        if self.needs[least] < self.needs[dtype]:
            remedy = f"With --dtype {least} it needs {self.needs[least] / 1e9:,.1f} GB. {remedy}"
        raise InputError(
            f"hf:{self.name} needs {self.needs[dtype] / 1e9:,.1f} GB of memory in {dtype}, and "
            f"the {self.device.type} has {room / 1e9:,.1f} GB for it. {remedy}"
        )


def footprint_of(source: Source, config: Any, device: torch.device) -> Footprint:
    """From the config alone, so that nothing large is downloaded."""
    sizes = dict.fromkeys(DTYPES, 0)
    # Where the size is unknown, loading goes ahead, and explains any fault in the model.
    if not getattr(config, "quantization_config", None):
        with suppress(Exception):
            sizes = _sizes(source, config, device)
    if not can_quantise(device):
        del sizes["int8"]
    return Footprint(source.name, device, {dtype: memory.MARGIN * n for dtype, n in sizes.items()})


def _sizes(source: Source, config: Any, device: torch.device) -> dict[str, int]:
    with loading, torch.device("meta"):
        network = AutoModelForCausalLM.from_config(  # type: ignore[no-untyped-call]
            deepcopy(config), trust_remote_code=source.trusted
        )
    total = network.num_parameters()
    sizes = {dtype: total * (2 if dtype.endswith("16") else 4) for dtype in DTYPES}
    if device.type != "cpu" or source.base:  # An adapter is merged in float32.
        return sizes
    modules = network.base_model.modules()
    linear = sum(module.weight.numel() for module in modules if type(module) is torch.nn.Linear)
    table = network.get_input_embeddings().weight
    tied = network.get_output_embeddings().weight is table
    # The output layer gets its own copy, and a known network's embedding stays unread.
    rest = 4 * (total - linear + (tied - is_known(network)) * table.numel())
    stored = rest + linear * (2 if config.dtype in (torch.bfloat16, torch.float16) else 4)
    return sizes | {"float32": stored, "mixed": stored, "int8": rest + linear}


def choose_device(name: str) -> torch.device:
    available = {
        "cuda": torch.cuda.device_count(),
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    if name == "auto":
        return torch.device(next(kind for kind, count in available.items() if count))
    kind, colon, index = name.partition(":")
    if kind not in available or (colon and not index.isdecimal()):
        raise InputError(f"--device {name} is unknown. Use auto, cpu, cuda, cuda:N or mps.")
    if int(index or 0) >= available[kind]:
        raise InputError(f"--device {name}: PyTorch finds no such device here. Use --device auto.")
    return torch.device(name)


def choose_dtype(name: str, device: torch.device) -> str:
    if name == "auto":
        half = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        return "bfloat16" if half else "float32"
    if name not in DTYPES:
        raise InputError(f"--dtype {name} is unknown. Use auto, {', '.join(DTYPES)}.")
    if name == "int8" and not can_quantise(device):
        raise InputError("--dtype int8 needs --device cpu on an x86 machine. Use --dtype auto.")
    if name == "mixed" and not multiplies_bfloat16(device):
        raise InputError("--dtype mixed needs a CPU with AVX-512 BF16. Use --dtype auto.")
    return name
