"""A table's rows, held as Arrow."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    import pandas
    import polars
    import pyarrow

    from ._native import Rows

# Rows that become Python's objects at a time.
CHUNK = 1 << 14
# pandas' types that can hold a null, where NumPy's cannot.
NULLABLE = {"bool": "boolean", "int64": "Int64"}


def width() -> int:
    """As on the command line: COLUMNS, else the terminal's width, else one that suits a log."""
    asked = os.environ.get("COLUMNS", "")
    try:
        columns = int(asked) if asked.isdecimal() else os.get_terminal_size(1).columns
    except OSError:
        columns = 0
    return min(columns, 10_000) or 120


class Table:
    """The rows of `steplens show`. Unknown is None.

    It iterates as dicts, and `table["name"]` is a column. Anything that reads Arrow streams takes it without a copy:
    `duckdb.sql("select * from rows")` finds it by its variable's name.
    """

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self.name = rows.name
        self.columns = [name for name, _, _ in rows.columns]
        self.warnings = rows.warnings
        """Damage and loss in the input."""
        self.notes = rows.notes
        """What the trace cannot tell, and why the table is empty if it is."""

    def __len__(self) -> int:
        return self._rows.count

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for start in range(0, len(self), CHUNK):
            yield from self._dicts(start, start + CHUNK)

    def __getitem__(self, key: int | slice | str) -> Any:
        """A row by its position, a list of rows, or a column by its name."""
        if isinstance(key, str):
            if key not in self.columns:
                raise KeyError(f"table `{self.name}` has no column `{key}`; it has: {', '.join(self.columns)}")
            return self._rows.values(self.columns.index(key), 0, len(self))
        if isinstance(key, slice):
            return [self[position] for position in range(len(self))[key]]
        if not -len(self) <= key < len(self):
            raise IndexError(f"table `{self.name}` has no row {key}; it has {len(self):,}")
        return self._dicts(key % len(self), key % len(self) + 1)[0]

    def _dicts(self, start: int, end: int) -> list[dict[str, Any]]:
        columns = [self._rows.values(column, start, end) for column in range(len(self.columns))]
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*columns, strict=True)]

    def to_pylist(self) -> list[dict[str, Any]]:
        """The `rows` of `show --format json`."""
        return list(self)

    def to_arrow(self) -> pyarrow.Table:
        return _need("pyarrow").table(self)

    def to_polars(self) -> polars.DataFrame:
        frame: polars.DataFrame = _need("polars").DataFrame(self)
        return frame

    def to_pandas(self) -> pandas.DataFrame:
        """Integers and flags with nulls among them get pandas' nullable types. Faster with pyarrow, but needs none."""
        pandas = _need("pandas")
        try:
            arrow = self.to_arrow()
        except ImportError:
            arrow = None

        def series(name: str, kind: str, has_nulls: bool) -> Any:
            nullable = pandas.api.types.pandas_dtype(NULLABLE[kind]) if has_nulls and kind in NULLABLE else None
            if arrow is not None:
                return arrow[name].to_pandas(types_mapper=None if nullable is None else lambda _: nullable)
            # Before version 3, pandas would turn None into the text "None".
            plain = "object" if kind == "str" and int(pandas.__version__.split(".")[0]) < 3 else kind
            return pandas.Series(self[name], dtype=plain if nullable is None else nullable)

        # A copy of the numbers, since Arrow's memory is read-only.
        return pandas.DataFrame({column[0]: series(*column) for column in self._rows.columns}, copy=True)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.stream()

    def __arrow_c_schema__(self) -> object:
        return self._rows.schema()

    def _styled(self) -> str:
        text, shown = self._rows.head(width())
        count = f"{shown} of {len(self):,}" if shown < len(self) else str(shown)
        notes = "".join(f"\nNote: {note}." for note in self.notes)
        return f"{text}{count} {'row' if len(self) == 1 else 'rows'} of `{self.name}`.{notes}"

    def __repr__(self) -> str:
        from ._styled import as_plain

        return as_plain(self._styled())

    def _repr_html_(self) -> str:
        from ._styled import as_html

        return as_html(self._styled())


def _need(package: str) -> Any:
    try:
        return __import__(package)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        raise ModuleNotFoundError(f"this needs {package}: pip install {package}", name=package) from None
