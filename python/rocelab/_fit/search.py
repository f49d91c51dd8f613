"""Maximum likelihood with an unknown noise for each series, from several starts."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from .._core import InputError
from .problem import LEAST_NOISE, Noise, Problem, persistence, rms
from .sheet import Floats

SCATTER = np.log(5)  # further starts lie within this of the first
HORIZONS = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2)
ROUGH, FINE = 1e-3, 1e-6
MOST_REWEIGHINGS = 10
AGREEING = 3  # so many starts that end in one place end the search


class Minimum(NamedTuple):
    x: Floats
    residuals: list[Floats]
    cost: float
    settled: bool


def is_noise(residuals: Floats, scale: float) -> bool:
    """Whether nothing is left in them that a better fit could follow."""
    chance = 3 / np.sqrt(len(residuals))
    return persistence(residuals) < chance or rms(residuals) < 100 * LEAST_NOISE * scale


def _descend(
    problem: Problem, x: Floats, noises: list[Noise], tolerance: float, evaluations: int
) -> tuple[Floats, int, bool]:
    """Returns where it ended, the evaluations that are left, and whether it settled."""
    # SciPy's first step is as long as its starting vector, which should mean a factor of e.
    shift = x - 1 / np.sqrt(len(x))
    samples = sum(len(series.time) for series in problem.series)

    def residuals(y: Floats) -> Floats:
        try:
            return np.concatenate(problem.weighed(noises, problem.residuals(y + shift)))
        except InputError:  # such as Kmin above Kmax; the optimiser then takes a shorter step
            return np.full(samples, np.inf)

    def jacobian(y: Floats) -> Floats:
        return np.concatenate(problem.weighed(noises, problem.jacobians(y + shift)))

    found = least_squares(
        residuals,
        x - shift,
        jacobian,
        bounds=(problem.low - shift, problem.high - shift),
        ftol=tolerance,
        xtol=tolerance,
        max_nfev=evaluations,
    )
    x = np.clip(found.x + shift, problem.low, problem.high)
    return x, evaluations - found.nfev, found.success


def _minimise(problem: Problem, x: Floats, evaluations: int) -> Minimum:
    """Weighs each series by its own residuals, and fits again until the weights stand still."""
    noises, tolerance = [Noise(scale) for scale in problem.scales], ROUGH
    for _ in range(MOST_REWEIGHINGS):
        x, evaluations, settled = _descend(problem, x, noises, tolerance, evaluations)
        residuals = problem.residuals(x)
        before, noises = noises, problem.noises(residuals)
        changes = np.log([a.deviation / b.deviation for a, b in zip(noises, before, strict=True)])
        settled &= tolerance == FINE
        if evaluations <= 0 or (settled and np.ptp(changes) < 0.02):
            break
        tolerance = FINE
    pairs = zip(residuals, problem.scales, strict=True)
    cost = sum(len(rows) * np.log(max(rms(rows), LEAST_NOISE * scale)) for rows, scale in pairs)
    return Minimum(x, residuals, float(cost), settled)


def _follow(problem: Problem, x: Floats, evaluations: int) -> Floats:
    """Fits ever longer beginnings, which keeps an oscillating model in phase with its trace."""
    for share in HORIZONS:
        x = _minimise(problem.beginning(share), x, max(evaluations // 10, 1)).x
    return x


def _minima(problem: Problem, restarts: int, evaluations: int) -> Iterator[Minimum]:
    yield _minimise(problem, problem.start, evaluations)
    random = np.random.default_rng(1)
    shared = np.arange(len(problem.start)) < len(problem.names)
    low = np.maximum(problem.low, problem.start - SCATTER * shared)
    high = np.minimum(problem.high, problem.start + SCATTER * shared)
    for restart in range(restarts):
        x = random.uniform(low, high) if restart else problem.start
        with suppress(InputError):  # not every draw is a valid model
            problem.models(x)
            if restart % 2 == 0:
                x = _follow(problem, x, evaluations)
            yield _minimise(problem, x, evaluations)


def search(problem: Problem, restarts: int, evaluations: int) -> Minimum:
    problem.residuals(problem.start)  # if the model refuses this, the user should hear why
    found: list[Minimum] = []
    for minimum in _minima(problem, restarts, evaluations):
        found.append(minimum)
        lowest = min(each.cost for each in found)
        alike = [each for each in found if each.cost < lowest + 0.5]
        best = min(alike, key=lambda each: (not each.settled, each.cost))
        only_noise = all(map(is_noise, best.residuals, problem.scales))
        if best.settled and (only_noise or (len(alike) >= AGREEING and follows(problem, best))):
            break
    return best


def follows(problem: Problem, minimum: Minimum) -> bool:
    """Whether the model resembles the traces at all: it beats a flat line on some series, or
    leaves only noise, and is far off on none."""
    pairs = list(zip(minimum.residuals, problem.scales, strict=True))
    levels = [abs(series.values.mean()) for series in problem.series]
    close = [rms(rows) < 0.7 * scale for rows, scale in pairs]
    far = [
        rms(rows) > max(2 * scale, level / 4)
        for (rows, scale), level in zip(pairs, levels, strict=True)
    ]
    return not any(far) and (any(close) or all(is_noise(*pair) for pair in pairs))
