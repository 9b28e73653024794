"""The table of defaults. `python docs/make_defaults.py` writes it into the manual."""

import math
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Regime:
    name: str
    when: str
    reason: str
    batch_size: int = 100  # the largest; a batch is a tenth of the rows, and at least 16
    # The updates for each square root of the rows, and the fewest. So a small table gets enough
    # updates to learn, and a huge one does not get hundreds of passes.
    length: tuple[int, int]
    weight_decay: tuple[float, float]  # the least, for plenty of rows, and the most

    def updates(self, rows: float) -> float:
        return max(self.length[0] * math.sqrt(rows), self.length[1])

    def bounded_decay(self, wanted: float) -> float:
        return min(max(self.weight_decay[0], wanted), self.weight_decay[1])


@dataclass(frozen=True, kw_only=True)
class RbmRegime(Regime):
    slowdown: float = 1  # divides the rate of the visible units
    average: float = 0.0


@dataclass(frozen=True, kw_only=True)
class AdamRegime(Regime):
    batch_size: int = 128
    # Adam moves every weight by about the rate, so the rate is `step` over a layer's width.
    step: float
    highest_rate: float = 0.02
    fewest_batches: int = 10  # in an epoch
    unlabelled_batch: int = 64  # the most rows without labels in an update
    decay_rows: float = 60  # the weight decay is this over the rows, within its bounds
    ensemble_work: float = 2e12  # what all members together may cost; 5e11 is about a second

    def rate(self, width: int) -> float:
        return min(self.highest_rate, self.step / width)

    def decay(self, rows: int) -> float:
        return self.bounded_decay(self.decay_rows / rows)


@dataclass(frozen=True, kw_only=True)
class UpDownRegime(Regime):
    rates: tuple[float, float]  # of the top RBM: the usual one, and that for wide inputs
    lower_share: float  # the lower layers' rate, as a share of the top RBM's
    gibbs_steps: int


FEATURES = RbmRegime(
    name="features",
    when="an RBM trained by CD",
    reason="CD makes good features quickly",
    length=(50, 2000),
    weight_decay=(2e-4, 2e-4),
)
LINEAR_CODE = RbmRegime(
    name="linear-code",
    when="a top RBM whose `--code` is not binary",
    reason="unbounded hidden units overshoot at the rate of binary ones",
    length=(50, 2000),
    weight_decay=(2e-4, 2e-4),
    slowdown=20,
)
PERSISTENT = RbmRegime(
    name="persistent",
    when="persistent chains next to a CD layer, as at the top of a default stack",
    reason="chains need less momentum than CD, and so more updates",
    length=(100, 4000),
    weight_decay=(2e-5, 2e-4),
)
DENSITY = RbmRegime(
    name="density",
    when="persistent chains in this layer and its neighbours, as in a lone RBM",
    reason="likelihood gains long after features settle, and averaging steadies the modes' masses",
    length=(400, 16000),
    weight_decay=(2e-5, 2e-3),
    average=0.2,
)
TIED = RbmRegime(
    name="tied",
    when="a layer that starts as the transpose of the one below",
    reason="it starts out good, and long steps would undo that",
    length=(75, 3000),
    weight_decay=DENSITY.weight_decay,
    slowdown=5,
    average=DENSITY.average,
)
CONVOLUTION = RbmRegime(
    name="convolution",
    when="a [convolutional layer](convolution.md#defaults), which has its own rate",
    reason="each row shows a filter many patches, so small batches and few epochs are enough",
    batch_size=32,
    length=(15, 2000),
    weight_decay=(2e-4, 2e-4),
)
DENOISING = AdamRegime(
    name="denoising",
    when="`pretrain --method autoencoder`",
    reason="an exact gradient needs fewer updates than a sampled one",
    length=(25, 2000),
    weight_decay=(0.01, 0.01),
    step=4,
)
SUPERVISED = AdamRegime(
    name="supervised",
    when="classifying or regressing with a dense stack",
    reason="a prior on the weights counts for less as rows grow in number",
    length=(75, 5000),
    weight_decay=(0.01, 0.2),
    step=2,
    unlabelled_batch=128,
)
SUPERVISED_TABLE = AdamRegime(
    name="supervised-table",
    when="the same, on a table's bins and categories",
    reason="several short runs, averaged, beat one long one",
    length=(35, 2000),
    weight_decay=(0.01, 0.12),
    step=2.8,
    fewest_batches=4,
    decay_rows=2000,
    ensemble_work=2e13,
)
SUPERVISED_CONVOLUTION = AdamRegime(
    name="supervised-convolution",
    when="the same, with convolutions",
    reason="the dense layer above the filters is so wide that the usual rate is too low",
    length=SUPERVISED.length,
    weight_decay=SUPERVISED.weight_decay,
    step=5,
    ensemble_work=0,
)
AUTOENCODER = AdamRegime(
    name="autoencoder",
    when="`--task autoencode`",
    reason="the unrolled stack is twice as deep, so it takes more and shorter steps",
    length=(150, 5000),
    weight_decay=(0.01, 0.01),
    step=2,
    highest_rate=0.01,
)
UP_DOWN_CD = UpDownRegime(
    name="up-down-cd",
    when="`--task generate` with labels, or with `--method cd`",
    reason="a top RBM that learns by CD, far faster than the layers below, classifies well",
    length=(100, 4000),
    weight_decay=PERSISTENT.weight_decay,
    rates=(0.02, 0.1),
    lower_share=0.02,
    gibbs_steps=10,
)
UP_DOWN_PCD = UpDownRegime(
    name="up-down-pcd",
    when="`--task generate` without labels, or with `--method pcd`",
    reason="persistent chains make the better density",
    length=(100, 4000),
    weight_decay=PERSISTENT.weight_decay,
    rates=(0.02, 0.02),
    lower_share=1.0,
    gibbs_steps=1,
)


@dataclass(frozen=True)
class Blend:
    """A variant of a regime, which takes effect by degrees over a range of sizes."""

    name: str
    when: str
    reason: str
    none_at: float
    full_at: float

    def share(self, size: float) -> float:
        """Return how far the variant applies, from 0 to 1, by the logarithm of the size."""
        position = math.log(max(size, 1) / self.none_at) / math.log(self.full_at / self.none_at)
        return min(1, max(0, position))

    def title(self, regime: Regime, share: float) -> str:
        """Name the regime, or its variant if that is nearer."""
        return f"{self.name}-{regime.name}" if share >= 0.5 else regime.name


WIDE = Blend(
    "wide",
    "binary input columns",
    "many inputs are redundant: CD bears a higher rate, and a network can do without some",
    none_at=128,
    full_at=320,
)
SMALL = Blend(
    "small",
    "weights in a layer with persistent chains",
    "further sweeps cost little, and let the chains keep up with a higher rate",
    none_at=60_000,
    full_at=20_000,
)
LABELLED = Blend(
    "labelled",
    "binary input columns, for a top RBM under `--joint-labels` that is not a density",
    "labels are few among many units: they need longer steps, and bear less decay",
    WIDE.none_at,
    WIDE.full_at,
)
FEW = Blend(
    "few",
    "labelled rows, unless `--from-scratch`",
    "[few labels](few-labels.md) cannot teach again what pretraining learned",
    none_at=2000,
    full_at=500,
)
FEW_OF_A_TABLE = Blend(
    "few",
    "the same, in `supervised-table`",
    "a table's network has fewer weights, and fewer labels suffice to teach them",
    none_at=700,
    full_at=400,
)
