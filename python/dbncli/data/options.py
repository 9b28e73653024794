from dataclasses import dataclass, field

from dbncli.arrays import Array
from dbncli.data.preparation import Preparation


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a data file. None leaves it to the reader."""

    labels: str | Array | None = None
    target: str | None = None
    ignore: str | None = None
    keep: str | None = None
    weights: str | Array | None = None
    group: str | None = None
    label_pattern: str | None = None
    window: str | None = None
    spectrum: bool = False
    transpose: bool | None = None
    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    image_shape: tuple[int, ...] = ()  # that pictures are resized to
    image_bits: int | None = None  # that pictures are brought to: 8 or 16
    live: bool = False  # hand rows over as they arrive
    skip_bad_rows: bool = False  # hand a row's error over in its place
    # The columns of the model that will take the data: their names, or () if they had none.
    expected_names: tuple[str, ...] | None = None
    expected_mark: str | None = None  # its training data's decimal one
    remembered: Preparation = field(default_factory=Preparation)  # for options that are not given

    @property
    def cuts_windows(self) -> bool:
        return self.window is not None or self.remembered.windows is not None
