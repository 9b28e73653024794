"""Cutting recordings into rows."""

import itertools
from collections import Counter
from dataclasses import replace

import msgspec
import numpy as np

from dbncli.arrays import Array
from dbncli.data.choices import Choices
from dbncli.data.column import Column
from dbncli.data.content import NumberRows, check_width
from dbncli.data.dataset import Dataset
from dbncli.data.fields.matching import conformed, with_targets
from dbncli.data.fields.settling import settle_recording
from dbncli.data.fields.values import SchemaReader
from dbncli.data.matrices import blocks, dense
from dbncli.data.options import ReadOptions
from dbncli.data.preparation import Windows, parse_window
from dbncli.errors import InputError
from dbncli.phrases import Tell
from dbncli.system import storage

# Magnitudes this far below a window's largest are rounding noise, and 0 has no logarithm.
NOISE_FLOOR, LEAST_MAGNITUDE = 1e-7, 1e-30

_ADVICE = "Mend the cell, or leave a column that is no channel out with --ignore."


def taper(length: int) -> Array:
    """Hann's, which keeps a strong tone from leaking over the whole spectrum."""
    return np.asarray(np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2)


def log_spectra(windows: Array) -> Array:
    """The log magnitude spectra of an array of windows by samples by channels. A missing sample
    counts as the mean of the others."""
    missing = np.isnan(windows)
    filled = np.sum(~missing, axis=1, keepdims=True)
    windows = np.where(missing, 0, windows).astype(np.float64)
    windows += missing * windows.sum(axis=1, keepdims=True) / np.maximum(filled, 1)
    magnitudes = np.abs(np.fft.rfft(windows * taper(windows.shape[1])[:, None], axis=1))
    floor = NOISE_FLOOR * magnitudes.max(axis=1, keepdims=True) + LEAST_MAGNITUDE
    return np.where(filled > 0, np.log(magnitudes + floor), np.nan)


def windows_for(data: Dataset, options: ReadOptions) -> Windows:
    """The model's, or else new ones for this recording."""
    if stored := options.remembered.windows:
        return stored
    length, step = parse_window(options.window or "")
    windows = Windows(
        length, step, options.spectrum, settle_recording(data, options.note), data.rate
    )
    if not windows.recording.used:
        raise InputError(f"{data.name} has no channel besides --target, --ignore and --group.")
    check_width(length * windows.shape[1], f"A window of {data.name}")
    return windows


class Cutter:
    """Takes recordings whole or in blocks. No window crosses a file, a group or a skipped line.
    A window has the label, weight and kept cells of its last sample."""

    def __init__(self, windows: Windows, note: Tell) -> None:
        self._windows, self._note = windows, note
        self._waiting = np.empty((0, windows.shape[1]), np.float32)  # samples of the next window
        self._next_start = 0
        self._follower: tuple[str, int, int] | None = (
            None  # file, group and sample that would go on
        )
        self._counts: Counter[str] = Counter()  # of each file's windows

    def cut(self, data: Dataset) -> Dataset | None:
        windows, schema = self._windows, self._windows.recording
        if data.rate and windows.rate and data.rate != windows.rate:
            raise InputError(
                f"{data.name} has {data.rate:,} samples a second, but the model was trained on "
                f"{windows.rate:,}. Resample it."
            )
        data = with_targets(conformed(data, schema), schema.targets)
        samples = dense(SchemaReader(data, schema, self._note).numbers(schema.used, _ADVICE))
        file, start, groups = data.origin.file, data.origin.start, data.choices.groups
        groups = np.zeros(len(data), np.int8) if groups is None else groups
        assert start is not None
        breaks = np.flatnonzero((file[1:] != file[:-1]) | (groups[1:] != groups[:-1])) + 1
        pieces = []
        for begin, end in itertools.pairwise([0, *breaks.tolist(), len(data)]):
            key = data.origin.paths[file[begin]], int(groups[begin]), int(start[begin])
            run, firsts = self._run(key, samples[begin:end])
            pieces.append((run, firsts, firsts + windows.length - 1 + end - len(run)))
            self._counts[key[0]] += len(firsts)
        last = np.concatenate([rows for _, _, rows in pieces])
        return self._dataset(data, pieces, last) if len(last) else None

    def finish(self) -> None:
        for name in (name for name, count in self._counts.items() if not count):
            raise InputError(
                f"{name} has no {self._windows.length:,} samples in a row, which a window needs. "
                "If its channels are its rows, add --transpose."
            )

    def _run(self, key: tuple[str, int, int], samples: Array) -> tuple[Array, Array]:
        """Join the samples to any left over from the last block, and find where windows start."""
        windows, end = self._windows, key[2] + len(samples)
        if key != self._follower:
            self._next_start = key[2]
        elif len(self._waiting):
            samples = np.concatenate([self._waiting, samples])
        starts = np.arange(self._next_start, end - windows.length + 1, windows.step)
        self._next_start += len(starts) * windows.step
        self._follower, begin = (key[0], key[1], end), end - len(samples)
        self._waiting = samples[self._next_start - begin :]
        return samples, starts - begin

    def _dataset(
        self, data: Dataset, pieces: list[tuple[Array, Array, Array]], last: Array
    ) -> Dataset:
        windows, done = self._windows, 0
        dtype = np.float32 if windows.spectrum else np.result_type(*{p[0].dtype for p in pieces})
        content = storage.empty((len(last), windows.width), dtype)
        for run, firsts, _ in pieces:
            for block in blocks(len(firsts), 4 * windows.length * windows.shape[1]):
                values = run[firsts[block, None] + np.arange(windows.length)]
                values = log_spectra(values) if windows.spectrum else values
                content[done : (done := done + len(values))] = values.reshape(len(values), -1)
        ends, origin = data.choosing(labels=data.target_columns()).choices[last], data.origin[last]
        assert origin.start is not None
        start, line_of = origin.start - (windows.length - 1), origin.line_of
        origin = replace(
            origin, start=start, line_of=lambda row: f"the window that ends at {line_of(row)}"
        )
        place = {"file": origin.column_of(origin.paths), "start": Column(start)}
        choices = Choices(
            labels=ends.labels,
            kept=place | {name + "_input" * (name in place): c for name, c in ends.kept.items()},
            groups=ends.groups,
            weights=ends.weights,
            missing=ends.missing,
            any_scale=ends.any_scale,
            threads=ends.threads,
            preparation=msgspec.structs.replace(ends.preparation, windows=windows),
        )
        return Dataset(NumberRows(content, windows.shape), origin, choices)
