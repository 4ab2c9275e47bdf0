"""A network's products through oneDNN, on x86 CPUs.

PyTorch's default, MKL, lays the weights out again for each product, and is slow on AMD CPUs. In
float32 the results are the same, to rounding. Where the CPU multiplies bfloat16, that is faster
again.
"""

import platform
from typing import Any

import torch
from torch.nn.functional import silu

from peerscope.models.local.half import HalfLinear
from peerscope.models.local.memory import return_freed_memory
from peerscope.models.local.stored import StoredLinear

_USUAL_ROWS = 512
_FEW_ROWS = 24
"""Up to this many, a product is faster with weights in 16 bits."""
FEWEST_QUERIES = 48
"""oneDNN compiles a kernel for each new shape, which a few rows do not repay."""
# Classes are named, as others have the same fields and compute something else.
_FAMILIES = ("Llama", "Mistral", "Qwen2", "Qwen3", "Granite", "SmolLM3")
_GATED_BLOCKS = {f"{family}MLP" for family in _FAMILIES}
_NORMS = {f"{family}RMSNorm" for family in _FAMILIES}


def is_known(network: Any) -> bool:
    """Whether it is of a family whose layers are known here."""
    return _class_of(network).removesuffix("ForCausalLM") in _FAMILIES


def _class_of(module: Any) -> str:
    kind = type(module)
    return kind.__name__ if kind.__module__.startswith("transformers.models.") else ""


def stored_weight(layer: Any) -> torch.Tensor:
    weight: torch.Tensor = layer.read() if type(layer) is StoredLinear else layer.weight.detach()
    return weight


def has_onednn(device: torch.device, operators: Any, *names: str) -> bool:
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    return device.type == "cpu" and x86 and all(hasattr(operators, name) for name in names)


def can_pack(device: torch.device) -> bool:
    return has_onednn(device, torch.ops.mkldnn, "_reorder_linear_weight", "_linear_pointwise")


def multiplies_bfloat16(device: torch.device) -> bool:
    """In hardware. oneDNN emulates it on other CPUs, more slowly than float32."""
    return can_pack(device) and torch.cpu._is_avx512_bf16_supported()


def _product(
    rows: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None, then: str = "none"
) -> torch.Tensor:
    output: torch.Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, then, [], "")
    return output


class PackedLinear(torch.nn.Module):
    """Stands in for a linear layer, with its weights laid out once, to multiply in `dtype`."""

    def __init__(self, layer: Any, dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.bias, self.dtype = layer.bias, dtype
        self._outer = layer.dtype if type(layer) is StoredLinear else layer.weight.dtype
        self.offset = None if layer.bias is None else layer.bias.detach().to(dtype)
        weight = stored_weight(layer)
        self.was_widened = weight.itemsize < dtype.itemsize
        self.halved: HalfLinear | None = None
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype), _USUAL_ROWS)
        self.out_features, self.in_features = weight.shape

    @property
    def weight(self) -> torch.Tensor:
        """For the few architectures that read a layer's weights themselves."""
        dense: torch.Tensor = self.packed.to_dense().to(self._outer)
        return dense

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        if not hidden.numel():
            return hidden.new_empty(*hidden.shape[:-1], self.out_features)
        if self.halved and _is_few(hidden):
            return self.halved.forward(hidden)
        return _product(hidden.to(self.dtype), self.packed, self.offset).to(hidden.dtype)


def _is_few(hidden: torch.Tensor) -> bool:
    return hidden.shape[:-1].numel() <= _FEW_ROWS


class GatedBlock(torch.nn.Module):
    """`down(silu(gate(x)) * up(x))`, with the two middle steps done inside the products."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.gate_proj, self.up_proj = block.gate_proj, block.up_proj
        self.down_proj = block.down_proj

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        if not hidden.numel():
            return hidden
        gate, up, down = self.gate_proj, self.up_proj, self.down_proj
        if gate.halved and _is_few(hidden):
            return down.forward(silu(gate(hidden)) * up(hidden))  # type: ignore[no-any-return]
        rows = hidden.to(gate.dtype)
        opened = _product(rows, gate.packed, gate.offset, "swish")
        middle = torch.ops.mkldnn._linear_pointwise.binary(
            rows.to(up.dtype), opened.to(up.dtype), up.packed, up.offset, "mul"
        )
        return _product(middle.to(down.dtype), down.packed, down.offset).float()


class Norm(torch.nn.Module):
    """RMS normalisation, in fewer passes over memory."""

    def __init__(self, norm: Any) -> None:
        super().__init__()
        self.weight, self._epsilon = norm.weight, norm.variance_epsilon

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        length: torch.Tensor = torch.linalg.vector_norm(hidden, dim=-1, keepdim=True)
        scale = length.square_().div_(hidden.shape[-1]).add_(self._epsilon).rsqrt_()
        return (hidden * scale).mul_(self.weight)


def linear_layers(network: Any) -> list[str]:
    """The names of the linear layers below the output layer."""
    modules = network.base_model.named_modules()
    return [name for name, module in modules if type(module) in (torch.nn.Linear, StoredLinear)]


@torch.no_grad()
def pack(network: Any, dtype: torch.dtype) -> None:
    """Have a float32 network multiply in `dtype`, in layers whose weights that holds exactly."""
    pack_head(network)
    body = network.base_model
    for name in linear_layers(network):
        weight = stored_weight(layer := body.get_submodule(name))
        exact = dtype in (torch.float32, weight.dtype) or torch.equal(weight, weight.to(dtype))
        del weight
        body.set_submodule(name, PackedLinear(layer, dtype if exact else torch.float32))
        return_freed_memory()
    for name, module in list(body.named_modules()):
        kind = _class_of(module)
        if kind in _NORMS:
            body.set_submodule(name, Norm(module))
        elif kind in _GATED_BLOCKS and network.config.hidden_act == "silu":
            body.set_submodule(name, GatedBlock(module))


def pack_stored(network: Any) -> None:
    """Lay out a bfloat16 network's weights. Its steps, and so its rounding, stay as they are."""
    for name in [name for name, layer in network.named_modules() if type(layer) is StoredLinear]:
        network.set_submodule(name, PackedLinear(network.get_submodule(name), torch.bfloat16))


def pack_head(network: Any) -> None:
    """The output layer stays in float32, since bfloat16 would round a logit by as much as 0.06."""
    if type(head := network.get_output_embeddings()) in (torch.nn.Linear, StoredLinear):
        network.set_output_embeddings(PackedLinear(head))


def attention(
    queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, mask: torch.Tensor
) -> torch.Tensor:
    """Each is heads by rows by width. The queries are scaled, and `mask` is for the last keys."""
    output = []
    for query, key, value in zip(queries, keys, values, strict=True):
        scores = _product(query, key)
        scores[:, -mask.shape[1] :].add_(mask)
        torch.softmax(scores, -1, out=scores)
        output.append(_product(scores, value.T))
    return torch.stack(output)
