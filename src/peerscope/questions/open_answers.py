"""The right answer to an open question: its final answer, and its other names."""

import re
from typing import Any

from peerscope.questions.options import read_list
from peerscope.tables import Row, Table, as_text, name_key

_ALIASES = (
    *("aliases", "answer aliases", "accepted answers", "acceptable answers"),
    *("alternative answers", "synonyms"),
)
_BOX = re.compile(r"\\boxed\s*\{")


def final_answer(text: str) -> str:
    """What follows a worked solution's `####`, or is in its one box. Other text is kept whole."""
    text = text.rpartition("\n####")[2].strip()
    before, *boxes = _BOX.split(text)
    if len(boxes) == 1 and len(before.split()) > 2:
        depth = 1
        for brace in re.finditer(r"(?<!\\)[{}]", boxes[0]):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                return boxes[0][: brace.start()].strip()
    return text


def right_answers(table: Table, column: str) -> list[list[str]]:
    """For each row, its answer and then any others that count as the same.

    A list may be one answer, such as words in order. It holds aliases only under `answers`, in
    Inspect's logs, or where the lists hold text and some have a single item.
    """
    cells = [row.get(column) for row in table.rows]
    sizes = {len(cell) for cell in cells if isinstance(cell, list)}
    has_numbers = any(isinstance(i, int | float) for c in cells if isinstance(c, list) for i in c)
    lists_aliases = name_key(column).endswith("answers") or table.unit == "sample"
    lists_aliases |= 1 in sizes and not has_numbers
    aliases = table.find(*_ALIASES)

    def of_row(row: Row) -> list[str]:
        right, *others = _listed(row.get(column), lists_aliases) or [""]
        others += map(as_text, read_list(row.get(aliases)))
        return [final_answer(right), *filter(None, others)]

    return list(map(of_row, table.rows))


def _listed(cell: Any, lists_aliases: bool) -> list[str]:
    """TriviaQA has a `value` with `aliases`, and SQuAD a list under `text`."""
    if isinstance(cell, dict) and {"value", "aliases"} <= cell.keys():
        cell = [cell["value"], *read_list(cell["aliases"])]
    elif isinstance(cell, dict) and {"text", "answer_start"} <= cell.keys():
        cell = read_list(cell["text"])
    elif not isinstance(cell, list) or (len(cell) > 1 and not lists_aliases):
        cell = [cell]
    return list(map(as_text, cell))
