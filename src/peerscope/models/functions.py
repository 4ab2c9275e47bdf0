"""Load a user's function from `FILE.py:FUNC` or `MODULE:FUNC`, with a hash of its code."""

import importlib
import importlib.util
import inspect
import sys
import traceback
import uuid
from collections.abc import Callable, Container
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from peerscope.errors import InputError
from peerscope.models.opened_files import watch_of
from peerscope.models.sources import hashes_of, own_modules, refresh
from peerscope.seeds import digest


class LiveFunction(str):
    """A function passed as an object. As text, it is the name under which a run stores it."""

    function: Callable[..., Any]
    identity: str | None = None

    @classmethod
    def standing_for(cls, name: str, function: Callable[..., Any], identity: str) -> "LiveFunction":
        """Our wrapper round a user's function, which keeps that function's name and identity."""
        live = cls(name)
        live.function, live.identity = function, identity
        return live

    @classmethod
    def of(cls, function: Callable[..., Any]) -> "LiveFunction":
        live = cls(f"py:{getattr(function, '__name__', type(function).__name__)}")
        live.function = function
        return live


@dataclass(frozen=True)
class UserFunction:
    call: Callable[..., Any]
    name: str
    identity: str
    files: tuple[Path, ...] = ()
    """The user's own source files that it is made of."""


def load_function(reference: str, earlier: Container[str] = ()) -> UserFunction:
    """Import the function that `reference` names, as its files now stand on disk.

    Its identity covers the modules that can be found without running it. The journal holds the
    other files that it reads. `earlier` has the identities of the models in the run's folder.
    """
    if isinstance(reference, LiveFunction):
        # Nothing shows whether a closure or a notebook cell has changed, so it never matches.
        identity = reference.identity or uuid.uuid4().hex
        return UserFunction(reference.function, reference.removeprefix("py:"), identity)
    place, _, name = reference.removeprefix("py:").rpartition(":")
    if not place or not name.isidentifier():
        raise InputError(f"{reference!r} names no function. Write FILE.py:FUNC or MODULE:FUNC.")
    try:
        entry, file, root = _locate(place)
        modules = own_modules(entry, file, root)
        identity = digest(name, sorted(hashes_of(modules).values()))
        watch = watch_of(file, set(modules.values()))
        refresh(modules)
        with watch.running():
            module = _import(place)
        reached = own_modules(entry, file, root, added_paths=True)
        watch_of(file, set(reached.values()))
        if refresh(reached) or module.__name__ not in sys.modules:
            with watch.running():  # It was given a module that is out of date.
                module = _import(place)
        for path in set(reached.values()) - set(modules.values()):
            watch.note(path)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"Importing {place} failed: {describe_failure(error)}") from error
    function = getattr(module, name, None)
    if not callable(function):
        found = [n for n, f in vars(module).items() if inspect.isfunction(f) and n[0] != "_"]
        raise InputError(f"{place} has no function {name!r}. It has: {', '.join(found) or 'none'}.")
    # A run goes on under the identity that it began with, which may cover the added paths too.
    if f"py:{(wider := digest(name, sorted(hashes_of(reached).values())))}" in earlier:
        identity = wider
    return UserFunction(watch.wrap(function, identity), name, identity, tuple(modules.values()))


def describe_failure(error: BaseException) -> str:
    """An exception from a user's code in one line, with the innermost place that raised it."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename[0] != "<"]
    where = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{'' if isinstance(error, SyntaxError) else where}"


def _locate(place: str) -> tuple[str, Path, Path]:
    """The module's name and file, and the folder against which its imports resolve first."""
    if place.endswith(".py"):
        file = Path(place).expanduser().resolve()
        if not file.is_file():
            raise InputError(f"There is no file {place}. Paths start from {Path.cwd()}.")
        _look_first_in(Path.cwd(), file.parent)
        return file.stem, file, file.parent
    _look_first_in(Path.cwd())
    spec = importlib.util.find_spec(place)
    if spec is None or not spec.has_location or spec.origin is None:
        raise InputError(f"There is no module {place}. For a file, write FILE.py:FUNC.")
    file = Path(spec.origin).resolve()
    return place, file, file.parents[place.count(".") + (file.name == "__init__.py")]


def _look_first_in(*folders: Path) -> None:
    for folder in map(str, folders):
        sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder)]
    importlib.invalidate_caches()


def _import(place: str) -> ModuleType:
    if not place.endswith(".py"):
        return importlib.import_module(place)
    file = Path(place).expanduser().resolve()
    module = ModuleType(f"_peerscope_{digest(str(file))[:8]}_{file.stem}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    exec(compile(file.read_bytes(), str(file), "exec"), vars(module))
    return module
