"""The text of --layers and --shape, and the geometry of the convolutions that it asks for."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from dbncli.errors import InputError

MOST_UNITS = 1_000_000
MOST_LAYERS = 100
_LARGEST_GROUP = 64  # of units in one pool
_MOST_DETECTORS = 1 << 24  # in a convolutional layer, before pooling
MOST_COLOURS = 4

_NUMBER = r"(\d{1,18})"
_BY = r"\s*[x\u00d7*]\s*"


@dataclass(frozen=True)
class Filters:
    """A convolutional layer, with the pooling that follows it."""

    count: int
    side: int
    pool: int = 1

    def __str__(self) -> str:
        return f"conv{self.count}x{self.side}" + f",pool{self.pool}" * (self.pool > 1)


@dataclass(frozen=True)
class Image:
    """The sizes of a convolution's input or output, whose channels come last.

    A signal has a height of 1, which filters and pools then keep.
    """

    height: int
    width: int
    channels: int
    signal: bool

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> "Image":
        """Two axes are a grey image, unless the second is so narrow that it must be channels."""
        if len(shape) == 1 or (len(shape) == 2 and shape[1] <= min(MOST_COLOURS, shape[0] / 8)):
            shape = (1, *shape)
        height, width, channels = (*shape, 1)[:3]
        return cls(height, width, channels, height == 1)

    @property
    def size(self) -> int:
        return self.height * self.width * self.channels

    def extent(self, side: int) -> tuple[int, int]:
        return 1 if self.signal else side, side

    @property
    def plane(self) -> str:
        return str(self.width) if self.signal else f"{self.height}x{self.width}"

    def __str__(self) -> str:
        return f"{self.plane} in {self.channels:,} channel{'s' * (self.channels > 1)}"


@dataclass(frozen=True)
class Convolution:
    """Filters laid over an image. The constructor refuses filters that do not fit it."""

    image: Image
    filters: Filters

    def __post_init__(self) -> None:
        image, (count, side, pool) = self.image, vars(self.filters).values()
        if min(image.height, image.width, image.channels, count, side, pool) < 1:
            raise InputError("its sizes must be at least 1")
        if min(self.plane) < 1:
            raise InputError(f"filters of side {side} do not fit its input, which is {image}")
        if min(self.output.height, self.output.width) < 1:
            plane = "x".join(map(str, self.plane[image.signal :]))
            raise InputError(f"its input is {image}, which leaves {plane}: too little to pool")
        if self.group > _LARGEST_GROUP:
            raise InputError(f"a pool may hold {_LARGEST_GROUP} units, not {self.group}")
        if self.output.size > MOST_UNITS or self.detectors > _MOST_DETECTORS:
            raise InputError(
                f"it has {self.detectors:,} units, and {self.output.size:,} after pooling; the "
                f"limits are {_MOST_DETECTORS:,} and {MOST_UNITS:,}"
            )

    @property
    def patch(self) -> tuple[int, int]:
        return self.image.extent(self.filters.side)

    @property
    def pool(self) -> tuple[int, int]:
        return self.image.extent(self.filters.pool)

    @property
    def plane(self) -> tuple[int, int]:
        """The height and width of the grid of places at which a filter fits."""
        return self.image.height - self.patch[0] + 1, self.image.width - self.patch[1] + 1

    @property
    def output(self) -> Image:
        """The image after pooling. Places at the far edges that fill no pool are left out."""
        height, width = (size // pool for size, pool in zip(self.plane, self.pool, strict=True))
        return Image(height, width, self.filters.count, self.image.signal)

    @property
    def taps(self) -> int:
        """The number of weights in one filter."""
        return math.prod(self.patch) * self.image.channels

    @property
    def group(self) -> int:
        """The number of units in one pool."""
        return math.prod(self.pool)

    @property
    def sites(self) -> int:
        """The number of places at which each filter is used."""
        return self.output.height * self.output.width * self.group

    @property
    def detectors(self) -> int:
        """The number of hidden units before pooling."""
        return self.sites * self.filters.count


@dataclass(frozen=True)
class Architecture:
    """The layers that the user asks for. With the data's units, it gives each LayerSpec."""

    inputs: int | None  # None: as many as the data has
    dense: tuple[int, ...]
    filters: tuple[Filters, ...] = ()  # below the dense layers
    code: str = "binary"  # the type of the top layer's hidden units
    joint_labels: bool = False  # whether the top RBM has labels among its visible units

    @property
    def hidden(self) -> tuple[Filters | int, ...]:
        return *self.filters, *self.dense

    def __str__(self) -> str:
        return ",".join(map(str, [self.inputs or "auto", *self.hidden]))

    @classmethod
    def parse(cls, given: str | Iterable[int | str]) -> "Architecture":
        """Read sizes such as `784,500,200`, `auto,conv32x5,pool2,128` or `["auto", 128]`."""
        words = _words(given, ",")
        text, layers = ",".join(words), list[str]()
        for word in (word.strip().lower() for word in words):
            layers.append(f"{layers.pop()} {word}" if layers and word.startswith("pool") else word)
        first, *rest = layers
        pattern = rf"conv\s*{_NUMBER}{_BY}{_NUMBER}(?: pool\s*{_NUMBER})?"
        found = [re.fullmatch(pattern, layer) for layer in rest]
        filters = tuple(Filters(*map(int, each.groups("1"))) for each in found if each)
        dense = rest[len(filters) :]
        sizes = dense if first == "auto" else [first, *dense]
        if not rest or not all(re.fullmatch(_NUMBER, size) for size in sizes):
            if "conv" in text.lower() or "pool" in text.lower():
                raise InputError(
                    f"--layers {text}: after the input (or auto) come any convolutions, each "
                    "perhaps with one pool, and then dense layers: auto,conv32x5,pool2,500."
                )
            raise InputError(
                f"--layers {text}: give the number of input columns (or auto) and then each "
                "hidden layer's size, such as auto,500,200."
            )
        if len(rest) > MOST_LAYERS or not all(1 <= int(size) <= MOST_UNITS for size in sizes):
            raise InputError(
                f"--layers takes up to {MOST_LAYERS} hidden layers of 1 to {MOST_UNITS:,} units."
            )
        return cls(None if first == "auto" else int(first), tuple(map(int, dense)), filters)

    def convolutions(self, image: Image) -> list[Convolution]:
        fitted = []
        for number, filters in enumerate(self.filters, 1):
            try:
                fitted.append(Convolution(image, filters))
            except InputError as error:
                raise InputError(f"Layer {number} ({filters}): {error}.") from error
            image = fitted[-1].output
        return fitted


def _words(given: int | str | Iterable[int | str], separator: str) -> list[str]:
    """The items of a list, or the parts of a text. There is always one at least."""
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [word for item in items for word in re.split(separator, str(item).strip())] or [""]


def parse_shape(given: str | Iterable[int]) -> tuple[int, ...]:
    sizes = _words(given, rf"(?i){_BY}|\s*,\s*")
    if len(sizes) > 3 or not all(re.fullmatch(_NUMBER, size) and int(size) for size in sizes):
        raise InputError(f"--shape {given}: give sizes such as 1024, 28x28 or 32x32x3.")
    return tuple(map(int, sizes))
