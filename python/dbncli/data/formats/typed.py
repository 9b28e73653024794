"""Arrow tables, from Parquet, ARFF or a data frame. What they declare of a column is kept."""

import contextlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbncli.data.column import Declared
from dbncli.data.content import Table, check_width, unique_names
from dbncli.data.dataset import Dataset
from dbncli.data.options import ReadOptions
from dbncli.data.origin import Origin, numbered_from
from dbncli.data.sources import Block
from dbncli.data.text.numbers import NumberParser
from dbncli.data.written import ArrowCells, joined, stored
from dbncli.errors import InputError

UNDECLARED = {b"dbn": b"undeclared"}  # on a field of text, says that nothing declared its type

_CELLS_PER_BATCH = 1 << 21
_PERIOD_UNITS = {"Y": "Y", "A": "Y", "M": "M", "D": "D"}  # from pandas' letter to NumPy's


@dataclass(frozen=True)
class _Wanted:
    """A field of the Arrow table, and what it becomes."""

    position: int
    field: pa.Field
    declared: Declared | None
    items: int = 0  # a list of so many numbers becomes a column for each

    @property
    def names(self) -> list[str]:
        name = self.field.name
        return [f"{name}[{i}]" for i in range(1, self.items + 1)] if self.items else [name]


class TypedTable:
    def __init__(
        self,
        schema: pa.Schema,
        batches_of: Callable[[int], Iterator[pa.RecordBatch]],
        name: str,
        options: ReadOptions,
        named: bool = True,
    ) -> None:
        """`batches_of` gives the rows in batches of at most so many, as often as it is called."""
        if options.transpose:
            raise InputError(f"--transpose does not apply to {name}: it has examples as rows.")
        self._batches_of, self._name, self._options = batches_of, name, options
        self._parser = NumberParser(options, plain_means_plain=True)
        from_pandas = _declared_by_pandas(schema)
        self._wanted = [
            self._with_items(
                _Wanted(position, field, from_pandas.get(field.name) or _declared(field))
            )
            for position, field in enumerate(schema)
            if not field.name.startswith("__index_level_")  # pandas' own row numbers
        ]
        names = [name for each in self._wanted for name in each.names]
        check_width(len(names), name)
        self._names, self._width = unique_names(names) if named else None, len(names)

    def whole(self) -> Dataset:
        batches = [stored([plain for _, plain in batch]) for batch in self._batches()]
        return self._dataset(joined(batches), 0)

    def blocks(self) -> Iterator[Block]:
        first = 0
        for batch in self._batches():
            yield (
                data := self._dataset([plain for _, plain in batch], first, [t for t, _ in batch])
            )
            first += len(data)

    def _with_items(self, wanted: _Wanted) -> _Wanted:
        """Lists of numbers become columns if the first that are filled all have one length."""
        kind, schema = wanted.field.type, self._options.schema
        lists = pa.types.is_list(kind) or pa.types.is_large_list(kind)
        as_one = schema and wanted.field.name in (schema.names or ())
        if as_one or not (
            (lists or pa.types.is_fixed_size_list(kind)) and _is_number(kind.value_type)
        ):
            return wanted
        with reporting_damage(self._name):
            cells = (batch.column(wanted.position) for batch in self._batches_of(1000))
            lengths = next(filter(len, (pc.list_value_length(c).drop_null() for c in cells)), None)
        if lengths is None or len(pc.unique(lengths)) > 1:
            return wanted
        return replace(wanted, declared="number", items=lengths[0].as_py())

    def _batches(self) -> Iterator[list[tuple[pa.ChunkedArray, pa.ChunkedArray]]]:
        """Each column of each batch, in its own type and as numbers or text."""
        empty, rows = True, 1 + _CELLS_PER_BATCH // max(32, self._width)
        with reporting_damage(self._name):
            for batch in self._batches_of(rows) if self._wanted else ():
                if len(batch):
                    batch.validate(full=True)
                    empty = False
                    yield [
                        (
                            pa.chunked_array([cells]),
                            pa.chunked_array([_plain(cells, self._period_unit(each))]),
                        )
                        for each in self._wanted
                        for cells in self._columns(batch.column(each.position), each)
                    ]
        if empty:
            raise InputError(f"{self._name} has no rows.")

    def _period_unit(self, wanted: _Wanted) -> str | None:
        """Periods are spelled as dates, unless the model takes their numbers."""
        unit = _PERIOD_UNITS.get((_period_of(wanted.field) or "").partition("-")[0])
        fields = self._options.schema.fields if unit and self._options.schema else []
        return (
            None if any((f.name, f.kind) == (wanted.field.name, "number") for f in fields) else unit
        )

    def _columns(self, cells: pa.Array, wanted: _Wanted) -> list[pa.Array]:
        if not wanted.items:
            return [cells]
        if pc.any(pc.not_equal(pc.list_value_length(cells), wanted.items)).as_py():
            name = wanted.field.name
            raise InputError(
                f"{self._name}: the lists in {name} do not all have {wanted.items:,} numbers. "
                "Bring them to one length, or drop that column from the file."
            )
        return [pc.list_element(cells, item) for item in range(wanted.items)]

    def _dataset(
        self, cells: list[pa.ChunkedArray], first: int, typed: list[pa.ChunkedArray] | None = None
    ) -> Dataset:
        declared = (each.declared for each in self._wanted for _ in each.names)
        columns = [
            replace(
                column, declared=next(declared), written=ArrowCells(cells[i], typed and typed[i])
            )
            for i, column in enumerate(self._parser.columns(cells))
        ]
        origin = Origin.of_file(self._name, len(cells[0]), numbered_from(first))
        return Dataset(Table(columns, self._names), origin)


@contextlib.contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, OverflowError, UnicodeError) as error:
        raise InputError(f"{name} cannot be read as a Parquet table ({error}).") from error


def _is_number(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def _declared(field: pa.Field) -> Declared | None:
    kind = field.type
    if pa.types.is_dictionary(kind) or _period_of(field) is not None:
        return "category"
    if _is_number(kind) or pa.types.is_duration(kind) or pa.types.is_null(kind):
        return "number"
    if pa.types.is_temporal(kind):
        return "date"
    if pa.types.is_nested(kind):
        return "nested"
    return None if field.metadata == UNDECLARED else "text"


def _declared_by_pandas(schema: pa.Schema) -> dict[str, Declared]:
    """Parquet itself has no index, and keeps only text as categories, so pandas adds a remark."""
    try:
        remark = schema.pandas_metadata or {"columns": [], "index_columns": []}
        categories = [
            c["field_name"] for c in remark["columns"] if c["pandas_type"] == "categorical"
        ]
        indices = [name for name in remark["index_columns"] if isinstance(name, str)]
    except (KeyError, TypeError, ValueError):
        return {}
    declared: dict[str, Declared] = dict.fromkeys(categories, "category")
    return declared | dict.fromkeys(indices, "index")


def _period_of(field: pa.Field) -> str | None:
    """The frequency of a column of pandas' periods, whether or not pandas has been imported."""
    if getattr(field.type, "extension_name", "") == "pandas.period":
        return str(field.type.freq)
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") != b"pandas.period":
        return None
    with contextlib.suppress(KeyError, TypeError, ValueError):
        return str(json.loads(metadata[b"ARROW:extension:metadata"])["freq"])
    return ""


def _plain(cells: pa.Array, period_unit: str | None) -> pa.Array:
    """Cells of any Arrow type as numbers where they are quantities, and else as text."""
    cells = cells.storage if isinstance(cells, pa.ExtensionArray) else cells
    if period_unit:
        spelled = cells.fill_null(0).to_numpy().astype(f"datetime64[{period_unit}]").astype(str)
        cells = pa.array(spelled, mask=cells.is_null().to_numpy(zero_copy_only=False))
    if _is_number(cells.type):
        return cells
    if pa.types.is_duration(cells.type):  # in seconds, whatever its unit
        return pa.array(cells.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"))
    try:
        return cells.cast(pa.large_string()).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, records, or bytes of images
        return pa.array(map(_text, cells), pa.large_string())


def _text(cell: pa.Scalar) -> str:
    try:
        return str(cell.as_py()) if cell.is_valid else ""
    except (ImportError, ValueError):  # Python's times have no nanoseconds
        return str(cell.type)
