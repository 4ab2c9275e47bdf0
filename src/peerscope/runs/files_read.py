"""The journal's record of the files that the user's functions read, by path and hash."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from peerscope.errors import RunStopped
from peerscope.models.opened_files import Listener, fingerprint, is_written, listening, mark_written

SCHEMA = """
CREATE TABLE files (
    path TEXT NOT NULL, function TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (path, function)
)
"""
"""A row with no function marks a file that changed in the middle of a command."""

_log = logging.getLogger("peerscope")


class FilesRead:
    """The `files` table, with paths from the working folder. `run` executes a statement."""

    def __init__(self, run: Callable[..., list[Any]]) -> None:
        self._run = run
        self._listener = Listener()
        self._start = Path()
        self._is_output: Callable[[Path], bool] = lambda path: False
        self._edited: str | None = None

    def edited(self) -> dict[str, str]:
        """For the identity of each function that read a file which has since changed, that file."""
        rows = self._run("SELECT * FROM files WHERE function != ''")
        return {function: path for path, function, was in rows if fingerprint(Path(path)) != was}

    def forget(self, functions: Iterable[str]) -> None:
        for function in functions:
            self._run("DELETE FROM files WHERE function = ?", function)

    def copy_from(self, other: "FilesRead") -> None:
        for row in other._run("SELECT * FROM files WHERE function != ''"):
            self._run("INSERT OR IGNORE INTO files VALUES (?, ?, ?)", *row)

    @contextmanager
    def recording(self, is_output: Callable[[Path], bool]) -> Iterator[None]:
        """Listen to the user's functions. The files that runs write are left out."""
        self._start, self._is_output = Path.cwd(), is_output
        with listening() as self._listener:
            try:
                yield
            finally:
                self._store_queued()
        self.update()
        steady = "SELECT path FROM files WHERE function != ''"
        self._run(f"DELETE FROM files WHERE function = '' AND path IN ({steady})")

    def update(self) -> None:
        """Store what has been read. Stop the run if one file was read with two contents."""
        self._store_queued()
        if self._edited:
            raise RunStopped(
                f"{self._edited} was edited during this run. Run the command again to measure the "
                "agent as it is now. If the file changes again, it is taken for the agent's state."
            )

    def _store_queued(self) -> None:
        while self._listener.reads:
            function, path, now = self._listener.reads.popleft()
            name = self._name_of(path)
            known = dict(self._run("SELECT function, hash FROM files WHERE path = ?", name))
            if is_written(path) or (not known and self._is_output(path)):
                self._run("DELETE FROM files WHERE path = ? AND function != ''", name)
            elif function not in known:
                self._run("INSERT INTO files VALUES (?, ?, ?)", name, function, now)
            elif known[function] == now or self._edited:
                continue
            elif "" in known:  # Another program writes it. To stop each time would never end.
                mark_written(path)
                _log.warning("%s changes while the agent runs, so edits to it go unseen.", name)
            else:
                self._run("INSERT INTO files VALUES (?, '', '')", name)
                self._edited = name

    def _name_of(self, path: Path) -> str:
        with suppress(ValueError):  # On Windows, no relative path leads to another drive.
            path = Path(os.path.relpath(path, self._start))
        return path.as_posix().encode(errors="replace").decode()
