"""Linear layers whose weights stay in their file, so that they can be converted one at a time.

transformers maps a file into memory, and does not read a weight that is to keep its type. But
pages once read stay until the whole map is closed, so each use here has a map of its own.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch.nn.functional import linear
from torch.nn.modules.module import register_module_parameter_registration_hook

_HALF_TYPES = {"BF16": torch.bfloat16, "F16": torch.float16}


def blocks_of(weight: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """Its rows, in blocks that stay in the CPU's cache once they are widened."""
    return torch.split(weight, 256)


class StoredLinear(torch.nn.Module):
    """Stands in for a linear layer in `dtype`. `read` gives its weights, as they are stored."""

    def __init__(
        self, read: Callable[[], torch.Tensor], bias: torch.Tensor | None, dtype: torch.dtype
    ) -> None:
        super().__init__()
        self.read, self.bias, self.dtype = read, bias, dtype

    @property
    def weight(self) -> torch.Tensor:
        return self.read().to(self.dtype)

    def keep(self, *, widened: bool) -> None:
        """Hold the weights in memory from now on, in its type or as they are stored."""
        weight = self.weight if widened else self.read()
        self.read = lambda: weight

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        # With three axes and unusual strides, PyTorch would copy the weights for each product.
        weight, rows = self.read(), hidden.reshape(-1, hidden.shape[-1])
        if weight.dtype == rows.dtype:
            output = linear(rows, weight, self.bias)
        else:
            biases = repeat(None) if self.bias is None else blocks_of(self.bias)
            blocks = zip(blocks_of(weight), biases, strict=False)
            output = torch.cat([linear(rows, block.float(), bias) for block, bias in blocks], 1)
        return output.view(*hidden.shape[:-1], len(weight))


@contextmanager
def linear_weights_unread(folder: Path) -> Iterator[None]:
    """Have a network that loads in float32 keep its linear layers in the files' 16-bit type."""
    parts = (_open(file).get_slice(name) for name, file in _files(folder).items())
    kinds = {part.get_dtype() for part in parts if len(part.get_shape()) > 1}
    stored = _HALF_TYPES.get(kinds.pop()) if len(kinds) == 1 else None

    def retype(module: torch.nn.Module, name: str, weight: torch.Tensor) -> torch.Tensor | None:
        # transformers loads a weight in the type of the empty one that it replaces.
        is_table = type(module) in (torch.nn.Linear, torch.nn.Embedding) and name == "weight"
        if stored and is_table and weight.is_meta and weight.dtype == torch.float32:
            return torch.nn.Parameter(weight.to(stored))
        return None

    with register_module_parameter_registration_hook(retype):  # type: ignore[arg-type]
        yield


def leave_in_files(network: Any, folder: Path, dtype: torch.dtype) -> None:
    """Put a `StoredLinear` in the place of each linear layer."""
    files = _files(folder)
    names = {weight: name for name, weight in network.named_parameters()}
    for path, module in list(network.named_modules(remove_duplicate=False)):
        if type(module) is torch.nn.Linear:
            read = _reader(module.weight, names[module.weight], files)
            network.set_submodule(path, StoredLinear(read, module.bias, dtype))


def widen(network: Any, *, embedding_by_rows: bool) -> None:
    """Bring what `linear_weights_unread` left in 16 bits, but for linear layers, to float32.

    `embedding_by_rows` says that it only looks tokens up in its embedding, which may stay unread.
    """
    for module in network.modules():
        if type(module) is torch.nn.Embedding and embedding_by_rows:
            module.register_forward_hook(lambda _module, _tokens, rows: rows.float())
            continue
        for weight in module.parameters(recurse=False):
            if weight.dtype in _HALF_TYPES.values():
                weight.data = weight.data.float()


def _reader(weight: torch.Tensor, name: str, files: dict[str, Path]) -> Callable[[], torch.Tensor]:
    """Reads from the file, unless transformers renamed or rearranged the weight as it loaded."""
    if name in files and not weight.untyped_storage().resizable():
        read = partial(_read, files[name], name)
        stored = read()
        if (stored.shape, stored.dtype) == (weight.shape, weight.dtype) and torch.equal(
            stored[0], weight[0]
        ):
            return read
    return weight.detach


def _files(folder: Path) -> dict[str, Path]:
    """Each weight's file."""
    return {name: file for file in folder.glob("model*.safetensors") for name in _open(file).keys()}  # noqa: SIM118


def _read(file: Path, name: str) -> torch.Tensor:
    weight: torch.Tensor = _open(file).get_tensor(name)
    return weight


def _open(file: Path) -> Any:
    return safe_open(file, "pt")
