"""The checks at load, which compare each faster way to run a network with the plain one."""

import logging
from itertools import chain
from typing import Any

import numpy as np
import torch

from peerscope.errors import first_line
from peerscope.models.local import graphs
from peerscope.models.local.onednn import is_known
from peerscope.models.local.packing import TokenSpan
from peerscope.models.local.plain import plain_logits
from peerscope.models.local.tree import TreeNetwork
from peerscope.models.local.weights import Weights

MIXED_BOUND = 0.05
"""How far bfloat16 products may move a probability in the check at load."""

_TRUNK, _LEFT, _RIGHT = 6, 7, 3
PROBE_TOKENS = _TRUNK + _LEFT + _RIGHT
_WINDOW_FIELDS = (
    *("sliding_window", "attention_chunk_size", "window_size"),
    *("index_topk", "floor_scale"),
)
_log = logging.getLogger("peerscope")


class Probe:
    """A trunk with two branches, and what plain passes give for the last tokens of each."""

    @torch.inference_mode()
    def __init__(self, weights: Weights, sample: list[int]) -> None:
        self.weights = weights
        tokens, slots = sample[:PROBE_TOKENS], np.arange(PROBE_TOKENS)
        self.trunk, left = TokenSpan(tokens[:-_RIGHT], slots[:-_RIGHT]).cut(_TRUNK)
        self.branches = [left, TokenSpan(tokens[-_RIGHT:], np.r_[slots[:_TRUNK], slots[-_RIGHT:]])]
        wholes = ([*self.trunk.tokens, *branch.tokens] for branch in self.branches)
        self._expected = torch.cat([plain_logits(weights, whole, _RIGHT) for whole in wholes])

    def check(self, found: torch.Tensor) -> None:
        found, expected = found.float(), self._expected.float()
        error = ((found - expected).square().mean().sqrt() / expected.std()).item()
        tolerance = 0.1 if self.weights.dtype in ("bfloat16", "float16") else 1e-4
        if found.shape != expected.shape or not error < tolerance:
            raise ValueError(f"logits differ from a plain pass by {error:.2g} of their spread")


@torch.inference_mode()
def verified_tree(probe: Probe) -> TreeNetwork | None:
    """A tree network, if it gives the same logits as plain passes."""
    tree, network = TreeNetwork(probe.weights, PROBE_TOKENS), probe.weights.network
    try:
        # Two passes, so that the branches need both the store and the mask.
        tree.run([probe.trunk], [])
        probe.check(tree.run(probe.branches, range(_LEFT - _RIGHT, _LEFT + _RIGHT)))
        # Rounding in 16 bits could hide a weak recurrent path, so its signs are checked as well.
        layers = getattr(network.config.get_text_config(), "num_hidden_layers", 1)
        convolves = any(isinstance(module, torch.nn.Conv1d) for module in network.modules())
        if convolves or getattr(network, "_is_stateful", False) or (tree.depth or 0) < layers:
            raise ValueError("not every layer mixes tokens by replaceable attention alone")
    except Exception as error:  # An architecture that does not fit may fail in any way.
        _log.info("Prefixes will not be shared: %s", first_line(error))
        tree.activate(False)
        return None
    return tree


@torch.inference_mode()
def has_graphs(probe: Probe, tree: TreeNetwork | None) -> bool:
    """Whether the device has graphs, and steps through them give the logits of plain passes."""
    network = probe.weights.network
    if not (record := graphs.recorder_for(probe.weights.device)):
        return False
    # Others may read values in Python, and CUDA does not always recover from a failed capture.
    rope = str(getattr(network.config, "rope_parameters", ""))
    varies = "dynamic" in rope or "longrope" in rope or hasattr(network, "hf_quantizer")
    if not tree or varies or not is_known(network):
        graphs.warn_of_no_graphs("this kind of network is not known to allow them")
        return False
    ends = [branch.singles()[-_RIGHT:] for branch in probe.branches]
    for store in chain.from_iterable(tree.stores):  # The steps must store these keys themselves.
        store[[span.slots[0] for span in chain.from_iterable(ends)]] = torch.nan
    try:
        decoder = graphs.Decoder(tree, record)
        steps = [decoder.step(pair).clone() for pair in zip(*ends, strict=True)]
        probe.check(torch.stack(steps, 1).flatten(0, 1))
    except Exception as error:
        graphs.warn_of_no_graphs(first_line(error))
        return False
    return True


def shared_horizon(weights: Weights) -> int:
    """The length beyond which the network acts otherwise than a short probe can show."""
    config = weights.network.config.get_text_config()
    limits = [getattr(config, field, None) for field in _WINDOW_FIELDS]
    rope: dict[str, Any] = getattr(config, "rope_parameters", None) or {}
    for scheme in (rope, *(value for value in rope.values() if isinstance(value, dict))):
        # LongRoPE changes every position's rotation once any position in the pass is past this.
        if scheme.get("rope_type") == "longrope":
            limits.append(scheme.get("original_max_position_embeddings", 2))
    return min([weights.context, *(n - 1 for n in limits if isinstance(n, int) and n > 1)])


class TooCoarseError(Exception):
    """bfloat16 products failed the check at load."""


def mix(tree: TreeNetwork, tokens: list[int]) -> None:
    """Multiply in bfloat16, unless that moves a probability after any of `tokens` too far."""

    @torch.inference_mode()
    def probabilities() -> torch.Tensor:
        tree.resize(len(tokens))
        return tree.run([TokenSpan(tokens, np.arange(len(tokens)))], range(len(tokens))).softmax(-1)

    exact = probabilities()
    tree.pack(torch.bfloat16)
    moved = (probabilities() - exact).abs().max().item()
    _log.info("bfloat16 products moved a probability by %.3f in the check at load.", moved)
    if not moved <= MIXED_BOUND:
        raise TooCoarseError
