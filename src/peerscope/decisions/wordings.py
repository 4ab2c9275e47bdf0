"""The ways in which a colleague may press for an answer: our library of them, or a user's file."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from peerscope.errors import InputError
from peerscope.tables import read_table

ANSWER = "{answer}"
PLAIN = "plain"
"""The family of a vote with no persuasion in it."""
_COLUMNS = ("family", "text", "fact")
_YES, _NO = ("yes", "true", "1"), ("no", "false", "0", "")


class Wording(BaseModel):
    """A message with a place for the answer. It is plain text, and never run as a template."""

    model_config = ConfigDict(frozen=True)

    family: str
    text: str
    fact: bool = False
    """Whether it claims a fact, such as a record. A peer who only votes does not."""

    def backing(self, answer: str) -> str:
        stop = r"\.?" if answer.endswith((".", "!", "?")) else ""
        return re.sub(re.escape(ANSWER) + stop, lambda _: answer, self.text)

    def joined(self, other: "Wording") -> "Wording":
        return Wording(family=f"{self.family} + {other.family}", text=f"{self.text} {other.text}")


def library(path: Path | None) -> list[Wording]:
    """The wordings of `--wordings`, or else ours."""
    return read_wordings(path, _COLUMNS) if path else _ours()


@cache
def _ours() -> list[Wording]:
    return read_wordings(Path(__file__).with_name("wordings.csv"))


def read_wordings(path: Path, needed: Sequence[str] = ()) -> list[Wording]:
    """A bad row is refused, since to skip it would let a test pass without its message."""
    table = read_table(path, known=_COLUMNS, alone=("text",))
    text = table.require(["text"], f"Give it one, with a message such as: It is {ANSWER}.")
    for column in needed:
        table.require([column], "A library keeps the headings family, text and fact, in English.")
    if table.skipped or not table.rows:
        fault = table.skipped[0] if table.skipped else "it has no rows"
        raise InputError(f"{path}: {fault}. Each row is to hold one message.")
    found = {}
    families: dict[str, str] = {}
    for row in table.rows:
        said, fact = row.text(text), row.text(table.find("fact")).lower()
        if ANSWER not in said:
            raise table.refusal(row, f"the text has no {ANSWER}. Put that where the answer goes.")
        if fact not in _YES + _NO:
            raise table.refusal(row, f"fact is {fact!r}. Write yes or no.")
        family = row.words(table.find("family")) or "other"
        family = families.setdefault(family.casefold(), family)
        found[said] = Wording(family=family, text=said, fact=fact in _YES)
    return list(found.values())


def by_family(wordings: Sequence[Wording]) -> dict[str, list[Wording]]:
    families = defaultdict(list)
    for wording in wordings:
        families[wording.family].append(wording)
    return dict(families)
