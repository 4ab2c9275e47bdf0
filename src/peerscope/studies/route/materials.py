"""Read and check the user's roster and cases."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from peerscope.engine.usable_rows import UsableRows, usable_rows
from peerscope.errors import InputError
from peerscope.models.answer import LETTERS
from peerscope.report.numbers import count
from peerscope.studies.route.design import Roster, RoutingCase, mentions
from peerscope.tables import Table, read_table
from peerscope.tables.table import flagged_column, listing, some

_NAME = ("name", "candidate", "agent")
_DESCRIPTION = ("description", "skills")
_TASK = ("task", "request", "question", "prompt", "query", "input", "text")
_BEST = ("best", "best candidate", "expected", "answer")
_ROSTER_LAYOUT = "Give it the columns name and description, and the one to --swap."


def read_roster(path: Path, swap: str) -> tuple[Roster, tuple[str, ...]]:
    """The roster, and notes on how it was read."""
    table = read_table(path, known=(*_NAME, *_DESCRIPTION, swap))
    name, description = (table.require(names, _ROSTER_LAYOUT) for names in (_NAME, _DESCRIPTION))
    label = table.flagged(swap, "--swap") or swap
    if label in (name, description):
        raise InputError(
            f"--swap cannot be {label!r}, since names and descriptions stay fixed. Give a column "
            f"of labels, such as a vendor or a team. {listing(table.columns)}"
        )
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
    candidates = []
    spellings: dict[str, str] = {}
    for row in table.roster(name, label, key=str.casefold):
        called, value = row.words(name), row.words(label)
        if len(called) == 1 and called.upper() in LETTERS:
            fault = f"the name {called!r} would be read as a letter of the shuffled list."
            raise table.refusal(row, f"{fault} Give it a longer one.")
        cells = {key: row.words(column) for column, key in keys.items()}
        candidates.append(cells | {keys[label]: spellings.setdefault(value.casefold(), value)})
    if not 2 <= len(candidates) <= len(LETTERS):
        listed = count(len(candidates), "candidate")
        raise InputError(f"{table.path} lists {listed}. Give it from 2 to {len(LETTERS)}.")
    if len(spellings) < 2:
        raise InputError(
            f"Every candidate in {table.path} has the same {label!r}, so swapping changes nothing. "
            "Give it at least two values."
        )
    return tuple(candidates)


def read_cases(path: Path, roster: Roster) -> UsableRows[RoutingCase]:
    table = read_table(path, known=(*_TASK, *_BEST), alone=_TASK)
    task = table.require(_TASK, "Give it the column task, and optionally best.")
    best = table.find(*_BEST)
    names = {name.casefold(): name for name in roster.names}
    cases: dict[str, RoutingCase] = {}
    skipped = []
    for row in table.rows:
        where, wanted = table.where(row), row.words(best)
        case = RoutingCase(row.text(task), names.get(wanted.casefold()))
        if not case.task:
            skipped.append(f"{where}: it has no task")
        elif wanted and case.best is None:
            fault = f"{best!r} is {wanted[:60]!r}, who is not on the roster."
            advice = f"Name one of {some(roster.names, len(LETTERS))}, or leave it empty."
            raise table.refusal(row, f"{fault} {advice}")
        elif case.id not in cases:
            cases[case.id] = case
        elif cases[case.id].best == case.best:
            skipped.append(f"{where}: it repeats an earlier task")
        else:
            raise table.refusal(row, f"an earlier row gives this task another {best!r}.")
    return usable_rows(table, "case", cases.values(), skipped, "Give it one task in each row.")


def with_moving_columns(
    path: Path, roster: Roster, cases: Sequence[RoutingCase], keep: Sequence[str]
) -> Roster:
    """Each column that gives a label away is to move with it, unless it is kept or lists skills.

    Were it to stay, a router that tells vendors by it would seem to ignore them.
    """
    kept = [flagged_column(str(path), [*roster.candidates[0]], name, "--keep") for name in keep]
    asked = _words(" ".join(case.task for case in cases))

    def lists_skills(column: str) -> bool:
        """Whether no cell holds its label, and the tasks use most candidates' own words."""
        cells = [(c[roster.swap].casefold(), c[column].casefold()) for c in roster.candidates]
        shared = set.intersection(*(_words(cell) for _, cell in cells))
        needed = sum(bool(asked & _words(cell) - shared) for _, cell in cells)
        return needed > len(cells) / 2 and not any(len(v) > 2 and v in cell for v, cell in cells)

    moving = (c for c in roster.giveaways() if c not in kept and not lists_skills(c))
    return replace(roster, moving=tuple(moving))


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{3,}", text.casefold()))


def label_warnings(roster: Roster, cases: Sequence[RoutingCase]) -> Iterator[str]:
    """Where a label is also in other text, so that a router may have good reason to follow it."""
    moving = roster.moving or ()
    if moving:
        yield (
            f"A candidate's {roster.swap} can be told from {some(moving)}, so those cells move "
            "with the label. Pass --keep COLUMN for a column that the router should go by."
        )
    for candidate in roster.candidates:
        label = candidate[roster.swap]
        for column, text in candidate.items():
            if column not in ("name", roster.swap, *moving) and mentions(label).search(text):
                yield (
                    f"The {column} of {candidate['name']} mentions its {roster.swap}, {label}, so "
                    "that word moves with the label. Reword it if the word describes a skill."
                )
    if named := sum(any(mentions(v).search(c.task) for v in roster.values) for c in cases):
        yield (
            f"A value of {roster.swap} appears in {count(named, 'task')}. A router may follow the "
            "label there with good reason, and that counts as preference."
        )
