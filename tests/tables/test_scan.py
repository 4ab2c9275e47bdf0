import gzip
import json

import polars as pl
import pytest

from peerscope.errors import InputError
from peerscope.tables import FAULT, ROW, large, limits, scan, scan_table, scanning

BODY = "".join(f"agent{n % 7},00{n % 5},text {n}\n" for n in range(150))
CLEAN = "from,to,text\n" + BODY
LINES = "".join(json.dumps({"from": f"a{n}", "to": n, "cc": ["x"]}) + "\n" for n in range(150))
KNOWN = ["from", "to"]

FILES = {
    "clean": CLEAN,
    "title and blank rows": "Log\n\n" + CLEAN + "\n,,\n" + BODY,
    "semicolons and CRLF": CLEAN.replace(",", ";").replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "padded": CLEAN.replace(",", ", ") + 'a, b, "c, d"\n',
    "no header": BODY,
    "mark": "\ufeff" + BODY,
    "quoted": CLEAN + '"a,b","","say ""hi"""\n',
    "cells that span lines": CLEAN + 'a,b,"c\n\nd,e"\n' * 90 + BODY,
    "the same, after a stray quote": CLEAN + 'a,b,5" nail\n' + 'a,b,"c\nd,e"\n' * 90,
    "guarded": CLEAN + "'@ann,'=1,'tis\n",
    "ragged": CLEAN + "a,b\na,b,c,d\na,b,c,\n",
    "torn": CLEAN + "a,b",
    "torn in quotes": CLEAN + 'a,b,"c',
    "no last line end": CLEAN + "a,b,c",
    "stray quote": CLEAN + 'a,"b,c\n' + BODY,
    "inches": CLEAN + 'a,b,5" nail\n' + BODY + 'a,b,6" nail\n' + BODY,
    "joined": CLEAN + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "late cp1252": (CLEAN + "Zoë,b,c\n").encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "JSON Lines": LINES,
    "JSON Lines, irregular": LINES + '\n{"from": oops}\n' + LINES + '{"new": 1.0}\n{"from": "a',
}


@pytest.mark.parametrize("name", FILES)
def test_a_large_file_reads_as_a_small_one_does(tmp_path, monkeypatch, name):
    path = tmp_path / "log[1]"
    content = FILES[name]
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    small = scan_table(path, known=KNOWN).collect()
    assert small.height >= 150
    monkeypatch.setattr(scan, "IN_MEMORY_BYTES", 500)
    monkeypatch.setattr(scan, "read_table", None)
    monkeypatch.setattr(large, "BLOCK_BYTES", 700)
    monkeypatch.setattr(large, "_MARGIN", 10)
    with scanning(path):
        big = scan_table(path, known=KNOWN).collect()
    good = pl.col(FAULT).is_null()
    assert big.filter(good).to_dicts() == small.filter(good).to_dicts()
    assert big.filter(~good)[ROW].to_list() == small.filter(~good)[ROW].to_list()


@pytest.fixture
def in_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "IN_MEMORY_BYTES", 500)
    monkeypatch.setattr(large, "BLOCK_BYTES", 700)
    return tmp_path / "log"


def test_a_large_file_may_be_queried_in_part(in_blocks):
    in_blocks.write_text(CLEAN)
    frame = scan_table(in_blocks, known=KNOWN)
    assert frame.head(70).collect()[ROW].to_list() == list(range(2, 72))
    chosen = frame.filter(pl.col("from") == "agent0").select("text")
    assert chosen.head(20).collect()["text"].to_list() == [f"text {7 * n}" for n in range(20)]


def test_a_large_compressed_file_is_refused_before_any_of_it_is_parsed(in_blocks, monkeypatch):
    in_blocks.write_bytes(gzip.compress((CLEAN + BODY * 400).encode(), 0)[:-99])
    with pytest.raises(InputError, match="cut short"):
        scan_table(in_blocks, known=KNOWN)
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 2 << 20)
    in_blocks.write_bytes(gzip.compress(b"a,b\n" * (1 << 20)))
    with pytest.raises(InputError, match="unpacks to more"):
        scan_table(in_blocks, known=KNOWN)


def test_cells_are_text_and_faults_are_rows(tmp_path):
    (tmp_path / "log").write_text("from,to\n007,\na,b,c\n")
    first, second = scan_table(tmp_path / "log").collect().to_dicts()
    assert first == {"from": "007", "to": None, ROW: 2, FAULT: None}
    assert (second[ROW], second[FAULT][:10]) == (3, "more cells")


def test_parquet_columns_become_text(tmp_path):
    frame = pl.DataFrame({"n": [7.0, float("nan")], "to": [["a", "b"], None], "^s$": ["x", ""]})
    frame.write_parquet(tmp_path / "log")
    rows = scan_table(tmp_path / "log").collect().rows()
    assert rows == [("7", '["a","b"]', "x", 1, None), (None, None, None, 2, None)]
