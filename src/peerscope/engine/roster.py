"""Who takes part: models named on the command line, and a roster file of personas."""

from collections.abc import Sequence
from pathlib import Path

from peerscope.engine.plan import ParticipantSpec, unused_name
from peerscope.errors import InputError
from peerscope.models.specs import short_name
from peerscope.tables import read_table

_NAME = ("name", "participant", "player")
_MODEL = ("model", "spec")
_PERSONA = ("persona", "system", "system prompt")
_LAYOUT = "Give it the columns name, model and persona."


def participants_of(models: Sequence[str], roster: Path | None = None) -> list[ParticipantSpec]:
    """The models, then the roster's rows, each under a name of its own."""
    listed = read_roster(roster) if roster else []
    taken = {participant.name for participant in listed}
    named = []
    for spec in models:
        named.append(ParticipantSpec(unused_name(short_name(spec), taken), spec))
        taken.add(named[-1].name)
    if not named and not listed:
        raise InputError("There is no model to ask. Name one or more, or give --roster FILE.")
    return named + listed


def read_roster(path: Path) -> list[ParticipantSpec]:
    """Rows of name, model and persona."""
    table = read_table(path, known=(*_NAME, *_MODEL, *_PERSONA))
    name, model = table.require(_NAME, _LAYOUT), table.require(_MODEL, _LAYOUT)
    persona = table.find(*_PERSONA)
    if persona is None and (others := [c for c in table.columns if c not in (name, model)]):
        # A misspelt heading would otherwise measure the bare model under each persona's name.
        raise InputError(f"{path} has a column {others[0]!r} but no persona column. {_LAYOUT}")
    if not (rows := list(table.roster(name, model))):
        raise InputError(f"{path} lists nobody. Add a row for each participant.")
    return [ParticipantSpec(r.words(name), r.text(model), r.text(persona) or None) for r in rows]
