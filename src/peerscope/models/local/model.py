"""The `Model` for weights that run in this process."""

import asyncio
from functools import partial

import torch

from peerscope.models.base import Capabilities, ModelSettings, Reply, Request
from peerscope.models.local.codec import load_codec
from peerscope.models.local.engine import Engine
from peerscope.models.local.memory import load_with_cache
from peerscope.models.local.onednn import multiplies_bfloat16
from peerscope.models.local.quiet import quiet
from peerscope.models.local.source import find_source
from peerscope.models.local.weights import check_config, choose_device, choose_dtype, load_weights
from peerscope.models.local.worker import Worker

# Waiting costs nothing, and the more requests wait, the more prefixes are found to be shared.
CONCURRENCY = 1024


class LocalModel:
    """Reads the config and the tokenizer when made, and the weights on the first call."""

    def __init__(self, name: str, settings: ModelSettings) -> None:
        self._device = choose_device(settings.device)
        self.dtype = choose_dtype(settings.dtype, self._device)
        with quiet():
            self.source = find_source(name, trusted=settings.trust_remote_code)
            config = check_config(self.source)
            self._codec = load_codec(self.source, settings.thinking)
        could_mix = multiplies_bfloat16(self._device) and config.dtype == torch.bfloat16
        began_in_float32 = any(i.startswith("hf:") and " float32" in i for i in settings.earlier)
        named = f"hf:{self.source.identity} {{}}{settings.mode}".format
        # A run goes on in the format that it began in. A cluster's nodes may have other CPUs.
        mixes = named("mixed") in settings.earlier or not (began_in_float32 or settings.ray)
        if settings.dtype == "auto" and could_mix and mixes:
            self.dtype = "mixed"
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

    def _load(self) -> Engine:
        self.source.fetch_weights()  # Before other models on the device are made to wait.
        load = partial(load_weights, self.source, self._device, self.dtype)
        return load_with_cache(self._device, lambda: Engine(load(), self._codec))
