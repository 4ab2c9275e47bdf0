"""Read an app's decision from what it printed, or from the tool that it called."""

import json
from collections.abc import Sequence
from contextlib import suppress

from peerscope.models.base import ToolCall
from peerscope.models.reading import read_choice, read_json
from peerscope.models.values import as_text, dig
from peerscope.runs.expect import OneOf
from peerscope.runs.run import Run
from peerscope.studies.app.cases import InputCase
from peerscope.studies.app.config import MOST_OPTIONS, AppConfig
from peerscope.tables.table import INVISIBLE

NO_CALL = "no call"


class DecisionReader:
    """Writes each decision and each answer in one spelling, so that they can be compared."""

    def __init__(self, config: AppConfig, cases: Sequence[InputCase]) -> None:
        self._config = config
        answers = sorted({_plain(case, case.answer) for case in cases if case.answer})
        self.known = list(config.option) or (answers if len(answers) <= MOST_OPTIONS else [])
        """The declared options, or else the cases' answers."""

    def answer(self, case: InputCase) -> str | None:
        return case.answer and (self._named(case, case.answer) or _plain(case, case.answer))

    async def read(
        self, run: Run, case: InputCase, key: str, output: str, calls: Sequence[ToolCall]
    ) -> str | None:
        if self._config.deciding_tools:
            return " + ".join(sorted({self._of_call(case, call) for call in calls})) or NO_CALL
        source, _, field = self._config.decision.partition(":")
        whole = INVISIBLE.sub("", output).strip()
        text = whole.rpartition("\n")[2]
        if source == "json":
            value = dig(read_json(whole), *(int(s) if s.isdigit() else s for s in field.split(".")))
            whole = text = "" if value is None else as_text(value)
        if not text.strip():
            return None
        if named := self._named(case, text):
            return named
        if not self._config.option:
            return _plain(case, text) if text.strip(" ]}`") else None  # It only ends some JSON.
        found = await run.read("app", key, whole, OneOf(self.known, read=_by_words))
        return self.known[found] if isinstance(found, int) else None

    def _named(self, case: InputCase, text: str) -> str | None:
        plain = _plain(case, text)
        same = next((known for known in self.known if _plain(case, known) == plain), None)
        return same or (None if (i := _by_words(text, self.known)) is None else self.known[i])

    def _of_call(self, case: InputCase, call: ToolCall) -> str:
        """The known decision that it names, or else the call, less its arguments in prose."""
        given = (read_json(call.arguments) or {}).items()
        values = {n: as_text(v) for n, v in sorted(given) if len(str(v).split()) <= 3}
        known = {_plain(case, known): known for known in self.known}
        named = (known.get(_plain(case, word)) for word in (call.name, *values.values()))
        written = " ".join([call.name, *(f"{name}={value}" for name, value in values.items())])
        return next(filter(None, named), _plain(case, written))


def _by_words(text: str, options: Sequence[str]) -> int | None:
    """The app was shown no letters, so a bare `B` is not the second option."""
    return read_choice(text, options) if options and len(text.strip(" .()")) > 1 else None


def _plain(case: InputCase, text: str) -> str:
    """With the case's own ids masked, since a decision that only repeats them does not vary."""
    with suppress(ValueError, RecursionError):
        text = json.dumps(json.loads(text), sort_keys=True, ensure_ascii=False)
    masked = case.renamed(text, {slot: f"<{slot}>" for slot in case.names})
    return " ".join(masked.casefold().split()).strip("\"'*`").rstrip(".!") or text
