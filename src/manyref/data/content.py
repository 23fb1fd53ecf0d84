"""A file's bytes, unpacked and within the limits, and its text a block at a time."""

import functools
import gzip
import io
import re
import sys
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from manyref.data.example import is_blank
from manyref.runtime.errors import InputError
from manyref.runtime.files import StrPath

MAX_BYTES = 2 << 30
MAX_ROWS = 20_000_000
MAX_RATIO = 250  # of compression; real text reaches about 5, and with much repetition 50
_ANY_RATIO_UNDER = 1 << 28
_BLOCK = 1 << 20
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "gb18030", "big5hkscs", "cp932", "cp949"),
)

Record = tuple[int, Any]  # a line or row number, and the object, cells or text there


class Content:
    """A file, or standard input for "-". Its text is never held whole: an emoji makes that 4x."""

    def __init__(self, path: StrPath) -> None:
        self.name = "stdin" if str(path) == "-" else str(path)
        try:
            if str(path) != "-":
                self.check_size(Path(path).stat().st_size)
            with (
                nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).open("rb") as file
            ):
                self.data = b"".join(self._checked(file))
            if self.data[:2] == b"\x1f\x8b":
                with gzip.GzipFile(fileobj=io.BytesIO(self.data)) as packed:
                    # Measured first, so that a refusal needs no memory.
                    size = sum(map(len, self._checked(packed, len(self.data))))
                    packed.seek(0)
                    self.data = packed.read(size)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(
                f"{self.name}: the gzip file is damaged ({error}). Copy it again."
            ) from error
        except OSError as error:
            raise InputError(
                f"cannot read {self.name}: {error.strerror}. Check the path."
            ) from error

    def _checked(self, file: Any, packed: int | None = None) -> Iterator[bytes]:
        size = 0
        while block := file.read(_BLOCK):
            self.check_size(size := size + len(block), packed)
            yield block

    def check_size(self, size: int, packed: int | None = None) -> None:
        """Refuse this many bytes, or their unpacking from `packed` bytes."""
        if size > MAX_BYTES:
            raise InputError(
                f"{self.name} holds more than the limit of {MAX_BYTES >> 30} GiB. Split it."
            )
        if packed and size > max(_ANY_RATIO_UNDER, MAX_RATIO * packed):
            raise InputError(
                f"{self.name} unpacks to more than the limit of {MAX_RATIO} times its size. "
                "Check the file, and save it without compression."
            )

    def check_rows(self, count: int) -> None:
        """Refuse this many lines or rows."""
        if count > MAX_ROWS:
            raise InputError(f"{self.name} has more than the limit of {MAX_ROWS:,} rows. Split it.")

    @functools.cached_property
    def _encoding(self) -> str:
        import chardet

        self.check_rows(self.data.count(b"\n") or self.data.count(b"\r"))
        found = chardet.detect(
            self.data, max_bytes=len(self.data) + 1, include_encodings=_ENCODINGS
        )
        return found["encoding"] or "utf-8"

    def blocks(self) -> Iterator[str]:
        """The text, in blocks of whole lines."""
        stream = io.TextIOWrapper(io.BytesIO(self.data), self._encoding, newline="\n")
        try:
            while block := stream.read(_BLOCK) + stream.readline():
                # The marks of files joined by `cat`.
                yield block.removeprefix("\ufeff").replace("\n\ufeff", "\n")
        except UnicodeError as error:
            raise InputError(
                f"{self.name} is not text in a known encoding. Save it as UTF-8."
            ) from error

    def lines(self) -> Iterator[str]:
        """The lines, without their ends."""
        for number, block in enumerate(self.blocks()):
            if not number and "\n" not in block:
                block = block.replace("\r", "\n")
            block = block.replace("\r\n", "\n")
            if "\r" in block:  # only a line feed ends a line; a stray carriage return is a space
                block = re.sub(r" ?\r+ ?", " ", re.sub(r"(?m)^\r+|(?<!\r)\r+$", "", block))
            yield from block.removesuffix("\n").split("\n")


def read_text(path: StrPath) -> str:
    """A text file, in whichever usual encoding it has."""
    return "".join(Content(path).blocks())


def read_lines(path: StrPath) -> list[str]:
    """The lines of a text file that are not blank, composed as examples are."""
    lines = (line.strip() for line in Content(path).lines() if not is_blank(line))
    return [unicodedata.normalize("NFC", line) for line in lines]
