"""One experiment: a scenario beside its trace, with the delays and the clock that nobody knows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rocelab import _core
from rocelab._base.files import at_place
from rocelab._core import InputError, format_time
from rocelab._formats.scenario import job_of
from rocelab._formats.traces.columns import GOODPUT
from rocelab._formats.traces.sheet import Floats
from rocelab._spec.job import Job
from rocelab._spec.resolved import Resolved
from rocelab._spec.scenario import Scenario

from ..trace import Trace
from .axis import Axis
from .keys import line_rate, varied, with_tables
from .signals import Courses, Signal, signals_of

LONGEST_S = 10
MOST_FLOWS = 1024
MOST_POINTS = 2_000_000  # of a run's series, over all flows
FINE_S = 10e-6  # runs are sampled at least this often, if that takes no more than FINE_POINTS
FINE_POINTS = 600
LINK_DELAY = Axis(0.5, 3, 0.01)  # as a factor on the scenario's
SLOWEST_CNP_S = 6e-6  # beyond twice the scenario's
SKEW_S = 6e-6  # between the starts of two senders
USUAL_OFFSET_S = 3e-6
ONSET = 0.1  # of a signal's highest value
TIMED = ("traffic", "faults", "injected_cnps")


class Unknowns(NamedTuple):
    """What differs from one testbed to the next, and is not asked for."""

    link_delay: float = 1
    cnp_delay: float = 0
    clock_offset: float = 0


@dataclass(frozen=True, eq=False)
class Testbed:
    """`axes` has the range of each of `Unknowns`, and `starts` the keys that time something.
    `held` are free keys for which this experiment has a value of its own."""

    name: str
    scenario: Scenario
    signals: list[Signal]
    axes: dict[str, Axis]
    starts: dict[str, float]
    interval: float
    flows: int
    held: Sequence[str]

    @property
    def events(self) -> list[float]:
        """When things begin, on the trace's clock."""
        offset = self.axes["clock_offset"].origin
        return sorted({start + offset for start in self.starts.values()} or {offset})

    def taken(self, settings: Mapping[str, float]) -> dict[str, float]:
        return {key: value for key, value in settings.items() if key not in self.held}

    def run(self, settings: Mapping[str, float], unknowns: Unknowns, seed: int) -> list[Floats]:
        """Each signal as the testbed would see it, but for noise."""
        # Samples lie on a fixed grid, so the part of the offset below it delays the traffic.
        late = unknowns.clock_offset % self.interval
        offset = unknowns.clock_offset - late
        changes: dict[str, Any] = {**self.taken(settings)}
        if "cnp_delay" in self.axes:
            changes["nic.cnp_delay"] = unknowns.cnp_delay
        random = np.random.default_rng(seed)
        skews = random.uniform(-1, 1, len(self.starts)) * SKEW_S * random.uniform() ** 2
        for n, (key, start) in enumerate(self.starts.items()):
            changes[key] = abs(settings.get(key, start) + bool(n) * skews[n]) + late
        job = job_of(varied(self.scenario, changes))
        _stretch_links(job, unknowns.link_delay)
        end = max(max(each.until[-1] for each in self.signals) - offset, 0) + 1.5 * self.interval
        job.core.stop = max(end, min(self.starts.values(), default=0) + SKEW_S + 2 * self.interval)
        samples = math.ceil(job.core.stop / self.interval) + 8
        job.core.sampling = _core.Sampling(
            interval=self.interval, samples=samples, flows=self.flows, ports=1
        )
        courses = Courses(_core.simulate(job.core, "packet", seed, 1, None), self.interval)
        return [courses.seen(each, offset) for each in self.signals]


def _stretch_links(job: Job, factor: float) -> None:
    topology = job.core.topology
    for a, b in {row[:2] for row in topology.cabling()}:
        link = topology.link_between(a, b)
        link.delay *= factor
        topology.change_link(a, b, link)
    job.core.topology = topology


def _starts(scenario: Scenario) -> dict[str, float]:
    return {
        f"{table}.{n}.start": getattr(entry, "start", None) or 0.0
        for table in TIMED
        for n, entry in enumerate(getattr(scenario, table) or ())
        if "start" in entry._hints
    }


def _step(signals: Sequence[Signal]) -> float:
    return min(float(np.median(each.until - each.since)) for each in signals)


def _interval(signals: Sequence[Signal], flows: int) -> float:
    """Of the run's samples. They fall on the trace's if those are evenly spaced."""
    step, end = _step(signals), max(each.until[-1] for each in signals)
    phases = np.concatenate([each.until for each in signals]) / step
    is_even = np.ptp((phases - phases[0] + 0.5) % 1) < 0.02
    parts = max(math.ceil(step / max(FINE_S, end / FINE_POINTS) - 1e-6), 1 if is_even else 4)
    return float(f"{max(step / parts, 2 * end * max(flows, 4) / MOST_POINTS, 1e-7):.9g}")


def _onset(signal: Signal, values: Floats) -> float:
    return float(signal.time[np.argmax(values > ONSET * values.max())])


def _clock_offset(testbed: Testbed, own_cnp_delay: float) -> Axis:
    """A trace that begins in silence shows when the traffic began."""
    signals = testbed.signals
    telling = min(signals, key=lambda each: (each.column.quantity != GOODPUT, not each.is_queue))
    step = float(np.median(telling.spans))
    span = max(each.until[-1] for each in signals) - min(each.since[0] for each in signals)
    silent = telling.values[0] <= ONSET * telling.values.max() > 0
    origin = 0.0
    if silent and not telling.is_counter:
        plain = testbed.run({}, Unknowns(cnp_delay=own_cnp_delay), 0)
        seen = next(each for each, of in zip(plain, signals, strict=True) if of is telling)
        origin = _onset(telling, telling.values) - _onset(telling, seen) if seen.any() else 0
    origin *= abs(origin) > 1.5 * step
    reach = max(min(1.5 * step, span / 5), span / 50)
    return Axis(origin - reach, origin + reach, max(USUAL_OFFSET_S, step * bool(origin)), origin)


def testbed_of(
    scenario: Scenario, trace: Trace, free: Sequence[str], held: Sequence[str], warnings: list[str]
) -> Testbed:
    has_cnps = not (scenario.nic and scenario.nic._is_all_uet())
    scenario = with_tables(scenario, ["nic.cnp_delay"] * has_cnps)
    job, notes = job_of(scenario), list[str]()
    stop, own_delay = job.core.stop, job.core.nic.cnp_delay
    starts = _starts(scenario)
    said = job.warnings + Resolved(job).core.warnings()
    job.core.stop = min(starts.values(), default=0) + FINE_S
    opening = _core.simulate(job.core, "packet", 0, 1, None)
    warnings += [text for text in said if text not in warnings]
    with at_place(trace.name):
        if not 1 <= (flows := len(opening.flows()["flow"])) <= MOST_FLOWS:
            raise InputError(f"its scenario has {flows:,} flows, but needs 1 to {MOST_FLOWS:,}")
        series = [*trace.matched(flows, line_rate(scenario), job.core.nic.mtu)]
        end = max(each.time[-1] for each in series)
        if not 0 < end <= min(2 * stop, LONGEST_S):
            limit = f"scenario stops at {format_time(stop, 4)}"
            limit = limit if end <= LONGEST_S else f"limit is {LONGEST_S} s"
            raise InputError(f"it ends at {end:.4g} s, but the {limit}; check its unit of time")
        signals = signals_of(series, flows, notes)
    warnings += [f"{trace.name}: {note}" for note in notes]
    axes = {}
    if not any(key.endswith((".delay", ".cable")) for key in free):
        axes["link_delay"] = LINK_DELAY
    if has_cnps and "nic.cnp_delay" not in free:
        axes["cnp_delay"] = Axis(own_delay / 2, 2 * own_delay + SLOWEST_CNP_S, SLOWEST_CNP_S / 4)
    interval = _interval(signals, flows)
    testbed = Testbed(trace.name, scenario, signals, axes, starts, interval, flows, held)
    axes["clock_offset"] = _clock_offset(testbed, own_delay)
    return testbed
