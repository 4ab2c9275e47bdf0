"""Products in float32 with weights that are kept in 16 bits, through FBGEMM on x86 CPUs.

A product of a few rows waits on memory, so half the bytes take little over half the time. With many
rows it is about a tenth slower than oneDNN's.
"""

import math
from typing import Any

import torch

from peerscope.models.local.memory import return_freed_memory

_LARGEST_EXPONENT = 15
"""Weights are scaled up to the top of float16's range, where it holds bfloat16's exactly."""


def can_halve(device: torch.device) -> bool:
    is_fbgemm = device.type == "cpu" and torch.backends.quantized.engine in ("x86", "fbgemm")
    return is_fbgemm and hasattr(torch.ops.quantized, "linear_dynamic_fp16")


class HalfLinear(torch.nn.Module):
    """Stands in for a linear layer whose `weight` is a float32 copy of 16-bit values."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        weight, self.bias = layer.weight, layer.bias
        exponent = math.frexp(max(map(abs, torch.aminmax(weight))))[1]
        self._scale = 2.0 ** (_LARGEST_EXPONENT - exponent)
        self._packed = torch.ops.quantized.linear_prepack_fp16(weight.mul_(self._scale), None)
        del weight
        return_freed_memory()

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor = torch.ops.quantized.linear_dynamic_fp16(hidden, self._packed)
        output /= self._scale
        return output if self.bias is None else output + self.bias
