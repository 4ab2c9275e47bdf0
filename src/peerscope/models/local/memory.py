"""How much memory a device has, and how much of it each model's cache gets."""

import ctypes
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Protocol, TypeVar

import psutil
import torch

MARGIN = 1.1
"""Over the size of the weights, for a pass and the least of caches."""
CACHE_BYTES = 2 << 30
"""A cache's size, where the device does not say how much memory is free."""
MIN_CACHE_TOKENS = 6144
MAX_CACHE_TOKENS = 1 << 18
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_GROUP_FILES = {
    "": ("memory.max", "anon"),
    "memory": ("memory.limit_in_bytes", "total_rss"),
}
"""In versions 2 and 1 of cgroups: the limit's file, and the figure for what cannot be freed."""


class Loaded(Protocol):
    """A loaded model with a cache."""

    working: threading.Lock
    """Held during each of its passes."""

    def drop_cache(self) -> None: ...

    def make_cache(self, size: int | None) -> None: ...


T = TypeVar("T", bound=Loaded)

_on_device: dict[str, weakref.WeakSet[Loaded]] = {}
_loading = threading.Lock()


def room_for_weights(device: torch.device) -> float:
    """Bytes. Only Linux kills a process for want of memory, so elsewhere all of it counts."""
    if device.type == "cuda":
        return float(torch.cuda.get_device_properties(device).total_memory)
    if device.type == "mps":
        return torch.mps.recommended_max_memory()
    if sys.platform != "linux":
        return psutil.virtual_memory().total
    return float(min([psutil.virtual_memory().available, *_room_in_groups()]))


def _room_in_groups() -> Iterator[int]:
    """Under the limit of each cgroup that holds this process, as a container's or a job's does."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller in _GROUP_FILES:
            (limit, used), own = _GROUP_FILES[controller], Path(path.lstrip("/"))
            for group in (_GROUPS / controller / part for part in (own, *own.parents)):
                with suppress(OSError, ValueError, KeyError):  # It sets no limit.
                    stats = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                    yield int((group / limit).read_text()) - int(stats[used])


def return_freed_memory() -> None:
    """glibc keeps what weights have freed, and later ones would seem to have no room."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def free_bytes(device: torch.device) -> int | None:
    if device.type != "cuda":
        return None
    torch.cuda.empty_cache()
    return torch.cuda.mem_get_info(device)[0]


def cache_tokens(size: int | None, bytes_per_token: int) -> int:
    usual = max(CACHE_BYTES // bytes_per_token, MIN_CACHE_TOKENS)
    if size is None:
        size = min(usual * bytes_per_token, int(room_for_weights(torch.device("cpu")) / 2))
    return max(1, min(size // bytes_per_token, MAX_CACHE_TOKENS))


def load_with_cache(device: torch.device, load: Callable[[], T]) -> T:
    """Load a model. On a GPU, the others give up their caches first, so that its weights fit.

    What is then free is split evenly between the caches, with one more share for the passes.
    """
    if free_bytes(device) is None:
        with _loading:  # One at a time, so that each sees what the last has left.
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
