import pytest

from dbncli.data.options import ReadOptions
from dbncli.data.read import read_dataset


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

    def cells(data, position):
        column = data.column(position)
        if column.is_numeric():
            numbers = data.numbers([position], "Mend it.")
            numbers = numbers.toarray() if data.is_sparse else numbers
            return [None if number != number else number for number in numbers.ravel().tolist()]
        texts, places = column.texts()
        return [texts[place] or None for place in places]

    return lambda data: list(zip(*(cells(data, i) for i in range(data.width)), strict=True))
