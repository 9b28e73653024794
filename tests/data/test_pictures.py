"""Which files of a folder are images, and the values of their pixels."""

import contextlib
import io
import os
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from dbncli.data.formats.pictures import Pictures, read_folder
from dbncli.data.options import ReadOptions
from dbncli.data.schema import Field, Schema
from dbncli.errors import InputError


def png_16(pixels):
    """Pillow cannot write 16-bit colour. Each row is stored as differences from left to right."""

    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    height, width, channels = pixels.shape
    colour_type = {1: 0, 2: 4, 3: 2, 4: 6}[channels]
    differences = np.diff(pixels.astype(">u2").view(np.uint8), axis=1, prepend=np.uint8(0))
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 16, colour_type, 0, 0, 0)
    rows = b"IDAT" + zlib.compress(b"".join(b"\1" + row.tobytes() for row in differences))
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(rows) + chunk(b"IEND")


def encoded(pixels, kind="PNG"):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind)
    return file.getvalue()


def pictures(*contents, image_bits=None, **options):
    options["schema"] = image_bits and Schema([Field()], image_bits=image_bits)
    files = {str(number): io.BytesIO(content) for number, content in enumerate(contents)}
    return Pictures("set", files, [""] * len(files), ReadOptions(**options))


@pytest.fixture
def deep(rng):
    return rng.integers(65536, size=(3, 5, 4), dtype=np.uint16)


@pytest.mark.parametrize("channels", [1, 3])
def test_16_bits_are_kept(deep, channels):
    notes = []
    images = pictures(png_16(pixels := deep[..., :channels]), note=notes.append)
    assert (images.bits, notes, images.pixels("0").dtype) == (16, [], np.uint16)
    assert images.pixels("0").tolist() == pixels.ravel().tolist()


@pytest.mark.parametrize("channels", [1, 3])
def test_16_bits_with_transparency_are_shown_on_white(deep, channels):
    deep[..., channels], deep[0, :, channels] = 65535, 0
    images = pictures(png_16(deep[..., : channels + 1]))
    deep[0] = 65535
    assert images.pixels("0").tolist() == deep[..., :channels].ravel().tolist()


@pytest.mark.parametrize("channels", [1, 3])
def test_8_bits_when_they_are_asked_for(deep, channels):
    notes = []
    images = pictures(png_16(pixels := deep[..., :channels]), image_bits=8, note=notes.append)
    assert (images.bits, images.pixels("0").dtype) == (8, np.uint8)
    assert images.pixels("0").tolist() == (pixels >> 8).ravel().tolist()
    assert "cut to the 8 bits" in notes[0]


def test_8_bits_among_16_fill_the_same_range():
    small = encoded(np.uint8([[0, 1, 255]]))
    assert pictures(small).bits == 8
    for images in pictures(small, encoded(np.uint16([[1, 2, 3]]))), pictures(small, image_bits=16):
        assert (images.bits, images.pixels("0").tolist()) == (16, [0, 257, 65535])


def test_16_bits_are_brought_to_a_shape():
    grey, red = png_16(np.full((4, 4, 1), 301)), png_16(np.tile([1000, 0, 0], (4, 4, 1)))
    assert pictures(grey, image_shape=(2, 3, 3)).pixels("0").tolist() == [301] * 18
    assert pictures(red, image_shape=(2, 3)).pixels("0").tolist() == [299] * 6


def test_images_are_known_by_content_and_other_files_are_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.makedirs("set/a/notes")
    grey = np.full((2, 2), 128, np.uint8)
    files = dict.fromkeys(["1.jfif", "2.JPE", "3.pjpeg", "4"], encoded(grey, "JPEG"))
    files |= dict.fromkeys(["5.dat", "6.webp"], encoded(grey))
    for name, content in (files | dict.fromkeys([".hidden", "b.txt", "notes/c"], b"no")).items():
        (tmp_path / "set/a" / name).write_bytes(content)
    os.mkfifo("set/a/pipe.png")
    (tmp_path / "set/README").touch()
    notes = []
    images = read_folder("set", ReadOptions(note=notes.append))
    assert [images.pixels(f"set/a/{name}").tolist() for name in files] == [[128] * 4] * 6
    assert notes == [
        "What is neither PNG nor JPEG is passed over: "
        "4 files (set/README, set/a/b.txt, set/a/pipe.png, ...)."
    ]
    (tmp_path / "set/a/notes/c").write_bytes(encoded(grey))
    with pytest.raises(InputError, match="set/a/notes is too deep"):
        read_folder("set", ReadOptions())


def test_damaged_images_are_read_or_refused(deep, rng):
    wholes = [png_16(deep[..., :channels]) for channels in (1, 2, 3, 4)]
    wholes.append(encoded(np.uint8(deep[..., :3] >> 8), "JPEG"))
    for case in range(600):
        content = bytearray(wholes[case % 5])
        if case % 3:
            content[rng.integers(len(content))] = rng.integers(256)
        else:
            del content[rng.integers(len(content)) :]
        with contextlib.suppress(InputError):
            assert pictures(bytes(content), image_shape=(2, 2)).pixels("0").shape == (4,)
