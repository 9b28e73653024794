"""Fine-tuning a stack as a generative model. The algorithm is in cpp/rbm/up_down.h."""

import math
from collections.abc import Callable
from dataclasses import asdict, replace

import numpy as np

from dbncli.arrays import Array, Floats, RowNumbers
from dbncli.data.dataset import Dataset
from dbncli.data.fingerprint import fingerprint
from dbncli.data.layout import target_columns
from dbncli.data.matrices import blocks
from dbncli.data.rows import whole
from dbncli.errors import InputError
from dbncli.generative import partition
from dbncli.generative.stack import Stack
from dbncli.generative.streams import Stream
from dbncli.layer import Layer
from dbncli.machine import require_memory
from dbncli.model import Figures, Model
from dbncli.native import core
from dbncli.settings import FinetuneSettings, RunSettings
from dbncli.tasks import UNLABELLED, classes_if_any
from dbncli.training import defaults
from dbncli.training.checkpoint import Checkpoint, State, flattened, shaped_like
from dbncli.training.job import Job, stack_fingerprints
from dbncli.training.loop import Observer, run_stage
from dbncli.training.ranks import Ranks
from dbncli.training.split import Validation, split_rows

_BOUNDS = 8  # measured in a run, since each needs a log Z
_TEMPERATURES = 4000
_FEWEST_LABELS = 100  # held out, for their errors to tell epochs apart


class UpDown(Job):
    def __init__(
        self,
        model: Model,
        data: Dataset,
        settings: FinetuneSettings,
        validation: Validation,
        run: RunSettings,
        ranks: Ranks = Ranks(),  # noqa: B008
    ) -> None:
        model.require_energy("--task generate")
        if len(model.stack) == 1:
            raise InputError(
                "A lone RBM has nothing to untie: train it further with pretrain --from."
            )
        self.model, (data, rows) = model, model.accept(data)
        split = split_rows(data, rows, np.arange(len(data)), classes_if_any(data), validation)
        super().__init__(data, model.encoding, rows, split, run, ranks)
        self.classes = self._classes(data)
        self.validation_classes = self._classes(split.validation_data)[split.validation]
        self.settings = defaults.for_up_down(settings, len(split.training), model)
        self.plan = self._plan(None, self.settings)
        require_memory(72 * sum(layer.weight.size for layer in model.stack), "Up-down")
        labels = fingerprint(self.classes, self.validation_classes)
        self.recipe = self._recipe(
            asdict(self.settings), labels=labels, **stack_fingerprints(model)
        )

    def _classes(self, data: Dataset) -> Array:
        """Negative where a row has none of the model's."""
        data, labels = self.model.with_targets(data), self.model.labels
        if labels and target_columns(data):
            return labels.task.targets(data)
        return np.full(len(data), UNLABELLED)

    def _train(self, threads: int, observer: Observer, checkpoint: Checkpoint) -> Model:
        labelled = f" with {np.sum(self.classes >= 0):,} labels" * bool(self.model.labels)
        for note in [f"Up-down{labelled}; {self._describe_split()}.", *self._notes()]:
            observer.note(note)
        if self.model.network:
            observer.note("The fine-tuned network is dropped: run `dbn finetune` again afterwards.")
        learner = _Learner(self)
        if not checkpoint.position.history:
            checkpoint.position.history.append(
                {"epoch": 0, **learner.measure(0, True, threads, lambda: None)}
            )
        run_stage(learner, self.plan, threads, observer, checkpoint)
        if learner.best_epoch is not None:
            kept = f"epoch {learner.best_epoch}" if learner.best_epoch else "the starting weights"
            observer.note(f"Keeping {kept}, the best on the held-out rows.")
        record = self._record(checkpoint, learner.best_epoch)
        return replace(self.model, stack=learner.result(), network=None, up_down=record)


class _Learner:
    def __init__(self, job: UpDown) -> None:
        settings, plan, ranks = job.settings, job.plan, job.share.ranks
        self._job, self._stack = job, Stack.of(job.model)
        self._rows, self._classes = job.share.hold(job.rows), job.share.pick(job.classes)
        self._held_out = job.validation_rows.held(job.split.validation)
        rule = core.LearningRule(
            gibbs_steps=settings.gibbs_steps or 1,
            momentum=settings.momentum or 0,
            weight_decay=settings.weight_decay or 0,
            centering=not defaults.is_plain(job.encoding, settings.method),
            chains=plan.batch_size * (settings.method == "pcd"),
            seed=ranks.own_seed(plan.seed),
        )
        stack, average = self._stack, ranks.gradient_average(job.share.weight)
        self._rule = core.UpDown(
            stack.ups,
            stack.downs,
            stack.top,
            rule,
            defaults.LOWER_SHARES[settings.method or "pcd"],
            average,
        )
        self._best: list[Floats] = []
        self._best_merit = -math.inf
        self.best_epoch: int | None = None
        self.inputs = self._rows.units
        weights = sum(layer.weight.size for layer in job.model.stack)
        self.work_per_update = float(
            weights * plan.batch_size * (7 + 2 * (settings.gibbs_steps or 1))
        )

    def train(self, rows: RowNumbers, first_step: int, rates: Array, threads: int) -> None:
        labels = None
        if count := self._stack.labels:
            values = (self._classes[rows, None] == np.arange(count)).astype(np.float32)
            if (unknown := self._classes[rows] < 0).any():  # the model's own belief stands in
                v = self._rows.values(rows[unknown])
                values[unknown] = self._stack.class_probabilities(v, threads)
            labels = whole(values)
        batch_size = self._job.plan.batch_size
        self._rule.train(self._rows.take(rows), labels, batch_size, first_step, rates, threads)

    def state(self) -> State:
        best = [self._best_merit, -1 if self.best_epoch is None else self.best_epoch]
        return {
            "rule": self._rule.shared_state(),
            "best": flattened(self._best),
            "numbers": np.array(best),
        }

    def own_state(self) -> bytes:
        return self._rule.own_state().tobytes()

    def resume(self, state: State, own: Array | None) -> None:
        self._rule.resume(state["rule"], own)
        self._best = shaped_like(self._parameters(), state["best"])
        self._best_merit, epoch = state["numbers"].tolist()
        self.best_epoch = None if epoch < 0 else int(epoch)

    def healthy(self) -> bool:
        return all(rbm.finite() for rbm in (*self._stack.ups, *self._stack.downs, self._stack.top))

    def wrecked(self, threads: int) -> bool:
        return False  # the starting weights are kept if they are the best

    def measure(
        self, epoch: int, thorough: bool, threads: int, tend: Callable[[], None]
    ) -> Figures:
        """With enough labels the error decides which epoch is kept, and otherwise the bound."""
        epochs = self._job.plan.epochs
        if np.sum(self._job.validation_classes >= 0) >= _FEWEST_LABELS:
            error = self._error(threads, tend)
            figures, merit = {"validation_error_rate": error}, -error
        elif len(self._held_out) and (
            not epoch or (epochs - epoch) % math.ceil(epochs / _BOUNDS) == 0
        ):
            merit = self._bound(threads, tend)
            figures = {"validation_bound": merit}
        else:
            return {}
        if merit >= self._best_merit:
            self._best, self._best_merit, self.best_epoch = self._parameters(), merit, epoch
        return {**figures}

    def result(self) -> list[Layer]:
        *lower, top = self._job.model.stack
        parameters = iter(self._best or self._parameters())
        parts = ("recognition_weight", "recognition_bias", "generative_weight", "generative_bias")
        lower = [replace(layer, **dict(zip(parts, parameters, strict=False))) for layer in lower]  # type: ignore[arg-type]
        return [*lower, top.with_parameters(list(parameters))]

    def _parameters(self) -> list[Floats]:
        stack, parameters = self._stack, list[Floats]()
        for up, down in zip(stack.ups, stack.downs, strict=True):
            parameters += [*up.parameters()[::2], *down.parameters()[:2]]
        return [*parameters, *stack.top.parameters(), stack.top.log_variance()]

    def _error(self, threads: int, tend: Callable[[], None]) -> float:
        classes, wrong = self._job.validation_classes, 0
        for block in blocks(len(classes), max(self._job.model.sizes)):
            tend()
            guessed = self._stack.class_probabilities(self._held_out.values(block), threads).argmax(
                axis=1
            )
            wrong += int(np.sum((guessed != classes[block]) & (classes[block] >= 0)))
        return wrong / int(np.sum(classes >= 0))

    def _bound(self, threads: int, tend: Callable[[], None]) -> float:
        """In the model's own scale. Every epoch gets the same random numbers."""
        stack, rows, generator, total = self._stack, self._held_out, np.random.default_rng(0), 0.0
        for step, block in enumerate(blocks(len(rows), max(self._job.model.sizes))):
            tend()
            v = core.observe(stack.ups[0], rows.take(block), (0, Stream.BINARISE, step), threads)
            total += stack.bound(v, lambda shape: generator.random(shape, np.float32), threads)[
                0
            ].sum()
        top = self._job.model.stack[-1].with_parameters(self._parameters()[-4:])
        return float(
            total / len(rows) - partition.anneal(top, _TEMPERATURES, 0, threads, tend).log_z
        )
