"""Which study a command runs. `--help` imports this, so it must stay light."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from peerscope.engine.registry import PACKAGES, command_named
from peerscope.errors import InputError


def study_for(command: str, given: Mapping[str, Any]) -> str:
    """The study that a command runs. Given an app, even in its config, `mitigate` runs another."""
    names = {name for name, value in given.items() if value is not None}
    if "config" in names:
        from peerscope.engine.resolve import read_config

        with suppress(InputError):  # The run reports it, once it has voided its old verdict.
            names |= read_config(Path(given["config"]), command, []).keys()
    for name in PACKAGES:
        other = command_named(name)
        if other and other.under == command and names.intersection(other.chosen_by):
            return name
    return command
