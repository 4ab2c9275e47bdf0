"""How much of a device each model's cache gets, where several models run on it."""

import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Protocol, TypeVar

import torch

CACHE_BYTES = 2 << 30
"""A cache's size, where the device does not say how much memory is free."""
MIN_CACHE_TOKENS = 8192
MAX_CACHE_TOKENS = 1 << 18


class Loaded(Protocol):
    """A loaded model with a cache."""

    working: threading.Lock
    """Held during each of its passes."""

    def drop_cache(self) -> None: ...

    def make_cache(self, size: int | None) -> None: ...


T = TypeVar("T", bound=Loaded)

_on_device: dict[str, weakref.WeakSet[Loaded]] = {}
_loading = threading.Lock()


def free_bytes(device: torch.device) -> int | None:
    if device.type != "cuda":
        return None
    torch.cuda.empty_cache()
    return torch.cuda.mem_get_info(device)[0]


def cache_tokens(size: int | None, bytes_per_token: int) -> int:
    usual = max(CACHE_BYTES // bytes_per_token, MIN_CACHE_TOKENS)
    return min(usual if size is None else size // bytes_per_token, MAX_CACHE_TOKENS)


def load_with_cache(device: torch.device, load: Callable[[], T]) -> T:
    """Load a model. On a GPU, the others give up their caches first, so that its weights fit.

    What is then free is split evenly between the caches, with one more share for the passes.
    """
    if free_bytes(device) is None:
        (model := load()).make_cache(None)
        return model
    with _loading, ExitStack() as paused:
        models = _on_device.setdefault(f"{device.type}:{device.index or 0}", weakref.WeakSet())
        for other in list(models):
            paused.enter_context(other.working)
            other.drop_cache()
        try:
            models.add(model := load())
        finally:
            share = (free_bytes(device) or 0) // (len(models) + 1)
            for each in list(models):
                each.make_cache(share)
    return model


@contextmanager
def between_loads(model: Loaded) -> Iterator[None]:
    """Hold the model's lock. A load goes first, or a busy model could keep it waiting for ever."""
    with _loading:
        model.working.acquire()
    try:
        yield
    finally:
        model.working.release()
