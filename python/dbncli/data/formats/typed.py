"""Arrow tables, from Parquet, ARFF or a data frame. What they declare of a column is kept."""

import contextlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbncli.arrays import RowNumbers
from dbncli.data.column import Declared
from dbncli.data.content import check_width, unique_names
from dbncli.data.dataset import Dataset
from dbncli.data.options import ReadOptions
from dbncli.data.origin import Origin, numbered_from
from dbncli.data.sources import Block
from dbncli.data.text.numbers import NumberParser
from dbncli.data.written import ArrowBand
from dbncli.errors import InputError

# On a field of text, these say that nothing declared its type, or that it is a category.
UNDECLARED, CATEGORY = {b"dbn": b"undeclared"}, {b"dbn": b"category"}

_CELLS_PER_BATCH = 1 << 21
_PERIOD_UNITS = {"Y": "Y", "A": "Y", "M": "M", "D": "D"}  # from pandas' letter to NumPy's


@dataclass(frozen=True)
class Layout:
    """For a data frame whose columns of numbers were gathered into fields of lists: the names of
    its columns, and for each field the positions of those that it holds."""

    names: list[str]
    positions: list[list[int]]


@dataclass(frozen=True)
class _Wanted:
    """A field of the Arrow table, and what it becomes."""

    position: int
    field: pa.Field
    declared: Declared | None
    names: list[str]  # of its columns
    is_list: bool = False  # of numbers, each of which becomes a column


class TypedTable:
    def __init__(
        self,
        schema: pa.Schema,
        batches_of: Callable[[int], Iterator[pa.RecordBatch]],
        name: str,
        options: ReadOptions,
        named: bool = True,
        layout: Layout | None = None,
    ) -> None:
        """`batches_of` gives the rows in batches of at most so many, as often as it is called."""
        if options.transpose:
            raise InputError(f"--transpose does not apply to {name}: it has examples as rows.")
        self._batches_of, self._name, self._options = batches_of, name, options
        self._parser = NumberParser(options, plain_means_plain=True)
        from_pandas, every, sources = _declared_by_pandas(schema), list[_Wanted](), list[int]()
        for position, field in enumerate(schema):
            own = layout.positions[position] if layout else [position]
            if layout and len(own) > 1:
                every.append(
                    _Wanted(position, field, "number", [layout.names[i] for i in own], True)
                )
                sources += own
            elif not field.name.startswith("__index_level_"):  # pandas' own row numbers
                declared = from_pandas.get(field.name) or _declared(field)
                every.append(self._with_items(_Wanted(position, field, declared, [field.name])))
                sources += own * len(every[-1].names)
        check_width(len(sources), name)
        order, names = np.argsort(sources, kind="stable"), [n for each in every for n in each.names]
        self._names = unique_names([names[i] for i in order.tolist()]) if named else None
        self._width, self._groups = len(names), _grouped(every, np.argsort(order))

    def whole(self) -> Dataset:
        batches = [[band.stored() for band in batch] for batch in self._batches()]
        bands = zip(*batches, strict=True)
        return self._dataset([first.followed_by(others) for first, *others in bands], 0)

    def blocks(self) -> Iterator[Block]:
        first = 0
        for batch in self._batches():
            yield (data := self._dataset(batch, first))
            first += len(data)

    def _with_items(self, wanted: _Wanted) -> _Wanted:
        """Lists of numbers become columns if the first that are filled all have one length."""
        kind, name, schema = wanted.field.type, wanted.field.name, self._options.schema
        lists = isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
        if not (lists and _is_number(kind.value_type)) or (schema and name in (schema.names or ())):
            return wanted
        with reporting_damage(self._name):
            cells = (batch.column(wanted.position) for batch in self._batches_of(1000))
            lengths = next(filter(len, (pc.list_value_length(c).drop_null() for c in cells)), None)
        if lengths is None or len(pc.unique(lengths)) > 1:
            return wanted
        names = [f"{name}[{item + 1}]" for item in range(lengths[0].as_py())]
        return replace(wanted, declared="number", names=names or [name], is_list=bool(names))

    def _batches(self) -> Iterator[list[ArrowBand]]:
        empty, rows = True, 1 + _CELLS_PER_BATCH // max(32, self._width)
        with reporting_damage(self._name):
            for batch in self._batches_of(rows) if self._groups else ():
                if len(batch):
                    batch.validate(full=True)
                    empty = False
                    yield [self._band(batch, *group) for group in self._groups]
        if empty:
            raise InputError(f"{self._name} has no rows.")

    def _band(
        self, batch: pa.RecordBatch, group: list[_Wanted], positions: RowNumbers
    ) -> ArrowBand:
        parts = [self._cells(batch.column(each.position), each) for each in group]
        typed = pa.concat_arrays(parts) if len(parts) > 1 else parts[0]
        plain = _plain(typed, self._period_unit(group[0]))
        return ArrowBand(positions, [plain], group[0].declared, [typed])

    def _period_unit(self, wanted: _Wanted) -> str | None:
        """Periods are spelled as dates, unless the model takes their numbers."""
        unit = _PERIOD_UNITS.get((_period_of(wanted.field) or "").partition("-")[0])
        fields = self._options.schema.fields if unit and self._options.schema else []
        return (
            None if any((f.name, f.kind) == (wanted.field.name, "number") for f in fields) else unit
        )

    def _cells(self, cells: pa.Array, wanted: _Wanted) -> pa.Array:
        """The field's cells, column after column."""
        if not wanted.is_list:
            return cells
        numbers, items = cells.flatten(), len(wanted.names)
        if len(cells) == 1 and len(numbers) == items:
            return numbers
        if pc.any(pc.not_equal(pc.list_value_length(cells), items)).as_py():
            raise InputError(
                f"{self._name}: the lists in {wanted.field.name} do not all have {items:,} "
                "numbers. Bring them to one length, or drop that column from the file."
            )
        filled = cells.is_valid().to_numpy(zero_copy_only=False)
        places = (np.cumsum(filled) - 1) * items + np.arange(items)[:, None]
        return numbers.take(pa.array(places.ravel(), mask=np.tile(~filled, items)))

    def _dataset(self, cells: list[ArrowBand], first: int) -> Dataset:
        table = self._parser.table(cells, self._names)
        return Dataset(table, Origin.of_file(self._name, len(table), numbered_from(first)))


def _grouped(every: list[_Wanted], positions: RowNumbers) -> list[tuple[list[_Wanted], RowNumbers]]:
    """The fields that make each band, and the positions of its columns. Fields of numbers or of
    text share a band with the others of their type."""
    groups: dict[object, tuple[list[_Wanted], list[RowNumbers]]] = {}
    start = 0
    for each in every:
        kind = each.field.type
        text = kind in (pa.string(), pa.large_string())
        shares = text or (each.declared == "number" and _is_number(kind))
        fields, own = groups.setdefault(
            (kind, each.declared) if shares else each.position, ([], [])
        )
        fields.append(each)
        own.append(positions[start : (start := start + len(each.names))])
    return [(fields, np.concatenate(own)) for fields, own in groups.values()]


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
    if pa.types.is_dictionary(kind) or field.metadata == CATEGORY or _period_of(field) is not None:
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
        texts = cells if cells.type == pa.large_string() else cells.cast(pa.large_string())
        return texts.fill_null("") if texts.null_count else texts
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, records, or bytes of images
        return pa.array(map(_text, cells), pa.large_string())


def _text(cell: pa.Scalar) -> str:
    try:
        return str(cell.as_py()) if cell.is_valid else ""
    except (ImportError, ValueError):  # Python's times have no nanoseconds
        return str(cell.type)
