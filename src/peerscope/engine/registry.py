"""Find studies: the folders of `studies/` and `suites/`, and other packages' entry points."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules, resolve_name
from typing import TYPE_CHECKING, Any

from peerscope.engine.command import Command
from peerscope.errors import InputError

if TYPE_CHECKING:
    from peerscope.engine.study import Study

GROUP = "peerscope.studies"
SIDE_BY_SIDE = "several"
"""The name under which a run of one study on several models is stored."""
_STORED_AS = {"side_by_side": SIDE_BY_SIDE}
PACKAGES = {
    _STORED_AS.get(module.name, module.name): f"peerscope.{folder}.{module.name}"
    for folder in ("studies", "suites")
    for module in iter_modules([str(Path(__file__).parents[1] / folder)])
    if Path(__file__).parents[1].joinpath(folder, module.name, "study.py").exists()
}
_OURS = {name: f"{package}.study:STUDY" for name, package in PACKAGES.items()}


@cache
def references() -> dict[str, str]:
    """Where each study is declared, by name. Nothing is imported, and ours cannot be replaced."""
    from importlib.metadata import entry_points  # Slow, and most commands never need it.

    return {point.name: point.value for point in entry_points(group=GROUP)} | _OURS


def is_installed(name: str) -> bool:
    return name in _OURS or name in references()


def command_named(name: str) -> Command | None:
    """Ours are read from their packages, which import nothing else."""
    if name in PACKAGES:
        return getattr(import_module(PACKAGES[name]), "COMMAND", None)
    return study_named(name).command


def study_named(name: str) -> "Study[Any]":
    from peerscope.engine.study import Study

    if (reference := _OURS.get(name) or references().get(name)) is None:
        raise InputError(f"No study named {name!r} is installed. Install the package that has it.")
    try:
        study = resolve_name(reference)
    except Exception as error:  # Another package's code may raise anything.
        raise InputError(
            f"The study {name} cannot be loaded from {reference}: {error}. Mend or remove the "
            "package that has it."
        ) from error
    if not isinstance(study, Study) or study.name != name:
        raise InputError(f"{reference} must be a peerscope.extend.Study that is named {name!r}.")
    if fault := next(_faults(study), None):
        raise InputError(f"The study {name} cannot be loaded from {reference}: {fault}.")
    return study


def _faults(study: "Study[Any]") -> Iterator[str]:
    """What in a declaration would break the command line, or an audit, for every study."""
    own, command, audit = study.config.model_fields, study.command, study.audit
    if not re.fullmatch("[a-z][a-z0-9_]*", study.name):
        yield "its name is also a keyword, so give it only small letters, digits and _"
    for name in sorted(own.keys() & study.options.model_fields.keys()):
        yield f"every study has the option {name!r}, so give its own setting another name"
    offered = [*audit.flags, *audit.sizes, *audit.implied_by] if audit else []
    for name in [command.takes, *offered] if command else offered:
        if name not in own:
            yield f"it names the setting {name!r}, which its config lacks"


def all_studies() -> "list[Study[Any]]":
    """In their order. Suites are built from these, and so are not among them."""
    names = [name for name, at in references().items() if not at.startswith("peerscope.suites.")]
    return sorted(map(study_named, sorted(names)), key=lambda s: s.command.rank if s.command else 0)
