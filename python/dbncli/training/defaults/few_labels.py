"""Defaults that follow the labels: how far to trust rows without them, and how near to keep a
network to its pretrained weights."""

import math
from dataclasses import dataclass

import numpy as np

from dbncli.training.defaults.resolved import Adversary, Restraint

_AGREEMENT_FOR_TRUST = (0.4, 0.9)  # none up to the first, and all from the second
_LEAST_TRUST = 0.25  # if adversarial training is used at all
# The agreement at which it pays, where next to no rows have labels and where half or more do.
# Moving labelled rows across a true border costs more as the labels say more.
_AGREEMENT_NEEDED = (0.4, 0.8)
_LABELS_TO_HOLD_A_CLASS = 50  # with fewer for each, classes are kept to their shares
# Labels were not drawn at random if their shares and the unlabelled rows' differ by more in all, or
# if a class has a smaller part of its share among those.
_MOST_SHIFT, _LEAST_PART = 0.2, 0.25
_STEP = 0.25  # under full trust, as a share of the distance between neighbours
_GROWTH = 0.3  # the share of the updates over which the step grows to its full length
_HEAD_SHARE = 0.1  # of the updates, in which the output layer learns alone
_HEAD_PULL = 1  # over the rows, as in the usual logistic or ridge regression
_STACK_PULL = 0.1  # the same for the stack, once it is free
_LABELS_FOR_FREEDOM = 17  # in each class: with so many, the stack is half free


@dataclass(frozen=True)
class Neighbourhood:
    spacing: float = 0  # the median distance from a row to the nearest different one in a sample
    agreement: float = 0  # of neighbours' labels: 0 if as by chance, and 1 if always
    rows: int = 1  # on which the agreement was measured
    shares: tuple[float, ...] = ()  # of the unlabelled rows, by their nearest label's class


@dataclass(frozen=True)
class Evidence:
    """What fine-tuning has to learn from."""

    labelled: int
    class_counts: tuple[int, ...] = ()  # of the labelled rows; none for a regression
    unlabelled: int = 0
    neighbourhood: Neighbourhood = Neighbourhood()

    @property
    def classes(self) -> int:
        return max(1, len(self.class_counts))

    @property
    def balance(self) -> float:
        """The rarest class's share of the labelled rows, over an equal share."""
        return min(self.class_counts) * self.classes / self.labelled

    @property
    def doubt(self) -> float:
        """What is taken off the agreement: its standard error, and more where each class has so few
        labels that they may all lie in one corner of it."""
        return 0.5 / math.sqrt(self.neighbourhood.rows) + 2 * (self.classes / self.labelled) ** 2

    def trust(self, consistency: float | None) -> float:
        """How far adversarial training is used, from 0 to 1, given any --consistency."""
        agreement = self.neighbourhood.agreement - self.doubt
        labelled_share = self.labelled / (self.labelled + self.unlabelled)
        needed = np.interp(math.sqrt(2 * labelled_share), (0, 1), _AGREEMENT_NEEDED)
        used = agreement >= needed if consistency is None else consistency > 0
        if not (used and self.neighbourhood.spacing):
            return 0
        return max(float(np.interp(agreement, _AGREEMENT_FOR_TRUST, (0, 1))) ** 2, _LEAST_TRUST)

    def trusted_rows(self, consistency: float | None) -> float:
        """The unlabelled rows count for as much as they are trusted."""
        return self.trust(consistency) * self.unlabelled


def adversary_for(
    evidence: Evidence, consistency: float | None, batch_size: int, updates: int
) -> Adversary:
    """`batch_size` is the most unlabelled rows in an update. If they are fewer than the labelled
    ones, they take a smaller part of each update, and of its loss."""
    if not (trust := evidence.trust(consistency)):
        return Adversary()
    share = min(1, evidence.unlabelled / evidence.labelled)
    return Adversary(
        step=_STEP * trust * evidence.neighbourhood.spacing,
        consistency=(consistency or 1) * share,
        growth=_GROWTH * updates,
        batch_size=min(evidence.unlabelled, math.ceil(batch_size * share)),
        shares=_shares_to_keep(evidence),
    )


def _shares_to_keep(evidence: Evidence) -> tuple[float, ...]:
    """The classes' shares of the labels, if those seem to be a random draw. They are moved towards
    equal shares as far as chance explains their differences (James and Stein)."""
    counts, found = np.array(evidence.class_counts), np.array(evidence.neighbourhood.shares)
    if not len(found) or counts.mean() >= _LABELS_TO_HOLD_A_CLASS:
        return ()
    shares = counts / counts.sum()
    if np.abs(found - shares).sum() / 2 > _MOST_SHIFT or np.any(found < _LEAST_PART * shares):
        return ()
    chi_squared, degrees = counts.var() * len(counts) / counts.mean(), len(counts) - 1
    by_chance = degrees + math.sqrt(2 * degrees)  # its mean, and one deviation
    real = 1 - by_chance / max(chi_squared, by_chance)
    return tuple((real * shares + (1 - real) / len(counts)).tolist())


def restraint_for(
    share: float, rows: float, classes: int, updates: int, head_pace: float
) -> Restraint:
    """`rows` are those with labels, and the trusted others. The pulls are those of normal priors
    around the first weights, so they count for less as rows grow in number. With only a few labels
    a class, the stack all but stays as it is."""
    per_class = rows / classes
    freedom = per_class**2 / (per_class**2 + _LABELS_FOR_FREEDOM**2)
    return Restraint(
        share=share,
        freedom=freedom**share,
        head_steps=round(share * _HEAD_SHARE * updates),
        head_pace=head_pace,
        head_pull=share * _HEAD_PULL / rows,
        stack_pull=share * _STACK_PULL / freedom / rows,
    )
