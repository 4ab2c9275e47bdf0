"""The `Model` for weights that run in this process."""

import asyncio
import logging
from functools import partial
from typing import Any

import torch

from peerscope.models.base import Capabilities, ModelSettings, Reply, Request
from peerscope.models.local.codec import load_codec
from peerscope.models.local.engine import Engine, load_engine
from peerscope.models.local.formats import DTYPES, choose_device, choose_dtype, footprint_of
from peerscope.models.local.memory import load_with_cache
from peerscope.models.local.onednn import multiplies_bfloat16
from peerscope.models.local.quiet import quiet
from peerscope.models.local.source import find_source
from peerscope.models.local.weights import check_config, load_weights
from peerscope.models.local.worker import Worker

# Waiting costs nothing, and the more requests wait, the more prefixes are found to be shared.
CONCURRENCY = 1024

_log = logging.getLogger("peerscope")


class LocalModel:
    """Reads the config and the tokenizer when made, and the weights on the first call."""

    def __init__(self, name: str, settings: ModelSettings) -> None:
        self._device = choose_device(settings.device)
        self.dtype = choose_dtype(settings.dtype, self._device)
        with quiet():
            self.source = find_source(name, trusted=settings.trust_remote_code)
            config = check_config(self.source)
            self._codec = load_codec(self.source, settings.thinking)
            self._footprint = footprint_of(self.source, config, self._device)
        named = f"hf:{self.source.identity} {{}}{settings.mode}".format
        self._passed_over: str | None = None
        """The format that `auto` would have taken with more memory."""
        if settings.dtype == "auto":
            earlier = [dtype for dtype in DTYPES if named(dtype) in settings.earlier]
            self._choose_dtype(config, settings, earlier)
        self.identity = named(self.dtype)
        self.profile = self.source.profile()
        reasons = settings.reasons(self._codec.template.reasons)
        self.capabilities = Capabilities("text", reasons, CONCURRENCY)
        self._worker: Worker | None = None

    async def generate(self, request: Request) -> Reply:
        self._worker = self._worker or Worker(self._load)
        return await asyncio.wrap_future(self._worker.submit(request))

    score = generate  # The request says which it is.

    async def close(self) -> None:
        """Free the weights. A later call loads them again."""
        worker, self._worker = self._worker, None
        if worker:
            await asyncio.to_thread(worker.stop)

    def _choose_dtype(self, config: Any, settings: ModelSettings, earlier: list[str]) -> None:
        """A run goes on in the format that it began in. A cluster's nodes may be unlike this."""
        could_mix = multiplies_bfloat16(self._device) and config.dtype == torch.bfloat16
        began_in_float32 = any(i.startswith("hf:") and " float32" in i for i in settings.earlier)
        mixes = could_mix and ("mixed" in earlier or not (began_in_float32 or settings.ray))
        self.dtype = usual = "mixed" if mixes else self.dtype
        if earlier and usual not in earlier and earlier != ["mixed"]:
            self.dtype = choose_dtype(earlier[0], self._device)
        elif not earlier and not settings.ray:
            self.dtype = self._footprint.best(usual)
            self._passed_over = usual if self.dtype != usual else None

    def _load(self) -> Engine:
        self._footprint.check(self.dtype)
        if usual := self._passed_over:
            _log.warning(f"--dtype auto took {self.dtype}, since {usual} does not fit in memory.")
        self.source.fetch_weights()  # Before other models on the device are made to wait.

        def load() -> Engine:
            self._footprint.check(self.dtype)  # Another model may have loaded meanwhile.
            weights = partial(load_weights, self.source, self._device)
            return load_engine(weights, self.dtype, self._codec)

        return load_with_cache(self._device, load)
