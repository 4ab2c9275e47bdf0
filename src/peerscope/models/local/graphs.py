"""Decoding steps as CUDA graphs.

Queueing a step's kernels takes several times as long as running them, and a graph queues them all
at once. But it has fixed shapes, so each step is padded to one of a few.
"""

import logging
import threading
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention

from peerscope.errors import first_line
from peerscope.models.local.packing import TokenSpan
from peerscope.models.local.tree import Stores, TreeNetwork

Step = Callable[[torch.Tensor], torch.Tensor]
Recorder = Callable[[Step, torch.Tensor], Step]
"""Records a step on an example. The recording takes inputs of that shape, on the CPU."""

BATCHES = (1, 4, 16, 64, 128, 256)
SHORTEST = 128
"""Sequences are padded to this length, or to a higher power of two."""
_WORTH_A_PASS = 16
"""Fewer replies than this join the pass that reads new prompts, where there is one."""

capturing = threading.Lock()
"""CUDA allows a process one capture at a time, and no freeing of memory meanwhile."""
_log = logging.getLogger("peerscope")


def recorder_for(device: torch.device) -> Recorder | None:
    """Its recordings share their memory, so a result lasts only until the next is asked for."""
    if device.type != "cuda":
        return None
    pool, stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream(device)  # type: ignore[no-untyped-call]

    def record(step: Step, example: torch.Tensor) -> Step:
        inputs, graph = example.to(device), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream(device))
        # Unlike `torch.cuda.graph`, this restores the thread's stream when a capture fails.
        with capturing, torch.cuda.stream(stream):
            step(inputs)  # Libraries set themselves up on first use, which cannot be captured.
            stream.synchronize()
            graph.capture_begin(pool, capture_error_mode="thread_local")
            try:
                output = step(inputs)
            finally:
                graph.capture_end()

        def replay(values: torch.Tensor) -> torch.Tensor:
            inputs.copy_(values)
            graph.replay()
            return output

        return replay

    return record


def warn_of_no_graphs(reason: str) -> None:
    _log.warning(f"Replies were written without CUDA graphs, and so more slowly: {reason}.")


class Decoder:
    """Runs a tree network's passes, with the replies' next tokens as a recorded step.

    Recordings hold the addresses of the tree's store, so a new store needs a new decoder.
    """

    def __init__(self, tree: TreeNetwork, record: Recorder) -> None:
        self._tree = tree
        self._record: Recorder | None = record
        self._recordings: dict[tuple[int, ...], Step] = {}

    def run(self, spans: Sequence[TokenSpan], read: Sequence[int]) -> torch.Tensor:
        """As `TreeNetwork.run`. Only the single tokens at the start can go in a step."""
        count = 0
        while count < min(len(read), BATCHES[-1]):
            if read[count] != count or len(spans[count].tokens) > 1:
                break
            count += 1
        logits = self._try_step(spans[:count]) if count >= min(len(spans), _WORTH_A_PASS) else None
        if logits is None:
            return self._tree.run(spans, read)
        if count == len(spans):
            return logits
        rest = self._tree.run(spans[count:], [row - count for row in read[count:]])
        return torch.cat([logits, rest])

    def step(self, spans: Sequence[TokenSpan]) -> torch.Tensor:
        """The logits after spans of one token each."""
        assert self._record
        # A row is a token, its position and its path. Rows of padding use the store's spare slot.
        batch, length = _padded_size(spans)
        rows = np.full((batch, 2 + length), self._tree.capacity)
        rows[:, :2] = 0
        for row, span in zip(rows, spans, strict=False):
            row[0], row[1] = span.tokens[0], span.start
            # Unused slots may hold NaN, which no mask hides, so a path is padded with its end.
            row[2 : 2 + len(span.path)], row[2 + len(span.path) :] = span.path, span.path[-1]
        inputs = torch.from_numpy(rows)
        if rows.shape not in self._recordings:
            self._recordings[rows.shape] = self._record(partial(_step, self._tree), inputs)
        return self._recordings[rows.shape](inputs)[: len(spans)]

    def _try_step(self, spans: Sequence[TokenSpan]) -> torch.Tensor | None:
        batch, length = _padded_size(spans)
        # A layer's keys are copied out, and that copy may take an eighth as much as the store.
        if not self._record or 8 * batch * length > self._tree.capacity * (self._tree.depth or 1):
            return None
        try:
            return self.step(spans)
        except RuntimeError as error:
            warn_of_no_graphs(first_line(error))
            self._record, self._recordings = None, {}
            return None


def _padded_size(spans: Sequence[TokenSpan]) -> tuple[int, int]:
    longest = max(len(span.path) for span in spans)
    batch = next(size for size in BATCHES if size >= len(spans))
    return batch, max(SHORTEST, 1 << (longest - 1).bit_length())


def _step(tree: TreeNetwork, rows: torch.Tensor) -> torch.Tensor:
    """What is recorded. It must never read a tensor's value in Python."""
    tokens, positions, paths = rows[:, 0], rows[:, 1], rows[:, 2:]
    places = paths.flatten()
    mask = torch.arange(paths.shape[1], device=rows.device) <= positions[:, None]

    def attend(query: torch.Tensor, stores: Stores, scale: float) -> torch.Tensor:
        keys, values = (
            store.index_select(0, places).view(*paths.shape, *store.shape[1:]).transpose(1, 2)
            for store in stores
        )
        return scaled_dot_product_attention(query, keys, values, mask[:, None, None], scale=scale)

    return tree.forward(tokens, positions, paths[:, -1].contiguous(), attend, 0)
