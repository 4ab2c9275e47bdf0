from pathlib import Path
from typing import TypedDict, Unpack

from peerscope.api._keywords import File, spelt_out
from peerscope.engine.resolve import resolve
from peerscope.engine.settings import Settings
from peerscope.suites.table.config import Format, TableOptions
from peerscope.suites.table.make import PaperTable, make_table


class TableKeywords(TypedDict, total=False):
    paper: str | None
    format: Format | None
    out: File | None


@spelt_out
def table(*runs: File, **settings: Unpack[TableKeywords]) -> PaperTable:
    """A paper's table from finished runs, with a row for each model. It asks no model."""
    _, options = resolve("table", Settings, TableOptions, settings)
    return make_table([Path(run) for run in runs], options)
