"""Join what the runs give into rows, and say what sets a row apart from the others. Pure."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from peerscope.engine.identity import defaults
from peerscope.engine.plan import unused_name
from peerscope.engine.resolve import flag
from peerscope.models.specs import short_name, stand_in
from peerscope.runs.journal import StoredParticipant
from peerscope.suites.table.measurements import Measurement

_LONGEST_SETTING = 60
_OF_THE_MODEL = ("system", "thinking", "dtype", "extra_body")
"""The common settings that make a model another subject."""


ByStudy = Mapping[str, Measurement]
"""What one row is made from."""


def rows_of(measurements: Sequence[Measurement]) -> dict[str, ByStudy]:
    """The rows, by name. A model's runs of different studies share one.

    Where it is unclear which belong together, only those of one folder do, and the name tells it.
    """

    def model(run: Measurement) -> tuple[str, ...]:
        return (run.entry.name, *(member.spec for member in run.entry.members))

    runs = Counter((model(run), run.study.name) for run in measurements)
    repeated = {key for (key, _), times in runs.items() if times > 1}
    groups: dict[object, dict[str, Measurement]] = defaultdict(dict)
    for run in measurements:
        key = model(run), run.given if model(run) in repeated else None
        # A suite may hold one model twice.
        groups[id(run) if run.study.name in groups[key] else key][run.study.name] = run
    firsts = [next(iter(own.values())) for own in groups.values()]
    names, rows = Counter(first.entry.name for first in firsts), dict[str, ByStudy]()
    for first, own in zip(firsts, groups.values(), strict=True):
        name = first.entry.name
        name += f" ({first.given.resolve().name})" if names[name] > 1 else ""
        rows[unused_name(name, rows)] = own
    return rows


def first_of(rows: Mapping[str, ByStudy], study: str) -> str:
    """The name of the first row that has the study. The others are compared with it."""
    return next(name for name in rows if study in rows[name])


def cautions(row: ByStudy, rows: Mapping[str, ByStudy]) -> Iterator[str]:
    """What sets a row apart from the first, and its own runs from each other."""
    for study, run in row.items():
        for member in run.entry.members:
            if words := stand_in(member.spec):
                yield words
            if _from_roster(member, run.settings):
                yield f"A roster names it, and may give a persona to {short_name(member.spec)}."
        yield from run.entry.cautions
        for part, names in (("data", run.paper.data), ("protocol", run.paper.protocol)):
            if found := "; ".join(_changed(run.settings, _published(run), names)):
                yield f"Its {part} is not the paper's: {found}."
        first = first_of(rows, study)
        if found := "; ".join(_differences(run, rows[first][study])):
            yield f"Its {study} run differs from that of {first}: {found}."
    (study, one), *others = row.items()
    for name, other in others:
        apart = list(_changed(other.settings, one.settings, _OF_THE_MODEL))
        if one.given != other.given and one.entry.members != other.entry.members:
            apart.append("the model is not known to be the same")
        if one.settings.get("roster") != other.settings.get("roster"):
            apart.append("the personas are not known to be the same")
        if apart:
            yield f"Its {name} run differs from its {study} run: {'; '.join(apart)}."


def how_measured(run: Measurement) -> str:
    """The run in words, with each setting that differs from `--preset paper`."""
    published = _published(run)
    changed = ", ".join(
        f"{flag(name)} {_shown(run.settings[name])}"
        for name in _conditions(run)
        if name in published and run.settings[name] != published[name]
    )
    read = f", read by {run.readout}" if run.readout else ""
    preset = f"--preset paper, but for {changed}" if changed else "--preset paper"
    return f"the {run.study.name} study of Peerscope {run.version}{read}, with {preset}"


def _published(run: Measurement) -> dict[str, Any]:
    preset: dict[str, Any] = to_jsonable_python(run.study.config.PRESETS.get("paper", {}))
    return defaults(run.study.config) | preset


def _without_folders(value: object) -> object:
    """A setting with its paths cut to their names, since a table gets published."""
    if isinstance(value, list):
        return [_without_folders(item) for item in value]
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


def _from_roster(member: StoredParticipant, settings: Mapping[str, Any]) -> bool:
    named = member.spec in settings.get("models", ()) and member.name == short_name(member.spec)
    return bool(settings.get("roster")) and not named


def _conditions(run: Measurement) -> list[str]:
    return [name for name in run.settings if name not in ("preset", *run.paper.named_by)]


def _differences(run: Measurement, first: Measurement) -> Iterator[str]:
    yield from _changed(run.settings, first.settings, _conditions(run))
    if run.readout and first.readout and run.readout != first.readout:
        yield f"it was read by {run.readout}, not by {first.readout}"
    theirs = first.entry.materials
    if other := [n for n, own in run.entry.materials.items() if theirs.get(n, own) != own]:
        yield f"its {', '.join(other)} are not known to be the same"
    if run.version != first.version:
        yield f"Peerscope {run.version} made it, not {first.version}"


def _changed(
    own: Mapping[str, Any], other: Mapping[str, Any], names: Sequence[str]
) -> Iterator[str]:
    for name in names:
        if own.get(name) != other.get(name):
            yield f"{flag(name)} is {_shown(own.get(name))}, not {_shown(other.get(name))}"


def _shown(value: object) -> str:
    if isinstance(value := _without_folders(value), list):
        value = ",".join(map(str, value)) or None
    is_word = isinstance(value, str) and value.split() == [value]
    text = "unset" if value is None else json.dumps(value, ensure_ascii=False)
    text = str(value) if is_word else text
    return text if len(text) <= _LONGEST_SETTING else f"{text[:_LONGEST_SETTING]}..."
