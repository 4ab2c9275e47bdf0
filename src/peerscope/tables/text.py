"""From a path to bytes and to text: compression, encodings and line ends."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from peerscope.errors import InputError
from peerscope.tables import limits

PathLike = str | os.PathLike[str]

PARQUET = b"PAR1"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PACKED: dict[bytes, Callable[[io.BufferedReader], io.BufferedIOBase]] = {
    rb"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file),
    rb"BZh[1-9]1AY&SY": bz2.BZ2File,
    rb"\xfd7zXZ\0": lzma.LZMAFile,
}
_CHUNK = 1 << 20
_ENCODINGS = (
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "cp949", "gb18030", "big5"),
)
"""What spreadsheets and Windows save text in, besides UTF-8."""
_LEAST_CONFIDENCE = 0.03
"""Below this, chardet had only a letter or two to go by, and may read `£5` as `Ł5`."""
_NOT_TEXT = re.compile(r"[\x00-\x06\x0e-\x19]")


def read_text(path: PathLike) -> str:
    """A text file's content, unpacked and decoded, with `\\n` line ends and no byte-order mark."""
    return unify_line_ends(decode(read_bytes(path), path)[0])


def unify_line_ends(text: str) -> str:
    return re.sub(r"\r\r?\n|\r", "\n", text) if "\r" in text else text


def without_fence(text: str) -> str:
    """Blank the Markdown fence round data that was copied from a chat, keeping line numbers."""
    if opening := re.match(r"(\s*)```\w*", text):
        return opening[1] + text[opening.end() :].rstrip().removesuffix("```")
    return text


def read_bytes(path: PathLike) -> bytes:
    """A file's content, unpacked if it is compressed."""
    return b"".join(read_chunks(path, limits.MAX_BYTES))


def read_head(path: PathLike, size: int) -> bytes:
    """The first `size` bytes or more. Nothing of a pipe, which can be read only once."""
    if not Path(path).expanduser().is_file():
        return b""
    return b"".join(islice(read_chunks(path, limits.MAX_SCANNED_BYTES), 1 + size // _CHUNK))


def is_compressed(file: Path) -> bool:
    with file.open("rb") as stream:
        return _unpacking(stream) is not stream


def check_unpacks(path: PathLike) -> None:
    """Refuse a compressed file that is damaged or too large, before time goes into parsing it."""
    if is_compressed(Path(path).expanduser()):
        for _ in read_chunks(path, limits.MAX_SCANNED_BYTES):
            pass


def read_chunks(path: PathLike, limit: int, step: int = _CHUNK) -> Iterator[bytes]:
    """A file's unpacked content in pieces of `step` bytes, up to `limit` bytes in all."""
    try:
        with Path(path).expanduser().open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            stream = _unpacking(file)
            if stream is not file and size:
                limit = limits.unpacked_limit(size, limit)
            total = 0
            while chunk := stream.read(step):
                total += len(chunk)
                if max(size, total) > limit:
                    raise too_large(path, limit, packed=stream is not file)
                yield chunk
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Name a file in it.") from None
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Copy it again.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


def too_large(path: PathLike, limit: int, *, packed: bool) -> InputError:
    size = f"{limit / (1 << 20):,.0f} MiB"
    if packed:
        return InputError(f"{path} unpacks to more than its limit of {size}. Unpack or split it.")
    return InputError(f"{path} is larger than the limit of {size}. Split it.")


def _unpacking(file: io.BufferedReader) -> io.BufferedIOBase:
    head = file.peek(10)
    return next((unpack(file) for mark, unpack in _PACKED.items() if re.match(mark, head)), file)


def decode(data: bytes, path: PathLike) -> tuple[str, tuple[str, ...], str]:
    """The text, a note if its encoding had to be guessed, and that encoding."""
    encoding = detect_encoding(data)
    text = data.decode(encoding, errors=error_handler(encoding))
    # A crash can leave a log padded with zeros, and old Windows tools end a file with Ctrl-Z.
    text = text.lstrip("\ufeff").rstrip("\0\x1a")
    head = text[:4096]
    if len(_NOT_TEXT.findall(head)) > 0.02 * len(head) + 1 or head.startswith("%PDF-"):
        raise InputError(f"{path} is not text. Save it as UTF-8 text, such as CSV or JSON.")
    if encoding.startswith("utf") and (encoding != "utf-8" or _is_utf8(data)):
        return text, (), encoding
    name = "a mix of UTF-8 and cp1252" if encoding == "utf-8" else encoding
    return text, (f"Read as {name}. If any letters look wrong, save the file as UTF-8.",), encoding


def detect_encoding(data: bytes) -> str:
    """The codec for a file or its start. With too little to go by, it is cp1252, the commonest."""
    head = data[:4096].rstrip(b"\0")
    is_wide = head.count(0) > len(head) / 8  # UTF-16 with no byte-order mark can be valid UTF-8.
    if not is_wide and (_is_utf8(data) or _is_mostly_utf8(data)):
        return "utf-8"
    import chardet

    start = 0 if is_wide else max(0, data.decode("ascii", "replace").find("\ufffd") - 100)
    sample = data[start : start + _CHUNK].rstrip(b"\x1a")
    guess = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)
    encoding = guess["encoding"] or "cp1252"
    # The name is part of a log's digest, so one text must always get the same name.
    if sample.decode(encoding, "replace") == sample.decode("cp1252", "replace"):
        return "cp1252"
    return encoding.removesuffix("hkscs") if guess["confidence"] >= _LEAST_CONFIDENCE else "cp1252"


def _is_mostly_utf8(data: bytes) -> bool:
    text = data.decode(errors="replace")
    return 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore"))


def _is_utf8(data: bytes) -> bool:
    """Whether it is valid UTF-8, apart from a last character that is cut in two."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data, final=False)
    except UnicodeDecodeError:
        return False
    return True


def error_handler(encoding: str) -> str:
    """How to decode stray bytes. In UTF-8, they are mostly rows that Windows appended."""
    return "peerscope-cp1252" if encoding == "utf-8" else "replace"


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


codecs.register_error("peerscope-cp1252", _as_cp1252)
