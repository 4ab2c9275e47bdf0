"""Linear layers in 8 bits, through oneDNN on x86 CPUs. They are fast, but the scores move."""

from collections.abc import Sequence
from typing import Any

import torch

from peerscope.models.local.memory import return_freed_memory
from peerscope.models.local.onednn import has_onednn, linear_layers, pack_head, stored_weight
from peerscope.models.local.stored import blocks_of

_OUTLIERS = 16
"""Input channels kept in float32. A few run far larger than the rest, and would set the scale."""
_WEIGHT_RANGE = 63
"""Seven bits, since without VNNI the CPU adds pairs of products in 16 bits, which can saturate."""


class Int8Linear(torch.nn.Module):
    """Stands in for a linear layer, given the peak size of each of its input channels.

    Each token is scaled by itself, so that its neighbours in a pass do not set its precision.
    """

    def __init__(self, layer: Any, peaks: torch.Tensor) -> None:
        super().__init__()
        weight, peaks = stored_weight(layer), peaks.clamp(min=1e-3)
        self.bias = layer.bias
        self._outliers = peaks.topk(min(_OUTLIERS, len(peaks) // 2)).indices
        self._outlier_weight = weight[:, self._outliers].float().T.contiguous()
        # Inputs and weights share the difference in size between channels evenly.
        blocks = blocks_of(weight)
        largest = torch.stack([block.float().abs().amax(0) for block in blocks]).amax(0)
        balance = (peaks / largest.clamp(min=1e-5)).sqrt()
        self._input_scale = balance.reciprocal().index_fill(0, self._outliers, 0.0)
        balance[self._outliers] = 0.0
        self._steps = torch.empty(len(weight))
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        rounded = torch.empty_like(weight, dtype=torch.int8)
        parts = zip(blocks, blocks_of(self._steps), blocks_of(rounded), strict=True)
        for block, steps, target in parts:
            scaled = block.float() * balance
            steps.copy_(scaled.abs().amax(1).clamp(min=1e-12) / _WEIGHT_RANGE)
            target.copy_(scaled.div_(steps[:, None]).round_())
        self._packed = torch.ops.onednn.qlinear_prepack(rounded, None)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        rows = hidden.flatten(0, -2)
        output = self._product(rows) if len(rows) else rows.new_empty(0, len(self._steps))
        if self.bias is not None:
            output += self.bias
        return output.view(*hidden.shape[:-1], len(self._steps))

    def _product(self, rows: torch.Tensor) -> torch.Tensor:
        scaled = rows * self._input_scale
        step = scaled.abs().amax(1, keepdim=True).clamp_(min=1e-12) / 127
        rounded = scaled.div_(step).add_(128.5).to(torch.uint8)
        weight = (self._packed, self._steps, self._zeros)
        product: torch.Tensor = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 128, *weight, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return product.mul_(step).addmm_(rows[:, self._outliers], self._outlier_weight)


def can_quantise(device: torch.device) -> bool:
    return has_onednn(device, torch.ops.onednn, "qlinear_pointwise")


@torch.no_grad()
def quantise(network: Any, tokens: Sequence[int]) -> None:
    """Replace the linear layers below the output layer, after watching them work on `tokens`."""
    peaks: dict[torch.nn.Module, torch.Tensor] = {}

    def watch(layer: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        # The first token's activations are unlike any other's.
        if len(rows := inputs[0].flatten(0, -2)[1:]):
            peaks[layer] = rows.abs().amax(0)

    names = linear_layers(network)
    hooks = [network.base_model.get_submodule(n).register_forward_pre_hook(watch) for n in names]
    network(input_ids=torch.tensor([tokens]), use_cache=False)
    pack_head(network)
    for name, hook in zip(names, hooks, strict=True):
        hook.remove()
        layer = network.base_model.get_submodule(name)
        if layer in peaks:
            network.base_model.set_submodule(name, Int8Linear(layer, peaks.pop(layer)))
            return_freed_memory()
