"""The shape of each layer of a stack that is to be trained."""

import math
from dataclasses import dataclass

from dbncli.architecture import Architecture, Image
from dbncli.arrays import Runs
from dbncli.encoding.encoding import Encoding
from dbncli.model.layer import Form


@dataclass(frozen=True)
class Blank:
    """A layer without its parameters."""

    runs: Runs
    hidden: int  # units, or filters
    form: Form

    @property
    def visible(self) -> int:
        return sum(size for _, size in self.runs)

    @property
    def weights(self) -> tuple[int, int]:
        return self.form.convolution.taps if self.form.convolution else self.visible, self.hidden

    @property
    def connections(self) -> int:
        return math.prod(self.weights) * self.form.sites


def blueprint(sizes: Architecture, encoding: Encoding) -> list[Blank]:
    runs, blanks = encoding.runs(), []
    for convolution in sizes.convolutions(Image.of(encoding.shape)) if sizes.filters else ():
        blanks.append(Blank(runs, convolution.filters.count, Form(convolution=convolution)))
        runs = [("binary", convolution.output.size)]
    for number, units in enumerate(sizes.dense, 1):
        blanks.append(
            Blank(runs, units, Form(linear=sizes.linear_code and number == len(sizes.dense)))
        )
        runs = [("binary", units)]
    return blanks
