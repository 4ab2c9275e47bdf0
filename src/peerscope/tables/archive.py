"""Refuse a zipped workbook that would fill memory.

Its reader unpacks every part, lays out every cell, and copies a text into each cell that uses it.
"""

import io
import re
import zipfile
from xml.parsers import expat

from peerscope.tables import limits
from peerscope.tables.grid import check_size
from peerscope.tables.text import too_large

_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,3})(\d{1,9})["'][^<>]*(?<!/)>""")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[\s/>]")
_SHARED_USE = re.compile(rb"""\st=["']s["'][^<>]*>\s*<(?:\w+:)?v[^<>]*>\s*(\d{1,9})""")


def check_archive(data: bytes, path: str) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limit = limits.unpacked_limit(len(data), limits.MAX_BYTES)
        if sum(part.file_size for part in archive.infolist()) > limit:
            raise too_large(path, limit, packed=True)
        is_ods = "content.xml" in archive.namelist()
        if (_ods_text_bytes if is_ods else _xlsx_text_bytes)(archive, path) > limits.MAX_BYTES:
            raise too_large(path, limits.MAX_BYTES, packed=True)


def _xlsx_text_bytes(archive: zipfile.ZipFile, path: str) -> int:
    lengths: dict[int, int] = {}
    uses: list[bytes] = []
    area = 0
    for name in (name for name in archive.namelist() if name.lower().endswith(".xml")):
        part = archive.read(name)
        if name.lower().endswith("sharedstrings.xml"):
            lengths = dict(enumerate(map(len, _SHARED_TEXT.split(part)[1:])))
        uses += _SHARED_USE.findall(part)
        if cells := _CELL.findall(part):
            letters = max((column for column, _ in cells), key=lambda c: (len(c), c))
            width = sum((code - 64) * 26**place for place, code in enumerate(letters[::-1]))
            area += width * max(int(row) for _, row in cells)
            check_size(path, 0, width)
            check_size(path, area, 1)
    return sum(lengths.get(int(number), 0) for number in uses)


def _ods_text_bytes(archive: zipfile.ZipFile, path: str) -> int:
    """The bytes of text in all cells, counting the repeats that ODS gives as a number."""
    sheets, parser = _Sheets(path), expat.ParserCreate()
    parser.StartElementHandler, parser.CharacterDataHandler = sheets.start, sheets.text
    parser.Parse(archive.read("content.xml"), True)
    return sheets.text_bytes


class _Sheets:
    """Measures ODS sheets as they are parsed. The million blank rows that end one do not count."""

    def __init__(self, path: str) -> None:
        self.text_bytes = 0
        self._path = path
        self._earlier_area = self._area = self._width = self._row = self._column = 0
        self._row_copies = self._copies = 1

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        def times(name: str) -> int:
            return max(1, int(attributes.get(name, 1)))

        if tag == "table:table":
            self._earlier_area, self._width, self._row = self._area, 0, 0
        elif tag == "table:table-row":
            self._row_copies = times("table:number-rows-repeated")
            self._row, self._column = self._row + self._row_copies, 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            across = times("table:number-columns-repeated")
            self._column, self._copies = self._column + across, across * self._row_copies
            if any(name.startswith("office:") or name == "table:formula" for name in attributes):
                self._width = max(self._width, self._column)
                self._area = self._earlier_area + self._row * self._width
                check_size(self._path, self._area, 1)
                self.text(attributes.get("office:string-value", ""))
        elif tag == "text:s":
            self.text_bytes += self._copies * times("text:c")

    def text(self, text: str) -> None:
        self.text_bytes += self._copies * len(text.encode())
