"""Notice which files the user's code reads, so that old answers never pass for an edited prompt.

An audit hook sees each `open` that Python makes. It counts those made while a user's function
runs, in its own tasks or in any other thread.
"""

import hashlib
import inspect
import os
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator, Set
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, cached_property, wraps
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from peerscope.models import sources
from peerscope.redaction import is_key

_LARGEST_HASHED = 4 * 2**20
_NOT_THE_USERS = ("/dev", "/proc", "/sys", "/run/secrets", "/var/run", "/etc/ssl")
_NOT_THE_USERS_AT_HOME = (".cache", ".aws", ".azure", ".config/gcloud")
"""These folders hold the machine's state, caches, and credentials that expire."""
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT


@dataclass(eq=False)
class Watch:
    """What the code in one file, and all that it calls, has read in this process."""

    file: Path
    modules: set[Path] = field(default_factory=set)
    files: dict[Path, str] = field(default_factory=dict)
    loaded_at: float = 0.0

    def related(self) -> list["Watch"]:
        """The watches that share a module with this one. A module may read a file once for all."""
        return [w for w in list(_watches.values()) if not w.modules.isdisjoint(self.modules)]

    def forget_if_edited(self) -> None:
        """Unload the code if a file that it read has changed, since it may hold the old text."""
        related = self.related()
        files = [pair for watch in related for pair in list(watch.files.items())]
        if any(path not in _written and fingerprint(path) != was for path, was in files):
            for watch in related:
                sources.unload(watch.modules | {path.resolve() for path in watch.files})
                watch.files.clear()

    @contextmanager
    def running(self) -> Iterator[None]:
        token = _running.set([self])
        _active.append(self)
        try:
            with sources.noting_added_paths():
                yield
        finally:
            _active.remove(self)
            _running.reset(token)

    def wrap(self, call: Callable[..., Any], identity: str) -> Callable[..., Any]:
        """`call` under this watch, along with any awaitable or function that it returns."""

        async def awaited(result: Awaitable[Any]) -> Any:
            with self.running():
                return await result

        def watched(*arguments: Any, **keywords: Any) -> Any:
            for listener in list(_listeners):
                listener.follow(identity, self)
            with self.running():
                result = call(*arguments, **keywords)
            if inspect.isawaitable(result):
                return awaited(result)
            return self.wrap(result, identity) if callable(result) else result

        async def watched_async(*arguments: Any, **keywords: Any) -> Any:
            return await watched(*arguments, **keywords)

        wrapper = watched_async if inspect.iscoroutinefunction(call) else watched
        return wraps(call, updated=())(wrapper)

    def note(self, path: Path) -> None:
        """Record that it reads this file. One that is missing counts too, as it may appear."""
        self.files[path] = now = fingerprint(path)
        for listener in list(_listeners):
            for identity, watch in list(listener.functions.items()):
                if not watch.modules.isdisjoint(self.modules):
                    listener.reads.append((identity, path, now))

    def opened(self, path: Path) -> None:
        """Note the file, unless it is a library's or the machine's, or the code's own state."""
        if path.suffix == ".pyc":
            path = Path(source_from_cache(path))
        in_own_package = sources.is_installed(self.file) and path.is_relative_to(self.file.parent)
        if str(path).startswith(self._skipped) or (
            sources.is_installed(path) and not in_own_package
        ):
            return
        if path in _written or path in self.modules or (path.exists() and not path.is_file()):
            return
        temp, own = Path(tempfile.gettempdir()), self.file.parent
        beside_code = own != temp and path.is_relative_to(own)
        temporary = path.is_relative_to(temp) and path.exists() and not beside_code
        if temporary and path not in self.files and path.stat().st_mtime > self.loaded_at:
            mark_written(path)  # A program that it started has made this file.
        else:
            self.note(path)

    @cached_property
    def _skipped(self) -> tuple[str, ...]:
        home = Path(os.environ.get("HOME", "/"))
        folders = [*map(Path, _NOT_THE_USERS), *(home / f for f in _NOT_THE_USERS_AT_HOME)]
        folders.append(Path(__file__).parents[1])
        return tuple(f"{f}{os.sep}" for f in folders if not self.file.is_relative_to(f))


@dataclass(eq=False)
class Listener:
    """Queues what is read by the functions that are called during one run."""

    functions: dict[str, Watch] = field(default_factory=dict)
    reads: deque[tuple[str, Path, str]] = field(default_factory=deque)
    """Each is a function's identity, a file, and the file's fingerprint as it was read."""

    def follow(self, identity: str, watch: Watch) -> None:
        """Start on a function, with the files that it has read so far, as at its import."""
        if self.functions.get(identity) is not watch:
            self.functions[identity] = watch
            for each in watch.related():
                self.reads.extend([(identity, *file) for file in list(each.files.items())])


_watches: dict[Path, Watch] = {}
_listeners: list[Listener] = []
_written: set[Path] = set()
_running: ContextVar[Iterable[Watch]] = ContextVar("running")
_active: list[Watch] = []


def watch_of(file: Path, modules: Set[Path]) -> Watch:
    """The watch for the function that is about to be loaded from `file`."""
    _install_hook()
    watch = _watches.setdefault(file, Watch(file))
    watch.modules |= modules
    watch.loaded_at = time.time()
    for listener in _listeners:  # Loaded again within a suite, it may have read other text.
        listener.functions = {i: w for i, w in listener.functions.items() if w is not watch}
    watch.forget_if_edited()
    watch.modules = set(modules)
    return watch


@contextmanager
def listening() -> Iterator[Listener]:
    _listeners.append(listener := Listener())
    try:
        yield listener
    finally:
        _listeners.remove(listener)


def mark_written(path: Path) -> None:
    """Take a file for the code's own state, such as a log or a cache, and no part of what it is."""
    if path not in _written:
        _written.add(path)
        for listener in list(_listeners):
            listener.reads.append(("", path, ""))


def is_written(path: Path) -> bool:
    return path in _written


def fingerprint(path: Path) -> str:
    """A hash of a file's contents, or of a large file's size and time."""
    token = _running.set(())  # The hook must not see this read.
    try:
        stat = path.stat()
        small = stat.st_size <= _LARGEST_HASHED and path.is_file()
        data = path.read_bytes() if small else f"{stat.st_size} {stat.st_mtime_ns}".encode()
    except OSError:
        return "missing"
    finally:
        _running.reset(token)
    if "env" in path.name.split(".")[1:]:  # A new key for a service makes no new agent.
        lines = data.decode("latin-1").splitlines()
        settings = [tuple(map(str.strip, line.partition("=")[::2])) for line in lines]
        data = repr([setting for setting in settings if not is_key(*setting)]).encode()
    return hashlib.sha256(data).hexdigest()[:32]


@cache
def _install_hook() -> None:
    sys.addaudithook(_hook)


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "os.rename", "os.remove"):
        return
    if event != "open" and arguments[-1] != -1:
        return  # The name is within an open folder, as in `rmtree`, and not the working one.
    # Unlike a task, a thread does not inherit `_running`. Any function now running may own it.
    in_main = threading.current_thread() is threading.main_thread()
    for watch in _running.get(() if in_main else set(_active)):
        # An error here would be raised in the user's code. A file descriptor gives a TypeError.
        with suppress(OSError, TypeError, ValueError):
            # A link is not resolved, since it may later lead to another file.
            path = Path(os.path.normpath(Path.cwd() / os.fsdecode(arguments[event == "os.rename"])))
            if event == "open" and not arguments[2] & _WRITING:
                watch.opened(path)
            else:
                mark_written(path)
