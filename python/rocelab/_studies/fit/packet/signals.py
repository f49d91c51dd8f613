"""What a testbed saw, and the same view of a simulated run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rocelab import _core
from rocelab._formats.traces.columns import COUNTERS, GOODPUT, QUEUE, RATE, Column
from rocelab._formats.traces.sheet import Floats

from ..trace import Series

MOST_SAMPLES = 2000  # of a signal; more are averaged in groups
MOST_SIGNALS = 24
SINGLE_FLOWS = 2  # of many flows, these are followed one by one, beside the sum
LOST_ROWS = 1.5  # a step this much longer than its neighbours has lost rows


class Signal(NamedTuple):
    """The sum of `flows`, or of all, times `weight`. A goodput, or the growth of a counter, is a
    rate over the time from `since` to `until`. A queue is read at `until`."""

    name: str
    column: Column
    flows: tuple[int, ...] | None
    weight: float
    since: Floats
    until: Floats
    measured: Floats

    @property
    def is_queue(self) -> bool:
        return self.column.quantity == QUEUE

    @property
    def is_counter(self) -> bool:
        return self.column.quantity in COUNTERS

    @property
    def time(self) -> Floats:
        return grouped(self.until)

    @property
    def values(self) -> Floats:
        return grouped(self.measured)

    @property
    def spans(self) -> Floats:
        """The time that each of `values` covers."""
        return grouped(self.until - self.since) * _group_size(len(self.until))


def _group_size(samples: int) -> int:
    return -(-samples // MOST_SAMPLES)


def grouped(values: Floats) -> Floats:
    if (size := _group_size(len(values))) == 1:
        return values
    return np.asarray(values[: len(values) // size * size].reshape(-1, size).mean(axis=1))


def _since(time: Floats) -> Floats:
    steps = np.diff(time)
    usual = np.median(sliding_window_view(np.pad(steps, 4, mode="reflect"), 9), axis=1)
    steps = np.where(steps > LOST_ROWS * usual, usual, steps)
    return np.asarray(time - np.r_[steps[0], steps])


def _signal(series: Sequence[Series], flows: int) -> Signal:
    first, column = series[0], series[0].column
    name = first.name + (f" and {len(series) - 1} more, summed" if series[1:] else "")
    numbers = tuple(each.column.flow for each in series if each.column.flow is not None)
    weight = 1 if numbers or column.summed or column.quantity == QUEUE else 1 / flows
    time, values = first.time, np.sum([each.values for each in series], axis=0)
    if column.quantity not in COUNTERS:
        return Signal(name, column, numbers or None, weight, _since(time), time, values)
    if len(time) == 1:  # a total for the whole experiment
        time, values = np.r_[-abs(time) / 10, time], np.r_[0, values]
    growth = np.diff(values) / np.diff(time)
    return Signal(name, column, numbers or None, weight, time[:-1], time[1:], growth)


def _as_goodput(series: list[Series], notes: list[str]) -> Iterator[Series]:
    """No NIC shows the rate that it allows, so a measured rate can only be a goodput."""
    has_goodput = any(each.column.quantity == GOODPUT for each in series)
    for each in series:
        if each.column.quantity != RATE:
            yield each
        elif not has_goodput:
            notes.append(f"{each.name} is taken as goodput")
            yield replace(each, column=each.column._replace(quantity=GOODPUT))
        elif not each.name.startswith("rate_bps"):  # as a result has it
            notes.append(f"{each.name} is not fitted, since the trace has goodput")


def signals_of(series: list[Series], flows: int, notes: list[str]) -> list[Signal]:
    groups: dict[object, list[Series]] = {}
    for each in _as_goodput(series, notes):
        if each.time[-1] <= 0:
            notes.append(f"{each.name} has no sample after time 0, so it is not fitted")
            continue
        kind = each.column.quantity, each.column.at_receiver, each.column.flow is None
        groups.setdefault((kind, each.time.tobytes()), []).append(each)
        if len(each.time) == 1:
            notes.append(f"{each.name} has one sample, which is taken to count from the start")
    parts = [*groups.values()]
    for group in groups.values():
        if group[1:] and group[0].column.quantity == GOODPUT:
            parts += [[each] for each in group[:SINGLE_FLOWS]]
    if left := parts[MOST_SIGNALS:]:
        notes.append(f"{left[0][0].name} and later series are past the limit of {MOST_SIGNALS}")
    return [_signal(part, flows) for part in parts[:MOST_SIGNALS]]


class Courses:
    """The series of a run, which was sampled every `interval`."""

    def __init__(self, run: _core.Result, interval: float) -> None:
        self._rates, self._queues, self._interval = run.rate_series(), run.queue_series(), interval
        self._flows = int(self._rates["flow"].max(initial=0)) + 1

    def seen(self, signal: Signal, offset: float) -> Floats:
        """What `signal` would show, with a clock that is `offset` ahead of the run's."""
        until = signal.until - offset
        if signal.is_queue:
            time, queue = self._queues["time_ns"] / 1e9, self._queues["queue_bytes"]
            # A port is followed only from when it has a queue, and no further than the run's end.
            ends = np.r_[time[:1] - self._interval, time, time[-1:] + self._interval]
            return grouped(np.interp(until, ends, np.r_[0, queue, 0]) if len(time) else 0 * until)
        time, total = self._total(signal)
        grown = np.interp(until, time, total) - np.interp(signal.since - offset, time, total)
        return grouped(signal.weight * grown / (signal.until - signal.since))

    def _total(self, signal: Signal) -> tuple[Floats, Floats]:
        column = signal.column
        name = f"total_{column.quantity}" if signal.is_counter else column.quantity
        name += "_sent" * (column.quantity == "cnps" and column.at_receiver)
        table = self._rates[name].reshape(-1, self._flows)
        total = (table[:, signal.flows] if signal.flows else table).sum(axis=1, dtype=float)
        time = self._rates["time_ns"][:: self._flows] / 1e9
        return time, total if signal.is_counter else np.cumsum(total) * self._interval
