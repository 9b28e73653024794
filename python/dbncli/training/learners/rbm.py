"""Training one RBM, and watching how it goes."""

import math
from collections.abc import Callable

import numpy as np

from dbncli.arrays import Array, Floats, RowNumbers
from dbncli.encoding.rows import RowStore, whole
from dbncli.generative.streams import Stream
from dbncli.model.layer import Layer, stuck_units
from dbncli.model.model import Figures
from dbncli.system.native import core
from dbncli.training.defaults.resolved import ResolvedLayer
from dbncli.training.run.checkpoint import State, flattened, shaped_like
from dbncli.training.run.examples import MONITORED_ROWS, monitored
from dbncli.training.run.plan import Plan
from dbncli.training.run.share import Share

_FRESH_CHAINS = 64
_FRESH_SWEEPS = 20
_SHARE_FOR_GAPS, _FEWEST_GAPS = 1 / 50, 12


def work_per_update(weights: int, batch_size: int, sweeps: int) -> float:
    """Estimate an update's cost, in multiplications. `sweeps` counts the Gibbs sweeps of all
    chains together. Stepping the weights costs about as much as 40 rows do."""
    return float(weights * (3 * batch_size + 2 * sweeps + 40))


class RbmLearner:
    best_epoch: int | None = None  # an RBM keeps its last epoch, or an average
    rounds_per_update = members = 1

    def __init__(
        self,
        layer: Layer,
        rows: RowStore,
        held_out: Floats,
        settings: ResolvedLayer,
        plan: Plan,
        share: Share,
    ) -> None:
        self._layer, self._rows, self._settings, self._plan = layer, rows, settings, plan
        self._rbm = layer.rbm()
        self._seen, self._held_out = (
            rows.take(monitored(plan.weighted_rows(plan.generator(0)), [layer.spec])),
            whole(held_out),
        )
        sweeps, chains = settings.gibbs_steps, share.ranks.part_of(settings.chains)
        self._rule = core.ContrastiveDivergence(
            self._rbm,
            core.LearningRule(
                gibbs_steps=sweeps,
                momentum=settings.momentum,
                weight_decay=settings.weight_decay,
                sparsity_target=settings.sparsity_target,
                sparsity_cost=settings.sparsity_cost,
                centering=settings.centering == "on",
                chains=chains,
                temperatures=settings.temperatures,
                seed=share.ranks.own_seed(plan.seed),
                layer=plan.layer or 0,
            ),
            share.ranks.all_reduce(share.weight),
        )
        self._unaveraged = plan.epochs - math.ceil(settings.average * plan.epochs)
        self._average: list[Floats] = []
        self._untrained = self._reconstruct(self._seen, 1)["reconstruction_cross_entropy"]
        self.inputs = rows.units
        chains = (chains or plan.batch_size) * settings.temperatures
        self.work_per_update = work_per_update(
            layer.weight.size * layer.spec.sites, plan.batch_size, sweeps * chains
        )

    def train(self, rows: RowNumbers, first_step: int, rates: Array, threads: int) -> None:
        self._rule.train(self._rows.take(rows), self._plan.batch_size, first_step, rates, threads)

    def state(self) -> State:
        return {"rule": self._rule.shared_state(), "average": flattened(self._average)}

    def own_state(self) -> bytes:
        return self._rule.own_state().tobytes()

    def resume(self, state: State, own: Array | None) -> None:
        self._rule.resume(state["rule"], own)
        self._average = shaped_like(self._parameters(), state["average"])

    def layer(self) -> Layer:
        return self._layer.with_parameters(self._average or self._parameters())

    def healthy(self) -> bool:
        return self._rbm.finite()

    def ended_worse(self, threads: int) -> bool:
        figures = self._reconstruct(self._seen, threads)
        worsening = figures["reconstruction_cross_entropy"] - self._untrained
        stuck = (
            figures["dead_units"] + figures["saturated_units"] == len(self._layer.hidden_bias) > 2
        )
        return worsening > self.inputs / 20 + (0 if stuck else abs(self._untrained) + self.inputs)

    def measure(
        self, epoch: int, thorough: bool, threads: int, save_if_due: Callable[[], None]
    ) -> Figures:
        if (count := epoch - self._unaveraged) > 0:
            now = self._parameters()
            self._average = [
                old + (new - old) / count
                for old, new in zip(self._average or now, now, strict=True)
            ]
        watched = self._held_out if len(self._held_out) else self._seen
        figures: Figures = {**self._reconstruct(watched, threads), "free_energy_gap": None}
        if len(self._held_out):  # less likely than training rows, by a growing gap: overfitting
            figures["free_energy_gap"] = self._gap(self._held_out, self._seen, threads)
        documents = self._layer.spec.is_of_type("counts").any()  # their lengths swamp a chain gap
        if self._settings.chains and not (self._layer.spec.convolution or documents):
            due = thorough and self._plan.records(epoch, self._affordable_gaps())
            figures["chain_gap"] = self._chain_gap(epoch, threads) if due else None
        if self._settings.method == "pt":
            rates, least_beta = self._rule.take_ladder_figures()
            figures |= {
                "swap_rate": float(np.mean(rates)),
                "least_swap_rate": min(rates),
                "least_beta": least_beta,
            }
        return figures

    def _parameters(self) -> list[Floats]:
        return [*self._rbm.parameters(), self._rbm.log_variance()]

    def _gap(self, first: core.Rows, second: core.Rows, threads: int) -> float:
        means = [self._rbm.free_energy(rows, threads).mean() for rows in (first, second)]
        return float(means[0] - means[1])

    def _affordable_gaps(self) -> float:
        """Return how many chain gaps a small share of the training's work pays for."""
        each = 2 * _FRESH_CHAINS * _FRESH_SWEEPS * self._layer.weight.size
        return max(_FEWEST_GAPS, _SHARE_FOR_GAPS * self._plan.updates * self.work_per_update / each)

    def _chain_gap(self, epoch: int, threads: int) -> float:
        """Return the persistent chains' mean free energy less that of fresh chains, started from
        the data. It is near 0 if the chains mix."""
        generator = self._plan.generator(epoch)
        start = self._rows.take(
            generator.choice(self._plan.weighted_rows(generator), _FRESH_CHAINS)
        )
        key = (self._plan.seed, Stream.FRESH_CHAINS, epoch * _FRESH_SWEEPS)
        fresh = core.Chains(self._rbm, self._layer.base(), start, 1, key)
        fresh.follow([1] * _FRESH_SWEEPS, threads)
        return self._gap(
            whole(self._rule.samples()[:MONITORED_ROWS]), whole(fresh.visible()), threads
        )

    def _reconstruct(self, rows: core.Rows, threads: int) -> dict[str, float]:
        hidden = self._rbm.hidden_means(rows, threads)
        cross_entropy, _ = self._rbm.reconstruction_errors(whole(hidden), rows, threads)
        dead, saturated = stuck_units(hidden, self._layer.spec)
        return {
            "reconstruction_cross_entropy": float(cross_entropy.mean()),
            "hidden_activity": float(hidden.mean()),
            "dead_units": dead,
            "saturated_units": saturated,
        }
