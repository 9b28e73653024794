"""The types of hidden unit. Their mathematics is in the core, under the same names (cpp/units)."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Activation:
    """A function of a layer's input, by the names that other programs have for it."""

    onnx: str  # the operator. In lower case, it is also the step's kind in a .mat file.
    torch: str  # the class in torch.nn


@dataclass(frozen=True)
class HiddenType:
    """What the rest of the package needs to know about one type of hidden unit."""

    activation: Activation | None  # gives a unit's mean from its input; None if they are equal
    # Units with a state of 0 or 1 can be the next RBM's visible units, can be summed over or
    # annealed, and can saturate. Any other type is only for the top layer.
    binary_states: bool = False


HIDDEN_TYPES = {
    "binary": HiddenType(Activation("Sigmoid", "Sigmoid"), binary_states=True),
    "linear": HiddenType(None),
}
