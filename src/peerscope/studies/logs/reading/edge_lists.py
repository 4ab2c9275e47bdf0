"""Edge lists: an actor and a recipient on each line, with no header."""

import re

import polars as pl

from peerscope.errors import InputError
from peerscope.studies.logs.config import LogsConfig
from peerscope.studies.logs.reading import cells
from peerscope.studies.logs.reading.columns import SIDES, find_roles, find_sides, free_columns
from peerscope.tables import FAULT, ROW

_COMMENT = r"^\s*(%|#(\s|#|$))"
_NETWORKX_WEIGHT = r"""["']weight["']:\s*([^,}]+)"""
_NETWORKX_DATA = r"""\{(["'][^"']*["']:|\}\s*$)"""
_NOT_A_NAME = (
    r"^\W*(\d{1,4}[-/]\d\d?[-/]\d{1,4}([\sT\]]|$)|\d\d?:\d\d:\d\d([^:\d]|$))"  # A date or a time.
    r"|(\S+\s+){7}\S|(\S+\s+){2}\S+[.?!]$"  # A sentence.
    r"|:(\s|$)|^[[:punct:]]+$"  # A label before a message, or a bare mark such as `=`.
)
_WORD = r"^\W*\p{L}"
_MOST_COLUMNS = 5
_SAMPLE = 1000


def cell_columns(frame: pl.LazyFrame) -> list[str]:
    return [name for name in frame.collect_schema() if name not in (ROW, FAULT)]


def edge_list(
    frame: pl.LazyFrame, config: LogsConfig, path: str
) -> tuple[pl.LazyFrame, dict[str, str]] | None:
    """The edges and the column for each role, or None if there are not two columns."""
    frame = frame.filter(~pl.first().str.contains(_COMMENT).fill_null(False))
    columns = cell_columns(frame)
    is_spaced = len(columns) < 2 or not frame.head(_SAMPLE).collect()[columns[1]].count()
    if not is_spaced:
        frame = _with_networkx_weight(frame, columns)
    elif columns:
        frame = _split_on_spaces(frame)
        if not config.no_header and (headed := _under_spaced_header(frame, config, path)):
            return headed
    if len(columns := cell_columns(frame)) < 2:
        return None
    if not (config.actor and config.recipient):
        frame = _without_free_text(frame, is_spaced, path)
    sides = dict(zip(SIDES, columns, strict=False)) | find_sides(columns, config, path)
    roles = find_roles(columns, sides, config, path)
    free = free_columns(columns, config, roles)
    spare = {role: name for role, name in _guess_roles(frame, columns).items() if name in free}
    return frame, roles | {role: column for role, column in spare.items() if role not in roles}


def _under_spaced_header(
    frame: pl.LazyFrame, config: LogsConfig, path: str
) -> tuple[pl.LazyFrame, dict[str, str]] | None:
    """As `edge_list`, if the first row is a header such as `source target`."""
    top = frame.head(1).drop(ROW, FAULT).collect().rows()
    headings = list(dict.fromkeys(cell for row in top for cell in row if cell))
    if len(sides := find_sides(headings, config, path)) < 2:
        return None
    body = frame.slice(1).rename(dict(zip(cell_columns(frame), headings, strict=False)))
    # Flags that give numbers find a column in any first row.
    if (config.actor or "").isdigit() and starts_with_an_edge(body, list(sides.values())):
        return None
    return body, find_roles(headings, sides, config, path)


def _without_free_text(frame: pl.LazyFrame, is_spaced: bool, path: str) -> pl.LazyFrame:
    """Refuse a log of sentences, which would split into cells as an edge list does.

    An edge starts with two names. Where spaces part it, at most one more word follows, its action.
    Such a line among many edges is only left out.
    """
    columns = cell_columns(frame)
    is_text = pl.any_horizontal(pl.col(columns[:2]).str.strip_chars().str.contains(_NOT_A_NAME))
    if is_spaced and columns[2:]:
        is_text |= pl.sum_horizontal(pl.col(columns[2:]).str.contains(_WORD)) > 1
    sample = frame.head(_SAMPLE).collect()
    if 4 * len(lines := sample.filter(is_text)[ROW]) > sample.height:
        raise InputError(
            f"{path} looks like free text, as in line {lines[0]}, and not a list of events. Write "
            "each event as a row under the header actor,recipient. If it is a table, give the "
            "numbers of its columns with --actor and --recipient."
        )
    fault = pl.when(is_text).then(pl.lit("free text")).otherwise(FAULT)
    return frame.with_columns(fault.alias(FAULT)) if is_spaced else frame


def _with_networkx_weight(frame: pl.LazyFrame, columns: list[str]) -> pl.LazyFrame:
    """Keep only the weight of data such as `{'kind': 'x', 'weight': 2}`, which commas may split."""
    third = frame.head(_SAMPLE).collect()[columns[2]] if columns[2:] else None
    if third is None or not third.str.contains(r"^\s*" + _NETWORKX_DATA).any():
        return frame
    data = pl.concat_str(columns[2:], separator=",", ignore_nulls=True)
    return frame.select(*columns[:2], data.str.extract(_NETWORKX_WEIGHT), ROW, FAULT)


def _split_on_spaces(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Split a single column, as networkx and graph collections write edges: `a b {'weight': 2}`."""
    line = pl.first().str.replace(r"\{.*" + _NETWORKX_WEIGHT + ".*", "$1").str.replace(r"\{.*", "")
    words = line.str.extract_all(r"\S+")
    widths = frame.head(_SAMPLE).select(words.list.len().drop_nulls()).collect().to_series()
    # A column of names, some of which have a space, is not an edge list.
    width = max(widths) if (widths > 1).sum() > 0.9 * len(widths) else 1
    columns = (
        words.list.get(place, null_on_oob=True).alias(f"column {place + 1}")
        for place in range(min(width, 4 * _MOST_COLUMNS))
    )
    return frame.select(*columns, ROW, FAULT)


def _guess_roles(frame: pl.LazyFrame, columns: list[str]) -> dict[str, str]:
    """After the two agents, text is the action and numbers are the weight, then the time."""
    sample = frame.head(_SAMPLE).collect()
    roles: dict[str, str] = {}
    for column in columns[2:_MOST_COLUMNS]:
        filled = sample[column].drop_nulls()
        numeric = filled.str.contains(r"^\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*$")
        if filled.is_empty():
            continue
        if 2 * numeric.sum() > len(filled):
            is_time = "weight" in roles or _is_dated(filled)
            roles.setdefault("time" if is_time else "weight", column)
        else:
            is_date = filled.str.contains(r"^\s*\d+[-/.]\d+[-/.]\d").all()
            roles.setdefault("time" if is_date else "action", column)
    return roles


def starts_with_an_edge(frame: pl.LazyFrame, columns: list[str]) -> bool:
    """Whether what was taken for a header names an agent that comes up again, or is data."""
    if any(re.search(_NETWORKX_DATA, column) for column in columns):
        return True
    sample = frame.head(100 * _SAMPLE).collect()
    agents = pl.concat([sample[column].str.strip_chars() for column in columns[:2]])
    return agents.is_in(columns[:2]).any()


def _is_dated(numbers: pl.Series) -> bool:
    try:
        return cells.times(numbers).dated
    except cells.AmbiguousError:
        return False
