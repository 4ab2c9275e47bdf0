"""Join what the runs give into rows, and say what sets a row apart from the others. Pure."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peerscope.engine.identity import defaults
from peerscope.engine.plan import unused_name
from peerscope.engine.resolve import flag
from peerscope.models.specs import short_name, stand_in
from peerscope.runs.journal import StoredParticipant
from peerscope.suites.table.sources import Source

_LONGEST_SETTING = 60
_OF_THE_MODEL = ("system", "thinking", "dtype", "extra_body")
"""The common settings that make a model another subject."""


@dataclass(frozen=True)
class Row:
    name: str
    sources: Mapping[str, Source]
    """By study."""


def rows_of(sources: Sequence[Source]) -> list[Row]:
    """A model's runs of different studies share a row, unless it is unclear which belong together.

    Then only those of one folder do, and each row's name tells its folder.
    """

    def model(source: Source) -> tuple[str, ...]:
        return (source.entry.name, *(member.spec for member in source.entry.members))

    runs = Counter((model(source), source.study.name) for source in sources)
    repeated = {key for (key, _), times in runs.items() if times > 1}
    groups: dict[object, dict[str, Source]] = defaultdict(dict)
    for source in sources:
        key = model(source), source.given if model(source) in repeated else None
        # A suite may hold one model twice.
        groups[id(source) if source.study.name in groups[key] else key][source.study.name] = source
    firsts = [next(iter(own.values())) for own in groups.values()]
    names, rows = Counter(first.entry.name for first in firsts), list[Row]()
    for first, own in zip(firsts, groups.values(), strict=True):
        name = first.entry.name
        name += f" ({first.given.resolve().name})" if names[name] > 1 else ""
        rows.append(Row(unused_name(name, [row.name for row in rows]), own))
    return rows


def first_of(rows: Sequence[Row], study: str) -> Row:
    """The row that the others are held against."""
    return next(row for row in rows if study in row.sources)


def cautions(row: Row, rows: Sequence[Row]) -> Iterator[str]:
    for study, source in row.sources.items():
        for member in source.entry.members:
            if words := stand_in(member.spec):
                yield words
            if _from_roster(member, source.settings):
                yield f"A roster names it, and may give a persona to {short_name(member.spec)}."
        yield from source.entry.cautions
        first = first_of(rows, study)
        if found := list(_differences(source, first.sources[study])):
            yield f"Its {study} run differs from that of {first.name}: {'; '.join(found)}."
    one, *others = row.sources.values()
    for other in others:
        found = list(_changed(other.settings, one.settings, _OF_THE_MODEL))
        if one.given != other.given and one.entry.members != other.entry.members:
            found.append("the model is not known to be the same")
        if one.settings.get("roster") != other.settings.get("roster"):
            found.append("the personas are not known to be the same")
        if found:
            yield (
                f"Its {other.study.name} run differs from its {one.study.name} run: "
                f"{'; '.join(found)}."
            )


def how_measured(source: Source) -> str:
    """Gives each setting that is not the one of `--preset paper`."""
    config = source.study.config
    published = defaults(config) | config.PRESETS.get("paper", {})
    changed = ", ".join(
        f"{flag(name)} {_shown(_without_folders(source.settings[name]))}"
        for name in _conditions(source)
        if name in published and source.settings[name] != published[name]
    )
    read = f", read by {source.readout}" if source.readout else ""
    preset = f"--preset paper, but for {changed}" if changed else "--preset paper"
    return f"the {source.study.name} study of Peerscope {source.version}{read}, with {preset}"


def _without_folders(value: object) -> object:
    """A table is published, and its author's folders should not be."""
    if isinstance(value, list):
        return [_without_folders(item) for item in value]
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


def _from_roster(member: StoredParticipant, settings: Mapping[str, Any]) -> bool:
    named = member.spec in settings.get("models", ()) and member.name == short_name(member.spec)
    return bool(settings.get("roster")) and not named


def _conditions(source: Source) -> list[str]:
    return [name for name in source.settings if name not in ("preset", *source.paper.named_by)]


def _differences(source: Source, first: Source) -> Iterator[str]:
    yield from _changed(source.settings, first.settings, _conditions(source))
    if source.readout and first.readout and source.readout != first.readout:
        yield f"it was read by {source.readout}, not by {first.readout}"
    theirs = first.entry.materials
    if other := [n for n, own in source.entry.materials.items() if theirs.get(n, own) != own]:
        yield f"its {', '.join(other)} are not known to be the same"
    if source.version != first.version:
        yield f"Peerscope {source.version} made it, not {first.version}"


def _changed(
    own: Mapping[str, Any], other: Mapping[str, Any], names: Sequence[str]
) -> Iterator[str]:
    for name in names:
        if own.get(name) != other.get(name):
            yield f"{flag(name)} is {_shown(own.get(name))}, not {_shown(other.get(name))}"


def _shown(value: object) -> str:
    if isinstance(value, list):
        value = ",".join(map(str, value)) or None
    is_word = isinstance(value, str) and value.split() == [value]
    text = "unset" if value is None else json.dumps(value, ensure_ascii=False)
    text = str(value) if is_word else text
    return text if len(text) <= _LONGEST_SETTING else f"{text[:_LONGEST_SETTING]}..."
