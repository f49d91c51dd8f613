"""The measured series of one experiment, in seconds, bytes and bit/s."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rocelab._base.files import StrPath, at_place
from rocelab._core import InputError, format_rate
from rocelab._formats.traces.columns import (
    COUNTERS,
    GOODPUT,
    QUEUE,
    RATE,
    TARGET,
    TIME,
    Column,
    quantity_of,
    read_column,
)
from rocelab._formats.traces.sheet import MOST_COLUMNS, Floats, Sheet, read_sheet, sheet_of_frame
from rocelab._run.result import Result

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = "StrPath | DataFrame | Result"

LEAST_SAMPLES = 5
MOST_SAMPLES = 5_000_000
LONGEST_S = 100
LARGEST_VALUE = 2.0**64
KEYS = ("flow", "node", "port")  # tell the rows of a long table apart
COUNTER_WIDTHS = (16, 24, 32, 48)
NEVER_FITTED = (
    "paused",
    "total_sent_bytes",
    "total_cnps_sent",
    "total_tx_bytes",
    "total_ecn_marks",
)


class Reading(NamedTuple):
    """What a kind of fit takes from a trace. `beside` are columns of a result that it skips."""

    quantities: tuple[str, ...]
    beside: tuple[str, ...]
    least_counts: int  # samples of a counter
    has_own_clock: bool


FOR_BOTTLENECK = Reading(
    (TIME, QUEUE, RATE, TARGET, "alpha", *COUNTERS),
    (*NEVER_FITTED, "goodput_bps", "total_cnps", "total_marked_packets"),
    LEAST_SAMPLES,
    has_own_clock=False,
)
FOR_SCENARIO = Reading((TIME, QUEUE, RATE, GOODPUT, *COUNTERS), NEVER_FITTED, 1, has_own_clock=True)


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    column: Column
    time: Floats
    values: Floats

    def where(self, kept: NDArray[np.bool_]) -> "Series":
        return replace(self, time=self.time[kept], values=self.values[kept])


@dataclass(frozen=True, eq=False)
class Trace:
    """Flows of a `simulated` one are known to start at line rate."""

    name: str
    series: list[Series]
    simulated: bool = False
    flows: int | None = None

    @property
    def numbered_flows(self) -> set[int]:
        return {each.column.flow for each in self.series if each.column.flow is not None}

    def matched(self, flows: int, speed: float, packet: float) -> Iterator[Series]:
        """Its series, as a model with so many flows counts them."""
        numbers = self.numbered_flows
        if self.flows not in (None, flows):
            raise InputError(f"it has {self.flows} flows, but the model has {flows}")
        first = int(flows in numbers and 0 not in numbers)  # rate1 and rate2 of two flows
        for series in self.series:
            column = series.column
            if column.flow is not None:
                if column.flow - first >= flows:
                    raise InputError(f"it has {series.name}, but the model has {flows} flows")
                series = replace(series, column=column._replace(flow=column.flow - first))
            if column.in_packets:
                series = replace(series, values=series.values * packet)
            most = 1.2 * speed * (flows if column.summed and column.flow is None else 1)
            if column.quantity in (RATE, GOODPUT) and (usual := np.median(series.values)) > most:
                raise InputError(
                    f"{series.name} is about {format_rate(usual, 3)}, above the model's speed of "
                    f"{format_rate(speed, 3)}; check its unit and the speed"
                )
            # A counter ran before the experiment, too.
            if column.quantity in COUNTERS and len(series.values) > 1:
                series = replace(series, values=series.values - series.values[0])
            yield series


def _columns(sheet: Sheet, reading: Reading, warnings: list[str]) -> dict[int, Column]:
    columns: dict[int, Column] = {}
    seen: dict[object, str] = {}
    unused = []
    for index, name in enumerate(sheet.header):
        if name.lower() in (*KEYS, *reading.beside):
            continue
        if quantity_of(name) not in reading.quantities or not (column := read_column(name)):
            unused += [f"{name!r:.80}"] if name else []
        elif (key := (column.quantity, column.flow, column.at_receiver)) in seen:
            raise InputError(f"columns {seen[key]!r} and {name!r} hold the same thing; keep one")
        else:
            seen[key], columns[index] = name, column
    if TIME not in {column.quantity for column in columns.values()}:
        raise InputError("it has no column of time, such as time_us")
    if unused:
        warnings.append(f"{sheet.name}: columns that are not fitted: {', '.join(unused)}")
    return columns


def _groups(sheet: Sheet, rows: int) -> dict[int | None, NDArray[np.intp]]:
    """The rows of each flow, if the table is a long one."""
    keys = {
        name.lower(): sheet.numbers(n)
        for n, name in enumerate(sheet.header)
        if name.lower() in KEYS
    }
    flows = keys.pop("flow", None)
    for name, numbers in keys.items():
        if len(np.unique(numbers)) > 1:
            raise InputError(
                f"{sheet.name}: it has more than one {name}; keep the bottleneck's rows"
            )
    if flows is None:
        return {None: np.arange(rows)}
    if len(bad := np.flatnonzero(~((flows >= 0) & (flows < 2**31) & (flows == flows.round())))):
        raise InputError(
            f"{sheet.place_of_row(bad[0])}: flow is {flows[bad[0]]}, not a flow's number"
        )
    if len(numbers := np.unique(flows)) > MOST_COLUMNS:
        raise InputError(f"{sheet.name}: it has more than the limit of {MOST_COLUMNS} flows")
    return {int(flow): np.flatnonzero(flows == flow) for flow in numbers}


def _unwrapped(sheet: Sheet, rows: NDArray[np.intp], series: Series, warnings: list[str]) -> Series:
    """A counter has wrapped if it fell from the top quarter of its width to the bottom one."""
    values = series.values
    size = next((2.0**bits for bits in COUNTER_WIDTHS if values.max() < 2**bits), np.inf)
    wraps = np.r_[False, (values[:-1] >= size * 3 / 4) & (values[1:] < size / 4)]
    if series.column.quantity not in COUNTERS or not wraps.any():
        return series
    unwrapped = values + size * np.cumsum(wraps)
    steps = np.diff(unwrapped, prepend=values[0])
    if steps[wraps].max() > 10 * max(steps[~wraps].max(), 1) and len(values) > 2:
        return series  # more likely, it was cleared
    place = sheet.place_of_row(rows[wraps.argmax()])
    warnings.append(f"{place}: {series.name} is taken to wrap at {np.log2(size):.0f} bits")
    return replace(series, values=unwrapped)


def _check(sheet: Sheet, rows: NDArray[np.intp], series: Series, reading: Reading) -> None:
    def refuse(wrong: NDArray[np.bool_], shown: Floats, complaint: str) -> None:
        if wrong.any():
            n = int(wrong.argmax())
            cause = complaint.format(name=series.name, now=shown[n], before=shown[n - 1])
            raise InputError(f"{sheet.place_of_row(rows[n])}: {cause}")

    time, values = series.time, series.values
    refuse(np.isnan(time), time, "the time is missing")
    refuse(~(abs(values) < LARGEST_VALUE), values, "{name} is {now:g}, which is out of range")
    refuse(
        (time < -LONGEST_S * reading.has_own_clock) | (time > LONGEST_S),
        time,
        f"the time is {{now:.12g}} s, but must count from the flows' start, up to {LONGEST_S} s",
    )
    steps = np.diff(time, prepend=-np.inf)
    refuse(steps < 0, time, "time runs backwards, from {before:g} s to {now:g} s")
    if reading.has_own_clock:
        refuse(steps == 0, time, "{name} has a second sample at {now:g} s")
    if series.column.quantity in COUNTERS:
        refuse(values > 2**53, values, "{name} is {now:g}, too large to count in single steps")
        # A device counts in whole numbers, and without noise.
        noise = 0 if reading.has_own_clock and (values % 1 == 0).all() else np.ptp(values) / 4
        refuse(
            np.diff(values, prepend=values[0]) < -noise,
            values,
            "{name} falls from {before:g} to {now:g}, but must be a running total",
        )


def _below_zero(sheet: Sheet, rows: NDArray[np.intp], series: Series) -> Iterator[str]:
    """Noise may take a low reading there. Among high ones, it stands for no reading."""
    values = series.values
    beside = np.minimum(np.r_[0, values[:-1]], np.r_[values[1:], 0])
    if (odd := (values < 0) & (beside > values.max() / 4)).any():
        yield (
            f"{sheet.place_of_row(rows[odd.argmax()])}: {series.name} is below 0, and is fitted as "
            "it is; leave the cell empty if there was no reading"
        )


def _series(sheet: Sheet, reading: Reading, warnings: list[str]) -> Iterator[Series]:
    with at_place(sheet.name):
        columns = _columns(sheet, reading, warnings)
    with np.errstate(over="ignore"):
        numbers = {n: sheet.numbers(n) * column.scale for n, column in columns.items()}
    time = numbers.pop(next(n for n, column in columns.items() if column.quantity == TIME))
    groups = _groups(sheet, len(time))
    for index, values in numbers.items():
        name, column = sheet.header[index], columns[index]
        for flow, rows in groups.items():
            rows = rows[~np.isnan(values[rows])]
            series = Series(name, column, time[rows], values[rows])
            if flow is not None and column.quantity != QUEUE:
                series = replace(
                    series, name=f"{name} of flow {flow}", column=column._replace(flow=flow)
                )
            if not len(rows):
                warnings.append(f"{sheet.name}: {series.name} is empty")
                continue
            series = _unwrapped(sheet, rows, series, warnings)
            _check(sheet, rows, series, reading)
            warnings += _below_zero(sheet, rows, series)
            yield series
            if column.quantity == QUEUE:  # a long table repeats it for each flow
                break


def _while_all_send(series: list[Series]) -> list[Series]:
    """A result has a rate of 0 before a flow's start and after its end."""
    sending = [each.time[each.values > 0] for each in series if each.column.quantity == RATE]
    first = max((times.min(initial=np.inf) for times in sending), default=0)
    last = min((times.max(initial=0) for times in sending), default=np.inf)
    return [each.where((each.time >= first) & (each.time <= last)) for each in series]


def _sheets_of_result(name: str, result: Result, reading: Reading) -> list[Sheet]:
    starts = result.flows["start_ns"] * (not reading.has_own_clock)
    if starts.nunique() > 1:
        raise InputError(f"{name}: its flows start at different times, and the model's together")
    queues = result.queue_series
    if len(queues):
        longest = queues.iloc[int(queues["queue_bytes"].argmax())]
        queues = queues[(queues["node"] == longest["node"]) & (queues["port"] == longest["port"])]
    frames = (f.assign(time_ns=f["time_ns"] - starts[0]) for f in (queues, result.rate_series))
    return [sheet_of_frame(name, frame[frame["time_ns"] >= 0]) for frame in frames]


def read_trace(
    source: Source, name: str, warnings: list[str], reading: Reading = FOR_BOTTLENECK
) -> Trace:
    """`name` is for a source that is not a file."""
    if isinstance(source, str | os.PathLike):
        sheets = [read_sheet(Path(source), warnings)]
    elif isinstance(source, Result):
        sheets = _sheets_of_result(name, source, reading)
    elif hasattr(source, "iloc") and source.ndim == 2:  # a DataFrame, without importing pandas
        sheets = [sheet_of_frame(name, source)]
    else:
        raise TypeError(f"a trace is a path, a DataFrame or a Result, not {source!r:.80}")
    name = sheets[0].name
    series = [each for sheet in sheets for each in _series(sheet, reading, warnings)]
    simulated = {"flow", "goodput_bps"} <= {*sheets[-1].header}
    if simulated and not reading.has_own_clock:
        series = _while_all_send(series)
    if not series:
        is_for_scenario = any(quantity_of(each) == GOODPUT for each in sheets[-1].header)
        hint = "; goodput is fitted with a scenario" * (is_for_scenario > reading.has_own_clock)
        raise InputError(f"{name}: it has no samples of a queue, a rate or a counter{hint}")
    for each in series:
        least = reading.least_counts if each.column.quantity in COUNTERS else LEAST_SAMPLES
        if (count := len(np.unique(each.time))) < least:
            raise InputError(f"{name}: {each.name} has samples at {count} times, but needs {least}")
    if sum(len(each.time) for each in series) > MOST_SAMPLES:
        raise InputError(f"{name}: it has more than the limit of {MOST_SAMPLES:,} samples")
    return Trace(
        name, series, simulated, source.summary.flows if isinstance(source, Result) else None
    )
