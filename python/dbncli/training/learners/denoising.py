"""A denoising autoencoder as a layer: it learns to restore inputs of which some were blanked."""

from dataclasses import replace

import numpy as np

from dbncli.arrays import Floats
from dbncli.encoding.rows import RowStore
from dbncli.model.layer import Layer
from dbncli.training.defaults.resolved import ResolvedLayer
from dbncli.training.learners.network import NetworkLearner, Objective
from dbncli.training.run.examples import Examples
from dbncli.training.run.plan import Plan
from dbncli.training.run.share import Share


class DenoisingLearner(NetworkLearner):
    def __init__(
        self,
        layer: Layer,
        rows: RowStore,
        held_out: Floats,
        settings: ResolvedLayer,
        plan: Plan,
        share: Share,
    ) -> None:
        self._layer = layer
        super().__init__(
            [[layer.upwards(), layer.downwards("linear")]],
            Objective(layer.spec.visible, settings.weight_decay, settings.dropout),
            Examples(rows),
            Examples(RowStore(held_out, len(held_out), rows.units)),
            plan,
            share,
        )

    def layer(self) -> Layer:
        """Return the layer after its last epoch. The held-out rows have no inputs blanked, so the
        epoch that did best on them would be the one that has learnt to copy its input."""
        (weight, bias), (decoder, visible_bias) = self._networks[0].parameters()
        return replace(
            self._layer,
            weight=weight,
            hidden_bias=bias,
            visible_bias=visible_bias,
            generative_weight=np.ascontiguousarray(decoder.T),
            generative_bias=visible_bias,
        )
