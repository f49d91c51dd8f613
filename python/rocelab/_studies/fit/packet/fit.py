"""A fit through the packet solver, from the scenarios and their traces to its result."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import rankdata
from threadpoolctl import threadpool_limits

from rocelab._core import InputError, format_time
from rocelab._formats.traces.sheet import Floats
from rocelab._run.simulate import checked_seed
from rocelab._spec.fitted import FittedModel, FittedSetting
from rocelab._spec.scenario import Scenario
from rocelab._studies.cases.runner import running

from ..ranges import Bounds
from ..trace import Trace
from .advice import advice
from .check import Misfit, comparisons, misfits
from .keys import varied
from .knobs import Knob, knobs_of
from .problem import Problem
from .result import ScenarioFit, fit_of
from .search import Belief, search
from .testbed import testbed_of

MOST_TRACES = 32
CHECKED_RUNS, LEAST_CHECKED_RUNS = 100, 40
STORED_DRAWS = 200
AT_AN_END = 0.01  # of an axis
PARTNER = 0.7  # a rank correlation


def _open_ends(knob: Knob, places: Floats) -> tuple[bool, bool]:
    """Whether the places reach an end of the search that is not one of the knob's limits."""
    low, high = np.quantile(places, (0.025, 0.975))
    return (
        low < AT_AN_END and knob.limits[0] < knob.axis.low,
        high > 1 - AT_AN_END and knob.limits[1] > knob.axis.high,
    )


def _interval(knob: Knob, places: Floats) -> tuple[float, float]:
    """Beyond the search nothing was tried, so nothing is ruled out there."""
    low, high = np.quantile(places, (0.025, 0.975))
    return (
        knob.limits[0] if low < AT_AN_END else knob.setting(low),
        knob.limits[1] if high > 1 - AT_AN_END else knob.setting(high),
    )


def _is_told(knob: Knob, places: Floats) -> bool:
    width = np.ptp(knob.axis.warped(_interval(knob, places)))
    return not any(_open_ends(knob, places)) and bool(width < 2 * math.log(2))


def _stored(problem: Problem, found: Belief, hints: dict[str, str]) -> FittedModel:
    knobs, settings = problem.knobs, []
    draws = found.draws[:, : len(knobs)]
    ranks = rankdata(draws, axis=0, method="ordinal")
    alike = abs(np.atleast_2d(np.corrcoef(ranks.T))) > PARTNER
    for knob, places, close in zip(knobs, draws.T, alike, strict=True):
        low, high = _interval(knob, places)
        partners = [each.name for each, does in zip(knobs, close, strict=True) if does]
        setting = {
            "name": knob.name,
            "key": knob.key,
            "unit": knob.unit,
            "value": knob.setting(float(np.median(places))),
            "low": low,
            "high": high if math.isfinite(high) else None,
            "advice": hints.get(knob.name),
            "partners": [name for name in partners if name != knob.name] or None,
            "draws": [float(f"{knob.setting(x):.6g}") for x in places[-STORED_DRAWS:]],
        }
        settings.append(FittedSetting._read(setting, None))
    nic = problem.testbeds[0].scenario.nic
    variant = nic.dcqcn.variant if nic and nic.dcqcn else None
    return FittedModel(dcqcn=variant, settings=tuple(settings))


def _at_ends(problem: Problem, found: Belief) -> Iterator[str]:
    """The unknowns that press against an end of their range."""
    low, high = found.quantile(0.25), found.quantile(0.75)
    pressed = iter((high < 5 * AT_AN_END) | (low > 1 - 5 * AT_AN_END))
    for knob, places in zip(problem.knobs, found.draws.T, strict=False):
        if next(pressed):
            is_open = any(_open_ends(knob, places))
            yield f"{knob.name} lies at " + (
                "an end of the search; give it bounds"
                if is_open
                else "its limit, or at a bound that you gave"
            )
    for testbed in problem.testbeds:
        for name in testbed.axes:
            if next(pressed) and name != "cnp_delay":  # which may well be 0
                yield f"the {name.replace('_', ' ')} of {testbed.name} lies at an end of its range"


def _failure(checks: Sequence[Misfit]) -> str | None:
    if (worst := max(checks)).size <= 1:
        return None
    return (
        f"the model does not follow the traces; {worst.text}. "
        "Check the units and the scenarios, and free any setting that may be wrong"
    )


def _remarks(
    problem: Problem, found: Belief, checks: Sequence[Misfit]
) -> Iterator[tuple[str, str]]:
    results = [*zip(problem.signals, checks, strict=True)]
    for testbed, own in zip(problem.testbeds, problem.unknowns(found.quantile(0.5)), strict=True):
        # The delays trade off against the last microseconds of the offset, so they are not shown.
        offset = format_time(round(own.clock_offset * 1e5) / 1e5, 4)
        near = f"about {offset}" if abs(own.clock_offset) > 5e-6 else "slight"
        yield "Trace", f"{testbed.name}: {len(testbed.signals)} series; clock offset {near}"
        for (each, signal), check in results:
            if each is testbed and check.size > 1:
                yield "", f"  the model does not follow {signal.name}"


def fit_scenarios(
    scenarios: Sequence[Scenario],
    traces: Sequence[Trace],
    warnings: list[str],
    free: str | Iterable[str],
    bounds: Bounds | None = None,
    *,
    effort: float = 1,
    seed: int = 1,
    workers: int | None = None,
    client: Any = None,
    progress: bool = True,
) -> ScenarioFit:
    if len(traces) > MOST_TRACES:
        raise InputError(f"{len(traces)} traces are more than the limit of {MOST_TRACES}")
    random = np.random.default_rng(checked_seed(seed))
    sources = scenarios
    scenarios, knobs = knobs_of(sources, free, bounds or {}, warnings)
    testbeds = [
        testbed_of(
            scenario,
            trace,
            [knob.key for knob in knobs],
            [knob.key for knob in knobs if n in knob.off_in],
            warnings,
        )
        for n, (scenario, trace) in enumerate(zip(scenarios, traces, strict=True))
    ]
    problem = Problem(knobs, testbeds)
    # The matrices are small, and on a busy machine the threads of BLAS make them 80 times slower.
    with running(effort, workers, progress, client) as runner, threadpool_limits(1, "blas"):
        found = search(problem, runner, random)
        runner.step("Checking the fit")
        count = max(round(CHECKED_RUNS * min(effort, 4)), LEAST_CHECKED_RUNS)
        likely = found.draws[random.integers(len(found.draws), size=count)]
        tables = problem.with_noise(problem.run(likely, runner, random), random)
        checks = misfits(problem, tables)
        failure = _failure(checks)
        unknown = [n for n, knob in enumerate(knobs) if not _is_told(knob, found.draws[:, n])]
        hints = {} if failure else advice(problem, found.draws, unknown, runner, random)
    settings = problem.settings(found.quantile(0.5))
    warnings += _at_ends(problem, found)
    if not found.is_settled and not failure:
        warnings.append("the intervals were still narrowing, so more effort would tell more")
    return fit_of(
        _stored(problem, found, hints),
        failure,
        models=tuple(varied(each.scenario, each.taken(settings)) for each in testbeds),
        warnings=warnings,
        _inputs=[Path(file) for each in sources for file in (*each._files(), each._source) if file],
        _comparisons=tuple(comparisons(problem, tables)),
        _remarks=tuple(_remarks(problem, found, checks)),
    )
