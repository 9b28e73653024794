"""WAV recordings: a row for each sample and a column for each channel, with full scale at 1."""

import io
import struct
import warnings
from dataclasses import replace
from typing import IO

import numpy as np
import scipy.io.wavfile

from dbncli.data.content import NumberRows
from dbncli.data.dataset import Dataset
from dbncli.data.origin import Origin
from dbncli.data.sources import Loaded
from dbncli.errors import InputError
from dbncli.phrases import Tell
from dbncli.system.inputs import size_of
from dbncli.system.machine import require_memory


def read_wav(file: IO[bytes], name: str, note: Tell) -> Loaded:
    require_memory(8 * size_of(file), f"Reading {name}")
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            rate, samples = scipy.io.wavfile.read(io.BytesIO(file.read()))
    except (ArithmeticError, EOFError, NameError, TypeError, ValueError, struct.error) as error:
        raise InputError(f"{name} cannot be read as uncompressed WAV ({error}).") from error
    if samples.dtype.kind in "iu":
        full_scale = np.float32(2 ** (8 * samples.itemsize - 1))
        samples = samples / full_scale - (samples.dtype.kind == "u")
    if any("prematurely" in str(each.message) for each in caught):
        note(f"{name} is cut short.")
    content = replace(NumberRows.of_array(samples, name), rate=int(rate))
    return Loaded(Dataset(content, Origin.of_file(name, len(content))))
