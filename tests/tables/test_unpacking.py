"""Small files that stand for more than the limit, which is lowered here to keep them quick."""

import io
import zipfile

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from peerscope.errors import InputError
from peerscope.tables import limits, read_table, scan_table

LONG = "x" * 30_000
ROWS = 1_000


@pytest.fixture(autouse=True)
def _a_low_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 4 << 20)
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 4 << 20)


def repeated(value, dtype=None, rows=ROWS):
    return pl.Series([value], dtype=dtype).new_from_index(0, rows)


BOMBS = {
    "text": lambda: repeated(LONG),
    "categories": lambda: repeated(LONG).cast(pl.Categorical),
    "an enum": lambda: repeated(LONG).cast(pl.Enum([LONG])),
    "bytes": lambda: repeated(LONG.encode()),
    "text in a struct": lambda: repeated({"inner": LONG}),
    "categories in a list": lambda: repeated([LONG]).cast(pl.List(pl.Categorical)),
    "text after short rows": lambda: pl.concat([repeated("x"), repeated(LONG)]),
    "a run in one list": lambda: repeated(True, rows=2_000_000).implode(),
    "a run of nulls": lambda: repeated(None, pl.Int8, 1_000_000),
}


@pytest.mark.parametrize("read", [read_table, scan_table])
@pytest.mark.parametrize("name", BOMBS)
def test_parquet_that_unpacks_past_the_limit_is_refused(tmp_path, name, read):
    BOMBS[name]().alias("actor").to_frame().write_parquet(tmp_path / "file", statistics=False)
    assert (tmp_path / "file").stat().st_size < limits.MAX_BYTES / 10
    with pytest.raises(InputError, match="unpacks to more than its limit"):
        read(tmp_path / "file")


def test_a_scan_may_leave_a_huge_column_unread(tmp_path):
    columns = {"actor": repeated("a"), "recipient": repeated("b"), "prompt": repeated(LONG)}
    pl.DataFrame(columns).write_parquet(tmp_path / "file")
    frame = scan_table(tmp_path / "file", known=["actor", "recipient"])
    assert frame.select("actor").collect().height == ROWS


@pytest.mark.parametrize("rows", [0, 1, 500])
def test_parquet_under_the_limit_is_read_whole(tmp_path, rows):
    records = [{f"c{c}": [str(r), None] for c in range(20)} | {"n": r / 2} for r in range(500)]
    pl.DataFrame(records).head(rows).write_parquet(tmp_path / "file", row_group_size=25)
    assert [row.cells for row in read_table(tmp_path / "file").rows] == records[:rows]


@given(st.binary(max_size=60))
def test_any_footer_is_read_or_called_damaged(footer):
    from peerscope.tables.parquet import table_from_parquet

    with pytest.raises(InputError, match="damaged"):
        table_from_parquet(b"PAR1" + footer + len(footer).to_bytes(4, "little") + b"PAR1", "file")


def test_a_workbook_that_shares_one_long_text_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book") as book:
        book.add_worksheet().write_column(0, 0, [LONG] * ROWS)
    with pytest.raises(InputError, match="unpacks to more than its limit"):
        read_table(tmp_path / "book")


def test_a_workbooks_sheets_count_together(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    with xlsxwriter.Workbook(tmp_path / "book") as book:
        for sheet in (book.add_worksheet(), book.add_worksheet()):
            sheet.write(0, 0, "a")
            sheet.write(29, 29, "b")
    with pytest.raises(InputError, match="over the limit"):
        read_table(tmp_path / "book")


def ods(path, rows):
    names = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    blank = '<table:table-cell table:number-columns-repeated="1024"/>'
    content = (
        f"<office:document-content {names}><office:body><office:spreadsheet>"
        f'<table:table table:name="S">{rows}<table:table-row table:number-rows-repeated="1048000">'
        f"{blank}</table:table-row></table:table>"
        "</office:spreadsheet></office:body></office:document-content>"
    )
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", content)
    path.write_bytes(data.getvalue())
    return path


def ods_row(text, down=1, across=1):
    return (
        f'<table:table-row table:number-rows-repeated="{down}"><table:table-cell '
        f'table:number-columns-repeated="{across}" office:value-type="string">'
        f"<text:p>{text}</text:p></table:table-cell></table:table-row>"
    )


@pytest.mark.parametrize(
    "row",
    [ods_row(LONG, down=ROWS), ods_row(LONG, across=ROWS), ods_row('a<text:s text:c="9000000"/>b')],
    ids=["rows", "cells", "spaces"],
)
def test_repeats_in_an_open_document_sheet_count(tmp_path, row):
    with pytest.raises(InputError, match="unpacks to more than its limit"):
        read_table(ods(tmp_path / "book", row))


def test_the_blank_rows_that_end_an_open_document_sheet_do_not_count(tmp_path):
    table = read_table(ods(tmp_path / "book", ods_row("name") + ods_row("Ann", 2)), header=True)
    assert [row.text("name") for row in table.rows] == ["Ann", "Ann"]
