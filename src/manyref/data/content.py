"""Opening a file: unpacking it, checking its size, and decoding its text a block at a time."""

import codecs
import functools
import gzip
import re
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from manyref.data.example import is_blank, normalised
from manyref.runtime.errors import InputError
from manyref.runtime.files import StrPath

MAX_BYTES = 2 << 30
MAX_ROWS = 20_000_000
MAX_RATIO = 250  # of unpacked to packed size. Real text reaches about 5, or 50 if it repeats
_ANY_RATIO_UNDER = 1 << 28
_BLOCK = 1 << 20
_MOST_IN_MEMORY = 1 << 26  # bytes of a copy. A larger one goes to a temporary file
_SAMPLE = 2 * _BLOCK  # bytes from which the encoding is guessed
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "gb18030", "big5hkscs", "cp932", "cp949"),
)
_WESTERN = "cp1252"
# chardet's wrong guesses at any other code page lie below this, and its right ones on a sentence above.
_LEAST_CONFIDENCE = 0.07
_WORD = re.compile(rb"[@-\xff]{2,}")

Record = tuple[int, Any]  # a line or row number, and the object, cells or text there


class Content:
    """A file, or standard input for "-". It can be read many times, and is not held in memory."""

    def __init__(self, path: StrPath) -> None:
        self.name = "stdin" if str(path) == "-" else str(path)
        try:
            if str(path) == "-":
                self._use(self._copy(sys.stdin.buffer))
            elif Path(path).is_file():
                self._use(Path(path).open("rb"))  # noqa: SIM115
            else:  # a pipe can be read only once
                with Path(path).open("rb") as pipe:
                    self._use(self._copy(pipe))
            if self.read(2) == b"\x1f\x8b":
                self._file.seek(0)
                with gzip.open(self._file) as unpacked:
                    self._use(self._copy(unpacked, packed=self.size))
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(
                f"{self.name}: the gzip file is damaged ({error}). Copy it again."
            ) from error
        except OSError as error:
            raise InputError(
                f"cannot read {self.name}: {error.strerror}. Check the path."
            ) from error

    def _use(self, file: IO[bytes]) -> None:
        weakref.finalize(self, file.close)
        self._file, self.size = file, file.seek(0, 2)
        self.check_size(self.size)

    def _copy(self, stream: IO[bytes] | BufferedIOBase, packed: int | None = None) -> IO[bytes]:
        copy = tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, copy.close)
        while block := stream.read(_BLOCK):
            self.check_size(copy.tell() + len(block), packed)
            copy.write(block)
        return copy

    def read(self, count: int = -1, start: int = 0) -> bytes:
        """Read `count` bytes from the offset `start`, or by default all the bytes."""
        self._file.seek(start)
        return self._file.read(count)

    def byte_blocks(self) -> Iterator[bytes]:
        """Yield all the bytes, a block at a time."""
        return (self.read(_BLOCK, start) for start in range(0, self.size, _BLOCK))

    def check_size(self, size: int, packed: int | None = None) -> None:
        """Refuse a `size` in bytes that is past the limit, or is too many times the `packed` size."""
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
        """Refuse a number of lines or rows that is past the limit."""
        if count > MAX_ROWS:
            raise InputError(f"{self.name} has more than the limit of {MAX_ROWS:,} rows. Split it.")

    @functools.cached_property
    def _encoding(self) -> str:
        """The encoding, as guessed from the first part of the file that is not ASCII."""
        rows, starts = 0, []
        for number, block in enumerate(self.byte_blocks()):
            line_feeds = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            self.check_rows(rows := rows + (line_feeds or block.count(b"\r")))
            if not block.isascii():
                starts.append(number * _BLOCK)
        sample = self.read(_SAMPLE + 1, min(starts, default=0))
        encoding, _ = _guess(sample)
        if encoding.startswith("utf") or sample.isascii() or _is_borne_out(encoding, sample):
            return encoding
        raise InputError(
            f"{self.name} is not UTF-8, and its characters do not show for sure which code page "
            "it is in. Save it as UTF-8."
        )

    def blocks(self, ending: str = "\n") -> Iterator[str]:
        """Yield the text in blocks. Each block but the last is cut just after an `ending`."""
        unfinished: list[str] = []
        try:
            for text in codecs.iterdecode(self.byte_blocks(), self._encoding):
                whole, found, rest = text.rpartition(ending)
                if found:
                    yield _without_marks("".join([*unfinished, whole, ending]))
                    unfinished.clear()
                unfinished.append(rest)
        except UnicodeError as error:
            raise InputError(
                f"{self.name} is not text in a known encoding. Save it as UTF-8."
            ) from error
        if last := _without_marks("".join(unfinished)):
            yield last

    def lines(self) -> Iterator[str]:
        """Yield the lines, without their line endings."""
        return chain.from_iterable(_lines(*numbered) for numbered in enumerate(self.blocks()))


def _guess(sample: bytes) -> tuple[str, float]:
    """The likeliest encoding of some bytes, and chardet's confidence in it."""
    import chardet

    found = chardet.detect(
        sample,
        max_bytes=_SAMPLE,
        include_encodings=_ENCODINGS,
        no_match_encoding="utf-8",  # decoding then fails, with a message
        empty_input_encoding=_WESTERN,
    )
    name = codecs.lookup(found["encoding"] or "utf-8").name
    return "cp950" if name.startswith("big5") else name, found["confidence"]  # Windows' Big5


def _is_borne_out(code_page: str, sample: bytes) -> bool:
    """Whether the words outside ASCII, taken alone, point to the same text as the whole sample.

    chardet takes any sample that is mostly English for Western, whatever its other words are.
    """
    words = dict.fromkeys(word for word in _WORD.findall(sample) if not word.isascii())
    second, confidence = _guess(b" ".join(words))
    is_sure = code_page == _WESTERN or confidence >= _LEAST_CONFIDENCE
    return is_sure and sample.decode(code_page, "replace") == sample.decode(second, "replace")


def _without_marks(block: str) -> str:
    """Remove the byte order marks that start lines, as they do in files that `cat` has joined."""
    return block.removeprefix("\ufeff").replace("\n\ufeff", "\n")


def _lines(number: int, block: str) -> list[str]:
    """Split a block at line feeds, or at carriage returns if the file has no line feed.

    Any other carriage return inside a line becomes a space.
    """
    if number == 0 and "\n" not in block:
        block = block.replace("\r", "\n")
    block = block.replace("\r\n", "\n")
    if "\r" in block:
        block = re.sub(r" ?\r+ ?", " ", re.sub(r"(?m)^\r+|(?<!\r)\r+$", "", block))
    return block.removesuffix("\n").split("\n")


def read_text(path: StrPath) -> str:
    """Read a text file, in any of the encodings that input files may have."""
    return "".join(Content(path).blocks())


def read_lines(path: StrPath) -> list[str]:
    """Read the lines of a text file that are not blank, stripped and normalised as examples' texts are."""
    return [normalised(line.strip()) for line in Content(path).lines() if not is_blank(line)]
