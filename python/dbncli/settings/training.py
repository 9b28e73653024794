"""The options of training. A default of None is chosen by the rules in training/defaults/."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from dbncli.architecture import parse_shape
from dbncli.errors import InputError
from dbncli.settings.option import Option, Settings, flag
from dbncli.settings.reading import Columns, columns_option

_tuned = partial(Option, usual="from the data")  # an option whose default depends on the data

_EPOCHS = _tuned(int, "Passes over the data; 0 only initialises.", 0, 1_000_000)
_BATCH_SIZE = _tuned(int, "Rows in each update.", 1, 1_000_000)
_LEARNING_RATE = _tuned(float, "The peak of the rate's schedule.", 0, 1_000_000)
_SCHEDULE = Option(
    str,
    "How the rate falls to zero after a short warm-up; constant has neither.",
    choices=("linear", "cosine", "constant"),
)


@dataclass(frozen=True)
class RunSettings(Settings):
    """The options of any run that draws random numbers."""

    seed: int = Option(int, "The seed of all randomness.", 0, 2**32 - 1).field(0)


@dataclass(frozen=True)
class EncodingSettings(Settings):
    """How columns become visible units."""

    visible: str | None = _tuned(
        str,
        "The type of unit for numeric columns.",
        choices=("binary", "bins", "gaussian", "categorical", "counts"),
    ).field()
    shape: tuple[int, ...] | None = Option(
        str,
        "A row as a signal or an image: 1024, 28x28 or 32x32x3.",
        metavar="SIZES",
        parse=parse_shape,
    ).field()
    numeric: Columns | None = columns_option(
        "Columns to take as numbers, with any words as missing."
    )
    categorical: Columns | None = columns_option("Columns to take as categories.")


@dataclass(frozen=True)
class LayerSettings(Settings):
    """How one RBM is pretrained."""

    method: str | None = Option(
        str,
        "Contrastive divergence, persistent CD, parallel tempering, or denoising.",
        choices=("cd", "pcd", "pt", "autoencoder"),
        usual="cd, and pcd for the top of a dense binary stack",
    ).field()
    chains: int | None = Option(
        int, "Persistent chains, for pcd and pt.", 1, 100_000, usual="the batch size"
    ).field()
    temperatures: int | None = Option(
        int, "Copies of each chain, for pt.", 2, 100, usual="8"
    ).field()
    gibbs_steps: int | None = _tuned(int, "Gibbs sweeps in each update.", 1, 100_000).field()
    epochs: int | None = _EPOCHS.field()
    batch_size: int | None = _BATCH_SIZE.field()
    learning_rate: float | None = _LEARNING_RATE.field()
    schedule: str = _SCHEDULE.field("linear")
    momentum: float | None = _tuned(
        float, "The share of each step that carries on.", 0, 0.999
    ).field()
    weight_decay: float | None = _tuned(float, "The L2 penalty on weights.", 0, 1).field()
    centering: str | None = _tuned(
        str, "Learn from deviations from the units' means.", choices=("on", "off")
    ).field()
    average: float | None = _tuned(
        float, "The last share of epochs whose parameters are averaged.", 0, 1
    ).field()
    dropout: float | None = Option(
        float, "The share of inputs that an autoencoder is denied.", 0, 0.95, usual="0.25"
    ).field()
    init: str | None = Option(
        str,
        "tied starts a layer as the mirror image of the one below.",
        choices=("random", "tied"),
        usual="tied where both have persistent chains and it fits",
    ).field()
    init_std: float | None = Option(
        float, "The deviation of the first weights.", 0, 100, usual="0.01, but more for filters"
    ).field()
    sparsity_target: float | None = Option(
        float,
        "How often each hidden unit should be on; 0 for no target.",
        0,
        1,
        usual="0, but convolutions have one",
    ).field()
    sparsity_cost: float | None = _tuned(
        float, "How hard the sparsity target pulls.", 0, 100
    ).field()


@dataclass(frozen=True)
class PerLayer(Settings):
    """The options of LayerSettings that were given for a stack, before its depth is known.
    Each has one value for all the layers, or one for each layer."""

    values: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    @classmethod
    def options(cls) -> dict[str, Option]:
        return {name: replace(o, per_layer=True) for name, o in LayerSettings.options().items()}

    @classmethod
    def _assemble(cls, converted: Mapping[str, Any]) -> Self:
        return cls(converted)

    def by_layer(self, depth: int) -> list[dict[str, Any]]:
        """Deal the given values out to so many layers, from the bottom up."""
        for name, values in self.values.items():
            if len(values) not in (1, depth):
                raise InputError(
                    f"{flag(name)} has {len(values)} values: give one, "
                    f"or one for each hidden layer to train (there are {depth})."
                )
        return [{name: v[i % len(v)] for name, v in self.values.items()} for i in range(depth)]

    def layer_settings(self, depth: int) -> list[LayerSettings]:
        return [LayerSettings(**values) for values in self.by_layer(depth)]


@dataclass(frozen=True)
class FinetuneSettings(Settings):
    """How the whole stack is trained: by backpropagation, or by up-down to generate."""

    task: str | None = _tuned(
        str, "What to learn.", choices=("classify", "regress", "autoencode", "generate")
    ).field()
    class_weight: str = Option(
        str, "balanced gives every class the same total weight.", choices=("none", "balanced")
    ).field("none")
    from_scratch: bool = Option(
        bool, "Start from random weights, as a control for pretraining."
    ).field(False)
    members: int | None = Option(
        int, "Networks in the model's ensemble.", 1, 100, usual="from the cost of the job"
    ).field()
    consistency: float | None = Option(
        float,
        "The weight of the adversarial loss; 0 for none.",
        0,
        100,
        usual="1 if neighbouring rows have like labels",
    ).field()
    epochs: int | None = _EPOCHS.field()
    batch_size: int | None = _BATCH_SIZE.field()
    learning_rate: float | None = _LEARNING_RATE.field()
    schedule: str = _SCHEDULE.field("cosine")
    weight_decay: float | None = _tuned(
        float, "Adam's decoupled weight decay; to generate, the L2 penalty.", 0, 100
    ).field()
    dropout: float | None = _tuned(
        float, "The share of hidden units dropped in each update.", 0, 0.95
    ).field()
    input_dropout: float | None = _tuned(
        float, "The share of inputs dropped in each update.", 0, 0.95
    ).field()
    label_smoothing: float | None = _tuned(
        float, "The share of each label spread over all classes.", 0, 0.9
    ).field()
    method: str | None = Option(
        str,
        "To generate: how the top RBM learns.",
        choices=("cd", "pcd"),
        usual="cd with labels, else pcd",
    ).field()
    gibbs_steps: int | None = _tuned(
        int, "To generate: Gibbs sweeps in each update.", 1, 100_000
    ).field()
    momentum: float | None = _tuned(
        float, "To generate: the share of each step that carries on.", 0, 0.999
    ).field()


UP_DOWN_ONLY = ("method", "gibbs_steps", "momentum")  # the FinetuneSettings of --task generate
