"""Check a user's settings, and settle which holds.

A flag or keyword beats the command's table in the config file, which beats the file's top level,
which beats the preset.
"""

import difflib
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from peerscope.engine.registry import references
from peerscope.errors import InputError
from peerscope.redaction import redact
from peerscope.tables import read_text
from peerscope.tables.text import without_fence

C = TypeVar("C", bound=BaseModel)
P = TypeVar("P", bound=BaseModel)


def resolve(
    command: str,
    config: type[C],
    options: type[P],
    given: Mapping[str, Any],
    tell: Callable[[Mapping[str, Any]], object] = len,
    gate_preset: str | None = None,
) -> tuple[C, P]:
    """Split `given` between a study's config and the options. None stands for not given.

    `tell` is given the settings before any is checked, so it hears of them though one is bad.
    `gate_preset` is the preset under `--gate`, where the user has chosen no size.
    """
    settings = {name: value for name, value in given.items() if value is not None}
    known = [*config.model_fields, *options.model_fields]
    file, stored = settings.get("config"), {}
    try:
        stored = read_config(Path(file), command, known) if file else {}
    finally:
        tell(stored | settings)
    _refuse_unknown(settings, known, command)
    if file:
        _refuse_unknown(stored, known, f"{command} in {file}")
        for table, flags in getattr(config, "TABLES", {}).items():
            if isinstance(stored.get(table), dict):
                beaten = settings.keys() & {*flags, *options.model_fields}
                stored[table] = {k: v for k, v in stored[table].items() if k not in beaten}
        settings = stored | settings
    is_sized = settings.keys() & {"preset", "reuse", *getattr(config, "GROWS", ())}
    if (
        settings.get("gate") is True
        and not is_sized
        and gate_preset in getattr(config, "PRESETS", ())
    ):
        settings["preset"] = gate_preset
    return _validated(config, settings), _validated(options, settings)


def checked(command: str, config: type[C], settings: Mapping[str, Any]) -> C:
    """A child run's config, from settings whose precedence is settled."""
    _refuse_unknown(settings, list(config.model_fields), command)
    return _validated(config, settings)


def _validated(kind: type[C], settings: Mapping[str, Any]) -> C:
    """Build `kind` from those settings that are its fields, or name the flags that are wrong."""
    try:
        return kind(**{name: v for name, v in settings.items() if name in kind.model_fields})
    except ValidationError as error:
        faults = [
            (f"{flag(str(e['loc'][0]))}: " if e["loc"] else "")
            + e["msg"].removeprefix("Value error, ")
            + (f" (got {e['input']!r})" if e["loc"] and e["type"] != "missing" else "")
            for e in error.errors()
        ]
        raise InputError(redact(f"Bad settings. {'; '.join(faults)}.")) from None


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def read_config(file: Path, command: str, known: list[str]) -> dict[str, Any]:
    """Top-level keys hold for every command, and a table such as `[pressure]` for its own."""
    text = without_fence(read_text(file))
    try:
        document = _snake_keys(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        pasted = " It has no-break spaces: retype them." if "\xa0" in text else ""
        raise InputError(f"{file} is not valid TOML: {error}.{pasted}") from None
    tables: dict[str, dict[str, Any]] = {
        name: table for name, table in document.items() if _is_table(name, table)
    }
    shared = {name: v for name, v in document.items() if name not in tables or name in known}
    return shared | tables.get(command, {})


def _is_table(name: str, value: object) -> bool:
    return isinstance(value, dict) and name.lower() in (*references(), "train")


def _snake_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {
        name.lower().replace("-", "_"): _snake_keys(value) if _is_table(name, value) else value
        for name, value in table.items()
    }


def _refuse_unknown(settings: Mapping[str, Any], known: list[str], where: str) -> None:
    for name in settings:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            hint = f"Did you mean {close[0]!r}?" if close else "See the command's --help-all."
            raise InputError(f"{name!r} is not a setting of {where}. {hint}")
