"""Unpack a file and turn it into text: UTF-8, or what Excel saves on Windows (UTF-16 and Windows-1252)."""

import io
from pathlib import Path

import charset_normalizer
import pyarrow as pa

from evalkit_analysis.base.errors import EvalkitError

MAX_BYTES = 8 * 2**30
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


def unpacked_name(path: Path) -> Path:
    """Return the path without a suffix such as ``.gz``. What is left tells the format."""
    return path.with_suffix("") if path.suffix.lower() in _CODECS else path


def open_bytes(path: Path) -> io.BufferedReader:
    """Open a file, which is unpacked as it is read if its suffix says so."""
    return io.BufferedReader(pa.input_stream(path.open("rb"), _CODECS.get(path.suffix.lower())))


def check_file(path: Path) -> None:
    """Refuse a file that is missing, too large or cannot be unpacked."""
    if path.is_dir():
        raise EvalkitError(f"{path} is a folder. Name a file in it.")
    if not path.is_file():
        raise EvalkitError(f"{path}: there is no such file. Check the path.")
    if _size(path) > MAX_BYTES:
        raise EvalkitError(
            f"{path}: the file is over {MAX_BYTES >> 30} GiB unpacked. Split it, or save it as Parquet."
        )


def _size(path: Path) -> int:
    """Count a file's unpacked bytes, without keeping them, until they pass the limit."""
    if unpacked_name(path) == path:
        return path.stat().st_size
    size = 0
    with open_bytes(path) as file:
        try:
            while size <= MAX_BYTES and (block := file.read(2**20)):
                size += len(block)
        except OSError as error:
            raise EvalkitError(
                f"{path}: this cannot be unpacked ({error}). Copy it again or, if it is not compressed, "
                f"take {path.suffix} off its name."
            ) from None
    return size


def not_text(path: Path) -> EvalkitError:
    """Word the error for a file that cannot be decoded."""
    return EvalkitError(
        f"{path}: this is not UTF-8 text. Save it as 'CSV UTF-8', Excel or Parquet. If it is compressed, "
        f"unpack it: only a name that ends in {', '.join(_CODECS)} is unpacked for you."
    )


def decode(content: bytes, path: Path) -> charset_normalizer.CharsetMatch:
    """Decode some of the file at ``path``. The result has an ``encoding``, and `str` gives its text."""
    # Ids are not prose, so the library's judgement of how likely a text looks is turned off.
    match = charset_normalizer.from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
        steps=1,
        chunk_size=1,
        threshold=10,
    ).best()
    if match is None or "\0" in str(match):
        raise not_text(path)
    return match


def read_text(path: Path) -> str:
    """Return a whole file's text, with every line ending as a line feed."""
    with open_bytes(path) as file:
        return str(decode(file.read(), path)).replace("\r\n", "\n").replace("\r", "\n")


def read_start(path: Path, size: int) -> charset_normalizer.CharsetMatch:
    """Decode a file's first ``size`` bytes, and the rest of that line."""
    with open_bytes(path) as file:
        return decode((file.read(size) + file.readline(size)).removesuffix(b"\n"), path)
