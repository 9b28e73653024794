"""The model file: an uncompressed .npz of float32 arrays and JSON (docs/model-file.md)."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated

import msgspec
import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.data.formats.npy import Archive
from dbncli.data.schema import Targets
from dbncli.encoding.encoding import Encoding
from dbncli.errors import InputError
from dbncli.hidden_types import HIDDEN_TYPES
from dbncli.model.format1 import migrated
from dbncli.model.intervals import Intervals
from dbncli.model.layer import Layer
from dbncli.model.layer_spec import LayerSpec, architecture_of, layer_specs
from dbncli.model.model import Labels, Model, Network, Record
from dbncli.model.network import NetworkLayer
from dbncli.model.ramps import Ramps
from dbncli.model.tasks import Quantities, Reconstruction, Task
from dbncli.system.inputs import ZIP_MAGIC, open_input
from dbncli.system.machine import require_memory
from dbncli.system.outputs import open_output
from dbncli.system.overwriting import Kind

FORMAT_VERSION = 2
_LONGEST_AXIS = 1 << 24  # that the core takes


class _Version(msgspec.Struct):
    format_version: int


class _NetworkMeta(msgspec.Struct):
    task: Task | Reconstruction
    targets: Targets
    record: Record
    members: Annotated[int, msgspec.Meta(ge=1)] = 1
    ramps: Ramps | None = None
    intervals: list[Intervals] = []

    def __post_init__(self) -> None:
        targets = self.task.outputs if isinstance(self.task, Quantities) else 0
        codes = len(self.ramps.columns) if self.ramps else 0
        if self.intervals and (
            len(self.intervals) != targets or any(e.codes_needed > codes for e in self.intervals)
        ):
            raise ValueError("the intervals do not fit the network")


class _Meta(_Version):
    layers: list[int]
    units: list[tuple[str, int]]
    encoding: Encoding
    pretraining: Record | None
    network: _NetworkMeta | None
    forms: Annotated[list[LayerSpec], msgspec.Meta(min_length=1)]
    labels: Labels | None
    up_down: Record | None
    score_offset: float | None = None

    def __post_init__(self) -> None:
        """The core trusts the layers' sizes, so they must be those that training would choose."""
        architecture, top = architecture_of(self.forms), self.forms[-1]
        if architecture.code not in HIDDEN_TYPES:
            raise ValueError(f"there is no type of hidden unit named {architecture.code!r}")
        plain = layer_specs(architecture, self.encoding)
        expected = [
            spec.as_autoencoder(stored.autoencoder and not spec.convolution)
            for spec, stored in zip(plain, self.forms, strict=True)
        ]
        if self.labels:
            expected[-1] = LayerSpec(plain[-1].visible, top.hidden).with_labels(
                self.labels.task.outputs
            )
        if self.forms != expected:
            raise ValueError("the forms do not fit the layers")
        if network := self.network:
            decodes = network.task == Reconstruction()
            if decodes and (network.ramps or network.members > 1):
                raise ValueError("an autoencoder has neither ramps nor members")
            if network.ramps:
                network.ramps.check(self.encoding.codes)
            elif any(code.knots for code in self.encoding.codes) and not decodes:
                raise ValueError("a network on bins or times needs ramps")
        if convolution := self.forms[0].convolution:
            size, network = convolution.image.size, self.network
            dense_only = network and (network.task == Reconstruction() or network.ramps)
            one_type = self.forms[0].visible in ([("binary", size)], [("gaussian", size)])
            if not one_type or self.labels or self.up_down or dense_only:
                raise ValueError("the convolutions do not fit the model")


def save_model(model: Model, path: str) -> None:
    with open_output(path, Kind.MODEL) as file:
        file.write(model_bytes(model))


def layer_arrays(stack: Sequence[Layer]) -> dict[str, Array]:
    return {
        f"layer{index}.{part}": values
        for index, layer in enumerate(stack)
        for part, values in layer.arrays().items()
    }


def _network_prefix(member: int, layer: int) -> str:
    return f"member{member}.network{layer}" if member else f"network{layer}"


def model_bytes(model: Model) -> memoryview:
    arrays = layer_arrays(model.stack)
    network_meta = None
    if network := model.network:
        members, ramps = len(network.members), network.members[0][0].ramps
        network_meta = _NetworkMeta(
            network.task, network.targets, network.record, members, ramps, network.intervals
        )
        for member, layers in enumerate(network.members):
            for index, layer in enumerate(layers):
                prefix = _network_prefix(member, index)
                arrays |= {f"{prefix}.weight": layer.weight, f"{prefix}.bias": layer.bias}
        if network.pca:
            arrays |= {"pca.components": network.pca[0], "pca.mean": network.pca[1]}
    meta = _Meta(
        FORMAT_VERSION,
        model.sizes,
        model.encoding.unit_groups(),
        model.encoding,
        model.record,
        network_meta,
        model.specs,
        model.labels,
        model.up_down,
        model.score_offset,
    )
    # Through memory, since a zip written straight to a pipe has other bytes than one in a file.
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, meta=msgspec.json.encode(meta).decode(), **arrays)
    return content.getbuffer()


def load_model(path: str) -> Model:
    with open_input(path) as content:
        name = content.name
        arrays = Archive(content.seekable(), name) if content.head.startswith(ZIP_MAGIC) else {}
        return _read_model(arrays, name)


def model_from_bytes(content: bytes) -> Model:
    return _read_model(Archive(io.BytesIO(content), "the model"), "the model")


def _read_model(arrays: Mapping[str, Array], name: str) -> Model:
    meta = _read_meta(arrays, name) if "meta" in arrays else None
    if "layer0.weight" not in arrays:
        raise InputError(f"{name} is not a dbn model: it has no array named layer0.weight.")
    stack = read_stack(arrays, meta.forms if meta else (), name)
    if meta is None:
        if "layer0.log_variance" in arrays:
            raise InputError(
                f"{name} has Gaussian units but no meta: only binary stacks can be bare."
            )
        return Model(Encoding.of_probabilities(len(stack[0].visible_bias)), stack)
    model = Model(
        meta.encoding, stack, meta.pretraining, None, meta.labels, meta.up_down, meta.score_offset
    )
    if model.sizes != meta.layers:
        raise InputError(f"{name} is damaged: its arrays do not have the sizes that it records.")
    if meta.network is None:
        return model
    return replace(model, network=_read_network(_Parameters(arrays, name), meta.network, model))


def _read_network(parameters: "_Parameters", meta: _NetworkMeta, model: Model) -> Network:
    pca = None
    if isinstance(task := meta.task, Reconstruction):
        units = model.unbinned.sizes[0]
        pca = (
            parameters.take("pca.components", (units, None)),
            parameters.take("pca.mean", (units,)),
        )
        like = model.unbinned.unrolled()
    else:
        weight = np.broadcast_to(np.float32(0), (model.sizes[-1], task.outputs))
        like = [*model.stack_upwards(meta.ramps), NetworkLayer(weight, weight[0], task.activation)]
    members = [
        [parameters.network_layer(_network_prefix(member, i), each) for i, each in enumerate(like)]
        for member in range(meta.members)
    ]
    return Network(members, task, meta.targets, meta.record, pca, meta.intervals)


def read_stack(arrays: Mapping[str, Array], specs: Sequence[LayerSpec], name: str) -> list[Layer]:
    """The layers that the arrays hold. Any beyond `specs` are taken for binary RBMs."""
    parameters, stack = _Parameters(arrays, name), list[Layer]()
    while f"{(prefix := f'layer{len(stack)}')}.weight" in arrays:
        if len(stack) < len(specs):
            spec = specs[len(stack)]
        else:
            inputs = stack[-1].spec.outputs if stack else None
            spec = LayerSpec.binary(*parameters.take(f"{prefix}.weight", (inputs, None)).shape)
        stack.append(parameters.layer(prefix, spec))
    return stack


def _read_meta(arrays: Mapping[str, Array], name: str) -> _Meta:
    text = str(arrays["meta"])
    try:
        version = msgspec.json.decode(text, type=_Version).format_version
        if version > FORMAT_VERSION:
            raise InputError(
                f"{name} has format version {version}, and this dbn reads up to version "
                f"{FORMAT_VERSION}: upgrade dbn."
            )
        return msgspec.json.decode(migrated(text) if version == 1 else text, type=_Meta)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise InputError(f"{name} is damaged or not a dbn model (in meta: {error}).") from error


class _Parameters:
    """A file's arrays, each checked before the core sees it."""

    def __init__(self, arrays: Mapping[str, Array], name: str) -> None:
        self._arrays, self._name = arrays, name

    def layer(self, prefix: str, spec: LayerSpec) -> Layer:
        weight = self.take(f"{prefix}.weight", spec.weight_shape)
        visible, hidden = (spec.visible_biases,), (spec.hidden,)
        shapes = {
            "base_bias": visible,
            "recognition_weight": weight.shape,
            "recognition_bias": hidden,
            "generative_weight": weight.shape,
            "generative_bias": visible,
        }
        optional = {
            part: self.take(f"{prefix}.{part}", shape)
            for part, shape in shapes.items()
            if f"{prefix}.{part}" in self._arrays
        }
        if (gaussian := spec.is_of_type("gaussian")).any():
            log_variance = self.take(f"{prefix}.log_variance", visible)
            optional["log_variance"] = np.clip(log_variance, -40, 40) * gaussian[: visible[0]]
        biases = (
            self.take(f"{prefix}.visible_bias", visible),
            self.take(f"{prefix}.hidden_bias", hidden),
        )
        return Layer(spec, weight, *biases, **optional)

    def network_layer(self, prefix: str, like: NetworkLayer) -> NetworkLayer:
        """A layer of the network, which must have the shape of this one."""
        weight = self.take(f"{prefix}.weight", like.weight.shape)
        return like.with_parameters(weight, self.take(f"{prefix}.bias", like.bias.shape))

    def take(self, key: str, shape: tuple[int | None, ...]) -> Floats:
        """The array, which must have this shape; None stands for any size."""
        if key not in self._arrays:
            raise InputError(f"{self._name} is not a whole model: it has no array named {key}.")
        array = self._arrays[key]
        fits = array.ndim == len(shape) and all(
            wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
        )
        if not fits or not array.size or max(array.shape) > _LONGEST_AXIS:
            wanted = " by ".join("any" if size is None else str(size) for size in shape)
            raise InputError(f"{self._name}: {key} has the shape {array.shape}, not {wanted}.")
        if array.dtype.kind not in "fiu" or not np.all(np.abs(array) <= np.finfo(np.float32).max):
            raise InputError(f"{self._name}: {key} must hold finite numbers.")
        require_memory(16 * array.size, f"{self._name}: {key}")
        return np.array(array, np.float32, order="C")
