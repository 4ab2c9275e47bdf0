"""Answer requests with loaded weights, a pass at a time."""

import gc
import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress

import torch

from peerscope.errors import InputError
from peerscope.models.base import Reply, Request
from peerscope.models.local import checks, graphs
from peerscope.models.local.codec import Codec
from peerscope.models.local.half import HalfLinear, can_halve
from peerscope.models.local.int8 import quantise
from peerscope.models.local.jobs import Job, Sampling, Scoring, settle
from peerscope.models.local.memory import MARGIN, between_loads, cache_tokens, room_for_weights
from peerscope.models.local.onednn import PackedLinear, can_pack, is_known, pack_stored
from peerscope.models.local.plain import run_plain
from peerscope.models.local.quiet import quiet
from peerscope.models.local.scheduler import Scheduler
from peerscope.models.local.stored import StoredLinear
from peerscope.models.local.weights import Weights

Call = tuple[Request, Future[Reply]]
_log = logging.getLogger("peerscope")

_PASS_SIZES = {"cpu": (512, 64), "mps": (2048, 256), "cuda": (8192, 256)}
"""The most tokens in a pass, and the most jobs in progress."""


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
        probe = checks.Probe(weights, codec.sample_tokens())
        self._tree = checks.verified_tree(probe)
        self._decoder: graphs.Decoder | None = None
        self._scheduler: Scheduler | None = None
        self._writes = False
        self.working = threading.Lock()
        self._bytes_per_token = self._tree.bytes_per_token if self._tree else 0
        # Coarser formats come after that check, since their rounding would pass for a fault.
        self._convert(codec.sample_tokens())
        self._has_graphs = checks.has_graphs(probe, self._tree)

    def _convert(self, sample: list[int]) -> None:
        """Bring weights that are still in their files into their format, a layer at a time."""
        weights, tree = self.weights, self._tree
        if weights.dtype == "int8":
            _log.warning("The weights ran in int8, which moves their scores. Confirm in float32.")
            if tree:
                tree.activate(False)
                tree.uses_onednn = can_pack(weights.device)
            quantise(weights.network, sample[: weights.context])
        elif tree and weights.dtype == "mixed":
            checks.mix(tree, sample[: checks.shared_horizon(weights)])
        elif tree and weights.dtype == "bfloat16":
            pack_stored(weights.network)
        stored = {n: m for n, m in weights.network.named_modules() if type(m) is StoredLinear}
        size = sum(layer.read().numel() * layer.dtype.itemsize for layer in stored.values())
        fits = MARGIN * size < room_for_weights(weights.device)
        if tree and fits and weights.dtype == "float32" and can_pack(weights.device):
            tree.pack(torch.float32)
            return
        if stored and not fits and weights.dtype != "bfloat16":
            were_half = all(layer.read().itemsize == 2 for layer in stored.values())
            if were_half and is_known(weights.network) and can_halve(weights.device):
                for name, layer in stored.items():
                    weights.network.set_submodule(name, HalfLinear(layer))
                return
            _log.warning("To fit in memory, the weights were widened at each use, which is slower.")
        for layer in stored.values():
            layer.keep(widened=fits)

    def _prepare_to_write(self) -> None:
        """Keep widened weights in 16 bits as well, if that leaves half of the free memory."""
        self._writes, device = True, self.weights.device
        packed = (m for m in self.weights.network.modules() if type(m) is PackedLinear)
        widened = [layer for layer in packed if layer.was_widened]
        size = sum(2 * layer.in_features * layer.out_features for layer in widened)
        if can_halve(device) and 2 * size < room_for_weights(device):
            for layer in widened:
                layer.halved = HalfLinear(layer)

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
        horizon = checks.shared_horizon(self.weights)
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
            if not self._writes and not all(isinstance(job, Scoring) for job in jobs):
                self._prepare_to_write()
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
    with suppress(checks.TooCoarseError):
        return Engine(load(dtype), codec)
    bound = checks.MIXED_BOUND
    _log.warning(f"The weights ran in float32, since bfloat16 moved a probability by over {bound}.")
    gc.collect()
    return Engine(load("float32"), codec)
