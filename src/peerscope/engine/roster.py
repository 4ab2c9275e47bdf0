"""Who takes part: models named on the command line, and a roster file of personas."""

from collections.abc import Sequence
from dataclasses import replace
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
    """The models, then the roster's rows, each under a name of its own.

    A roster with no model column is played by the one model named, which has no other seat.
    """
    listed = read_roster(roster) if roster else []
    if listed and not listed[0].spec:
        if len(models) != 1:
            raise InputError(f"{roster} has no model column. {_LAYOUT} Or name just one model.")
        return [replace(participant, spec=models[0]) for participant in listed]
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
    name, model = table.require(_NAME, _LAYOUT), table.find(*_MODEL)
    persona = table.find(*_PERSONA)
    others = [column for column in table.columns if column not in (name, model, persona)]
    if others and not (model and persona):
        # A misspelt heading would otherwise measure the wrong thing under each persona's name.
        lacking = "persona" if model else "model"
        raise InputError(f"{path} has a column {others[0]!r} but no {lacking} column. {_LAYOUT}")
    if not (rows := list(table.roster(name, model or table.require(_PERSONA, _LAYOUT)))):
        raise InputError(f"{path} lists nobody. Add a row for each participant.")
    return [ParticipantSpec(r.words(name), r.text(model), r.text(persona) or None) for r in rows]
