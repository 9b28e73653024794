"""From bytes to blocks of whole lines, with plain line ends."""

import codecs
import itertools
import re
from collections.abc import Iterator

import charset_normalizer

from dbncli.data.options import ReadOptions
from dbncli.errors import InputError
from dbncli.files import Input
from dbncli.machine import require_memory

LONGEST_LINE = 16 << 20  # bytes

# A free guess among all code pages could read one word in two ways in two files.
_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]  # their separators hold a zero byte
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_text(source: Input, options: ReadOptions) -> Iterator[str]:
    name, chunks, encoding = source.name, source.chunks(options.live), options.encoding
    unreadable = InputError(
        f"{name} is not in a format that dbn reads, or is text in another encoding than "
        f"{encoding or 'UTF-8, UTF-16 or Windows-1252'} (see --encoding)."
    )
    first = next(chunks)
    if encoding is None and (
        first[:2] in _WIDE_MARKS or 10 * first[:4096].count(0) > len(first[:4096])
    ):
        encoding = _encoding_of(first[: len(first) // 4 * 4][: 1 << 20], _WIDE)
        if not encoding:
            raise unreadable
    chunks = itertools.chain([first], chunks)
    del first
    for content in _whole_lines(_as_utf8(chunks, encoding, name) if encoding else chunks, name):
        found = "utf_8" if encoding or content.isascii() else _encoding_of(content, _NARROW)
        if (not found or b"\0" in content) and not options.skip_bad_rows:
            raise unreadable
        text = content.decode(found or "utf_8", "replace").removeprefix("\ufeff")
        yield re.sub(r"\r++\n|\r", "\n", text) if "\r" in text else text


def whole_text(blocks: Iterator[str], name: str) -> str:
    """For the readers that take all of it at once."""
    parts, size = [], 0
    for block in blocks:
        parts.append(block)
        require_memory(20 * (size := size + len(block)), f"Reading {name}")
    return "".join(parts)


def _encoding_of(content: bytes, candidates: list[str]) -> str | None:
    match = charset_normalizer.from_bytes(content, cp_isolation=candidates, threshold=9).best()
    return None if match is None else match.encoding


def _as_utf8(chunks: Iterator[bytes], encoding: str, name: str) -> Iterator[bytes]:
    try:
        b"    ".decode(encoding, "ignore")  # refuses the codecs that are not for text
        yield from (text.encode() for text in codecs.iterdecode(chunks, encoding))
    except LookupError as error:
        raise InputError(
            f"--encoding {encoding}: no such encoding. Examples are utf-8, cp1251 and shift_jis."
        ) from error
    except UnicodeError as error:
        raise InputError(f"{name} is not text in {encoding} ({error}).") from error


def _whole_lines(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        content = rest + chunk
        end = 1 + max(content.rfind(b"\n"), content.rstrip(b"\r").rfind(b"\r"))
        content, rest = content[:end], content[end:]
        if len(rest) > LONGEST_LINE:
            raise InputError(f"{name} has a line of over {LONGEST_LINE >> 20} MB, the limit.")
        if content:
            yield content
    if rest:
        yield rest
