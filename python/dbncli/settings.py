"""Every training setting, declared once: its default, its limits and its help.

The command-line options are made from these declarations. A default of None is chosen from the
data, by the rules in training/defaults/.
"""

from collections.abc import Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from typing import Any

from dbncli.errors import InputError

Options = Mapping[str, Any]  # by the names of a command's options; None stands for not given

MOST_SAMPLES, MOST_SWEEPS = 10**9, 10**7
SWEEPS, SWEEPS_AFTER_CD = 2000, 500  # for a sample
# The default --memory, in bytes. Rows that are read only once gain nothing from more.
TRAINING_MEMORY, STREAMING_MEMORY = 512 << 20, 64 << 20


@dataclass(frozen=True)
class Spec:
    kind: type
    help: str
    low: float = 0
    high: float = 0
    choices: tuple[str, ...] = ()
    usual: str = "from the data"  # what a default of None comes to
    metavar: str = "COLUMNS"  # what its text stands for

    def check(self, name: str, value: Any) -> None:
        if self.choices and value not in self.choices:
            raise InputError(f"{flag(name)} must be {' or '.join(self.choices)}, not {value}.")
        if self.kind in (int, float) and not self.low <= value <= self.high:
            raise InputError(
                f"{flag(name)} must be from {self.low:,} to {self.high:,}, not {value}."
            )


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def spec_of(setting: Field[Any]) -> Spec:
    spec: Spec = setting.metadata["spec"]
    return spec


def _setting(default: Any, spec: Spec) -> Any:
    return field(default=default, metadata={"spec": spec})


_EPOCHS = Spec(int, "Passes over the data; 0 only initialises.", 0, 1_000_000)
_BATCH_SIZE = Spec(int, "Rows in each update.", 1, 1_000_000)
_LEARNING_RATE = Spec(float, "The peak of the rate's schedule.", 0, 1_000_000)
_SCHEDULE = Spec(
    str,
    "How the rate falls to zero after a short warm-up; constant has neither.",
    choices=("linear", "cosine", "constant"),
)


@dataclass(frozen=True)
class Settings:
    def __post_init__(self) -> None:
        for setting in fields(self):
            if (value := getattr(self, setting.name)) is not None:
                spec_of(setting).check(setting.name, value)

    @classmethod
    def among(cls, given: Options) -> dict[str, Any]:
        """Those of the options that are of this kind, and were given."""
        return {f.name: given[f.name] for f in fields(cls) if given.get(f.name) is not None}


@dataclass(frozen=True)
class RunSettings(Settings):
    """What pretraining and fine-tuning have in common."""

    seed: int = _setting(0, Spec(int, "The seed of all randomness.", 0, 2**32 - 1))


@dataclass(frozen=True)
class EncodingSettings(Settings):
    """How columns become visible units."""

    visible: str | None = _setting(
        None,
        Spec(
            str,
            "The type of unit for numeric columns.",
            choices=("binary", "gaussian", "categorical", "counts"),
        ),
    )
    shape: str | None = _setting(
        None,
        Spec(str, "A row as a signal or an image: 1024, 28x28 or 32x32x3.", metavar="SIZES"),
    )
    numeric: str | None = _setting(
        None, Spec(str, "Columns to take as numbers, with any words as missing.")
    )
    categorical: str | None = _setting(None, Spec(str, "Columns to take as categories."))


@dataclass(frozen=True)
class LayerSettings(Settings):
    """How one RBM is pretrained."""

    method: str | None = _setting(
        None,
        Spec(
            str,
            "Contrastive divergence, persistent CD, parallel tempering, or denoising.",
            choices=("cd", "pcd", "pt", "autoencoder"),
            usual="cd, and pcd for the top of a dense binary stack",
        ),
    )
    chains: int | None = _setting(
        None, Spec(int, "Persistent chains, for pcd and pt.", 1, 100_000, usual="the batch size")
    )
    temperatures: int | None = _setting(
        None, Spec(int, "Copies of each chain, for pt.", 2, 100, usual="8")
    )
    gibbs_steps: int | None = _setting(None, Spec(int, "Gibbs sweeps in each update.", 1, 100_000))
    epochs: int | None = _setting(None, _EPOCHS)
    batch_size: int | None = _setting(None, _BATCH_SIZE)
    learning_rate: float | None = _setting(None, _LEARNING_RATE)
    schedule: str = _setting("linear", _SCHEDULE)
    momentum: float | None = _setting(
        None, Spec(float, "The share of each step that carries on.", 0, 0.999)
    )
    weight_decay: float | None = _setting(None, Spec(float, "The L2 penalty on weights.", 0, 1))
    centering: str | None = _setting(
        None, Spec(str, "Learn from deviations from the units' means.", choices=("on", "off"))
    )
    average: float | None = _setting(
        None,
        Spec(float, "The last share of epochs whose parameters are averaged.", 0, 1),
    )
    dropout: float | None = _setting(
        None,
        Spec(float, "The share of inputs that an autoencoder is denied.", 0, 0.95, usual="0.25"),
    )
    init: str | None = _setting(
        None,
        Spec(
            str,
            "tied starts a layer as the mirror image of the one below.",
            choices=("random", "tied"),
            usual="tied where both have persistent chains and it fits",
        ),
    )
    init_std: float | None = _setting(
        None,
        Spec(
            float, "The deviation of the first weights.", 0, 100, usual="0.01, but more for filters"
        ),
    )
    sparsity_target: float | None = _setting(
        None,
        Spec(
            float,
            "How often each hidden unit should be on; 0 for no target.",
            0,
            1,
            usual="0, but convolutions have one",
        ),
    )
    sparsity_cost: float | None = _setting(
        None, Spec(float, "How hard the sparsity target pulls.", 0, 100)
    )


@dataclass(frozen=True)
class FinetuneSettings(Settings):
    """How the whole stack is trained: by backpropagation, or by up-down to generate."""

    task: str | None = _setting(
        None, Spec(str, "What to learn.", choices=("classify", "regress", "autoencode", "generate"))
    )
    class_weight: str = _setting(
        "none",
        Spec(
            str, "balanced gives every class the same total weight.", choices=("none", "balanced")
        ),
    )
    from_scratch: bool = _setting(
        False, Spec(bool, "Start from random weights, as a control for pretraining.")
    )
    epochs: int | None = _setting(None, _EPOCHS)
    batch_size: int | None = _setting(None, _BATCH_SIZE)
    learning_rate: float | None = _setting(None, _LEARNING_RATE)
    schedule: str = _setting("cosine", _SCHEDULE)
    weight_decay: float | None = _setting(
        None, Spec(float, "Adam's decoupled weight decay; to generate, the L2 penalty.", 0, 100)
    )
    dropout: float | None = _setting(
        None, Spec(float, "The share of hidden units dropped in each update.", 0, 0.95)
    )
    input_dropout: float | None = _setting(
        None, Spec(float, "The share of inputs dropped in each update.", 0, 0.95)
    )
    label_smoothing: float | None = _setting(
        None, Spec(float, "The share of each label spread over all classes.", 0, 0.9)
    )
    method: str | None = _setting(
        None,
        Spec(
            str,
            "To generate: how the top RBM learns.",
            choices=("cd", "pcd"),
            usual="cd with labels, else pcd",
        ),
    )
    gibbs_steps: int | None = _setting(
        None, Spec(int, "To generate: Gibbs sweeps in each update.", 1, 100_000)
    )
    momentum: float | None = _setting(
        None, Spec(float, "To generate: the share of each step that carries on.", 0, 0.999)
    )


UP_DOWN_ONLY = ("method", "gibbs_steps", "momentum")  # of FinetuneSettings


def check_counts(given: Mapping[str, Sequence[Any]], depth: int) -> None:
    for name, values in given.items():
        if len(values) not in (1, depth):
            raise InputError(
                f"{flag(name)} has {len(values)} values: give one, "
                f"or one for each hidden layer to train (there are {depth})."
            )


def per_layer(given: Mapping[str, Sequence[Any]], depth: int) -> list[LayerSettings]:
    """Each layer's settings, from options that hold one value for all layers or one for each."""
    check_counts(given, depth)
    return [
        LayerSettings(**{name: values[layer % len(values)] for name, values in given.items()})
        for layer in range(depth)
    ]
