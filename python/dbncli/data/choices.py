"""What the user's options make of a dataset's columns, and what they put beside its rows."""

from dataclasses import dataclass, field, replace

from dbncli.arrays import Array, RowNumbers
from dbncli.data.column import Column
from dbncli.data.preparation import Preparation


@dataclass(frozen=True)
class Choices:
    # The positions of the columns that --target, --ignore, --group and --keep name.
    targets: tuple[int, ...] = ()
    ignored: tuple[int, ...] = ()
    grouped_by: tuple[int, ...] = ()
    kept_positions: tuple[int, ...] = ()
    # These have an entry for each row.
    labels: dict[str, Column] = field(default_factory=dict)  # those that are not columns
    kept: dict[str, Column] = field(default_factory=dict)  # to copy into results
    groups: Array | None = None
    weights: Array | None = None

    missing: list[str] | None = None  # the words of --missing; None for the usual ones
    day_first: bool | None = None  # True for --day-first, and False for --month-first
    categorical_target: bool = False  # each spelling of a label is a class
    any_scale: bool = False  # rows on another scale than the training data's are only noted
    threads: int = 1  # that may share the work of encoding the rows
    preparation: Preparation = field(default_factory=Preparation)

    def __getitem__(self, rows: RowNumbers | slice) -> "Choices":
        return replace(
            self,
            labels={name: column[rows] for name, column in self.labels.items()},
            kept={name: column[rows] for name, column in self.kept.items()},
            groups=None if self.groups is None else self.groups[rows],
            weights=None if self.weights is None else self.weights[rows],
        )

    @property
    def non_inputs(self) -> set[int]:
        return {*self.targets, *self.ignored, *self.grouped_by}
