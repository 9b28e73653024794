"""Resolved settings: what training uses, once the defaults have filled in what was not given.

Fields have the names of the options in `dbncli.settings`, which says what they mean.
"""

from dataclasses import dataclass, fields
from typing import Any

from dbncli.settings.training import FinetuneSettings, LayerSettings


@dataclass(frozen=True, kw_only=True)
class Resolved:
    """The settings that every stage of training has."""

    regime: str  # the name of the row in the table of defaults
    epochs: int
    batch_size: int
    learning_rate: float
    schedule: str
    weight_decay: float


@dataclass(frozen=True, kw_only=True)
class ResolvedLayer(Resolved):
    """The settings for pretraining one layer. A setting that its method does not use keeps the
    value here."""

    method: str
    init: str
    init_std: float
    sparsity_target: float
    sparsity_cost: float = 0.0
    chains: int = 0
    temperatures: int = 1
    gibbs_steps: int = 1
    momentum: float = 0.0
    centering: str = "off"
    average: float = 0.0
    dropout: float = 0.0

    def recorded(self) -> dict[str, Any]:
        """Return the settings as a model stores them, with None for those that are not used."""
        return {"regime": self.regime} | {
            f.name: None if f.name in UNUSED_BY[self.method] else getattr(self, f.name)
            for f in fields(LayerSettings)
        }


RBM_ONLY = ("gibbs_steps", "momentum", "centering", "average", "sparsity_cost")
UNUSED_BY = {
    "cd": ("dropout", "temperatures", "chains"),
    "pcd": ("dropout", "temperatures"),
    "pt": ("dropout",),
    "autoencoder": ("temperatures", "chains", *RBM_ONLY),
}


@dataclass(frozen=True, kw_only=True)
class ResolvedFinetuning(Resolved):
    task: str

    def recorded(self, given: FinetuneSettings) -> dict[str, Any]:
        """Return the settings as a model stores them. Those of other tasks stay as given."""
        settings = {name: getattr(self, name, value) for name, value in vars(given).items()}
        return {"regime": self.regime} | settings


@dataclass(frozen=True, kw_only=True)
class ResolvedBackpropagation(ResolvedFinetuning):
    from_scratch: bool
    dropout: float
    input_dropout: float


@dataclass(frozen=True)
class Restraint:
    """What keeps a network near its pretrained weights: see cpp/network/backpropagation.h."""

    share: float = 0  # how far it applies, from 0 to 1
    freedom: float = 1  # of the stack, from 0 to 1; it multiplies its rate, and its gains' penalty
    head_steps: int = 0
    head_pace: float = 1
    head_pull: float = 0
    stack_pull: float = 0


@dataclass(frozen=True)
class Adversary:
    """Adversarial training, which cpp/network/adversary.h describes. The step 0 means none."""

    step: float = 0
    consistency: float = 0  # the weight of the unlabelled rows' loss
    growth: float = 0
    batch_size: int = 0  # of unlabelled rows
    shares: tuple[float, ...] = ()  # that the classes should keep among those


@dataclass(frozen=True, kw_only=True)
class ResolvedSupervised(ResolvedBackpropagation):
    class_weight: str
    label_smoothing: float
    members: int
    consistency: float
    restraint: Restraint = Restraint()
    adversary: Adversary = Adversary()


@dataclass(frozen=True, kw_only=True)
class ResolvedUpDown(ResolvedFinetuning):
    method: str  # by which the top RBM learns, as are the next three
    gibbs_steps: int
    momentum: float
    centering: bool
    lower_share: float  # the lower layers' rate, as a share of the top RBM's
