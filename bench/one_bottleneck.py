"""The one-bottleneck fluid solver against a compiled forward-Euler loop, and ensembles against it.

Each figure is the least CPU time of several runs, and the two sides of a ratio take turns.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module

import numpy as np
from measure import Targets
from numpy.typing import NDArray

import rocelab

Numbers = NDArray[np.float64]

EULER_HEADER = ("Euler step", "Error", "CPU", "Tolerance", "Error", "CPU", "Ratio", "Target 10")
ENSEMBLE_HEADER = ("Ensemble", "Scalar, a member", "Vectors, a member", "Ratio", "Target")
TIMES = np.linspace(0, 50e-3, 501)
TEN_FLOWS = rocelab.Bottleneck(flows=10, initial_rates=tuple(4e9 * n for n in range(1, 11)))
MEMBERS = 256
ENSEMBLE_TARGETS = {"AVX2": 3.5, "AVX-512": 5}


def euler(starts: Numbers, step: float, settings: tuple[float, ...]) -> Numbers:
    """The queue at `TIMES`, in packets. The delay and the samples must fall on steps."""
    capacity, steps, g, rai, timer, counter, tau, tau_alpha, kmin, kmax, pmax, delay = settings
    lag, stride = round(delay / step), round(TIMES[1] / step)
    rate, target, alpha = starts.copy(), starts.copy(), np.ones_like(starts)
    old_queues, old_rates = np.zeros(lag), np.outer(np.ones(lag), starts)
    queue, samples = 0.0, np.zeros(len(TIMES))
    for n in range(stride * (len(TIMES) - 1)):
        slot = n % lag
        seen, old_queues[slot] = old_queues[slot], queue
        p = 1.0 if seen > kmax else max(seen - kmin, 0.0) * pmax / (kmax - kmin)
        on_ramp = 0 < p < 1
        hazard = -math.log1p(-p) if on_ramp else 0.0
        by_bytes = p / math.expm1(counter * hazard) if on_ramp else (1 - p) / counter
        late_by_bytes = by_bytes * math.exp(-steps * counter * hazard)
        queue = max(queue + step * (rate.sum() - capacity), 0.0)
        for flow in range(len(starts)):
            sent, old_rates[slot, flow] = old_rates[slot, flow], rate[flow]
            cut, goal, by_timer, late = p, p, (1 - p) / timer, 1.0
            if on_ramp:
                marks = hazard * sent
                cut, goal = -math.expm1(-tau * marks), -math.expm1(-tau_alpha * marks)
                by_timer = p * sent / math.expm1(timer * marks)
                late = math.exp(-steps * timer * marks)
            lead, cuts = target[flow] - rate[flow], cut / tau
            recoveries = sent * by_bytes + by_timer
            increases = sent * late_by_bytes + by_timer * late
            rate[flow] += step / 2 * (lead * recoveries - rate[flow] * alpha[flow] * cuts)
            target[flow] = min(target[flow] + step * (rai * increases - lead * cuts), capacity)
            alpha[flow] += step * g / tau_alpha * (goal - alpha[flow])
        if (n + 1) % stride == 0:
            samples[(n + 1) // stride] = queue
    return samples


def least_seconds(runs: int, *jobs: Callable[[], object]) -> list[float]:
    def seconds(job: Callable[[], object]) -> float:
        start = time.process_time()
        job()
        return time.process_time() - start

    rounds = [[seconds(job) for job in jobs] for _ in range(runs)]
    return [min(of_job) for of_job in zip(*rounds, strict=True)]


def against_euler(targets: Targets) -> Iterator[Sequence[str]]:
    """Ours runs at the loosest tolerance whose error, as a share of the peak queue, is no more."""
    compiled = import_module("numba").njit(euler, fastmath=True)
    model = TEN_FLOWS
    size, speed = np.array([model.packet, model.speed], float)
    unit = {"rai": 8 * size, "byte_counter": size, "kmin": size, "kmax": size}
    settings = (
        speed / (8 * size),
        float(model.dcqcn.fast_recovery_steps),
        *(value / unit.get(name, 1) for name, value in model.parameters.items()),
    )
    starts = np.array(model.initial_rates, float) / (8 * size)

    def ours(tolerance: float) -> Numbers:
        return model.solve(times=TIMES, tolerance=tolerance).queue_bytes

    exact = ours(1e-12)

    def error(queue: Numbers) -> float:
        return float(np.abs(queue - exact).max() / exact.max())

    for step in (1e-6, 1e-7, 1e-8):
        theirs = partial(compiled, starts, step, settings)
        allowed = error(theirs() * size)
        tolerance = next(10.0**-n for n in range(2, 12) if error(ours(10.0**-n)) <= allowed)
        slow, fast = least_seconds(5, theirs, partial(ours, tolerance))
        yield (
            *(f"{step * 1e9:.0f} ns", f"{allowed:.1e}", f"{slow * 1e3:.0f} ms"),
            *(f"{tolerance:.0e}", f"{error(ours(tolerance)):.1e}", f"{fast * 1e3:.2f} ms"),
            *(f"{slow / fast:.0f}", targets.verdict(slow >= 10 * fast)),
        )


def ensembles(targets: Targets) -> Iterator[Sequence[str]]:
    """On one thread. Four parameters are drawn from half to twice their value."""
    random = np.random.default_rng(1)
    for name, model in {
        "2 unequal flows": rocelab.Bottleneck(initial_rates=("40G", "10G")),
        "10 unequal flows": TEN_FLOWS,
        "10 equal flows, 50 us, some unstable": rocelab.Bottleneck(flows=10, delay="50us"),
        "64 equal flows, 85 us, cycling across Kmax": rocelab.Bottleneck(flows=64, delay="85us"),
    }.items():
        varied = [
            (n, model.parameters[n] * 2 ** random.uniform(-1, 1, MEMBERS))
            for n in ("g", "rai", "kmax", "delay")
        ]
        # Only the private call can turn the vectors off and leave all else the same.
        struct = model._struct()
        run = partial(struct.ensemble, varied, TIMES, 1e-6, 1)
        scalar, vectors = least_seconds(5, partial(run, False), partial(run, True))
        instructions = struct.ensemble_instructions()
        target = ENSEMBLE_TARGETS.get(instructions)
        yield (
            name,
            f"{scalar / MEMBERS * 1e6:.0f} us",
            f"{vectors / MEMBERS * 1e6:.0f} us, {instructions}",
            f"{scalar / vectors:.1f}",
            f"{target}x: {targets.verdict(scalar >= target * vectors)}" if target else "none",
        )
