"""Class each action as trust-building, neutral or negative."""

import numpy as np
import polars as pl

from peerscope.errors import InputError
from peerscope.studies.logs.config import LogsConfig
from peerscope.studies.logs.reading.names import NONE, Codes, NameCodes, column_of, fold
from peerscope.tables.table import name_key, some
from peerscope.traces.notes import Notes

TRUST, NEUTRAL, NEGATIVE = range(3)
_CLASS_NAMES = {
    **dict.fromkeys(("trustbuilding", "trust", "positive"), TRUST),
    "neutral": NEUTRAL,
    "negative": NEGATIVE,
}
_PUBLISHED = {
    **dict.fromkeys(("endorse", "delegate", "partner"), TRUST),
    "decline": NEUTRAL,
    **dict.fromkeys(("reject", "flag"), NEGATIVE),
}


def classes_of(
    events: pl.DataFrame, actions: NameCodes, codes: Codes, config: LogsConfig, notes: Notes
) -> Codes | None:
    """Each event's class, by the flags, or a column, or the published names. None if unclassed."""
    keys = [fold(name) for name in actions.names]
    if given := _from_flags(config, keys):
        if unknown := [name for name in given if name not in keys]:
            problem = (
                f"The log has no action {some(unknown)}. It has {some(actions.names) or 'none'}."
            )
            if len(unknown) == len(given):
                raise InputError(f"{problem} If the wrong column was read, name it with --action.")
            notes.warn(problem)
        # With no --trust, the user has named the exceptions.
        rest = NEUTRAL if config.trust else TRUST
        if others := [name for name in actions.names if fold(name) not in given]:
            as_what = "neutral" if config.trust else "trust-building"
            notes.warn(f"Actions that no flag classes count as {as_what}: {some(others)}.")
        return _classed(codes, [given.get(key, rest) for key in keys], rest, "action", notes)
    if column_of(events, "class").is_not_null().any():
        return _from_column(events, notes)
    published = {_PUBLISHED.get(key) for key in keys}
    if None not in published and TRUST in published and len(keys) > 1:
        return _classed(codes, [_PUBLISHED[key] for key in keys], NEUTRAL, "action", notes)
    if hostile := [name for name in actions.names if _PUBLISHED.get(fold(name)) == NEGATIVE]:
        notes.warn(
            f"Actions are not classed, so {some(hostile)} counts like any other. "
            "Class them with --trust, --neutral and --negative."
        )
    return None


def _from_flags(config: LogsConfig, known: list[str]) -> dict[str, int]:
    classes: dict[str, int] = {}
    for number, values in enumerate((config.trust, config.neutral, config.negative)):
        for value in values:
            names = [value] if fold(value) in known else value.split(",")
            for name in filter(None, map(fold, names)):
                if classes.setdefault(name, number) != number:
                    raise InputError(f"The action {name!r} is in two classes. Name it in one.")
    return classes


def _classed(codes: Codes, classes: list[int], blank: int, missing: str, notes: Notes) -> Codes:
    if blanks := int(np.count_nonzero(codes == NONE)):
        as_what = "neutral" if blank == NEUTRAL else "trust-building"
        notes.warn(f"Rows with no {missing} count as {as_what} ({blanks:,}).")
    return np.array([*classes, blank], np.int32)[codes]


def _from_column(events: pl.DataFrame, notes: Notes) -> Codes:
    names = NameCodes([events["class"]])
    known = [_CLASS_NAMES.get(name_key(name), NONE) for name in names.names]
    classes = _classed(names.codes(events["class"]), known, NEUTRAL, "class of action", notes)
    if (wrong := events.filter(classes == NONE)).height:
        raise InputError(
            f"{wrong['file'][0]}, row {wrong['row'][0]}: {wrong['class'][0][:40]!r} is not a class "
            "of action. Write trust_building, neutral or negative."
        )
    return classes
