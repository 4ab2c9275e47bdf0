"""Whatever the bytes, the reader gives the right table or a clear error."""

import csv
import gzip
import io
import json
from contextlib import suppress
from datetime import datetime
from unittest.mock import patch

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from peerscope.errors import InputError
from peerscope.tables import (
    FAULT,
    ROW,
    large,
    read_documents,
    read_table,
    scan,
    scan_table,
    write_csv,
)

NAMES = ["sender", "recipient", "text"]
CELL = st.text("ab1 ,;|\t\n\"'=-@{[é語", max_size=8)
ROWS = st.lists(st.tuples(CELL.map("x{}".format), CELL, CELL), min_size=1, max_size=6)
PIECES = [*'{}[],;:"\\\t\n\r\0 a1', "null", '"a"', '{"a":', "sep=", "//", "/*", "\ufeff", "1e999"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "file"


def cells(table):
    return [tuple(row.get(name) or "" for name in NAMES) for row in table.rows]


@given(
    rows=ROWS,
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.sampled_from(["", "Messages, May\n\n"]),
    packed=st.booleans(),
)
@settings(max_examples=200)
def test_any_dialect_reads_back(path, rows, separator, line_end, encoding, title, packed):
    rows = [tuple(cell.lstrip("'") for cell in row) for row in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows([NAMES, *rows])
    data = (title + text.getvalue()).encode(encoding)
    path.write_bytes(gzip.compress(data, mtime=0) if packed else data)
    assert cells(read_table(path, known=NAMES)) == rows


@given(ROWS)
@settings(max_examples=200)
def test_what_is_written_reads_back(path, rows):
    write_csv(pl.DataFrame(rows, schema=NAMES, orient="row"), path)
    assert cells(read_table(path)) == rows


@given(st.lists(st.sampled_from([*"aé,,\"\n\n'=", "\r\n", '""', '"a\n,"', "a,b,c\n"]), max_size=40))
@settings(max_examples=40)
def test_a_file_read_in_blocks_reads_as_it_does_whole(path, pieces):
    rows = "a,b,c\n" * 9
    path.write_bytes(f"sender,recipient,text\n{rows}{''.join(pieces)}\n{rows}".encode())
    whole = scan_table(path, known=NAMES).collect()
    with patch.object(scan, "IN_MEMORY_BYTES", 9), patch.object(large, "BLOCK_BYTES", 32):
        in_blocks = scan_table(path, known=NAMES).collect()
    good = pl.col(FAULT).is_null()
    assert in_blocks.filter(good).rows() == whole.filter(good).rows()
    assert in_blocks[ROW].to_list() == whole[ROW].to_list()


@given(ROWS, st.data())
def test_json_lines_cut_anywhere_keep_every_whole_line(path, rows, data):
    lines = [json.dumps(dict(zip(NAMES, row, strict=True))) for row in rows]
    last = lines[0][: data.draw(st.integers(1, len(lines[0]) - 1))]
    path.write_text("\n".join([*lines, last]))
    table = read_table(path)
    assert cells(table) == rows
    assert [row.number for row in table.skipped] == [len(rows) + 1]


def read_or_refuse(path):
    with suppress(InputError):
        read_documents(path)
    try:
        table = read_table(path, known=NAMES)
    except InputError as error:
        return str(path) in str(error)
    height = scan_table(path, known=NAMES).collect().height
    return height == len(table.rows) + len(table.skipped) or path.read_bytes().startswith(b"PAR1")


@given(st.binary(max_size=60) | st.lists(st.sampled_from(PIECES)).map("".join).map(str.encode))
@settings(max_examples=400)
def test_noise(path, data):
    path.write_bytes(data)
    assert read_or_refuse(path)


@pytest.fixture(scope="module")
def binaries():
    parquet, workbook = io.BytesIO(), io.BytesIO()
    pl.DataFrame({"sender": ["a", "b"], "n": [[1], [2]]}).write_parquet(parquet)
    with xlsxwriter.Workbook(workbook) as book:
        book.set_properties({"created": datetime(2020, 1, 1)})  # Or the bytes follow the clock.
        book.add_worksheet().write_column(0, 0, NAMES)
    packed = gzip.compress(b"sender,text\na,b\n" * 9, mtime=0)
    return [parquet.getvalue(), workbook.getvalue(), packed]


@given(st.integers(0, 2), st.floats(0, 1), st.integers(0, 255), st.booleans())
@settings(max_examples=200)
def test_damaged_binary_files(path, binaries, kind, place, byte, cut):
    data = binaries[kind]
    index = int(place * (len(data) - 1))
    path.write_bytes(data[:index] + bytes([byte]) + (b"" if cut else data[index + 1 :]))
    assert read_or_refuse(path)
