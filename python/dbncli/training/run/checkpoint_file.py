"""The checkpoint file: a .npz of a run's whole state, valid only for the run that wrote it."""

import io
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
import numpy as np

from dbncli.arrays import Array
from dbncli.data.formats.npy import Archive
from dbncli.errors import InputError
from dbncli.model.model import Figures, Recipe
from dbncli.settings.option import flag
from dbncli.system.outputs import open_output
from dbncli.system.overwriting import Kind

_INPUTS = {
    "data": "other data",
    "labels": "other labels",
    "weights": "other --weights",
    "validation_data": "other validation data",
    "split": "another --validation",
    "encoding": "other columns, or another encoding of them",
    "task": "another --task or --target",
}


class Position(msgspec.Struct):
    """How far a run has come."""

    epoch: int = 1
    batch: int = 0  # the next batch of that epoch
    epochs_done: int = 0  # in all stages
    history: list[Figures] = []

    def __post_init__(self) -> None:
        if min(self.epoch - 1, self.batch, self.epochs_done) < 0:
            raise ValueError("a count is negative")


class Header(msgspec.Struct):
    recipe: Recipe
    platform: str  # the ranks, instruction set and BLAS kernel, which also decide a model's bytes
    ranks: int
    position: Position


def write_checkpoint(path: str, header: Header, arrays: Mapping[str, Array]) -> None:
    with open_output(path, Kind.CHECKPOINT) as file:
        content = np.frombuffer(msgspec.json.encode(header), np.uint8)
        np.savez(file, allow_pickle=False, checkpoint=content, **arrays)


def parse_checkpoint(content: bytes, path: str) -> tuple[Header, dict[str, Array]]:
    try:
        arrays = dict(Archive(io.BytesIO(content), path))
        return msgspec.json.decode(arrays.pop("checkpoint").tobytes(), type=Header), arrays
    except (KeyError, RecursionError, ValueError) as error:
        raise damaged(path) from error


def damaged(path: str | None) -> InputError:
    return InputError(f"{path} is damaged. Use --restart to discard it.")


def differences(saved: Recipe, wanted: Recipe) -> Iterator[str]:
    """Name what differs between two runs. If an input differs, only that is named, since the
    default settings follow the inputs."""
    changed = {name for name, _ in saved.inputs.items() ^ wanted.inputs.items()}
    if changed:
        yield next((text for name, text in _INPUTS.items() if name in changed), "another model")
        return
    for name, value in wanted.settings.items():
        if name != "regime" and (old := saved.settings.get(name)) != value:  # it is no option
            yield f"{flag(name)} {_spelled(old)} (now {_spelled(value)})"


def _spelled(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_spelled, value))
    return "unset" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
