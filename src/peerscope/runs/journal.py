"""`run.db`: every call in full, and the typed events from which results are rebuilt."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from peerscope.errors import InputError, RunStopped
from peerscope.models.base import Reply, Request, Usage
from peerscope.redaction import hide_keys
from peerscope.runs import files_read
from peerscope.runs.disks import is_local_disk
from peerscope.runs.migrations import FORMAT, KEPT, changes_rows, missing_journal, upgrade

FILE = "run.db"
READER = "(reader)"
"""The name under which the calls of `--reader` are stored."""

_SCHEMA = f"""
BEGIN;
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE calls (
    id TEXT PRIMARY KEY, participant TEXT NOT NULL, key TEXT NOT NULL,
    request TEXT NOT NULL, reply TEXT NOT NULL
);
CREATE INDEX calls_by_key ON calls (key);
CREATE TABLE events (
    kind TEXT NOT NULL, key TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (kind, key)
);
{files_read.SCHEMA};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_REQUEST = TypeAdapter(Request)
_REPLY = TypeAdapter(Reply)
_MACHINE_FAULTS = {
    getattr(sqlite3, f"SQLITE_{name}")
    for name in ("BUSY", "CANTOPEN", "FULL", "IOERR", "LOCKED", "PERM", "PROTOCOL", "READONLY")
}


class Event(BaseModel):
    """Something that happened in a run. `kind` and the fields are part of the stored format."""

    model_config = ConfigDict(frozen=True)
    kind: ClassVar[str]


class CallNotice(Event):
    """A back end's warning about calls. It is kept as long as they are."""

    kind = "call-notice"
    text: str


class SentBatch(Event):
    """A batch that is at its provider, or was about to be sent. It is kept as long as calls are."""

    kind = "batch"
    tag: str
    time: float
    size: int
    calls: list[str]
    """The ids of the calls whose replies are still to be taken from it."""
    id: str = ""


E = TypeVar("E", bound=Event)
T = TypeVar("T")


class StoredParticipant(BaseModel):
    """A named participant, as the journal knows it."""

    name: str
    spec: str
    identity: str


class Header(BaseModel):
    """What a run is a run of."""

    study: str
    config: dict[str, Any]
    members: list[StoredParticipant]
    inputs: str
    """A digest of the files that the run read, such as questions and prompt templates."""
    version: str
    started: str
    finished: str | None = None
    extends: bool = False
    """Whether it holds the answers of an earlier run that had finished."""
    reader: StoredParticipant | None = None
    plain_votes: bool = True
    """Whether it began before votes varied their wording, and so must go on with plain ones."""

    @property
    def keeps_old_calls(self) -> bool:
        """Whether a release up to 0.2 began it, so that it must go on with that one's prompts."""
        return self.plain_votes


@dataclass(frozen=True)
class StoredCall:
    request: Request
    reply: Reply


class Journal:
    """Each write is committed before it returns, so a killed process loses nothing finished."""

    def __init__(self, connection: sqlite3.Connection, folder: Path, *, writes: bool) -> None:
        self._db = connection
        self._writes = writes
        self.folder = folder
        self.shared_journals: Sequence[Journal] = ()
        """Other runs' journals. A call that this one lacks is copied from them."""
        self._copied_from: set[Journal] = set()
        self.files = files_read.FilesRead(self._run)

    @classmethod
    def in_memory(cls) -> Self:
        db = _connect(":memory:")
        db.executescript(_SCHEMA)
        return cls(db, Path(), writes=False)

    @classmethod
    def write(cls, folder: Path) -> Self:
        """Open or create a folder's journal. The caller holds the folder's lock."""
        with _explained(folder):
            db = _connect(folder / FILE)
            if db.execute("SELECT count(*) FROM sqlite_master").fetchone() == (0,):
                db.executescript(_SCHEMA)
            _check_format(db, folder)
            upgrade(db)
            # WAL needs shared memory, which network file systems do not give.
            db.execute(f"PRAGMA journal_mode = {'WAL' if is_local_disk(folder) else 'DELETE'}")
            db.execute("PRAGMA synchronous = NORMAL")
        return cls(db, folder, writes=True)

    @classmethod
    def read(cls, folder: Path) -> Self:
        with _explained(folder):
            if not (folder / FILE).is_file():
                if made := missing_journal(folder):
                    return cls(made, folder, writes=False)
                raise InputError(f"{folder} is not a run folder: it has no {FILE}.")
            db = _connect(folder / FILE)
            db.execute("PRAGMA query_only = ON")
            _check_format(db, folder)
            if changes_rows(db):
                with closing(db) as stored:
                    stored.backup(db := _connect(":memory:"))
                upgrade(db)
            elif db.execute("PRAGMA journal_mode").fetchone() == ("wal",):
                db.execute("BEGIN")  # One snapshot, though another process may be writing.
        journal = cls(db, folder, writes=False)
        if journal.stored_header() is None:
            raise InputError(f"The run in {folder} never started. Run its command again.")
        return journal

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._writes:
            # Leave one file that copies whole and opens from read-only media. This fails
            # harmlessly while another process reads.
            with suppress(sqlite3.Error):
                self._db.execute("PRAGMA busy_timeout = 0")
                self._db.execute("PRAGMA journal_mode = DELETE")
        self._db.close()

    @property
    def header(self) -> Header:
        header = self.stored_header()
        assert header is not None
        return header

    def stored_header(self) -> Header | None:
        rows = self._run("SELECT value FROM meta WHERE name = 'header'")
        return self._parsed(Header.model_validate_json, rows[0][0], "its header") if rows else None

    def set_header(self, header: Header) -> None:
        self._store("REPLACE INTO meta VALUES ('header', ?)", header.model_dump_json())

    def reply(self, call_id: str) -> Reply | None:
        for journal in (self, *self.shared_journals):
            for row in journal._run("SELECT * FROM calls WHERE id = ?", call_id):
                reply = journal._parsed(_REPLY.validate_json, row[-1], f"the call {call_id}")
                if journal is not self:
                    if journal not in self._copied_from:
                        self.files.copy_from(journal.files)
                        self._copied_from.add(journal)
                    self._store("INSERT INTO calls VALUES (?, ?, ?, ?, ?)", *row)
                return reply
        return None

    def add_call(self, call_id: str, participant: str, request: Request, reply: Reply) -> None:
        self.files.update()
        restated = {"peers", "task_text"}  # The messages say the same, and would double the file.
        asked = _REQUEST.dump_json(request, exclude=restated, exclude_defaults=True).decode()
        answered = _REPLY.dump_json(reply, exclude_defaults=True).decode()
        values = (call_id, participant, request.key, asked, answered)
        self._store("REPLACE INTO calls VALUES (?, ?, ?, ?, ?)", *values)

    def call(self, participant: str, key: str) -> StoredCall | None:
        """The latest call that a participant made under a key."""
        rows = self._run(
            "SELECT request, reply FROM calls WHERE key = ? AND participant = ? "
            "ORDER BY rowid DESC LIMIT 1",
            key,
            participant,
        )
        if not rows:
            return None
        (request, reply), row = rows[0], f"the call {key}"
        return StoredCall(
            self._parsed(_REQUEST.validate_json, request, row),
            self._parsed(_REPLY.validate_json, reply, row),
        )

    def spent(self) -> tuple[int, Usage]:
        """The calls in the journal, and their tokens."""
        sums = ", ".join(
            f"total(json_extract(reply, '$.usage.{name}_tokens'))"
            for name in ("input", "output", "cached", "cache_write")
        )
        count, *tokens = self._run(f"SELECT count(*), {sums} FROM calls")[0]
        return count, Usage(*map(int, tokens))

    def record(self, key: str, event: Event) -> None:
        """Store an event. One of the same kind and key is replaced, so replays add nothing."""
        self._store(
            "REPLACE INTO events VALUES (?, ?, ?)", event.kind, key, event.model_dump_json()
        )

    def event(self, kind: type[E], key: str) -> E | None:
        rows = self._run("SELECT data FROM events WHERE kind = ? AND key = ?", kind.kind, key)
        return self._event(kind, key, rows[0][0]) if rows else None

    def kept(self, kind: type[E], key: str) -> E | None:
        """The event, if it must stand as it is: its replies were read by rules that are gone."""
        rows = self._run(
            "SELECT data FROM events WHERE kind = ? AND key = ?", KEPT, f"{kind.kind}/{key}"
        )
        return self._event(kind, key, rows[0][0]) if rows else None

    def events(self, kind: type[E]) -> list[E]:
        """All events of a kind in the order of their keys, which no timing can change."""
        rows = self._run("SELECT key, data FROM events WHERE kind = ? ORDER BY key", kind.kind)
        return [self._event(kind, key, data) for key, data in rows]

    def copy_to(self, folder: Path) -> None:
        with _explained(folder), closing(sqlite3.connect(folder / FILE)) as copy:
            self._db.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")

    def restart(
        self, header: Header, keep_calls_of: Sequence[str], edited: Iterable[str] = ()
    ) -> None:
        """In one step, drop the events, and the calls of all participants but those named.

        `edited` names the functions whose record of files goes too.
        """
        old, same = self.stored_header(), {"inputs", "members", "reader"}
        unchanged = old and old.model_dump(include=same) == header.model_dump(include=same)
        is_whole = unchanged and all(member.name in keep_calls_of for member in header.members)
        lasting = [CallNotice.kind, SentBatch.kind] if keep_calls_of else []
        if is_whole and self._run("SELECT 1 FROM events WHERE kind = ? LIMIT 1", KEPT):
            lasting += [KEPT, "readout", "reply-read"]  # These say how the kept units were read.
        self._run("BEGIN")
        self.files.forget(edited)
        sql = "DELETE FROM events WHERE kind NOT IN (SELECT value FROM json_each(?))"
        self._run(sql, json.dumps(lasting))
        self._run(
            "DELETE FROM calls WHERE participant NOT IN (SELECT value FROM json_each(?))",
            json.dumps(list(keep_calls_of)),
        )
        self.set_header(header)
        self._run("COMMIT")

    def _event(self, kind: type[E], key: str, data: str) -> E:
        return self._parsed(kind.model_validate_json, data, f"the {kind.kind} event {key!r}")

    def _parsed(self, parse: Callable[[str], T], data: str, row: str) -> T:
        try:
            return parse(data)
        except ValidationError as error:
            raise damaged(self.folder, f"{row} cannot be read") from error

    def _store(self, sql: str, *values: str) -> None:
        self._run(sql, *hide_keys(values))

    def _run(self, sql: str, *values: str) -> list[Any]:
        with _explained(self.folder):
            return self._db.execute(sql, values).fetchall()


def damaged(folder: Path, fault: str) -> InputError:
    return InputError(
        f"{folder / FILE} is damaged or is not a Peerscope journal: {fault}. "
        "Restore it from a copy, or choose another folder."
    )


def _connect(file: Path | str) -> sqlite3.Connection:
    # In a notebook, the event loop that collects runs in a thread of its own.
    return sqlite3.connect(file, isolation_level=None, timeout=30, check_same_thread=False)


def _check_format(db: sqlite3.Connection, folder: Path) -> None:
    (found,) = db.execute("PRAGMA user_version").fetchone()
    if found > FORMAT:
        raise InputError(
            f"The run in {folder} has format {found}, and this Peerscope reads up to {FORMAT}. "
            "Upgrade Peerscope."
        )
    if found < 1:
        raise damaged(folder, "it names no format")
    # SQLite would fill what is missing of the last page with zeros, and read on.
    if (folder / FILE).stat().st_size % db.execute("PRAGMA page_size").fetchone()[0]:
        raise damaged(folder, "it is cut short")


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot use {folder}: {error.strerror}. Choose another.") from error
    except sqlite3.DatabaseError as error:
        # Python's own errors have no code. The low byte of SQLite's is the kind of fault.
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _MACHINE_FAULTS:
            raise RunStopped(
                f"Cannot use {folder / FILE}: {error}. Check that the disk has space and can be "
                "written to, then run the command again."
            ) from error
        # SQLite's words for this, "database disk image is malformed", send people to their disk.
        raise damaged(folder, "it is cut short, or a part of it is overwritten") from error
