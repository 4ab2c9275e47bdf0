"""A study's command. `peerscope --help` imports nothing else of a study, not even its settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from peerscope.engine.result import Result


@dataclass(frozen=True)
class Command:
    """The study's command. Its flags are the fields of the study's config and options."""

    summary: str
    example: str
    common: Sequence[str] = ()
    """The settings that `--help` shows. The rest are under `--help-all`."""
    takes: str = "model"
    """The setting that is given with no flag. Several values of `model` get a run each."""
    hidden: Sequence[str] = ()
    """Settings that do nothing here, and that no help shows."""
    table: "Callable[[Result], Sequence[Sequence[str]]] | None" = None
    """A table for the terminal, its headings first."""
    rank: int = 50
    """Its place among the commands, and its study's in an audit."""
    closing: "Callable[[Result], str] | None" = None
    """Text for the terminal, after all else."""
    under: str | None = None
    """Another command, which runs this study in place of its own when given any of `chosen_by`."""
    chosen_by: Sequence[str] = ()


def late(package: str, reference: str) -> Callable[..., Any]:
    """The package's `MODULE:FUNCTION`, imported when it is first called."""
    return lambda *arguments: resolve_name(f"{package}.{reference}")(*arguments)
