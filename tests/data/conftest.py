import pytest

from dbncli.data.fields.settling import settle
from dbncli.data.fields.values import SchemaReader
from dbncli.data.matrices import dense
from dbncli.data.options import ReadOptions
from dbncli.data.reading.read import read_dataset


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Reads the file `data` in the current folder, after writing any content given to it."""
    monkeypatch.chdir(tmp_path)

    def read(content=None, source="data", **options):
        if content is not None:
            (tmp_path / "data").write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        return read_dataset(source, ReadOptions(**options))

    return read


@pytest.fixture
def rows():
    """A dataset's rows as the encoding sees them: numbers, text, and None where missing."""

    def cells(reader, position):
        field = reader.schema.fields[position]
        if field.kind == "number":
            numbers = dense(reader.numbers([position])).ravel().tolist()
            return [None if number != number else number for number in numbers]
        if field.kind == "category":
            return [[*field.categories, "", ""][i] or None for i in reader.categories(position)]
        texts, places = reader.data.column(position).texts()
        return [texts[place] or None for place in places]

    def rows(data):
        reader = SchemaReader(data, settle(data))
        return list(zip(*(cells(reader, i) for i in range(data.width)), strict=True))

    return rows
