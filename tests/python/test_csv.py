"""Tables are written as the standard library would write them."""

import csv
import io

import numpy as np
import pytest

from rocelab import _core
from rocelab._run.tables import write_csv


def test_every_cell_is_what_the_csv_module_writes(tmp_path):
    random = np.random.default_rng(1)
    rows = 20_000
    edges = [0.0, -0.0, 1e15, 1e16, -1e16, 1e16 - 2, 1e-4, 1e-5, 5e-324, np.inf, -np.inf, np.nan]
    texts = ["", "a,b", 'a "b"', "a\nb", " é ", None, 1, 1.0, True, np.nan]
    columns = {
        "any bits": random.integers(0, 2**64, rows, dtype=np.uint64).view(float),
        "a,b": np.resize(edges, rows),
        "times": random.integers(-(10**9), 10**9, 2 * rows)[::2] / 1e3,
        "strided": random.integers(-(2**63), 2**63, 2 * rows)[::2],
        "narrow": random.integers(0, 9, rows, dtype=np.int32),
        "flags": random.random(rows) < 0.5,
        "texts": np.resize(np.array(texts, dtype=object), rows),
    }
    expected = io.StringIO()
    writer = csv.writer(expected, lineterminator="\n")
    writer.writerow(columns)
    for row in zip(*(column.tolist() for column in columns.values()), strict=True):
        writer.writerow(cell if cell == cell else None for cell in row)
    write_csv(tmp_path / "table.csv", columns)
    written = (tmp_path / "table.csv").read_bytes().decode()
    assert written.split("\n") == expected.getvalue().split("\n")


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(ValueError, match="differ in length"):
        _core.csv_rows([np.zeros(2), ["a"]])
