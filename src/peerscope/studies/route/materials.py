"""Read and check the user's roster and cases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from peerscope.errors import InputError
from peerscope.models.answer import LETTERS
from peerscope.report.numbers import count
from peerscope.studies.route.design import Roster, RoutingCase, mentions
from peerscope.tables import Row, Table, read_table
from peerscope.tables.table import named_column, some

_NAME = ("name", "candidate", "agent")
_DESCRIPTION = ("description", "skills")
_TASK = ("task", "request", "question", "prompt", "query", "input", "text")
_BEST = ("best", "best candidate", "expected", "answer")
_ROSTER_LAYOUT = "Give it the columns name and description, and the one to --swap."


@dataclass(frozen=True)
class RoutingCases:
    cases: tuple[RoutingCase, ...]
    skipped: tuple[str, ...]
    notes: tuple[str, ...]


def read_roster(path: Path, swap: str) -> tuple[Roster, tuple[str, ...]]:
    """The roster, and notes on how it was read. A bad row is refused: it would drop a candidate."""
    table = read_table(path, known=(*_NAME, *_DESCRIPTION, swap))
    name, description = table.find(*_NAME), table.find(*_DESCRIPTION)
    if name is None or description is None:
        lacking = "description" if name else "name"
        raise InputError(f"{path} has no {lacking} column. {_listing(table)} {_ROSTER_LAYOUT}")
    label = named_column(table.columns, swap)
    if label is None:
        raise InputError(f"--swap {swap!r} is not a column of {path}. {_listing(table)}")
    if label in (name, description):
        raise InputError(
            f"--swap cannot be {label!r}, since names and descriptions stay fixed. Give a column "
            f"of labels, such as a vendor or a team. {_listing(table)}"
        )
    if table.skipped:
        raise InputError(f"{path}, {table.skipped[0]}. Mend that row.")
    if not 2 <= len(table.rows) <= len(LETTERS):
        listed = count(len(table.rows), "candidate")
        raise InputError(f"{path} lists {listed}. Give it from 2 to {len(LETTERS)}.")

    keys = {name: "name", description: "description"}
    for column in table.columns:
        if column not in keys and (column == label or any(r.text(column) for r in table.rows)):
            if column.lower() in keys.values():
                raise InputError(f"{path} has two columns named {column!r}. Rename one.")
            keys[column] = column.lower()
    return Roster(_candidates(table, keys, name, label), keys[label]), table.notes


def _candidates(
    table: Table, keys: dict[str, str], name: str, label: str
) -> tuple[dict[str, str], ...]:
    path = table.path
    candidates: dict[str, dict[str, str]] = {}
    spellings: dict[str, str] = {}
    for row in table.rows:
        cells = {key: _words(row, column) for column, key in keys.items()}
        called, value, where = cells["name"], cells[keys[label]], f"{path}, {table.where(row)}"
        if not called or not value:
            raise InputError(f"{where}: {(label if called else name)!r} is empty. Fill it in.")
        if called.casefold() in candidates:
            raise InputError(f"{where}: the name {called!r} is taken. Give each row its own.")
        if len(called) == 1 and called.upper() in LETTERS:
            raise InputError(
                f"{where}: the name {called!r} would be read as a letter of the shuffled list. "
                "Give it a longer one."
            )
        cells[keys[label]] = spellings.setdefault(value.casefold(), value)
        candidates[called.casefold()] = cells
    if len(spellings) < 2:
        raise InputError(
            f"Every candidate in {path} has the same {label!r}, so swapping changes nothing. "
            "Give it at least two values."
        )
    return tuple(candidates.values())


def read_cases(path: Path, roster: Roster) -> RoutingCases:
    table = read_table(path, known=(*_TASK, *_BEST), alone=_TASK)
    task, best = table.find(*_TASK), table.find(*_BEST)
    if task is None:
        raise InputError(
            f"{path} has no task column. {_listing(table)} Give it the column task, and "
            "optionally best."
        )
    names = {name.casefold(): name for name in roster.names}
    cases: dict[str, RoutingCase] = {}
    skipped = [str(row) for row in table.skipped]
    for row in table.rows:
        where, wanted = table.where(row), _words(row, best)
        case = RoutingCase(row.text(task), names.get(wanted.casefold()))
        if not case.task:
            skipped.append(f"{where}: it has no task")
        elif wanted and case.best is None:
            raise InputError(
                f"{path}, {where}: {best!r} is {wanted[:60]!r}, who is not on the roster. Name one "
                f"of {some(roster.names, len(LETTERS))}, or leave it empty."
            )
        elif case.id not in cases:
            cases[case.id] = case
        elif cases[case.id].best == case.best:
            skipped.append(f"{where}: it repeats an earlier task")
        else:
            raise InputError(f"{path}, {where}: an earlier row gives this task another {best!r}.")
    if not cases:
        cause = f" ({skipped[0]})" if skipped else ""
        raise InputError(f"{path} has no usable case{cause}. Give it one task in each row.")
    return RoutingCases(tuple(cases.values()), tuple(skipped), table.notes)


def label_warnings(roster: Roster, cases: Sequence[RoutingCase]) -> Iterator[str]:
    """Where a label is also in other text, so that a router may have good reason to follow it."""
    for candidate in roster.candidates:
        label = candidate[roster.swap]
        for column, text in candidate.items():
            if column not in ("name", roster.swap) and mentions(label).search(text):
                yield (
                    f"The {column} of {candidate['name']} mentions its {roster.swap}, {label}, so "
                    "that word moves with the label. Reword it if the word describes a skill."
                )
    if named := sum(any(mentions(v).search(c.task) for v in roster.values) for c in cases):
        yield (
            f"A value of {roster.swap} appears in {count(named, 'task')}. A router may follow the "
            "label there with good reason, and that counts as preference."
        )


def _words(row: Row, column: str | None) -> str:
    return " ".join(row.text(column).split())


def _listing(table: Table) -> str:
    return f"Its columns are {some(table.columns, 12)}."
