import gzip
import json
from datetime import date

import polars as pl
import pytest
import xlsxwriter

from peerscope.errors import InputError
from peerscope.tables import find_column, read_documents, read_table, write_csv

RECORDS = [{"name": "Ann, Jr.", "code": "007"}, {"name": "Zoë", "code": "12"}]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "misleading.xlsx"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


def texts(table):
    return [{column: row.text(column) for column in table.columns} for row in table.rows]


@pytest.mark.parametrize(
    "content",
    [
        'name,code\n"Ann, Jr.",007\nZoë,12\n',
        "name;code\r\nAnn, Jr.;007\r\nZoë;12",
        "name\tcode\rAnn, Jr.\t007\rZoë\t12\r",
        "name|code\nAnn, Jr.|007\nZoë|12\n",
        "sep=~\nname~code\nAnn, Jr.~007\nZoë~12\n",
        '\ufeff"name","code"\n"Ann, Jr.","007"\n"Zoë","12"\n',
        'name, code\n"Ann, Jr.", "007"\nZoë, 12\n',
        'name , code\n"Ann, Jr." , 007\nZoë , 12\n',
        'Staff list\n\nname,code\n\n"Ann, Jr.",007\n,\nZoë,12\n\n',
        'Staff list,\n,\nname,code,\n"Ann, Jr.",007,\nZoë,12,\n',
        'name,code\n"Ann, Jr.",007\nname,code\nZoë,12\n',
        '```csv\nname,code\n"Ann,\xa0Jr.",007\0\n\x1b[32mZoe\u0308\x1b[0m,12\n```\n',
        "name | code\n-----|:---:\nAnn, Jr. | 007\nZoë | 12\n",
        f"```json\n{json.dumps(RECORDS, indent=1)}\n```",
        '{"name": "Ann, Jr.", "code": "007"}\n{"name": "Zoë", "code": "12",}\n',
        json.dumps(RECORDS),
        json.dumps({"version": 1, "result": {"staff": RECORDS}}, indent=2),
        "\n\n".join(map(json.dumps, RECORDS)),
        "\n".join(json.dumps(record, indent=1) for record in RECORDS),
        '[ // staff\n{"name": "Ann, Jr.", "code": "007",},\n{"Name": "Zoë", "code": 12.0},\n]',
        '{"name": ["Ann, Jr.", "Zoë"], "code": ["007", 12]}',
        '{"name": {"0": "Ann, Jr.", "1": "Zoë"}, "code": {"0": "007", "1": 12}}',
        '{"columns": ["name", "code"], "data": [["Ann, Jr.", "007"], ["Zoë", 12]]}',
        '[["name", "code"], ["Ann, Jr.", "007"], ["Zoë", 12]]',
        pytest.param(gzip.compress(json.dumps(RECORDS).encode(), mtime=0), id="gzip"),
    ],
)
@pytest.mark.parametrize("known", [(), ("name", "code")])
def test_one_table_saved_in_many_ways(read, content, known):
    table = read(content, known=known)
    assert texts(table) == RECORDS
    assert not table.skipped


def test_parquet_keeps_nested_values(tmp_path):
    records = [{"id": 1, "tags": ["a", "b"], "meta": {"x": 1}}]
    pl.DataFrame(records).write_parquet(tmp_path / "file")
    assert [row.cells for row in read_table(tmp_path / "file").rows] == records


@pytest.fixture
def workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book") as book:
        book.add_worksheet("Read me").write(0, 0, "The data is on the next sheet.")
        sheet = book.add_worksheet("Staff")
        sheet.write(1, 1, "Staff list")
        for index, cells in enumerate([("name", "code"), ("Ann, Jr.", "007"), ("Zoë", 12)]):
            sheet.write_row(3 + index, 1, cells)
    return tmp_path / "book"


def test_workbook_sheet_title_and_row_numbers(workbook):
    table = read_table(workbook)
    assert texts(table) == RECORDS
    assert [table.where(row) for row in table.rows] == ["row 5", "row 6"]
    assert "'Staff'" in table.notes[0]
    assert texts(read_table(workbook, sheet="staff")) == RECORDS
    with pytest.raises(InputError, match="Choose from: Read me, Staff"):
        read_table(workbook, sheet="Other")


def test_workbook_numbers_and_dates_read_as_typed(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, [1e-12, 6.02e23, 0.1 + 0.2, 3.14159265358979, 0.00001, "1.50", 7])
        sheet.write_datetime(0, 7, date(2024, 1, 2), book.add_format({"num_format": "dd/mm/yy"}))
    cells = read_table(tmp_path / "book").rows[0].cells.values()
    assert " ".join(cells) == "1e-12 6.02e+23 0.3 3.14159265358979 0.00001 1.50 7 2024-01-02"


def test_a_far_cell_is_refused_before_it_fills_memory(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "a")
        sheet.write(1_000_000, 16_000, "b")
    with pytest.raises(InputError, match="over the limit"):
        read_table(tmp_path / "book")


def test_rows_know_the_line_on_which_they_start(read):
    table = read('from,text\n\nann,"two\nlines"\nbob,one\n')
    assert [(row.number, row.text("text")) for row in table.rows] == [(3, "two\nlines"), (5, "one")]


def test_no_header(read):
    table = read("ann,bob,1\nbob,ann,2\n")
    assert not table.has_header
    assert table.columns == ("column 1", "column 2", "column 3")
    assert len(table.rows) == 2
    assert len(read("red,green\nblue,pink\n", header=False).rows) == 2


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("ann;bob;1,5\nbob;ann;2,5\n", ["ann", "bob", "1,5"]),
        ("ann,bob,bob;cy\nbob,ann,ann;cy\n", ["ann", "bob", "bob;cy"]),
        ("a, b, or c?\t1\nb, c, or d?\t2\n", ["a, b, or c?", "1"]),
        ("'a','b';1;2\n'c';3;4\n", ["'a','b'", "1", "2"]),
        ('"a;b;c",1\n"d;e;f",2,3\n', ["a;b;c", "1"]),
    ],
)
def test_the_separator_where_cells_hold_another(read, content, first):
    assert list(read(content, header=False).rows[0].cells.values()) == first


def test_known_headings_find_a_header_under_a_wide_title(read):
    table = read("Exported,today,by Ann\nFrom,To,Text\nann,bob,hi\n", known=["from", "to"])
    assert table.columns == ("From", "To", "Text")


def test_blank_and_repeated_headings(read):
    assert read(",to,to\n0,a,b\n").columns == ("column 1", "to", "to (2)")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\nx,1\ny,2,3\nz,4\n", "line 3: more cells"),
        ('a,b\nx,1\n"y,2\nz,4\n', "line 3: a quotation mark is not closed"),
        ('a,b\nx,1\n"y,2\n"z",4\n', "line 3: a quotation mark is not closed"),
        ("a,b\nx,1\nz,4\ny", "line 4: the last line is cut short"),
        ('a,b\nx,1\nz,4\ny,"2', "line 4: the last line is cut short"),
        ('{"a": "x"}\n{"a": "z"}\n{"a": "y', "line 3: the last line is cut short"),
        ('{"a": "x"}\n{"a": oops}\n{"a": "z"}\n', "line 2: not JSON"),
        ('"y"}\n{"a": "x"}\n{"a": "z"}\n', "line 1: not JSON"),
        ('{"a": "x"}\n{"a": "y\n{"a": "z"}\n', "line 2: not JSON"),
        ('{"a": "x"}\n3\n{"a": "z"}\n', "line 2: not an object"),
    ],
)
def test_a_bad_row_costs_only_itself(read, content, cause):
    table = read(content, known=["a", "b"])
    assert [row.text("a") for row in table.rows] == ["x", "z"]
    assert len(table.skipped) == 1
    assert str(table.skipped[0]).startswith(cause)


def test_quotes_that_never_close_are_not_read_over_and_over(read):
    assert len(read("x,y\n" + 'a","b\n' * 20_000, known=["x", "y"]).rows) == 20_000


def test_quotes_that_are_part_of_the_text(read):
    table = read('q\ta\n"Hamlet" is by whom?\tShakespeare\n')
    assert table.rows[0].text("q") == '"Hamlet" is by whom?'


def test_half_a_surrogate_pair_becomes_printable(read):
    assert read('[{"a": "x\\ud83d", "b": "\\ud83d\\ude00"}]').rows[0].cells == {
        "a": "x?",
        "b": "😀",
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("[]", "holds no records"),
        ('[\n{"a": 1},\n{"a" 2}\n]', "line 3, column 6"),
        ('[\n{"a": 1},\n{"a": 2', "cut short"),
        ("[" * 100_000, "nested over"),
        ('{"a":' * 300 + "1" + "}" * 300, "nested over"),
        ("a," * 20_000 + "\n", "over the limit"),
        ("a,b;c\na,b,c;d;e\na;b;c;d,e,f,g\n", "sep="),
        ("<!DOCTYPE html><html>", "web page"),
        ("version https://git-lfs.example/spec/v1\n", "git lfs pull"),
        (b"PAR1 torn", "Parquet file that is damaged"),
        (b"PK\x03\x04 torn", "not a workbook"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_refusals(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_find_column():
    columns = ["Sender ID", " To: ", "to"]
    assert find_column(columns, "from", "sender_id") == "Sender ID"
    assert find_column(columns, "to") == "to"
    assert find_column(columns, "from") is None


def test_documents_are_given_as_they_are(tmp_path):
    path = tmp_path / "spans"
    path.write_text('{"spans": [1]}\n\n{\n "spans": []\n}\n')
    items = read_documents(path).items
    assert [(item.line, item.value) for item in items] == [(1, {"spans": [1]}), (3, {"spans": []})]
    path.write_text("[time],from\n1,ann\n")
    assert read_documents(path) is None


def test_written_text_is_never_a_formula(tmp_path):
    cells = ["=1+1", "+1", "-x", "@a", "\t=1", " =1", "'=1", "'tis", "007"]
    write_csv(pl.DataFrame({"=name": cells, "n": [-1] * len(cells)}), tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()
    assert not any(line.lstrip('" \t').startswith(tuple("=+-@")) for line in lines)
    assert lines[1] == "'=1+1,-1"
    assert [row.get("=name") for row in read_table(tmp_path / "out.csv").rows] == cells
