"""From bytes to blocks of whole lines, with plain line ends."""

import codecs
import json
from collections.abc import Iterator

from dbncli.data.options import ReadOptions
from dbncli.errors import InputError
from dbncli.system.inputs import Input
from dbncli.system.machine import require_memory

LONGEST_LINE = 16 << 20  # bytes

# A free guess among all code pages could read one word in two ways in two files. Latin-1, which
# takes any bytes, stands after these only to keep the library from making one.
_ENCODINGS = ["utf-8", "windows-1252"]


def read_text(source: Input, options: ReadOptions) -> Iterator[str]:
    name, chunks = source.name, source.chunks(options.live)
    # Lines are cut at byte 10, which in UTF-16 may be half of any character.
    declared = options.encoding or json.detect_encoding(source.head)
    if options.encoding or declared != "utf-8":
        chunks = _as_utf8(chunks, declared, name, "replace" if options.skip_bad_rows else "strict")
    for content in _whole_lines(chunks, name):
        text, encoding = (content.decode(), "utf-8") if content.isascii() else _decoded(content)
        if (encoding not in _ENCODINGS or "\0" in text) and not options.skip_bad_rows:
            raise InputError(
                f"{name} is not in a format that dbn reads. If it is text, name its encoding, "
                "such as --encoding cp1251 or --encoding shift_jis."
            )
        if encoding == "windows-1252":
            options.note(f"{name} is not UTF-8, and is read as {encoding} (see --encoding).")
        if "\r" in text:
            text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
        yield text


def whole_text(blocks: Iterator[str], name: str) -> str:
    parts, size = [], 0
    for block in blocks:
        parts.append(block)
        require_memory(20 * (size := size + len(block)), f"Reading {name}")
    return "".join(parts)


def _decoded(content: bytes) -> tuple[str, str | None]:
    from bs4.dammit import UnicodeDammit  # which takes longer to import than a small file to read

    decoded = UnicodeDammit(content, user_encodings=[*_ENCODINGS, "latin-1"])
    return decoded.unicode_markup or "", decoded.original_encoding


def _as_utf8(chunks: Iterator[bytes], encoding: str, name: str, errors: str) -> Iterator[bytes]:
    try:
        b"    ".decode(encoding, "ignore")  # refuses the codecs that are not for text
        yield from (text.encode() for text in codecs.iterdecode(chunks, encoding, errors))
    except LookupError as error:
        raise InputError(
            f"--encoding {encoding}: no such encoding. Examples are utf-8, cp1251 and shift_jis."
        ) from error
    except UnicodeError as error:
        raise InputError(f"{name} is not text in {encoding} ({error}): see --encoding.") from error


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
