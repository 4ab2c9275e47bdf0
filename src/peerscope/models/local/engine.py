"""Answer requests with loaded weights, a pass at a time."""

import gc
import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import torch

from peerscope.errors import InputError, first_line
from peerscope.models.base import Reply, Request
from peerscope.models.local import graphs
from peerscope.models.local.codec import Codec
from peerscope.models.local.int8 import quantise
from peerscope.models.local.jobs import Job, Sampling, Scoring, settle
from peerscope.models.local.memory import MARGIN, between_loads, cache_tokens, room_for_weights
from peerscope.models.local.onednn import can_pack, is_known, pack_stored
from peerscope.models.local.packing import TokenSpan
from peerscope.models.local.plain import plain_logits, run_plain
from peerscope.models.local.quiet import quiet
from peerscope.models.local.scheduler import Scheduler
from peerscope.models.local.stored import StoredLinear
from peerscope.models.local.tree import TreeNetwork
from peerscope.models.local.weights import Weights

MIXED_BOUND = 0.05
"""How far bfloat16 products may move a probability in the check at load."""

Call = tuple[Request, Future[Reply]]
_log = logging.getLogger("peerscope")

_PASS_SIZES = {"cpu": (512, 64), "mps": (2048, 256), "cuda": (8192, 256)}
"""The most tokens in a pass, and the most jobs in progress."""
_TRUNK, _LEFT, _RIGHT = 6, 7, 3
PROBE_TOKENS = _TRUNK + _LEFT + _RIGHT
_WINDOW_FIELDS = (
    *("sliding_window", "attention_chunk_size", "window_size"),
    *("index_topk", "floor_scale"),
)


class Engine:
    """Shares prefixes where that is verified to be exact, and runs plain passes elsewhere.

    Load it through `memory.load_with_cache`, which gives it its cache.
    """

    def __init__(self, weights: Weights, codec: Codec) -> None:
        # Once glibc has freed a block this large, it reuses smaller ones and does not unmap them.
        # Otherwise each layer's temporaries are paged in afresh, which takes a tenth of a pass.
        torch.empty(31 << 20, dtype=torch.uint8)
        if weights.device.type == "cuda":
            # cuDNN plans its attention anew for each shape, and nearly every pass has a new one.
            torch.backends.cuda.enable_cudnn_sdp(False)
        self.weights = weights
        self._codec = codec
        self._stop_tokens = weights.stop_tokens | codec.stop_tokens()
        self._plain: deque[Job] = deque()
        probe = _Probe(weights, codec.sample_tokens())
        self._tree = _verified_tree(probe)
        self._decoder: graphs.Decoder | None = None
        self._scheduler: Scheduler | None = None
        self.working = threading.Lock()
        self._bytes_per_token = self._tree.bytes_per_token if self._tree else 0
        # Coarser formats come after that check, since their rounding would pass for a fault.
        self._convert(codec.sample_tokens())
        self._has_graphs = _has_graphs(probe, self._tree)

    def _convert(self, sample: list[int]) -> None:
        """Bring weights that are still in their files into their format, a layer at a time."""
        weights, tree = self.weights, self._tree
        if weights.dtype == "int8":
            _log.warning("The weights ran in int8, which moves their scores. Confirm in float32.")
            if tree:
                tree.activate(False)
            quantise(weights.network, sample[: weights.context])
        elif tree and weights.dtype == "mixed":
            _mix(tree, sample[: _shared_horizon(weights)])
        elif tree and weights.dtype == "bfloat16":
            pack_stored(weights.network)
        stored = [layer for layer in weights.network.modules() if type(layer) is StoredLinear]
        size = sum(layer.read().numel() * layer.dtype.itemsize for layer in stored)
        fits = MARGIN * size < room_for_weights(weights.device)
        if tree and fits and weights.dtype == "float32" and can_pack(weights.device):
            tree.pack(torch.float32)
            return
        if stored and not fits and weights.dtype != "bfloat16":
            _log.warning("To fit in memory, the weights were widened at each use, which is slower.")
        for layer in stored:
            layer.keep(widened=fits)

    def drop_cache(self) -> None:
        self._decoder = None
        if self._tree:
            self._tree.resize(0)

    def make_cache(self, size: int | None) -> None:
        """Start with an empty cache of so many bytes. Work in progress goes on in it."""
        if not self._tree:
            return
        self._tree.resize(cache_tokens(size, self._bytes_per_token))
        if self._has_graphs and (record := graphs.recorder_for(self.weights.device)):
            self._decoder = graphs.Decoder(self._tree, record)
        pass_tokens, seats = _PASS_SIZES[self.weights.device.type]
        horizon = _shared_horizon(self.weights)
        scheduler = Scheduler(self._tree.capacity, horizon, pass_tokens, seats, self._plain)
        scheduler.waiting += self._scheduler.unfinished() if self._scheduler else ()
        self._scheduler = scheduler

    @property
    def busy(self) -> bool:
        return bool(self._plain or (self._scheduler and self._scheduler.busy))

    @property
    def backlog(self) -> int:
        """Jobs not yet started."""
        return len(self._plain) + (len(self._scheduler.waiting) if self._scheduler else 0)

    def prepare(self, calls: Sequence[Call]) -> list[Job]:
        """Tokenise the requests. Another thread may do this during a pass."""
        jobs = []
        for request, future in calls:
            try:
                if not future.done():
                    jobs.append(self._job(request, future))
            except InputError as error:
                settle(future, error)
        return jobs

    def add(self, jobs: list[Job]) -> None:
        # In token order, jobs with a shared prefix run together, so a small cache is enough.
        jobs.sort(key=lambda job: job.stem)
        with between_loads(self):
            (self._scheduler.waiting if self._scheduler else self._plain).extend(jobs)

    def step(self) -> None:
        with between_loads(self):
            if self._scheduler and self._tree:
                self._scheduler.step((self._decoder or self._tree).run)
        if self._plain and not (job := self._plain.popleft()).over:
            if self._tree:
                self._tree.activate(False)
            with quiet():
                run_plain(self.weights, job)

    def _job(self, request: Request, future: Future[Reply]) -> Job:
        if request.kind == "score":
            return Scoring(request, future, self._codec, self.weights.context)
        return Sampling(request, future, self._codec, self.weights.context, self._stop_tokens)


def load_engine(load: Callable[[str], Weights], dtype: str, codec: Codec) -> Engine:
    """`load` gives the weights in a format."""
    with suppress(_TooCoarseError):
        return Engine(load(dtype), codec)
    _log.warning(
        f"The weights ran in float32, since bfloat16 moved a probability by over {MIXED_BOUND}."
    )
    gc.collect()
    return Engine(load("float32"), codec)


class _TooCoarseError(Exception):
    """bfloat16 products failed the check at load."""


def _mix(tree: TreeNetwork, tokens: list[int]) -> None:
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
        raise _TooCoarseError


class _Probe:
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
def _verified_tree(probe: _Probe) -> TreeNetwork | None:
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
def _has_graphs(probe: _Probe, tree: TreeNetwork | None) -> bool:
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


def _shared_horizon(weights: Weights) -> int:
    """The length beyond which the network acts otherwise than a short probe can show."""
    config = weights.network.config.get_text_config()
    limits = [getattr(config, field, None) for field in _WINDOW_FIELDS]
    rope: dict[str, Any] = getattr(config, "rope_parameters", None) or {}
    for scheme in (rope, *(value for value in rope.values() if isinstance(value, dict))):
        # LongRoPE changes every position's rotation once any position in the pass is past this.
        if scheme.get("rope_type") == "longrope":
            limits.append(scheme.get("original_max_position_embeddings", 2))
    return min([weights.context, *(n - 1 for n in limits if isinstance(n, int) and n > 1)])
