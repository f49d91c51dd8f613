"""The summary and the tables of a run, which is all that a view of it needs."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rocelab._base.names import Names
from rocelab._core import csv_rows

if TYPE_CHECKING:
    from numpy.typing import NDArray

Columns = dict[str, "NDArray[Any]"]


class Summary(dict[str, Any]):
    """The figures of a run, by key or by attribute."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def ran_uet(summary: Summary) -> bool:
    return summary.controller.partition(",")[0] in ("nscc", "rccc", "nscc+rccc")


def ran_roce(summary: Summary) -> bool:
    """Alone, or beside UET."""
    return not ran_uet(summary) or "," in summary.controller


class Tables:
    """`Result` adds DataFrames, views and saving."""

    _names = Names()

    def __init__(
        self, summary: Mapping[str, Any], tables: Mapping[str, Callable[[], Columns]]
    ) -> None:
        self.summary = Summary(summary)
        # Tables are made on first use, so a run that needs only the summary imports no NumPy.
        self._tables = {name: cache(make) for name, make in tables.items()}

    def _columns(self, table: str) -> Columns:
        return self._tables[table]()

    def _span_ns(self) -> tuple[float, float]:
        """The first start of a flow or a job, and the end of the run."""
        flows = self._columns("flows")
        starts = flows["start_ns"][flows["job"] < 0], self._columns("jobs")["start_ns"]
        start = min((float(each.min()) for each in starts if len(each)), default=0.0)
        return start, start + self.summary.duration_ns


def where(table: Columns, chosen: "NDArray[Any]") -> Columns:
    return {name: column[chosen] for name, column in table.items()}


def rows_of(columns: Columns) -> Iterator[dict[str, Any]]:
    for row in zip(*(column.tolist() for column in columns.values()), strict=True):
        yield dict(zip(columns, row, strict=True))


def _csv_line(values: Iterable[object]) -> str:
    import csv

    line = io.StringIO()
    # NaN is the one value that differs from itself, and becomes an empty cell.
    csv.writer(line, lineterminator="\n").writerow(x if x == x else None for x in values)
    return line.getvalue()


def _csv_column(column: "NDArray[Any]") -> "NDArray[Any] | list[str]":
    """Numbers stay as they are, and all else becomes quoted cells."""
    if column.dtype in ("int64", "float64"):
        return column
    cell = lru_cache(None, typed=True)(lambda value: _csv_line([value, ""]).removesuffix(",\n"))
    return list(map(cell, column.tolist()))


def write_csv(path: Path, columns: Columns) -> None:
    chunk = 1 << 14  # bounds the memory that the text takes
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(_csv_line(columns))
        for start in range(0, len(next(iter(columns.values()))), chunk):
            parts = [_csv_column(column[start : start + chunk]) for column in columns.values()]
            file.write(csv_rows(parts))
