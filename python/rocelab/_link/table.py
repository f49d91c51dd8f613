"""Tables as spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from .._core import InputError

SEPARATORS = ",;\t|"


def _cells(place: str, line: str, separator: str) -> list[str]:
    try:
        return [
            cell.strip()
            for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
    except csv.Error as error:
        raise InputError(f"{place}: {error}") from None


def _with_decimal_point(place: str, cell: str, decimal_commas: bool) -> str:
    if re.fullmatch(rf"-?[1-9]\d{{0,2}}{'[.]' if decimal_commas else ','}\d{{3}}", cell):
        raise InputError(f"{place}: {cell!r} is ambiguous; write it without a thousands separator")
    return cell.replace(",", ".") if re.fullmatch(r"-?\d+,\d+", cell) else cell


def _refuse_misspelt(place: str, names: set[str], optional: set[str]) -> None:
    """Other unknown columns are the user's own notes."""
    for name in sorted(names - optional):
        if meant := get_close_matches(name, optional - names, n=1):
            raise InputError(f"{place}: unknown column {name!r}; did you mean {meant[0]!r}?")


def rows_of(
    lines: Sequence[tuple[str, str]], needed: Sequence[str], optional: Sequence[str]
) -> Iterator[tuple[str, dict[str, str]]]:
    """The rows under the first line that has the `needed` columns, each with its place."""
    header: list[str] = []
    for place, line in lines:
        if not header:
            for separator in SEPARATORS:
                names = [
                    re.sub(r"\W+", "_", name.lower()) for name in _cells(place, line, separator)
                ]
                if set(needed) <= set(names):
                    header = names
                    _refuse_misspelt(place, {*names} - {*needed}, {*optional})
                    commas = separator != "," and any(
                        re.search(r"\d,\d\d?\b", text) for _, text in lines
                    )
                    break
        elif any(cells := _cells(place, line, separator)) and not line.startswith("#"):
            if any(cells[len(header) :]):
                raise InputError(f"{place}: the row has more cells than the header's {len(header)}")
            cells = [_with_decimal_point(place, cell, commas) for cell in cells]
            yield place, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
