"""A model's history, cut into stages: each layer's pretraining, up-down, and backpropagation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dbncli.arrays import Array
from dbncli.model.model import Figures, Model, Record


@dataclass(frozen=True)
class Stage:
    title: str
    record: Record
    history: list[Figures]
    layer: int | None = None  # from 1, in pretraining

    @property
    def command(self) -> str:
        return "pretrain" if self.layer else "finetune"

    def curve(self, figure: str) -> tuple[Array, Array]:
        """The epochs at which a figure was taken, and its values."""
        points = [(each.get("epoch"), each.get(figure)) for each in self.history]
        epochs, values = np.array([p for p in points if None not in p], float).reshape(-1, 2).T
        return epochs, values

    def values(self, figure: str) -> Array:
        return self.curve(figure)[1]

    def setting(self, name: str) -> Any:
        value = self.record.recipe.settings.get(name)
        if self.layer and isinstance(value, list):
            return value[self.layer - 1] if self.layer <= len(value) else None
        return value

    def number(self, name: str) -> float:
        value = self.setting(name)
        return value if isinstance(value, int | float) else 0


def named_runs(model: Model) -> list[tuple[str, Record]]:
    """Each training run with its title, oldest first."""
    return [
        (_title(model, record) + " (earlier run)" * _is_earlier(model, record), record)
        for record in model.records
    ]


def _title(model: Model, record: Record) -> str:
    if record is model.finetuning:
        return "Fine-tuning"
    return "Up-down" if record is model.up_down else "Pretraining"


def _is_earlier(model: Model, record: Record) -> bool:
    return bool(model.record and any(record is each for each in model.record.earlier))


def stages(model: Model) -> list[Stage]:
    """The stages of training. A layer that was trained several times has only its last."""
    layers: dict[int, Stage] = {}
    for record in model.pretrainings:
        for layer in range(1, len(model.stack) + 1):
            if history := [each for each in record.history if each.get("layer") == layer]:
                layers[layer] = Stage(f"Layer {layer}", record, history, layer)
    return [layers[layer] for layer in sorted(layers)] + [
        Stage(_title(model, record), record, record.history)
        for record in model.finetunings
        if record.history
    ]
