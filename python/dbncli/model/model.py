"""A trained model: the stack of RBMs, the fine-tuned network beside it, and how each was made."""

from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from dbncli.architecture import Architecture
from dbncli.arrays import Floats
from dbncli.caching import cached
from dbncli.data.dataset import Dataset
from dbncli.data.fields.matching import conformed, with_targets
from dbncli.data.schema import Targets
from dbncli.encoding.codes import View
from dbncli.encoding.encoding import Encoding
from dbncli.encoding.rows import RowStore
from dbncli.errors import InputError
from dbncli.model.intervals import Intervals
from dbncli.model.layer import Layer
from dbncli.model.layer_spec import LayerSpec, architecture_of
from dbncli.model.network import NetworkLayer, Predictor
from dbncli.model.ramps import RampColumn, Ramps
from dbncli.model.tasks import Classes, Reconstruction, Task
from dbncli.model.unbinning import unbinned_layer

Figures = dict[str, float | int | None]


class Recipe(msgspec.Struct, frozen=True):
    """Everything that decides a training run's result. Inputs are named by their fingerprints."""

    version: str
    inputs: dict[str, str]
    settings: dict[str, Any]


class Record(msgspec.Struct, frozen=True):
    """A finished training run."""

    recipe: Recipe
    rows: int
    validation_rows: int
    history: list[Figures]
    best_epoch: int | None = None
    earlier: "list[Record]" = []  # the runs that this one continued, oldest first


class Labels(msgspec.Struct, frozen=True):
    """What the top RBM's label units stand for."""

    task: Classes
    targets: Targets


@dataclass(frozen=True)
class Network:
    """The stack's layers after backpropagation, then an output layer or a decoder.

    An ensemble has several such members, whose outputs are averaged before any softmax.
    """

    members: list[list[NetworkLayer]]
    task: Task | Reconstruction
    targets: Targets
    record: Record
    pca: tuple[Floats, Floats] | None = None  # an autoencoder's baseline: components and mean
    intervals: list[Intervals] = field(default_factory=list)  # a regression's, for each target


@dataclass(frozen=True)
class Model:
    encoding: Encoding
    stack: list[Layer]
    record: Record | None = None  # None for weights trained elsewhere
    network: Network | None = None
    labels: Labels | None = None
    up_down: Record | None = None
    score_offset: float | None = None  # None if release 0.1 or another program trained the stack

    @property
    def sizes(self) -> list[int]:
        """The units of each layer, from the visible one up: after pooling, and without labels."""
        return [self.specs[0].inputs, *(spec.outputs for spec in self.specs)]

    @property
    def architecture(self) -> Architecture:
        return architecture_of(self.specs)

    @property
    def fan_in(self) -> int:
        """The most inputs that a hidden unit has, or an output above the stack."""
        return max(self.sizes[-1], *(len(layer.given_label(None).weight) for layer in self.stack))

    @property
    def specs(self) -> list[LayerSpec]:
        return [layer.spec for layer in self.stack]

    @cached
    def predictor(self) -> Predictor:
        if self.network:
            first, *others = self.network.members
        else:
            ramps = (
                Ramps(list(map(RampColumn.of, self.encoding.codes)))
                if self.encoding.has_bins
                else None
            )
            first, others = self.stack_upwards(ramps), []
        view: View = "codes" if first[0].ramps else "unbinned"
        return Predictor(first[: len(self.stack)], first[len(self.stack) :], others, view)

    @cached
    def unbinned(self) -> "Model":
        """This model as an autoencoder sees it: with Gaussian units in place of bins."""
        if not self.encoding.has_bins:
            return self
        stack = [unbinned_layer(self.stack[0], self.encoding), *self.stack[1:]]
        return replace(self, encoding=self.encoding.unbinned, stack=stack)

    @property
    def reconstructing(self) -> tuple["Model", View]:
        """The model whose visible units a reconstruction has, and the rows' view for them."""
        return (self.unbinned, "unbinned") if self.task == Reconstruction() else (self, "visible")

    @property
    def finetuning(self) -> Record | None:
        """The run of backpropagation that made the network, if there was one."""
        return self.network.record if self.network else None

    @property
    def top_method(self) -> str:
        """The --method with which the top layer was last trained."""
        record = self.up_down or self.record
        method = record.recipe.settings.get("method") if record else None
        return str(method[-1] if isinstance(method, list) and method else method)

    @property
    def task(self) -> Task | Reconstruction | None:
        """What the model predicts; None if it is only pretrained, without labels."""
        return self.network.task if self.network else self.labels.task if self.labels else None

    @property
    def recipe(self) -> Recipe | None:
        """The recipe of the last training run."""
        return self.records[-1].recipe if self.records else None

    @property
    def pretrainings(self) -> list[Record]:
        return [*self.record.earlier, self.record] if self.record else []

    @property
    def finetunings(self) -> list[Record]:
        return [each for each in (self.up_down, self.finetuning) if each]

    @property
    def records(self) -> list[Record]:
        """The record of every training run, oldest first."""
        return self.pretrainings + self.finetunings

    def was_trained_on(self, fingerprint: str) -> bool:
        return any(record.recipe.inputs.get("data") == fingerprint for record in self.records)

    def with_targets(self, data: Dataset) -> Dataset:
        """The data with the model's target columns marked, if it has them."""
        known = (each.targets for each in (self.network, self.labels) if each)
        schema = self.encoding.schema
        targets = next((targets for targets in known if targets.positions), schema.targets)
        return with_targets(conformed(data, schema), targets)

    def accept(
        self, data: Dataset, any_size: bool = False, times_needed: bool = True, **leniency: bool
    ) -> tuple[Dataset, RowStore]:
        """The data with its targets marked, and its rows as Encoding.apply gives them. What the
        stack alone answers, such as a score, needs no times."""
        data = self.with_targets(
            replace(data, content=data.content.clamped()) if any_size else data
        )
        encoding = self.encoding if times_needed else self.encoding.without_times
        return data, encoding.apply(data, **leniency)

    def stack_upwards(self, ramps: Ramps | None = None) -> list[NetworkLayer]:
        """The pretrained stack read as a feed-forward network, on the visible units or on ramps."""
        first, *upper = (layer.upwards() for layer in self.stack)
        if ramps:
            parameters = ramps.from_visible(self.encoding.codes, first.weight, first.bias)
            first = replace(first.with_parameters(*parameters), ramps=ramps)
        return [first, *upper]

    def unrolled(self) -> list[NetworkLayer]:
        """The pretrained stack as an autoencoder, whose output is the visible units' input."""
        first, *upper = self.stack
        decoder = [layer.downwards("binary") for layer in reversed(upper)]
        return [*self.stack_upwards(), *decoder, first.downwards("linear")]

    def require_dense(self, purpose: str) -> None:
        if self.architecture.filters:
            raise InputError(
                f"{purpose} is not defined for a stack with convolutions. Pretrain one without."
            )

    @property
    def has_energy(self) -> bool:
        """Whether the stack is a density, as `require_energy` demands."""
        try:
            self.require_energy("")
        except InputError:
            return False
        return True

    def require_energy(self, purpose: str) -> None:
        self.require_dense(purpose)
        if any(layer.spec.autoencoder for layer in self.stack):
            cause = "autoencoders have no energy. Pretrain without --method autoencoder"
        elif not (top := self.specs[-1]).binary_states:
            code = top.hidden_type
            cause = f"a {code} code is only for reconstruction. Pretrain without --code {code}"
        else:
            return
        raise InputError(f"{purpose} needs a stack of RBMs with binary hidden units: {cause}.")
