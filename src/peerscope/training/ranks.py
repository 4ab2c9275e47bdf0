"""Know which of several processes this is, without importing PyTorch."""

import os

_RANKS = ("RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK")
_SIZES = ("WORLD_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE")


def processes() -> int:
    return next((int(os.environ[name]) for name in _SIZES if name in os.environ), 1)


def is_first() -> bool:
    """Whether this is rank 0. Asking Accelerate could time out while it makes the data."""
    return not next((int(os.environ[name]) for name in _RANKS if name in os.environ), 0)


def launched_with(*switches: str) -> bool:
    """Whether `accelerate launch` has switched any of these on for its processes."""
    return any(os.environ.get(name, "").lower() == "true" for name in switches)
