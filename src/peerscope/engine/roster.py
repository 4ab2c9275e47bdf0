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
    """Rows of name, model and persona. A bad row is refused, since it would drop a participant."""
    table = read_table(path, known=(*_NAME, *_MODEL, *_PERSONA))
    name, model, persona = (table.find(*aliases) for aliases in (_NAME, _MODEL, _PERSONA))
    others = [column for column in table.columns if column not in (name, model, persona)]
    if name is None or model is None:
        raise InputError(f"{path} has the columns {', '.join(table.columns[:12])}. {_LAYOUT}")
    if persona is None and others:
        # A misspelt heading would otherwise measure the bare model under each persona's name.
        raise InputError(f"{path} has a column {others[0]!r} but no persona column. {_LAYOUT}")
    if table.skipped:
        raise InputError(f"{path}, {table.skipped[0]}.")
    rows: dict[str, ParticipantSpec] = {}
    for row in table.rows:
        called = " ".join(row.text(name).split())
        where = f"{path}, {table.where(row)}"
        if not called or not row.text(model):
            raise InputError(f"{where}: the {'model' if called else 'name'} is empty. Fill it in.")
        if called in rows:
            raise InputError(f"{where}: the name {called!r} is taken. Give each row its own.")
        rows[called] = ParticipantSpec(called, row.text(model), row.text(persona) or None)
    if not rows:
        raise InputError(f"{path} lists nobody. Add a row for each participant.")
    return list(rows.values())
