"""The file that gives each agent's group, and perhaps its role or other attributes."""

from pathlib import Path

import polars as pl

from peerscope.errors import InputError
from peerscope.studies.logs.config import LogsConfig
from peerscope.studies.logs.reading.columns import GROUP, GROUP_NAMES, attributes, names_of
from peerscope.tables import Row, Table, as_text, name_key, read_documents, read_table
from peerscope.tables.table import listing
from peerscope.traces.notes import Notes

_AGENTS = ("agent", "agent_id", "agent_name", "id", "name", "node", "actor", "member", "user")


def read_groups(config: LogsConfig, notes: Notes) -> pl.DataFrame:
    """`agent`, `file`, `row`, and those of `episode` and the attributes that the file has."""
    if (file := config.groups) is None:
        return pl.DataFrame(schema={"agent": pl.Categorical()})
    known = (*_AGENTS, *GROUP_NAMES, *config.control, *filter(None, [config.group_by]))
    table = _mapping(file) or read_table(file, known=known)
    if table.has_header and len(table.columns) == 2 and not table.find(*known):
        # With no heading that we know, the first row is an agent. If not, it is in no event.
        table = read_table(file, header=False)
    if len(table.columns) == 1 and all(len(_words(table, row)) == 2 for row in table.rows):
        table = _split_on_spaces(read_table(file, header=False))
    columns = _columns(table, config)
    for guess in table.notes:
        notes.warn(f"{file}: {guess}")
    for skipped in table.skipped:
        notes.warn(f"{file}, {skipped}. That row gives no agent a group.")
    rows = [row for row in table.rows if row.text(columns["agent"])]
    if not rows:
        raise InputError(f"{file} names no agents. It needs a row for each agent and its group.")
    frame = pl.DataFrame(
        {role: [row.text(column) or None for row in rows] for role, column in columns.items()},
        schema=dict.fromkeys(columns, pl.Categorical()),
    )
    numbers = pl.Series([row.number for row in rows], dtype=pl.UInt32)
    return frame.with_columns(row=numbers, file=pl.lit(str(file), pl.Categorical))


def _columns(table: Table, config: LogsConfig) -> dict[str, str]:
    found = {name: table.find(*names_of(name, config)) for name in attributes(config)}
    found["episode"] = table.find(config.episode or "episode")
    rest = [column for column in table.columns if column not in found.values()]
    found["agent"] = next(
        (c for c in map(table.find, _AGENTS) if c in rest), next(iter(rest), None)
    )
    rest = [column for column in rest if column != found["agent"]]
    if not found[GROUP] and not config.group_by and (len(rest) == 1 or not table.has_header):
        found[GROUP] = next(iter(rest), None)
    # A file of roles alone may serve --control, beside a log that has its own groups.
    only_controls = any(found[name] for name in attributes(config)[1:]) and not rest
    if not found["agent"] or not (found[GROUP] or (only_controls and not config.group_by)):
        wanted = f"a column {config.group_by!r}" if config.group_by else "a column for its group"
        raise InputError(
            f"{table.path} needs a column for the agent and {wanted}. "
            f"{listing(table.columns)} Name the group's column with --group-by."
        )
    return {role: column for role, column in found.items() if column}


def _mapping(file: Path) -> Table | None:
    """JSON that maps each agent to its group, or each group to its agents."""
    documents = read_documents(file) if file.expanduser().is_file() else None
    if documents is None or len(documents.items) != 1:
        return None
    value = documents.items[0].value
    if not isinstance(value, dict) or GROUP in map(name_key, value) or "columns" in value:
        return None
    pairs = [
        pair
        for key, item in value.items()
        for pair in ([(agent, key) for agent in item] if isinstance(item, list) else [(key, item)])
    ]
    if any(isinstance(part, dict | list) for pair in pairs for part in pair):
        return None
    return _table_of(str(file), [(n, list(map(as_text, p))) for n, p in enumerate(pairs, 1)])


def _split_on_spaces(table: Table) -> Table:
    rows = [(row.number, _words(table, row)) for row in table.rows]
    is_header = name_key(rows[0][1][0]) in map(name_key, _AGENTS)
    return _table_of(table.path, rows[is_header:])


def _words(table: Table, row: Row) -> list[str]:
    return row.text(table.columns[0]).split()


def _table_of(path: str, pairs: list[tuple[int, list[str]]]) -> Table:
    columns = ("agent", GROUP)
    rows = (Row(number, dict(zip(columns, pair, strict=False))) for number, pair in pairs)
    return Table(path, columns, tuple(rows))
