"""What a command or a function of the API is asked to do: all its options, typed and checked."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from dbncli.architecture import Architecture
from dbncli.errors import InputError
from dbncli.hidden_types import HIDDEN_TYPES
from dbncli.settings.metrics import METRICS
from dbncli.settings.option import Option, Settings, group
from dbncli.settings.reading import (
    Holdout,
    InMemory,
    ReadSettings,
    TrainingReadSettings,
    parse_unlabelled,
    parse_validation,
    per_row_option,
)
from dbncli.settings.training import (
    UP_DOWN_ONLY,
    EncodingSettings,
    FinetuneSettings,
    LayerSettings,
    PerLayer,
    RunSettings,
)

if TYPE_CHECKING:
    from dbncli.arrays import Array

SWEEPS, SWEEPS_AFTER_CD = 2000, 500  # the default Gibbs sweeps for a sample

_THREADS = Option(int, "Threads to use; never changes the result.", 1, usual="this job's cores")
# The names of fine-tuning's options in cross-validation. Those that pretraining has get a prefix.
_FINETUNING_NAMES = {
    name: f"finetune_{name}" if name in LayerSettings.options() else name
    for name in FinetuneSettings.options()
    if name not in ("from_scratch", *UP_DOWN_ONLY)
}


@dataclass(frozen=True)
class TrainingRequest(Settings):
    """What pretraining, fine-tuning and cross-validation have in common."""

    reading: TrainingReadSettings = group(TrainingReadSettings)
    validation: Holdout | str | InMemory = Option(
        str,
        "Rows to hold out; last:0.1 for the end, 0 for none.",
        metavar="FILE|FRACTION",
        usual="a tenth, up to 3,000",
        parse=parse_validation,
    ).field(Holdout())
    validation_labels: "str | Array | None" = per_row_option(
        "As --labels, for a --validation file."
    )
    run: RunSettings = group(RunSettings)
    threads: int | None = _THREADS.field()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.validation_labels is not None and isinstance(self.validation, Holdout):
            raise InputError("--validation-labels needs a file in --validation.")
        if self.reading.spectrum and not self.reading.window:
            raise InputError("--spectrum needs --window.")


@dataclass(frozen=True)
class PretrainRequest(TrainingRequest):
    layers: Architecture | None = Option(
        str,
        "The number of input columns (or auto), then each hidden layer: 500, or conv32x5,pool2.",
        metavar="SIZES",
        parse=Architecture.parse,
    ).field()
    joint_labels: bool = Option(bool, "Put the labels beside the top RBM's input.").field(False)
    code: str = Option(str, "The top layer's hidden units.", choices=(*HIDDEN_TYPES,)).field(
        "binary"
    )
    columns: EncodingSettings = group(EncodingSettings)
    pretraining: PerLayer = group(PerLayer)


@dataclass(frozen=True)
class FinetuneRequest(TrainingRequest):
    unlabelled: str | InMemory | None = Option(
        str,
        "More rows to learn from; any labels in them are not read.",
        metavar="FILE",
        parse=parse_unlabelled,
    ).field()
    finetuning: FinetuneSettings = group(FinetuneSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.unlabelled is not None and self.finetuning.task in ("autoencode", "generate"):
            raise InputError(
                f"--unlabelled is not for --task {self.finetuning.task}: give those rows as DATA."
            )
        if self.unlabelled is not None and self.finetuning.consistency == 0:
            raise InputError("--unlabelled does nothing under --consistency 0.")


@dataclass(frozen=True)
class CrossValidationRequest(TrainingRequest):
    validation_labels: None = None  # no option here, since each fold holds out rows of its own
    layers: tuple[Architecture, ...] = Option(
        str,
        "As in pretrain; give it several times to compare.",
        metavar="SIZES",
        parse=Architecture.parse,
        repeated=True,
    ).field(())
    folds: int = Option(int, "The number of folds.", 2, metavar="K").field(5)
    ordered: bool = Option(bool, "Make contiguous folds, for rows in time order.").field(False)
    metric: str | None = Option(
        str,
        f"What to report and choose the best by: {', '.join(METRICS)}.",
        choices=(*METRICS,),
        metavar="NAME",
        usual="accuracy, choosing by log_loss; or r2",
    ).field()
    columns: EncodingSettings = group(EncodingSettings)
    pretraining: PerLayer = group(PerLayer)
    finetuning: FinetuneSettings = group(FinetuneSettings, _FINETUNING_NAMES)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.layers:
            raise InputError("Give the layers' sizes, such as --layers auto,500,200.")
        if not isinstance(self.validation, Holdout):
            raise InputError("crossvalidate takes a fraction in --validation.")
        if self.metric == "interval_coverage" and self.validation.fraction == 0:
            raise InputError("Intervals need held-out rows: leave --validation 0 out.")
        if self.finetuning.task in ("autoencode", "generate"):
            raise InputError("crossvalidate measures predictions: --task classify or regress.")


@dataclass(frozen=True)
class RowsRequest(Settings):
    """Running a model on rows. Predicting, scoring and inspecting need no more than this."""

    reading: ReadSettings = group(ReadSettings)
    threads: int | None = _THREADS.field()


@dataclass(frozen=True)
class PredictRequest(RowsRequest):
    interval: float | None = Option(
        float,
        "Add lower and upper, which hold this share of a regression's targets, such as 0.9.",
        metavar="LEVEL",
    ).field()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.interval is not None and not 0 < self.interval < 1:
            raise InputError(
                f"--interval must be between 0 and 1, such as 0.9, not {self.interval:g}."
            )


@dataclass(frozen=True)
class TransformRequest(RowsRequest):
    layer: int | None = Option(int, "A hidden layer, from 1.", usual="the top").field()


@dataclass(frozen=True)
class ExplainRequest(RowsRequest):
    of: str | None = Option(
        str,
        "What to divide among the columns.",
        choices=("prediction", "score"),
        usual="the prediction, if the model makes one",
    ).field()
    summary: bool = Option(bool, "Write each column's importance over the rows.").field(False)


@dataclass(frozen=True)
class EvaluateRequest(RowsRequest):
    likelihood: bool = Option(bool, "Add the log-likelihood of the pretrained stack.").field(False)
    ais_steps: int | None = Option(
        int,
        "Temperatures to anneal through, each way, for --likelihood.",
        2,
        10**7,
        usual="up to a minute's work",
    ).field()
    run: RunSettings = group(RunSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ais_steps and not self.likelihood:
            raise InputError("--ais-steps does nothing without --likelihood.")


@dataclass(frozen=True)
class ImputeRequest(RowsRequest):
    draw: bool = Option(bool, "Sample each cell, instead of its mean or mode.").field(False)
    run: RunSettings = group(RunSettings)


@dataclass(frozen=True)
class SampleRequest(Settings):
    n: int = Option(int, "Rows to draw.", 1, 10**9).field(100)
    gibbs_steps: int | None = Option(
        int,
        "Sweeps of each row's own chain.",
        2,
        10**7,
        usual=f"{SWEEPS}; {SWEEPS_AFTER_CD} if CD trained the top",
    ).field()
    mean: bool = Option(bool, "Give the last step's means, without their noise.").field(False)
    label: str | None = Option(
        str, "Draw only this class; needs --joint-labels.", metavar="CLASS", parse=str
    ).field()
    run: RunSettings = group(RunSettings)
    threads: int | None = _THREADS.field()
