"""A saved result's summary and tables, which a spreadsheet or an editor may have saved again."""

import io
import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from rocelab import _core
from rocelab._base.files import at_place, read_text
from rocelab._base.quantities import as_number
from rocelab._base.table import find_table
from rocelab._core import InputError

from .describe import WHY_IT_ENDED
from .free_text import COLUMNS
from .named import NAME_COLUMNS
from .tables import Columns

OF_AUTO = (
    "share_as_packets",
    "share_as_fluid",
    "share_as_calls",
    "share_skipped",
    "estimated_error",
)
FLAGS = {"true": True, "false": False, "1": True, "0": False}


def _keyword(name: str, value: object) -> str:
    if not (isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w -]*", value.strip(), re.ASCII)):
        raise InputError(f"{name} is {value!r:.80}, but must be a keyword")
    return value.strip().lower()


def _figure(name: str, value: object, like: object) -> Any:
    """`like` is None for a figure that a run may lack."""
    if value is None and like is None:
        return None
    number = as_number(value)
    if number is None or not math.isfinite(number) or (isinstance(like, int) and number % 1):
        kind = "whole" if isinstance(like, int) else "finite"
        raise InputError(f"{name} is {value!r:.80}, but must be a {kind} number")
    return int(number) if isinstance(like, int) and isinstance(value, float) else value


def checked_summary(path: Path, record: dict[str, Any]) -> dict[str, Any]:
    """Keys that this release does not know stay as they are."""
    summary = dict(record)
    with at_place(path):
        for name in OF_AUTO if record.get("solver") == "auto" else ():
            summary[name] = _figure(name, record.get(name), 0.0)
        for name, like in _core.Result().summary().items():
            if name in record and isinstance(like, str):
                summary[name] = _keyword(name, record[name])
            elif name in record and (record[name] is not None or not summary.get("share_as_calls")):
                summary[name] = _figure(name, record[name], like)
        if summary.get("status") not in WHY_IT_ENDED:
            given = repr(summary["status"]) if "status" in summary else "missing"
            raise InputError(f"status is {given:.80}, not one of {', '.join(WHY_IT_ENDED)}")
    return summary


def _cell(name: str, text: str, dtype: Any) -> Any:
    import numpy as np

    kind = dtype.kind
    with suppress(ValueError, KeyError, OverflowError):
        if kind == "O":
            return _keyword(name, text) if text else math.nan
        if kind == "b":
            return FLAGS[text.lower()]
        if kind == "f":
            return float(text or "nan")
        if abs(whole := int(re.sub(r"\.0+$", "", text))) <= np.iinfo(dtype).max and (
            whole >= 0 or kind == "i"
        ):
            return whole
    wanted = {"O": "a keyword", "b": "true or false", "f": "a number"}.get(kind, "a whole number")
    raise InputError(f"{name} is {text!r:.80}, but must be {wanted}")


def _cell_by_cell(path: Path, text: str, like: Columns) -> Columns:
    import numpy as np

    def names_in(header: list[str]) -> list[str]:
        return [re.sub(r"\W+", "_", name.lower()) for name in header]

    table = find_table(path, text, lambda header: len(like.keys() & {*names_in(header)}) > 1)
    if not table:
        wanted = ", ".join(name for name in like if name not in NAME_COLUMNS)
        raise InputError(f"{path}: it has no header with the columns {wanted}")
    names = names_in(table.header)
    values: dict[str, list[Any]] = {name: [] for name in like if name in names}
    if twice := [name for name in values if names.count(name) > 1]:
        raise InputError(f"{table.place}: the column {twice[0]!r} is there twice")
    for place, cells in table.rows:
        for name, cell in zip(names, cells, strict=True):
            if name in values and name in COLUMNS:
                values[name].append(cell)
            elif name in values:
                plain = table.plain(place, cell)
                with at_place(place):
                    values[name].append(_cell(name, plain, like[name].dtype))
    return {name: np.array(each, like[name].dtype) for name, each in values.items()}


def read_table(path: Path, like: Columns) -> Columns:
    """Pandas is far quicker, so it reads a table that is still as it was saved."""
    import pandas as pd

    text = read_text(path)
    # Pandas parses floats only to within the last digit, and NumPy exactly.
    types = {name: str if c.dtype == float else c.dtype for name, c in like.items()}
    with suppress(ValueError, KeyError, OverflowError):
        frame = pd.read_csv(io.StringIO(text), dtype=types, keep_default_na=False, na_values=[""])
        texts = {name for name in frame if like[str(name)].dtype == object} - COLUMNS
        words = (frame[name].dropna().unique() for name in texts)
        if frame.index.equals(pd.RangeIndex(len(frame))) and all(
            word == _keyword("", word) for each in words for word in each
        ):
            return {n: frame[n].to_numpy().astype(like[n].dtype) for n in frame.columns}
    return _cell_by_cell(path, text, like)
