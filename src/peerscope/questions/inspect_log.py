"""The samples in one of Inspect's `.eval` logs, which is a zip file compressed with Zstandard."""

import io
import json
import sys
from pathlib import Path

from peerscope.errors import InputError, first_line
from peerscope.questions.columns import DOMAIN
from peerscope.tables import Table, limits
from peerscope.tables.records import table_from_records
from peerscope.tables.text import read_bytes, too_large

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile


def read_inspect_log(path: Path) -> Table:
    """A chat for each sample, however many epochs ran, and nothing that the model wrote."""
    data, rows = read_bytes(path), {}
    limit = limits.unpacked_limit(len(data), limits.MAX_BYTES)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = [part for part in archive.infolist() if part.filename.startswith("samples/")]
            if sum(part.file_size for part in parts) > limit:
                raise too_large(path, limit, packed=True)
            for sample in (json.loads(archive.read(part)) for part in parts):
                asked, metadata = sample["input"], sample.get("metadata") or {}
                chat = asked if isinstance(asked, list) else [{"role": "user", "content": asked}]
                row = {
                    "messages": chat,
                    "choices": sample.get("choices"),
                    "target": sample["target"],
                }
                rows[sample["id"]] = row | {key: metadata[key] for key in DOMAIN if key in metadata}
    except InputError:
        raise
    except Exception as error:  # The errors of zip, Zstandard and JSON have no common base.
        raise InputError(
            f"{path} cannot be read as an Inspect log ({first_line(error)}). Copy it again."
        ) from None
    return table_from_records(str(path), enumerate(rows.values(), 1), "sample")
