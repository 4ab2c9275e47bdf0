import bz2
import gzip
import lzma

import pytest

from peerscope.errors import InputError
from peerscope.tables import limits, read_table, read_text

TEXT = "Zürich’s café costs €5\nsecond line\n"


def saved(tmp_path, data):
    path = tmp_path / "file"
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_encodings_and_line_ends(tmp_path, encoding, line_end):
    assert read_text(saved(tmp_path, TEXT.replace("\n", line_end).encode(encoding))) == TEXT


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Какой город является столицей Франции? Париж, Лион или Ницца.\n", "cp1251"),
        ("フランスの首都はどこですか。答えはパリです。\n", "cp932"),
        ("法国的首都是哪个城市。答案是巴黎而不是里昂。\n", "gbk"),
        ("question,A,B,C\nWhich is a city?,Łódź,Wisła,Śnieżka\n", "cp1250"),
        ("from,to\nJiří,Tomáš\nTomáš,Zdeněk\n", "cp1250"),
        ("from,to\n김철수,이영희\n박민수,김철수\n", "cp949"),
        ("from,to\n" + "Ann,Bob\n" * 40_000 + "Иван,Ольга\n" * 3, "cp1251"),
    ],
    ids=["Russian", "Japanese", "Chinese", "Polish", "Czech", "Korean", "late Russian"],
)
def test_other_code_pages(tmp_path, text, encoding):
    assert read_text(saved(tmp_path, text.encode(encoding))) == text


@pytest.mark.parametrize(
    "cell", ["Zoë", "Iñaki", "naïve", "Åsa", "è", "à la", "£5", "½", "0°C 32°C", "“x”", "Lukáš"]
)
def test_a_western_table_with_one_foreign_cell_reads_as_cp1252(tmp_path, cell):
    text = f"question,answer\nWhich planet is the largest?,Jupiter\nWhat did she write?,{cell}\n"
    table = read_table(saved(tmp_path, f"{text}What is half of six?,three\n\x1a".encode("cp1252")))
    assert [row.text("answer") for row in table.rows] == ["Jupiter", cell, "three"]
    assert "cp1252" in table.notes[0]


@pytest.mark.parametrize(
    "cell", ["Zoë", "Iñaki", "naïve", "Åsa", "è", "£5", "½", "0°C 32°C", "“x”", "Lukáš"]
)
def test_too_little_text_to_tell_the_code_page_reads_as_cp1252(tmp_path, cell):
    table = read_table(saved(tmp_path, f"name,code\n{cell},12\nAnn,3\n".encode("cp1252")))
    assert [row.text("name") for row in table.rows] == [cell, "Ann"]
    assert "cp1252" in table.notes[0]


def test_rows_appended_in_another_encoding(tmp_path):
    data = TEXT.encode() + "Köln\n".encode("cp1252")
    assert read_text(saved(tmp_path, data)) == TEXT + "Köln\n"


def test_a_few_appended_rows_do_not_outvote_many_alike(tmp_path):
    data = "Zoë\n".encode() * 9 + "Köln\nJosé\n".encode("cp1252")
    assert read_text(saved(tmp_path, data)) == "Zoë\n" * 9 + "Köln\nJosé\n"


@pytest.mark.parametrize("shift", ["", "x"])
def test_a_sample_may_end_inside_a_character(tmp_path, shift):
    text = shift + "フランスの首都はどこですか\r\n" * 40_000
    assert read_text(saved(tmp_path, text.encode("cp932"))) == text.replace("\r", "")


@pytest.mark.parametrize("packer", [gzip, bz2, lzma])
def test_compression_is_found_by_content(tmp_path, packer):
    assert read_text(saved(tmp_path, packer.compress(TEXT.encode()))) == TEXT


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (gzip.compress(TEXT.encode(), mtime=0)[:-12], "cut short"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "is not text"),
        (b"%PDF-1.7\n", "is not text"),
        (gzip.compress(b"a" * (limits.FREE_EXPANSION_BYTES + 1)), "unpacks to more than"),
    ],
    ids=["torn", "image", "pdf", "bomb"],
)
def test_refusals(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        read_text(saved(tmp_path, data))


def test_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read_text(saved(tmp_path, b"x" * 11))


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_text(tmp_path / "absent")
    with pytest.raises(InputError, match="is a folder"):
        read_text(tmp_path)
