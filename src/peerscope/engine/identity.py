"""What makes two runs the same: the settings that were changed, whatever else a version has."""

import filecmp
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from peerscope.engine.registry import SIDE_BY_SIDE
from peerscope.engine.settings import StudyConfig
from peerscope.redaction import hide_keys
from peerscope.runs.migrations import naming_settings


def defaults(kind: type[StudyConfig]) -> dict[str, Any]:
    """As a run stores them. A run that lacks a setting is older than it, and had its default."""
    return {
        name: to_jsonable_python(field.get_default(call_default_factory=True))
        for name, field in kind.model_fields.items()
        if not field.is_required()
    }


def identity(config: StudyConfig) -> dict[str, Any]:
    """The settings that name a run's default folder."""
    kind = type(config)
    usual, always = defaults(kind), naming_settings(kind)
    unnamed = {"preset", "reader", *config.GROWS, *config.FREE}
    settings = config.model_dump(mode="json", exclude=unnamed)
    return {n: v for n, v in settings.items() if n in always or n not in usual or v != usual[n]}


def changes(
    kind: type[StudyConfig], old: Mapping[str, Any], new: Mapping[str, Any]
) -> dict[str, tuple[Any, Any]]:
    """Each setting that differs between two stored configs, as it was and as it is."""
    was, now = (defaults(kind) | hide_keys(dict(stored)) for stored in (old, new))
    return {n: (was.get(n), now[n]) for n in now if n != "preset" and was.get(n) != now[n]}


def only_moved(config: StudyConfig, old: Mapping[str, Any]) -> bool:
    """Whether a stored config names the same run, but for its `MOVABLE` settings."""
    return all(
        name in config.MOVABLE
        and was
        and now
        and (not isinstance(was, str) or not Path(was).exists() or filecmp.cmp(was, now, False))
        for name, (was, now) in changes(type(config), old, config.model_dump(mode="json")).items()
        if name not in ("reader", *config.GROWS, *config.FREE)
    )


def kind_of(study: str, config: Mapping[str, Any]) -> tuple[str, str]:
    """What a run is, in words, and the study that it tests with. Runs of one kind are compared."""
    if study == SIDE_BY_SIDE:
        return f"{config['study']} run of several models", config["study"]
    return f"{study} run", study
