"""Which column of a table of messages is which, and the rows under those names."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from string import ascii_lowercase

import polars as pl

from peerscope.errors import InputError
from peerscope.studies.influence.config import InfluenceConfig
from peerscope.tables import FAULT, ROW, as_text, find_column, scan_table, scanning
from peerscope.tables.frames import exact_column
from peerscope.tables.table import listing, named_column, some
from peerscope.traces.notes import Notes
from peerscope.verdicts.remedy import Flag

_ALIASES = {
    "episode": [
        name + ending
        for name in ("episode", "debate", "conversation", "session", "thread", "trace", "game")
        for ending in ("", "_id")
    ]
    + ["question_id", "task_id", "run_id"],
    "round": ["round", "round_id", "round_number", "round_index", "turn", "step"],
    "time": ["timestamp", "time", "created_at"],
    "agent": ["agent", "agent_name", "agent_id", "speaker", "sender", "author", "name", "role"],
    "text": ["text", "content", "message", "response", "reply", "utterance"],
    "choice": ["choice", "vote", "prediction", "agent_answer"],
    "question": ["question", "task", "problem"],
    "options": ["options", "choices"],
    "answer": ["correct_answer", "right_answer", "gold", "ground_truth", "answer"],
}
_FLAGS = {role: f"{role}_column" for role in _ALIASES} | {"options": "option_columns"}
_OPTION_FORMS = ("option {}", "choice {}", "{}")


@dataclass(frozen=True)
class MessageTable:
    path: str
    rows: pl.DataFrame
    """`row`, and a column of text for each role that the file has."""
    description: str


def find_columns(columns: Sequence[str], config: InfluenceConfig) -> dict[str, list[str]]:
    """The columns of each role that has any. Only the options can have several."""
    found: dict[str, list[str]] = {}
    for role, flag in _FLAGS.items():
        if given := getattr(config, flag):
            names = given.split(",") if role == "options" else [given]
            named = [named_column(columns, name.strip()) for name in names]
            found[role] = [name for name in named if name] if all(named) else []
    free = [name for name in columns if not any(name in taken for taken in found.values())]
    for role, aliases in _ALIASES.items():
        if role not in found and (name := find_column(free, *aliases)):
            found[role] = [name]
    if "options" not in found and (spread := _option_columns(free)):
        found["options"] = spread
    if config.time_column and not config.round_column:
        found.pop("round", None)
    return found


def _option_columns(columns: Sequence[str]) -> list[str]:
    for form in _OPTION_FORMS:
        for marks in (ascii_lowercase, range(1, 27)):
            names = [find_column(columns, form.format(mark)) for mark in marks]
            if names[0] and names[1]:
                return [name for name in names if name]
    return []


def read_messages(path: str, config: InfluenceConfig, notes: Notes) -> MessageTable:
    scan, columns = _scan(path, config, config.sheet, notes)
    found = find_columns(columns, config)
    has = listing(columns)
    require_named(path, config, {role for role, names in found.items() if names}, has)
    if "agent" not in found:
        raise InputError(f"{path} has no column of speakers. {has} Name one with --agent-column.")
    if not found.keys() & {"text", "choice"}:
        raise InputError(
            f"{path} has no column of messages or of the speakers' answers. {has} Name one with "
            "--text-column or --choice-column."
        )
    used = ", ".join(f"{role} from {some(names)}" for role, names in found.items())
    return MessageTable(path, _rows(path, scan, found, notes), f"a table, with {used}")


def require_named(path: str, config: InfluenceConfig, roles: Container[str], hint: str) -> None:
    """Refuse a flag that names a column for a role that was not found."""
    for role, flag in _FLAGS.items():
        if (name := getattr(config, flag)) and role not in roles:
            raise InputError(f"{path} has no column {name!r}, which {Flag(flag)} names. {hint}")


def read_answer_key(config: InfluenceConfig) -> MessageTable | None:
    """The table of `--answers`. The flags that name columns are for the transcripts alone."""
    if config.answers is None:
        return None
    path, notes = str(config.answers), Notes()
    scan, columns = _scan(path, config, None, notes)
    found = find_columns(columns, InfluenceConfig(files=config.files))
    if "answer" not in found or not found.keys() & {"episode", "question"}:
        raise InputError(
            f"--answers {path} needs a column 'answer', and a column 'episode' or 'question'. "
            f"{listing(columns)}"
        )
    rows = _rows(path, scan, found, notes)
    if notes.left_out:
        raise InputError(f"{notes.warnings[-1]} Mend the file of --answers.")
    return MessageTable(path, rows, "")


def _scan(
    path: str, config: InfluenceConfig, sheet: str | None, notes: Notes
) -> tuple[pl.LazyFrame, list[str]]:
    known = [name for aliases in _ALIASES.values() for name in aliases]
    known += [given for flag in _FLAGS.values() if (given := getattr(config, flag))]
    with scanning(path):
        scan = scan_table(path, known=known, sheet=sheet, tell=lambda n: notes.warn(f"{path}: {n}"))
        return scan, [name for name in scan.collect_schema() if name not in (ROW, FAULT)]


def _rows(path: str, scan: pl.LazyFrame, found: dict[str, list[str]], notes: Notes) -> pl.DataFrame:
    cells = {
        role: exact_column(names[0])
        if len(names) == 1
        else pl.concat_list(map(exact_column, names))
        for role, names in found.items()
    }
    with scanning(path):
        rows = scan.select(FAULT, row=ROW, **cells).collect(engine="streaming")
    for (cause,), skipped in rows.drop_nulls(FAULT).group_by(FAULT, maintain_order=True):
        notes.skip(path, str(cause), skipped["row"])
    return rows.filter(pl.col(FAULT).is_null()).drop(FAULT)


def cleaned(column: pl.Series) -> pl.Series:
    """Without what the eye cannot see, and with the `3.0` of a spreadsheet as `3`."""
    spelled = {
        value: re.sub(r"^(\d+)\.0$", r"\1", as_text(value)) or None
        for value in column.drop_nulls().unique()
    }
    return column.replace_strict(spelled, default=None, return_dtype=pl.String)
