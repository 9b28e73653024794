"""Labels as visible units of the top RBM."""

from dataclasses import replace

import numpy as np

from dbncli.arrays import Floats, RowNumbers
from dbncli.data.dataset import Dataset
from dbncli.data.fields.matching import targets_of, with_targets
from dbncli.encoding.fingerprint import fingerprint
from dbncli.encoding.rows import RowStore
from dbncli.errors import InputError
from dbncli.model.model import Labels
from dbncli.model.task_choice import has_classes, require_labels
from dbncli.model.tasks import Classes
from dbncli.phrases import Tell
from dbncli.training.run.job import json_fingerprint
from dbncli.training.run.plan import Plan
from dbncli.training.run.share import Share


class JointLabels:
    def __init__(
        self, data: Dataset, rows: RowStore, known: Labels | None, share: Share, note: Tell
    ) -> None:
        """`known` are those of a model that is trained further."""
        require_labels(data)
        if not (known or has_classes(data, rows)):
            raise InputError(
                f"--joint-labels needs classes, but {data.name} has a quantity as its target."
            )
        self.labels = known or Labels(Classes.fit(data, note), targets_of(data))
        self.count = self.labels.task.outputs
        self._classes = self.labels.task.targets(data)  # negative where a row has none
        self._own = share.pick(self._classes)
        if not np.any(self._own[share.rows] >= 0):
            raise InputError(f"{data.name} has too few labelled rows for --joint-labels.")

    def describe(self) -> str:
        labelled = np.sum(self._classes >= 0)
        return f"The top RBM has {self.count:,} classes, and {labelled:,} labelled rows."

    def fingerprint(self) -> str:
        return json_fingerprint([self.labels, fingerprint(self._classes)])

    def labelled_only(self, plan: Plan) -> Plan:
        if np.all(self._classes >= 0):
            return plan
        return replace(
            plan, weights=(self._own >= 0) * (1 if plan.weights is None else plan.weights)
        )

    def beside(self, rows: RowStore) -> RowStore:
        return rows.beside(self._own, self.count)

    def beside_held_out(self, values: Floats, data: Dataset, rows: RowNumbers) -> Floats:
        """Put label units beside `values`, which are for these rows of the data. Those without a
        label are left out."""
        data = with_targets(data, self.labels.targets)
        classes = (
            self.labels.task.targets(data)[rows] if data.target_columns() else -np.ones_like(rows)
        )
        joined = np.hstack([values, classes[:, None] == np.arange(self.count)], dtype=np.float32)
        return np.asarray(joined[classes >= 0])
