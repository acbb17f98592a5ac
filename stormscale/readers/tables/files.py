"""A user's file as text."""

import csv
import gzip
import io
import logging
import zlib
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from zipfile import BadZipFile, ZipFile

from charset_normalizer import from_bytes

from stormscale import storage
from stormscale.errors import InputError
from stormscale.readers.tables import limits

log = logging.getLogger(__name__)

# What Excel saves text as, in Taiwan and in the West.
ENCODINGS = ["utf_8", "utf_16", "cp950", "cp1252"]
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
GZIP = b"\x1f\x8b"


def read_content(url: str, start: int | None = None, end: int | None = None) -> bytes:
    """A whole file, unpacked if it is gzipped; or a part of its bytes as they are."""
    try:
        if start is not None:
            return storage.read_bytes(url, start, end)
        limits.check(url, storage.filesystem(url).size(url), limits.FILE_BYTES, "bytes")
        content = storage.read_bytes(url)
        return _unpacked(content, url) if content.startswith(GZIP) else content
    except FileNotFoundError:
        raise InputError(f"{url}: no such file.") from None
    except (IsADirectoryError, PermissionError) as error:
        raise InputError(f"{url} cannot be read: {error.strerror or error}.") from None


def file_stem(url: str) -> str:
    """`deck`, for deck.csv and deck.csv.gz alike."""
    return PurePosixPath(url.removesuffix(".gz")).stem


def _unpacked(content: bytes, url: str) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.FILE_BYTES + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{url} is a damaged gzip file: {error}. Copy it again.") from None
    limits.check(url, len(unpacked), limits.FILE_BYTES, "bytes or more when unpacked")
    return unpacked


def to_utf8(content: bytes, url: str, encoding: str | None) -> tuple[bytes, str]:
    """The text in UTF-8, and its own encoding. Of a workbook, that is its one table as tab-separated text."""
    if content.startswith(WORKBOOKS):
        return _workbook_text(content, url).encode(), "utf-8"
    if encoding:
        try:
            return content.decode(encoding).removeprefix("\ufeff").encode(), encoding
        except UnicodeError as error:
            raise InputError(f"{url} is not in the encoding {encoding}: {error}.") from None
    if (match := from_bytes(content, cp_isolation=ENCODINGS, threshold=1).best()) is None:
        raise InputError(f"{url} is not text in a known encoding. Save it as UTF-8, or set `encoding`.")
    if not match.encoding.startswith("utf"):  # A short name fits several code pages.
        log.warning("%s is read as %s. If its names look wrong, set `encoding`.", url, match.encoding)
    return content if match.encoding == "utf_8" and not match.bom else str(match).encode(), match.encoding


def _workbook_text(content: bytes, url: str) -> str:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if content.startswith(b"PK"):
            unpacked = sum(part.file_size for part in ZipFile(io.BytesIO(content)).infolist())
            limits.check(url, unpacked, limits.FILE_BYTES, "bytes when unpacked")
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = sorted(map(book.get_sheet_by_name, book.sheet_names), key=lambda sheet: -sheet.height)
    except (CalamineError, BadZipFile) as error:
        raise InputError(f"{url} is not a readable workbook: {error}. Save it again, or as CSV.") from None
    # A sheet of notes is short and narrow; another table is not.
    largest, *others = sheets
    if rivals := [s.name for s in others if s.width >= largest.width and 10 * s.height > largest.height]:
        raise InputError(
            f"{url} has several tables ({largest.name}, {', '.join(rivals)}). Save one to a file."
        )
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(
        map(_spell, row) for row in largest.to_python(skip_empty_area=False)
    )
    return text.getvalue()


def _spell(cell: object) -> object:
    """A cell as it was typed: workbooks hold whole numbers as floats, and times a millisecond off."""
    if isinstance(cell, datetime):
        later = cell + timedelta(milliseconds=5)
        return later.replace(microsecond=later.microsecond // 10_000 * 10_000)
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
