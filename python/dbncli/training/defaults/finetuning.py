"""Defaults for fine-tuning."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from dbncli.encoding.binary import Pixels
from dbncli.encoding.codes import Code
from dbncli.encoding.encoding import Encoding
from dbncli.encoding.real import Counts
from dbncli.errors import InputError
from dbncli.model.model import Model
from dbncli.model.network import ADVERSARY_COST, RAMP_COST, TRAINING_COST
from dbncli.model.tasks import Classes, Quantities, Task
from dbncli.settings.training import UP_DOWN_ONLY, FinetuneSettings, LayerSettings
from dbncli.training.defaults import regimes
from dbncli.training.defaults.few_labels import Evidence, adversary_for, restraint_for
from dbncli.training.defaults.layers import for_rbm
from dbncli.training.defaults.regimes import AdamRegime
from dbncli.training.defaults.resolved import (
    ResolvedBackpropagation,
    ResolvedSupervised,
    ResolvedUpDown,
)
from dbncli.training.defaults.rules import (
    batch_size_for,
    between,
    epochs_for,
    filled,
    filled_for_adam,
    momentum_for,
    needs_centering,
    refuse,
    wideness,
)

# With fewer labelled rows, a tenth of them picks an epoch worse than the last, and training
# misses them. A class says less about a row than a quantity does.
FEWEST_ROWS_TO_VALIDATE = {Classes: 2000, Quantities: 1000}
_FEWEST_ROWS_FOR_FOLDS, _FEWEST_ROWS_FOR_FOLDS_OF_A_TABLE = 100, 12
_SUPERVISED_ONLY = ("class_weight", "label_smoothing", "members", "consistency")
_MOST_MEMBERS = 6
_MOST_PLAIN_CODES = 256
_LABELLED_BESIDE_OTHERS = 32  # rows in a batch, where those without labels are far more


def takes_ramps(encoding: Encoding) -> bool:
    """Whether the network's first layer takes a table's codes, and learns a gain for each. Many
    plain units, such as words or a spectrum, are faster in a dense layer."""
    plain = encoding.codes.count(Code())
    needed = any(code.knots for code in encoding.codes)
    return needed or (encoding.codebook is not None and plain <= _MOST_PLAIN_CODES)


def may_be_adversarial(given: FinetuneSettings, model: Model, unlabelled: int) -> bool:
    """Whether to train adversarially, if the labels turn out to follow the rows' neighbourhoods.
    Without unlabelled rows, it pays only for a dense network on images."""
    if takes_ramps(model.encoding) and not any(code.knots for code in model.encoding.codes):
        return False  # Categories cannot be moved a little.
    if given.consistency is not None:
        return given.consistency > 0
    return unlabelled > 0 or (
        not model.architecture.filters
        and wideness(model.encoding) == 1
        and bool(model.encoding.pixels)
    )


def members_for(given: FinetuneSettings, evidence: Evidence, model: Model) -> int:
    """As many as the regime's work pays for, in a run of the default length. Two would lose more
    by holding out a fifth of the rows than they gain."""
    if given.members:
        return given.members
    regime = _supervised_regime(model)
    weights = [spec.connections for spec in model.specs]
    if regime is regimes.SUPERVISED_TABLE:
        weights[0] = RAMP_COST * len(model.encoding.codes) * model.sizes[1]
    updates = regime.updates(evidence.labelled + evidence.trusted_rows(given.consistency))
    work = updates * TRAINING_COST * sum(weights) * regime.batch_size
    work *= ADVERSARY_COST if evidence.trust(given.consistency) else 1
    affordable = int(regime.ensemble_work / work)
    return min(affordable, _MOST_MEMBERS) if affordable > 2 else 1


def wants_folds(rows: int, model: Model, task: Task, members: int) -> bool:
    """Whether each member should hold out a fold. A network on a table has no dropout, and ends up
    far too sure of itself unless some rows are held out, however few."""
    if not takes_ramps(model.encoding):
        return members > 1 and rows >= _FEWEST_ROWS_FOR_FOLDS
    is_small = rows < FEWEST_ROWS_TO_VALIDATE[type(task)]
    return (members > 1 or is_small) and rows >= _FEWEST_ROWS_FOR_FOLDS_OF_A_TABLE


def _supervised_regime(model: Model) -> AdamRegime:
    if model.architecture.filters:
        return regimes.SUPERVISED_CONVOLUTION
    return regimes.SUPERVISED_TABLE if takes_ramps(model.encoding) else regimes.SUPERVISED


def for_finetuning(
    given: FinetuneSettings, rows: int, model: Model, task: Task, members: int, evidence: Evidence
) -> ResolvedSupervised:
    """`rows` are the labelled ones that are trained on."""
    classify = isinstance(task, Classes)
    refuse(given, "backpropagation", *UP_DOWN_ONLY)
    if not classify and (given.class_weight != "none" or given.label_smoothing):
        raise InputError(
            "--class-weight and --label-smoothing are for classes, but this is a regression. "
            "Drop them, or add --task classify."
        )
    convolved, narrowest = bool(model.architecture.filters), min(model.sizes[1:])
    regime, fan_in = _supervised_regime(model), model.fan_in
    if table := regime is regimes.SUPERVISED_TABLE:
        fan_in = max(len(model.encoding.codes), *model.sizes[1:])
    # Pixels and words are redundant enough to do without some; a table's columns are not.
    redundant = isinstance(model.encoding.parts[0], Pixels | Counts) and not (convolved or table)
    wide = regimes.WIDE.share(model.sizes[0]) if redundant else 0
    blend = regimes.FEW_OF_A_TABLE if table else regimes.FEW
    few = 0 if given.from_scratch else blend.share(evidence.labelled)
    trusted = evidence.trusted_rows(given.consistency)
    largest = max(_LABELLED_BESIDE_OTHERS, round(regime.batch_size * rows / (rows + trusted)))
    settings = filled_for_adam(
        ResolvedSupervised,
        given,
        replace(regime, batch_size=largest),
        rows,
        fan_in,
        trusted,
        members=members,
        regime=blend.title(regime, few) if few >= 0.5 else regimes.WIDE.title(regime, wide),
        task="classify" if classify else "regress",
        # Dropout needs units to spare. On a table, the gains and the ensemble do its work.
        dropout=0.0
        if table
        else float(np.interp(narrowest, (32, 64, 128, 200), (0, 0.1, 0.1, 0.2))),
        input_dropout=0.2 * wide,
        label_smoothing=0.05 * evidence.balance if classify and not table else 0.0,
        weight_decay=(1 - few) * regime.decay(rows),  # which would pull the weights to 0
        consistency=float(evidence.trust(None) > 0),
    )
    updates = settings.epochs * math.ceil(rows / settings.batch_size)
    if few:  # Alone, the output layer can have the rate for its own width.
        pace = regime.rate(model.sizes[-1]) / regime.rate(fan_in)
        settings = replace(
            settings, restraint=restraint_for(few, rows + trusted, evidence.classes, updates, pace)
        )
    adversary = adversary_for(evidence, given.consistency, regime.unlabelled_batch, updates)
    if given.class_weight == "balanced":  # which asks for other shares than the rows have
        adversary = replace(adversary, shares=())
    return replace(settings, adversary=adversary)


def for_autoencoding(given: FinetuneSettings, rows: int, model: Model) -> ResolvedBackpropagation:
    refuse(given, "--task autoencode", *UP_DOWN_ONLY, *_SUPERVISED_ONLY)
    defaults: dict[str, Any] = {"task": "autoencode", "dropout": 0.0, "input_dropout": 0.0}
    return filled_for_adam(
        ResolvedBackpropagation, given, regimes.AUTOENCODER, rows, max(model.sizes), **defaults
    )


def for_up_down(given: FinetuneSettings, rows: int, model: Model) -> ResolvedUpDown:
    refuse(given, "--task generate", *_SUPERVISED_ONLY, "dropout", "input_dropout", "from_scratch")
    encoding, method = model.encoding, given.method or ("cd" if model.labels else "pcd")
    regime = regimes.UP_DOWN_CD if method == "cd" else regimes.UP_DOWN_PCD
    batch_size = batch_size_for(given.batch_size, rows, regime.batch_size)
    # The first layer's share of the rate must be no more than it would get in pretraining.
    by_pcd = LayerSettings(method="pcd", init="random", batch_size=batch_size)
    first = for_rbm(
        by_pcd, rows, encoding.unit_groups(), model.sizes[1], encoding, regimes.PERSISTENT
    )
    wide = wideness(encoding) if method == "cd" else 0
    return filled(
        ResolvedUpDown,
        replace(given, batch_size=batch_size, method=method),
        regime=regimes.WIDE.title(regime, wide),
        task="generate",
        epochs=epochs_for(regime.updates(rows), rows, batch_size),
        learning_rate=min(between(*regime.rates, wide), first.learning_rate / regime.lower_share),
        lower_share=regime.lower_share,
        weight_decay=first.weight_decay,
        momentum=momentum_for(method),
        gibbs_steps=regime.gibbs_steps,
        centering=needs_centering(encoding, method),
    )
