"""Hides labels, such as vendors or teams, behind neutral aliases, and puts them back."""

import re
from collections.abc import Iterable

_ALIAS = r"anon\d{2,}"
_LETTER = r"[^\W\d_\u3040-\u9fff]"  # Chinese and Japanese have no spaces between words.
_HUMP = r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"
_START = rf"(?<!{_LETTER})(?<!\d)|(?<=\\[nt])|{_HUMP}"
_END = rf"(?!{_LETTER})(?!(?<=\d)\d)|{_HUMP}"
_NAME_AFTER = re.compile(r"[A-Za-z\d_-]+| [A-Z]\w*")
_NAME_BEFORE = re.compile(r"[A-Za-z\d]+[_-]?$")


class Aliases:
    """The aliases of one prompt: `hide` each of its texts, and then `show` the reply.

    One alias for each label would still tell a model who is in its own group. So each name that
    holds a label has an alias of its own, as `acme_billing` becomes `anon01_billing`, and a label
    that stands alone gets a new one every time. They are numbered in order of appearance, so a
    prompt reads the same whoever has which label.
    """

    def __init__(self, labels: Iterable[str]) -> None:
        spellings = (
            r"[\s_-]?".join(map(re.escape, re.split(r"[\s_-]+", label.strip())))
            for label in sorted(set(filter(str.strip, labels)), key=len, reverse=True)
        )
        # What already looks like an alias is hidden too, so that `show` gives it back.
        either = "|".join([_ALIAS, *spellings])
        self._label = re.compile(f"(?i:{_ALIAS})|(?:{_START})(?i:{either})(?:{_END})")
        self._count = 0
        self._numbers: dict[tuple[str, str], int] = {}
        self._hidden: dict[str, str] = {}

    def __bool__(self) -> bool:
        """Whether anything has been hidden."""
        return bool(self._hidden)

    def hide(self, text: str) -> str:
        return self._label.sub(self._alias, text)

    def hide_name(self, name: str) -> str:
        """Hide a candidate's name. If that is just a label, it keeps one alias from here on."""
        if self._label.fullmatch(name):
            self._number((_plain(name), ""), lasts=True)
        return self.hide(name)

    def show(self, text: str) -> str:
        """The text with each alias changed back, in whatever case the model wrote it."""
        if not self._hidden:
            return text
        any_case = {alias.lower(): label for alias, label in reversed(self._hidden.items())}
        either = "|".join(sorted(any_case, key=len, reverse=True))
        return re.sub(
            f"(?i:{either})", lambda m: self._hidden.get(m[0]) or any_case[m[0].lower()], text
        )

    def _alias(self, found: re.Match[str]) -> str:
        label, text, start = found[0], found.string, found.start()
        beside = _NAME_AFTER.match(text, found.end())
        beside = beside or _NAME_BEFORE.search(text, max(start - 64, 0), start)
        rest = _plain(beside[0]) if beside else ""
        stem = "anon" if label.islower() else "Anon"
        alias = f"{stem}{self._number((_plain(label), rest), lasts=bool(rest)):02}"
        if self._hidden.setdefault(alias, label) != label:  # The same name in a third spelling.
            alias = f"{stem}{self._number((label, f' {rest}'), lasts=True):02}"
            self._hidden[alias] = label
        return alias

    def _number(self, name: tuple[str, str], *, lasts: bool) -> int:
        if name in self._numbers:
            return self._numbers[name]
        self._count += 1
        if lasts:
            self._numbers[name] = self._count
        return self._count


def _plain(text: str) -> str:
    return re.sub(r"[\s_-]", "", text).casefold()
