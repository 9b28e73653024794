"""Defaults for fine-tuning."""

import math
from dataclasses import replace

from dbncli.encoding.binary import Pixels
from dbncli.encoding.real import Counts
from dbncli.errors import InputError
from dbncli.model.model import Model
from dbncli.model.tasks import Classes, Quantities, Task
from dbncli.settings import UP_DOWN_ONLY, FinetuneSettings, LayerSettings
from dbncli.training.defaults.layers import Place, for_rbm
from dbncli.training.defaults.rules import (
    WIDE,
    batch_size_for,
    epochs_for,
    filled,
    is_plain,
    momentum_for,
    refuse,
)
from dbncli.training.run.resolved import ResolvedBackpropagation, ResolvedSupervised, ResolvedUpDown

# Of up-down's rate, for the layers below the top. Under CD the top RBM takes far longer steps.
LOWER_SHARES = {"cd": 0.02, "pcd": 1.0}

# With fewer labelled rows, a tenth of them picks an epoch worse than the last, and is missed.
# A class says less about a row than a quantity does.
FEWEST_ROWS_TO_VALIDATE = {Classes: 2000, Quantities: 1000}


def for_finetuning(
    given: FinetuneSettings, rows: int, model: Model, task: Task
) -> ResolvedSupervised:
    classify = isinstance(task, Classes)
    refuse(given, "backpropagation", *UP_DOWN_ONLY)
    if not classify and (given.class_weight != "none" or given.label_smoothing):
        raise InputError(
            "--class-weight and --label-smoothing are for classes, but this is a regression. "
            "Drop them, or add --task classify."
        )
    batch_size = batch_size_for(given.batch_size, rows, 128)
    sizes, narrowest = model.sizes, min(model.sizes[1:])
    # Pixels and words are redundant enough to do without some; a table's columns are not.
    redundant = sizes[0] >= WIDE and isinstance(model.encoding.parts[0], Pixels | Counts)
    convolved = bool(model.architecture.filters)
    return filled(
        ResolvedSupervised,
        replace(given, batch_size=batch_size),
        task="classify" if classify else "regress",
        epochs=epochs_for(max(5000, 75 * math.sqrt(rows)), rows, batch_size),
        # Adam moves every weight by about the rate, so a unit's input moves by its fan-in times it.
        learning_rate=min(0.02, (5 if convolved else 2) / model.fan_in),
        # A prior on the weights counts for less as rows grow in number.
        weight_decay=min(0.2, max(0.01, 60 / rows)),
        # Dropout needs units to spare.
        dropout=0.2 if narrowest >= WIDE else 0.1 if narrowest >= 64 else 0.0,
        input_dropout=0.2 if redundant and not convolved else 0.0,
        label_smoothing=0.05 if classify else 0.0,
    )


def for_autoencoding(given: FinetuneSettings, rows: int, model: Model) -> ResolvedBackpropagation:
    refuse(given, "--task autoencode", *UP_DOWN_ONLY, "class_weight", "label_smoothing")
    batch_size = batch_size_for(given.batch_size, rows, 128)
    return filled(
        ResolvedBackpropagation,
        replace(given, batch_size=batch_size),
        task="autoencode",
        epochs=epochs_for(max(5000, 150 * math.sqrt(rows)), rows, batch_size),
        learning_rate=min(0.01, 2 / max(model.sizes)),
        weight_decay=0.01,
        dropout=0.0,
        input_dropout=0.0,
    )


def for_up_down(given: FinetuneSettings, rows: int, model: Model) -> ResolvedUpDown:
    others = ("class_weight", "label_smoothing", "dropout", "input_dropout", "from_scratch")
    refuse(given, "--task generate", *others)
    batch_size = batch_size_for(given.batch_size, rows, 100)
    first = LayerSettings(method="pcd", init="random", batch_size=batch_size)
    pretraining = for_rbm(
        first, rows, model.encoding.unit_groups(), model.sizes[1], model.encoding, Place()
    )
    method = given.method or ("cd" if model.labels else "pcd")
    return filled(
        ResolvedUpDown,
        replace(given, batch_size=batch_size, method=method),
        task="generate",
        centering=not is_plain(model.encoding, method),
        lower_share=LOWER_SHARES[method],
        epochs=epochs_for(max(4000, 100 * math.sqrt(rows)), rows, batch_size),
        # The first layer must bear its share of the rate.
        learning_rate=min(
            0.1 if is_plain(model.encoding, method) else 0.02,
            pretraining.learning_rate / LOWER_SHARES[method],
        ),
        weight_decay=pretraining.weight_decay,
        momentum=momentum_for(method),
        gibbs_steps=10 if method == "cd" else 1,
    )
