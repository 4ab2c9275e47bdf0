"""What a user can do about a figure that is not measurable, or not yet settled."""

from collections.abc import Container
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Flag:
    """A setting to change, and the value to give it where one is known."""

    setting: str
    value: str | None = None
    table: str | None = None
    """The table of the config file that takes it, where the command has no such flag."""

    def in_table(self, table: str, offered: Container[str]) -> "Flag":
        return self if self.setting in offered else replace(self, table=table)

    def __str__(self) -> str:
        if self.table:
            value = "" if self.value is None else f" = {self.value}"
            return f"{self.setting}{value} under [{self.table}] in --config"
        flag = f"--{self.setting.replace('_', '-')}"
        return flag if self.value in (None, "true") else f"{flag} {self.value}"


@dataclass(frozen=True)
class Remedy:
    """A sentence of advice, with a `{}` for each of the flags that it names."""

    text: str
    flags: tuple[Flag, ...] = ()

    @classmethod
    def of(cls, text: str, *settings: str, **values: object) -> "Remedy":
        """`Remedy.of("Raise {}, or use {}.", "limit", readout="samples")` names two flags."""
        valued = (Flag(n, "true" if v is True else str(v)) for n, v in values.items())
        return cls(text, (*map(Flag, settings), *valued))

    def in_table(self, table: str, offered: Container[str]) -> "Remedy":
        """The same advice for a suite, which takes some settings only in a study's table."""
        return replace(self, flags=tuple(flag.in_table(table, offered) for flag in self.flags))

    def __str__(self) -> str:
        return self.text.format(*self.flags) if self.flags else self.text


@dataclass(frozen=True)
class Caution:
    """A warning, with what to do about it."""

    reason: str
    remedy: Remedy | str = ""
    kind: str = ""
    """Warnings of one kind are joined into the first, which then says `whose` the rest are."""
    whose: str = ""

    def __str__(self) -> str:
        return f"{self.reason} {self.remedy}".rstrip()


READ_THE_REPLIES = Remedy.of(
    "Get replies that can be read, with {}, {}, {} or {}.",
    "reader",
    "system",
    "reply_tokens",
    "readout",
)
RUN_AGAIN = Remedy(
    "Run its command again, on the same model and with no gate: its answers are reused."
)
