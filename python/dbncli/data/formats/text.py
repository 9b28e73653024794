"""From bytes to text with plain line ends."""

import re
from typing import IO

import charset_normalizer

from dbncli.errors import InputError
from dbncli.files import size_of
from dbncli.machine import require_memory

# A free guess among all code pages could read one word in two ways in two files.
_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]  # their separators hold a zero byte


def read_text(file: IO[bytes], name: str, encoding: str | None) -> str:
    require_memory(4 * size_of(file), f"Reading {name}")
    text = _decode(file.read(), name, encoding)
    if text is None or "\0" in text:
        raise InputError(
            f"{name} is not in a format that dbn reads, or is text in another encoding than "
            f"{encoding or 'UTF-8, UTF-16 or Windows-1252'} (see --encoding)."
        )
    text = text.removeprefix("\ufeff")
    return re.sub(r"\r++\n|\r", "\n", text) if "\r" in text else text


def _decode(content: bytes, name: str, encoding: str | None) -> str | None:
    if encoding is None:
        candidates = _WIDE if b"\0" in content else _NARROW
        match = charset_normalizer.from_bytes(content, cp_isolation=candidates, threshold=9).best()
        return None if match is None else str(match)
    try:
        return content.decode(encoding)
    except LookupError as error:
        raise InputError(
            f"--encoding {encoding}: no such encoding. Examples are utf-8, cp1251 and shift_jis."
        ) from error
    except UnicodeError as error:
        raise InputError(f"{name} is not text in {encoding} ({error}).") from error
