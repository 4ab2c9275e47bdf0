"""Runs a transformers network over pieces of a prefix tree, with one key-value store for all.

The network keeps its own layers. Only attention is replaced, through `AttentionInterface`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface

from peerscope.models.local import onednn
from peerscope.models.local.packing import Slots, TokenSpan, group_spans
from peerscope.models.local.weights import Weights

Stores = tuple[torch.Tensor, torch.Tensor]
"""A layer's keys and values, each slots by heads by width."""
Attend = Callable[[torch.Tensor, Stores, float], torch.Tensor]
"""Takes queries, a layer's stores and a scale.

The queries and the result are rows by key heads by the heads that share each by width.
"""

_IMPLEMENTATION = "peerscope_tree"
_UNSUPPORTED = ("softcap", "s_aux", "position_bias", "alibi")


class TreeNetwork:
    """Computes spans whose ancestors are in the store or earlier in the same pass."""

    def __init__(self, weights: Weights, capacity: int) -> None:
        self.weights = weights
        self.capacity = capacity
        self.stores: list[Stores] = []
        """For each attention call of a pass in turn. They have a spare slot at the end."""
        self.depth: int | None = None
        """The number of those calls, once a pass has shown it."""
        self._ordinary = weights.network.config._attn_implementation
        self._active = False
        self.uses_onednn = False
        """Whether attention goes through oneDNN, which is faster than PyTorch's kernel on x86."""

    @property
    def bytes_per_token(self) -> int:
        return sum(keys[0].nbytes + values[0].nbytes for keys, values in self.stores)

    def resize(self, capacity: int) -> None:
        """Empty the store."""
        self.capacity, self.stores = capacity, []

    def pack(self, products: torch.dtype) -> None:
        """Have oneDNN run the network, and multiply by its weights in this format."""
        onednn.pack(self.weights.network, products)
        self.uses_onednn = True

    def activate(self, active: bool) -> None:
        """Switch between tree attention and the network's own."""
        if active != self._active:
            name = _IMPLEMENTATION if active else self._ordinary
            self.weights.network.set_attn_implementation(name)
            self._active = active

    def run(self, spans: Sequence[TokenSpan], read: Sequence[int]) -> torch.Tensor:
        """Store the spans' keys and values, and return logits for the rows in `read`, ascending."""
        state = _Pass(self, spans, read)
        tokens = state.tensor([token for span in spans for token in span.tokens])
        positions = state.tensor([p for span in spans for p in range(span.start, len(span.path))])
        slots = state.tensor([slot for span in spans for slot in span.slots])
        with _only_rows(_last_mlp(self.weights.network), state.read):
            return self.forward(tokens, positions, slots, state.attend, state.read)

    def forward(
        self,
        tokens: torch.Tensor,
        positions: torch.Tensor,
        slots: torch.Tensor,
        attend: Attend,
        read: torch.Tensor | int,
    ) -> torch.Tensor:
        """One pass of the network, which stores each row's keys in its slot. 0 reads all rows."""
        layer = 0

        def store_and_attend(
            query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float
        ) -> torch.Tensor:
            nonlocal layer
            if layer == len(self.stores):
                size = self.capacity + 1
                keys, values = (part.new_empty(size, *part.shape[1:]) for part in (key, value))
                self.stores.append((keys, values))
            stores, layer = self.stores[layer], layer + 1
            stores[0].index_copy_(0, slots, key)
            stores[1].index_copy_(0, slots, value)
            # Heads that share keys act as extra rows, so that keys are never repeated.
            query = torch.unflatten(query, 1, (key.shape[1], -1))
            return attend(query, stores, scale).flatten(1, 2)

        self.activate(True)
        context = copy_context()
        context.run(_current.set, store_and_attend)
        output = context.run(
            self.weights.network,
            input_ids=tokens[None],
            position_ids=positions[None],
            use_cache=False,
            logits_to_keep=read,
        )
        self.depth = layer
        logits: torch.Tensor = output.logits[0]
        return logits


@dataclass(frozen=True, slots=True)
class _Call:
    """A group's part in a layer's attention, on the device."""

    rows: slice | torch.Tensor
    places: torch.Tensor
    """Where each head's keys are among a store's slots and heads."""
    mask: torch.Tensor
    fused: bool
    """Whether PyTorch's kernel takes it, which needs a mask over all the keys."""


class _Pass:
    """The layout of one forward pass, which every layer's attention follows."""

    def __init__(self, tree: TreeNetwork, spans: Sequence[TokenSpan], read: Sequence[int]) -> None:
        self._tree = tree
        self._device = device = tree.weights.device
        call_cost = 4_000 if device.type == "cpu" else 400_000
        # A copy to a GPU waits for its queue, so all are made before the first layer is queued.
        self._groups = [
            (
                group,
                self.tensor(group.keys),
                group.visible(device),
                self.tensor([row for row in read if group.rows.start <= row < group.rows.stop]),
            )
            for group in group_spans(spans, tree.capacity, call_cost)
        ]
        self._calls: dict[tuple[int, int, bool], list[_Call]] = {}
        self.read = self.tensor(read)
        self._layer = 0

    def tensor(self, values: Sequence[int] | Slots) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.long, device=self._device)

    def attend(self, query: torch.Tensor, stores: Stores, scale: float) -> torch.Tensor:
        self._layer += 1
        rows, kv_heads, sharing, _ = query.shape
        output = query.new_zeros(rows, kv_heads, sharing, stores[1].shape[-1])
        for call in self._plan(kv_heads, sharing, query.dtype):
            queries = query[call.rows].transpose(0, 1).flatten(1, 2)
            keys, values = (
                store.flatten(0, 1).index_select(0, call.places).view(kv_heads, -1, store.shape[2])
                for store in stores
            )
            if call.fused:
                attended = scaled_dot_product_attention(
                    queries[None], keys[None], values[None], attn_mask=call.mask, scale=scale
                )[0]
            else:
                attended = onednn.attention(queries * scale, keys, values, call.mask)
            output[call.rows] = torch.unflatten(attended, 1, (-1, sharing)).transpose(0, 1)
        return output

    def _plan(self, kv_heads: int, sharing: int, dtype: torch.dtype) -> list[_Call]:
        # No later layer looks at the last one's output, so rows that are not read need none.
        last = self._layer == self._tree.depth
        if (kv_heads, sharing, last) in self._calls:
            return self._calls[kv_heads, sharing, last]
        calls = self._calls[kv_heads, sharing, last] = []
        for group, keys, visible, read in self._groups:
            if last and not len(read):
                continue
            shown = visible[read - group.rows.start] if last else visible
            mask = torch.where(shown, 0.0, -torch.inf).to(dtype).repeat_interleave(sharing, 0)
            if fused := not self._tree.uses_onednn or len(mask) < onednn.FEWEST_QUERIES:
                mask = pad(mask, (group.common, 0))
            places = keys * kv_heads + torch.arange(kv_heads, device=self._device)[:, None]
            calls.append(_Call(read if last else group.rows, places.flatten(), mask, fused))
        return calls


_current: ContextVar[Callable[..., torch.Tensor]] = ContextVar("attention")


def _tree_attention(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None = None,
    scaling: float | None = None,
    **extras: Any,
) -> tuple[torch.Tensor, None]:
    if attention_mask is not None or any(extras.get(name) is not None for name in _UNSUPPORTED):
        raise NotImplementedError("this attention is more than a softmax over earlier tokens")
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    by_row = (part[0].transpose(0, 1) for part in (query, key, value))
    return _current.get()(*by_row, scale)[None], None


AttentionInterface.register(_IMPLEMENTATION, _tree_attention)


def _last_mlp(network: Any) -> torch.nn.Module | None:
    """The last layer's feed-forward block, where it is a dense one that runs once in a pass."""
    layers = getattr(network.base_model, "layers", None)
    depth = getattr(network.config, "num_hidden_layers", None)
    mlp = getattr(layers[-1], "mlp", None) if layers and len(layers) == depth else None
    return mlp if hasattr(mlp, "down_proj") else None


@contextmanager
def _only_rows(module: torch.nn.Module | None, rows: torch.Tensor) -> Iterator[None]:
    """Have a row-wise module compute some rows, and give zeros for the others."""
    if module is None:
        yield
        return
    whole = module.forward

    def forward(hidden: torch.Tensor) -> torch.Tensor:
        part = whole(hidden[:, rows])
        output: torch.Tensor = part.new_zeros(*hidden.shape[:2], part.shape[-1])
        return output.index_copy_(1, rows, part)

    module.forward = forward
    try:
        yield
    finally:
        del module.forward
