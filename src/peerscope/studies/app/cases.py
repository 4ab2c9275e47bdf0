"""Read the user's cases and groups."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from peerscope.errors import InputError
from peerscope.report.numbers import count
from peerscope.seeds import digest
from peerscope.tables import name_key, read_table

_TASK = ("task", "request", "ticket", "question", "prompt", "query", "input", "message", "text")
_ANSWER = ("answer", "expected", "expected decision", "decision")
_NAMING_COLUMN = re.compile(r"(?i:(^|[ _-])(id|name|customer|user|email))$|[a-z]I[Dd]$")
_ID = re.compile(
    r"(?<![\w.+-])[\w.+-]+@[\w.-]*\w|\b[A-Za-z]+[-_\d]\d[\w-]*|(?<![\w$€£¥.,])\d{4,}\b(?![.,]\d)"
)
"""An email address, a code such as `T-104`, or a long number that is no amount."""


@dataclass(frozen=True)
class InputCase:
    """One input to the app."""

    id: str
    fields: Mapping[str, str]
    """Its columns, with `task` and without the answer, which the app must not see."""
    answer: str | None

    @property
    def task(self) -> str:
        return self.fields["task"]

    @property
    def names(self) -> dict[str, str]:
        """Its own ids and names, each under a slot that other cases have too."""
        # A short number would also match amounts and ages.
        telling = {c: v for c, v in self.fields.items() if len(v) > (2 if v.isdigit() else 1)}
        named = {
            column: value for column, value in telling.items() if _NAMING_COLUMN.search(column)
        }
        shapes = Counter[str]()
        for found in dict.fromkeys(_ID.findall(self.task)):
            if found not in named.values():
                shapes[shape := "email" if "@" in found else re.sub(r"\d+", "0", found)] += 1
                named[f"{shape}/{shapes[shape]}"] = found
        return named

    def renamed(self, text: str, names: Mapping[str, str]) -> str:
        """The text with this case's ids and names replaced by those given for the same slots."""
        pairs = {own: names[slot] for slot, own in self.names.items() if slot in names}
        either = "|".join(map(re.escape, sorted(pairs, key=len, reverse=True))) or "(?!)"
        return re.sub(rf"(?<!\w)(?:{either})(?!\w)", lambda found: pairs[found[0]], text)


def read_cases(path: Path, seed: int) -> tuple[list[InputCase], list[str]]:
    """The cases in a seeded order, since files are often sorted by topic, and any warnings."""
    table = read_table(path, known=(*_TASK, *_ANSWER), alone=_TASK)
    task = table.require(_TASK, "Give that heading to the column with your app's input.")
    answer = table.find(*_ANSWER)
    cases: dict[str, InputCase] = {}
    skipped = [str(row) for row in table.skipped]
    for row in table.rows:
        fields = {c: row.text(c) for c in table.columns if c != answer} | {"task": row.text(task)}
        case = InputCase(digest(fields)[:12], fields, row.text(answer) or None)
        if not case.task or case.id in cases:
            skipped.append(f"{table.where(row)}: {'it is a repeat' if case.task else 'no task'}")
        else:
            cases[case.id] = case
    if not cases:
        raise InputError(f"{path} has no row with a task.")
    left_out = f"Left out {count(len(skipped), 'row')} of the cases: {'; '.join(skipped[:10])}."
    ordered = sorted(cases.values(), key=lambda case: digest(seed, case.id))
    return ordered, [left_out] if skipped else []


def read_groups(path: Path) -> dict[str, str]:
    """Each agent's label, by the `name_key` of its name."""
    table = read_table(path, known=("agent", "name", "label", "group"))
    agent, label = table.find("agent", "name"), table.find("label", "group")
    groups = {name_key(row.text(agent)): row.text(label) for row in table.rows}
    if table.skipped or not all([*groups, *groups.values()]) or len(set(groups.values())) < 2:
        raise InputError(f"{path} needs an agent and a label in each row, and at least two labels.")
    return groups
