"""Cutting recordings into rows."""

import itertools
from collections import Counter
from dataclasses import replace

import msgspec
import numpy as np

from dbncli.arrays import Array
from dbncli.data import storage
from dbncli.data.column import Column
from dbncli.data.dataset import Dataset, check_width
from dbncli.data.layout import Layout, target_columns
from dbncli.data.matrices import blocks, dense
from dbncli.data.options import ReadOptions
from dbncli.data.origin import Origin
from dbncli.data.preparation import Windows, parse_window
from dbncli.errors import InputError

# Magnitudes this far below a window's largest are rounding noise, and 0 has no logarithm.
NOISE_FLOOR, LEAST_MAGNITUDE = 1e-7, 1e-30

_FEWEST_TICKS = 50
_ADVICE = "Mend the cell, or leave a column that is no channel out with --ignore."


def taper(length: int) -> Array:
    """Hann's, which keeps a strong tone from leaking over the whole spectrum."""
    return np.asarray(np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2)


def log_spectra(windows: Array) -> Array:
    """Of windows by samples by channels. A missing sample counts as the mean of the others."""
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
    layout = Layout.of(data)
    channels = [column for column in layout.inputs if not _is_clock(data, column)]
    layout = msgspec.structs.replace(layout, inputs=channels or layout.inputs)
    windows = Windows(length, step, options.spectrum, layout, data.rate)
    if not windows.recording.inputs:
        raise InputError(f"{data.name} has no channel besides --target, --ignore and --group.")
    check_width(length * windows.shape[1], f"A window of {data.name}")
    return windows


def _is_clock(data: Dataset, position: int) -> bool:
    """Times or sample numbers, which would tell the recordings apart. They only ever rise, save
    where another recording begins."""
    assert data.origin is not None
    column = data.column(position)
    if not column.is_numeric():  # dates, or times of day
        return len(column.words) > max(20, len(column) / 1000) and not column.categorical
    steps = np.diff(column.numbers.astype(float))[np.diff(data.origin.file) == 0]
    rises = np.sum(steps > 0)
    return bool(
        rises >= _FEWEST_TICKS and _FEWEST_TICKS * np.sum(steps < 0) <= rises and _steady(steps)
    )


def _steady(steps: Array) -> bool:
    """Unlike a quantity that merely grows, such as wear."""
    rises = steps[steps > 0]
    return bool(np.mean(np.abs(rises / np.median(rises) - 1) < 0.5) > 0.9)


class Cutter:
    """Takes recordings whole or in blocks. No window crosses a file, a group or a skipped line.
    A window has the label, weight and kept cells of its last sample."""

    def __init__(self, windows: Windows) -> None:
        self._windows = windows
        self._waiting = np.empty((0, windows.shape[1]), np.float32)  # samples of the next window
        self._next_start = 0
        self._follower: tuple[str, int, int] | None = (
            None  # file, group and sample that would go on
        )
        self._counts: Counter[str] = Counter()  # of each file's windows

    def cut(self, data: Dataset) -> Dataset | None:
        windows, layout = self._windows, self._windows.recording
        if data.rate and windows.rate and data.rate != windows.rate:
            raise InputError(
                f"{data.name} has {data.rate:,} samples a second, but the model was trained on "
                f"{windows.rate:,}. Resample it."
            )
        data = layout.targets.mark(layout.conform(data))
        found = layout.locate(data, layout.inputs)
        samples = dense(data.numbers([found[column] for column in layout.inputs], _ADVICE))
        assert data.origin is not None and data.origin.start is not None
        file, start = data.origin.file, data.origin.start
        groups = np.zeros(len(data), np.int8) if data.groups is None else data.groups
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
        """These samples after any that wait for them, and the windows' first places among those."""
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
        ends = replace(
            data, content=np.empty((len(data), 1), np.uint8), labels=target_columns(data)
        )[last]
        assert ends.origin is not None and ends.origin.start is not None
        origin: Origin = replace(ends.origin, start=ends.origin.start - (windows.length - 1))
        assert origin.start is not None
        place = {"file": origin.column_of(origin.paths), "start": Column(origin.start)}
        return Dataset(
            data.name,
            content,
            shape=windows.shape,
            labels=ends.labels,
            line_of=lambda row: f"the window that ends at {ends.line_of(row)}",
            notes=data.notes,
            origin=origin,
            preparation=msgspec.structs.replace(data.preparation, windows=windows),
            kept=place
            | {name + "_input" * (name in place): each for name, each in ends.kept.items()},
            groups=ends.groups,
            weights=ends.weights,
        )
