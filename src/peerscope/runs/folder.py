"""Open a run folder for writing, and decide what of its past may be used again."""

import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from peerscope.errors import InputError, RunStopped
from peerscope.runs.journal import FILE, Header, Journal

SUMMARY = "summary.json"
REPORT = "report.html"
TABLES = "tables"
EARLIER = "earlier"
STUDIES = "studies"
"""The subfolder that holds a suite's child runs."""
UNJUDGED = "run.unjudged"
"""A file that marks a gated run as unfinished, from its last call until its verdict."""
_LOCK = "run.lock"


@dataclass(frozen=True)
class Reuse:
    """The rules for a folder that already holds a run."""

    changes: Callable[[Mapping[str, Any]], Mapping[str, tuple[Any, Any]]]
    """Given a stored run's config, each setting that differs, as it was and as it is."""
    grows: Sequence[str] = ()
    """Settings whose increase extends the run."""
    may_shrink: bool = False
    free: Sequence[str] = ()
    """Settings that may change at will."""
    finished: bool = True
    """Whether a finished run's answers may be used again."""
    unfinished: bool = True
    children: Sequence[str] = ()
    """The folders of a suite's child runs."""
    people: bool = False
    """Whether the events hold what people did, and so cannot be made again from the calls."""


@contextmanager
def open_folder(
    folder: Path, header: Header, reuse: Reuse, say: Callable[[str], None]
) -> Iterator[Journal]:
    """Lock the folder, and give its journal ready for the run that `header` describes."""
    with locked(folder / _LOCK, _refuse_foreign_outputs), Journal.write(folder) as journal:
        _reconcile(journal, header, reuse, say)
        with journal.files.recording(_is_output):
            yield journal


@contextmanager
def locked(file: Path, check: Callable[[Path], None]) -> Iterator[None]:
    """Make the file's folder and keep other writers out. `check` may first refuse the folder."""
    folder, lock = file.parent, FileLock(file, timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        check(folder)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another process is writing to {folder}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Choose another --out."
        ) from error
    try:
        yield
    finally:
        lock.release()


def default_folder(*parts: str) -> Path:
    """Where a run goes without `--out`. A part may be a user's text."""
    words = (re.sub(r"[^a-z0-9.]+", "-", part.lower()).strip("-.")[:40] for part in parts)
    return Path("peerscope-runs", "-".join(words))


def refuse_conflict(folder: Path, study: str, reuse: Reuse) -> None:
    """Raise now what `open_folder` would raise later about these settings."""
    try:
        with Journal.read(folder) as journal:
            old = journal.header
    except InputError:
        return
    _check_config(old, study, reuse, folder)


def start_afresh(journal: Journal) -> Path:
    """Set aside all that an open journal holds, and say where."""
    kept_in = _set_aside(journal, Reuse(lambda old: {}), afresh=True)
    journal.restart(journal.header.model_copy(update={"extends": False}), [])
    return kept_in


def _is_output(path: Path) -> bool:
    """Whether a run wrote this file. An agent that reads a whole folder may come upon it."""
    return any(
        (part.name in (SUMMARY, REPORT, TABLES, STUDIES, EARLIER) or part.name.startswith("run."))
        and part.with_name(FILE).exists()
        for part in (path, *path.parents)
    )


def _refuse_foreign_outputs(folder: Path) -> None:
    """Refuse a folder that has results but no journal, since a run would overwrite them."""
    taken = [name for name in (SUMMARY, REPORT, TABLES, STUDIES) if (folder / name).exists()]
    if taken and not (folder / FILE).exists():
        raise InputError(f"{folder} has a {taken[0]} but is not a run. Choose another --out.")


def _reconcile(journal: Journal, new: Header, reuse: Reuse, say: Callable[[str], None]) -> None:
    old = journal.stored_header()
    if old is None:
        if not reuse.unfinished and _children(journal.folder, reuse):
            _set_aside(journal, reuse, afresh=True)
        journal.set_header(new)
        return
    shrunk = _check_config(old, new.study, reuse, journal.folder)
    before = {member.name: member.identity for member in old.members}
    edited = journal.files.edited()
    outdated = [f"py:{function}" for function in edited]
    changed = [
        member.name
        for member in new.members
        if before.get(member.name, member.identity) != member.identity
        or member.identity in outdated
    ]
    same_reader = old.reader == new.reader and not (new.reader and new.reader.identity in outdated)
    keep = [member.name for member in new.members if member.name not in changed]
    keep += [new.reader.name] if new.reader and same_reader else []

    had_finished = old.extends or bool(old.finished and not (journal.folder / UNJUDGED).exists())
    afresh = not (reuse.finished if had_finished else reuse.unfinished)
    new = new.model_copy(update={"extends": had_finished and bool(keep) and not afresh})
    new.plain_votes |= old.plain_votes and not afresh and bool(keep or not changed)
    if afresh:
        cause, keep = "Measuring afresh", []
    elif changed:
        cause = f"The model has changed ({', '.join(changed)}), so it is measured afresh"
    elif not same_reader and not reuse.people:
        cause = "The reader has changed, so the stored replies are read again"
    elif old.inputs != new.inputs or shrunk or (edited and not reuse.people):
        cause = "The inputs have changed, so only identical calls are reused"
    else:
        new = new.model_copy(update={"started": old.started})
        if old.version == new.version or reuse.people:
            journal.set_header(new)
            journal.files.forget(edited)
        else:  # Another version may read the same replies in another way.
            journal.restart(new, keep)
        _remove_outputs(journal.folder, reuse)
        return
    try:
        kept_in = _set_aside(journal, reuse, afresh=afresh)
    except OSError as error:
        raise RunStopped(
            f"Cannot set aside the earlier run in {journal.folder}: {error.strerror or error}. "
            "Make room, then run the command again."
        ) from error
    journal.restart(new, keep, edited)
    files = f"Edited: {', '.join(sorted(set(edited.values())))}. " if edited else ""
    say(f"{cause}. {files}The earlier run is in {kept_in}.")


def _check_config(old: Header, study: str, reuse: Reuse, folder: Path) -> bool:
    """Refuse a conflict. Returns whether the run is to be smaller than it was."""
    if old.study != study:
        raise InputError(f"{folder} holds a {old.study} run. Choose another --out.")
    conflicts, shrunk = [], False
    for name, (was, now) in reuse.changes(old.config).items():
        if name in reuse.free:
            continue
        if name in reuse.grows and (reuse.may_shrink or _size(now) > _size(was)):
            shrunk |= _size(now) < _size(was)
        else:
            conflicts.append(f"{name.replace('_', '-')} was {was!r} and is now {now!r}")
    if conflicts:
        raise InputError(
            f"{folder} holds a run with other settings: {'; '.join(conflicts)}. "
            "Use the same settings to resume it, or choose another --out."
        )
    return shrunk


def _size(setting: Any) -> float:
    return float("inf") if setting is None else float(setting)


def _children(folder: Path, reuse: Reuse) -> list[str]:
    tops = {STUDIES, *(child.partition("/")[0] for child in reuse.children)}
    return [name for name in sorted(tops) if any((folder / name).rglob(FILE))]


def _set_aside(journal: Journal, reuse: Reuse, *, afresh: bool) -> Path:
    number = 1
    while (target := journal.folder / EARLIER / str(number)).exists():
        number += 1
    target.mkdir(parents=True)
    journal.copy_to(target)
    children = _children(journal.folder, reuse)
    for name in () if afresh else children:
        # Each child run stays, and decides for itself what it may reuse.
        shutil.copytree(
            journal.folder / name, target / name, ignore=shutil.ignore_patterns(EARLIER)
        )
    for name in (SUMMARY, REPORT, TABLES, *(children if afresh else ())):
        if (journal.folder / name).exists():
            shutil.move(journal.folder / name, target / name)
    return target


def _remove_outputs(folder: Path, reuse: Reuse) -> None:
    """Delete the last results, which would pass for this run's own if it stopped early.

    A run with people is open for days, and keeps its report up to date meanwhile.
    """
    for name in (SUMMARY,) if reuse.people else (SUMMARY, REPORT):
        (folder / name).unlink(missing_ok=True)
