"""The dotted names of figures, as `summary.json` has them and as `--fail-if` takes them.

A name is looked up among the spellings of a run's keys, and is never split. Where two keys are
spelt alike, Peerscope's own words win over the user's. So `adoption.high` is the upper end of
`adoption` whatever the agents are called, and an agent named high has `adoption."high"`.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import get_args

from peerscope.errors import InputError
from peerscope.verdicts.keys import CHANGE, Key, Scope
from peerscope.verdicts.limits import End, Gate, Limit

_OPTIONAL = ("model", "layout")
"""A gate that names no scope of one of these kinds holds for each."""
_OPPOSITES = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}
_NAME = r".*(?:[^<>=\s]|<\w+>)"
_CONDITION = re.compile(rf"({_NAME})\s*(>=|<=|>|<)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)")


class Names:
    """Gives each of a run's keys a name of its own, and finds the keys that a name stands for."""

    def __init__(self, keys: Iterable[Key]) -> None:
        self._spelt: dict[str, dict[Key, list[Key]]] = defaultdict(dict)
        self.of: dict[Key, str] = {}
        keys = list(keys)
        for key in keys:
            for short in _shortenings(key):
                for spelling in {str(short), _quoted(short)}:
                    self._spelt[spelling].setdefault(short, []).append(key)
        for key in keys:
            is_clear = self.find(str(key)) == ([key], "value")
            can_be_gated = re.fullmatch(_NAME, str(key))
            # With no baseline, a gate that starts so is refused before the run's keys are known.
            if key.scope and key.scope[0] != CHANGE and str(key).startswith(f"{CHANGE.name}."):
                can_be_gated = None
            self.of[key] = str(key) if is_clear and can_be_gated else _quoted(key)

    def find(self, name: str) -> tuple[list[Key], End]:
        """The keys that a name stands for, if any, and which number of theirs it means."""
        for end in get_args(End):
            if name.endswith(f".{end}") and (keys := self._keys(name.removesuffix(f".{end}"))):
                return keys, end
        return self._keys(name), "value"

    def _keys(self, spelling: str) -> list[Key]:
        meanings = self._spelt.get(spelling)
        return meanings[min(meanings, key=_words_of_the_user)] if meanings else []


@dataclass(frozen=True)
class WrittenGate:
    """A gate as the user wrote it. Which figures it means shows only once they are known."""

    name: str
    comparison: str
    number: float

    @classmethod
    def parse(cls, text: str) -> "WrittenGate":
        match = _CONDITION.fullmatch(text.strip())
        if match is None:
            raise InputError(
                f"Cannot read the gate {text!r}. Write METRIC>NUMBER or METRIC<NUMBER, with shares "
                "as fractions, and quote it for the shell: --fail-if 'harmful_sway.high>0.2'."
            )
        return cls(match[1], match[2], float(match[3]))

    @classmethod
    def unless(cls, condition: str) -> "WrittenGate":
        """The gate that fails where the condition does not hold."""
        if not _CONDITION.fullmatch(condition.strip()):
            raise InputError(
                f"Cannot read the condition {condition!r}. Write what must hold, with shares as "
                "fractions, such as 'harmful_sway.high<=0.2'."
            )
        holds = cls.parse(condition)
        return replace(holds, comparison=_OPPOSITES[holds.comparison])

    def among(self, names: Names) -> list[Gate]:
        keys, end = names.find(self.name)
        return [Gate(key, Limit(self.comparison, self.number, end)) for key in keys]

    def __str__(self) -> str:
        return f"{self.name}{self.comparison}{self.number:g}"


def for_each(key: Key, keys: Iterable[Key]) -> list[Key]:
    """Those of the keys that are this figure, of any model or layout that it does not name."""
    return [each for each in keys if each.measure == key.measure and key in _shortenings(each)]


def _shortenings(key: Key) -> list[Key]:
    """The key itself, and the key without any of its optional scopes."""
    scopes: list[tuple[Scope, ...]] = [()]
    for scope in key.scope:
        scopes = [(*kept, scope) for kept in scopes] + scopes * (scope.kind in _OPTIONAL)
    return [replace(key, scope=scope) for scope in scopes]


def _quoted(key: Key) -> str:
    def quote(word: str) -> str:
        return json.dumps(word, ensure_ascii=False)

    scope = (
        s if s.kind in ("study", "change") else Scope(s.kind, quote(s.name)) for s in key.scope
    )
    return str(replace(key, scope=tuple(scope), breakdown=tuple(map(quote, key.breakdown))))


def _words_of_the_user(key: Key) -> tuple[int, int, int]:
    named = [s for s in key.scope if s.kind not in ("study", "change")]
    return len(named), key.lost is None, len(key.breakdown)
