import itertools
import math
import operator
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from rocelab import _core
from rocelab._base.files import StrPath
from rocelab._base.signals import cleaning_up_on_sigterm
from rocelab._base.warnings import incomplete, warn_of
from rocelab._core import InputError
from rocelab._formats.scenario import require_scenario
from rocelab._run.simulate import checked_seed, is_fluid
from rocelab._spec.scenario import Scenario

from .point import Point, Row, failure
from .store import Store, digest, usual_folder
from .workers import Finished, on_dask, on_processes

MOST_RUNS = 100_000
MOST_WARNINGS = 5
UNMODELLED = incomplete("nccl: ")
NOTES = ("error", "warnings")

Changes = Mapping[str, Any]


def sweep(
    scenario: Scenario,
    parameters: Mapping[str, Collection[Any]] | Sequence[Changes] | None = None,
    *,
    seeds: Collection[int] = (1,),
    solver: str = "packet",
    keep: StrPath | None = None,
    workers: int | None = None,
    client: Any = None,
) -> pd.DataFrame:
    """Runs a scenario for each point and seed, and returns a row of its summary for each.

    `parameters` has the values of each setting, named as in `Scenario.replace`, and all their
    combinations are run; or it lists the points. They run on `workers` local processes, by default
    one for each core, or on a Dask `client`. A point that fails has the status "error".

    A sweep that is interrupted goes on from its finished points when it is called again. They stay
    in the folder `keep` for later sweeps, or else are removed once this one has ended.
    """
    require_scenario(scenario)
    is_fluid(solver)
    seeds = [checked_seed(seed) for seed in _listed("seeds", seeds)]
    settings = _points_of({} if parameters is None else parameters, len(seeds))
    if workers is not None and (client is not None or operator.index(workers) < 1):
        raise InputError(f"workers is {workers}, but must be at least 1, or None with a client")

    keys, points, rows = _plan(scenario, settings, seeds, solver)
    store = Store(usual_folder() if keep is None else Path(keep))
    stored = {key for key, point in points.items() if not point.runs_python}
    if keep is not None and len(stored) < len(points):
        warn_of(["the runs of a controller in Python are not kept, since its code may change"])
    rows |= {key: row for key in points if key in stored and (row := store.get(key))}
    left = {key: point for key, point in points.items() if key not in rows}
    if left:
        rows |= _gather(_start(left, workers, client), store, stored, len(left))
    if keep is None:
        store.forget(points)

    table = _table(settings, seeds, [rows[key] for key in keys])
    if len(errors := table["error"][table["status"] == "error"]):
        warn_of([f"{len(errors):,} of {len(table):,} runs failed, the first as: {errors.iloc[0]}"])
    # A sweep over a variable that is not modelled would seem to show that it does not matter.
    said = (line for text in dict.fromkeys(table["warnings"]) for line in text.splitlines())
    warn_of([*dict.fromkeys(line for line in said if line.startswith(UNMODELLED))][:MOST_WARNINGS])
    return table


def _listed(name: str, values: object) -> Collection[Any]:
    if not isinstance(values, Collection) or isinstance(values, str | Mapping):
        raise InputError(f"{name} is {values!r:.80}, but must be a list or a range of values")
    try:
        count = len(values)
    except OverflowError:
        raise InputError(f"{name} has more than the limit of {MOST_RUNS:,} values") from None
    if not 1 <= count <= MOST_RUNS:
        raise InputError(f"{name} has {count:,} values, but must have 1 to {MOST_RUNS:,}")
    return values


def _points_of(parameters: Mapping[str, Any] | Sequence[Changes], seeds: int) -> list[Changes]:
    if not isinstance(parameters, Mapping):
        _require_few([_listed("parameters", parameters)], seeds)
        if not all(isinstance(point, Mapping) for point in parameters):
            raise InputError("parameters must map settings to their values, or list such mappings")
        return list(parameters)
    axes = [_listed(name, values) for name, values in parameters.items()]
    _require_few(axes, seeds)
    return [dict(zip(parameters, point, strict=True)) for point in itertools.product(*axes)]


def _require_few(axes: Iterable[Sized], seeds: int) -> None:
    if (runs := seeds * math.prod(map(len, axes))) > MOST_RUNS:
        raise InputError(f"{runs:,} runs are more than the limit of {MOST_RUNS:,}")


def _plan(
    scenario: Scenario, settings: list[Changes], seeds: Collection[int], solver: str
) -> tuple[list[str], dict[str, Point], dict[str, Row]]:
    """The key of each row of the table; the points to run; and the rows of those that cannot be."""
    digest_of = cache(digest)
    keys, points, refused = [], {}, {}
    for changes in settings:
        try:
            varied = scenario.replace(changes)
        except InputError as error:
            refused[str(error)] = failure(str(error))
            keys += [str(error)] * len(seeds)
            continue
        files = [digest_of(f, is_ns3_config=f == varied.ns3_config) for f in varied._files()]
        for seed in seeds:
            point = Point(varied, solver, seed)
            keys.append(point.key(files))
            points[keys[-1]] = point
    if not points:
        raise InputError(keys[0])
    return keys, points, refused


def _start(points: Mapping[str, Point], workers: int | None, client: Any) -> Finished:
    if client is not None:
        return on_dask(points, client)
    from loky import cpu_count

    return on_processes(points, workers or cpu_count())


def _gather(finished: Finished, store: Store, stored: set[str], total: int) -> dict[str, Row]:
    from rich.console import Console
    from rich.progress import track

    rows = {}
    with cleaning_up_on_sigterm(), closing(finished):
        for key, row in track(
            finished,
            "Sweeping",
            total,
            console=Console(stderr=True),
            transient=True,
            disable=not sys.stderr.isatty(),
        ):
            rows[key] = row
            # The cause of an error may have passed by the next time.
            if key in stored and row["status"] != "error":
                store.put(key, row)
    return rows


def _table(settings: list[Changes], seeds: Collection[int], rows: list[Row]) -> pd.DataFrame:
    given = pd.DataFrame(
        [{**changes, "seed": seed} for changes in settings for seed in seeds],
        columns=[*dict.fromkeys(itertools.chain(*settings)), "seed"],
    )
    empty = _core.Result().summary()
    names = dict.fromkeys(itertools.chain(empty, *rows))  # the auto solver has more
    found = pd.DataFrame(rows, columns=[*(n for n in names if n not in ("seed", *NOTES)), *NOTES])
    optional = [name for name, value in empty.items() if value is None]
    found = found.astype(dict.fromkeys(optional, float))
    return pd.concat([given, found], axis="columns")
