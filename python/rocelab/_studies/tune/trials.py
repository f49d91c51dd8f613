"""Runs sets of settings on the same workloads and seeds."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from rocelab._run.result import Result
from rocelab._spec.scenario import Sampling

from ..cases.case import Case
from ..cases.runner import Runner
from .figures import Figures
from .space import Changes

SHORT_QUEUE_BYTES = 32 * 4096


class Workload(NamedTuple):
    """A gain on a guard alone is no reason to change settings."""

    name: str
    case: Case
    weight: float = 1
    is_guard: bool = False


def _acts_on_marks(changes: Changes) -> bool:
    return all(key.startswith(("switch.ecn.", "nic.dcqcn.", "nic.cc")) for key in changes)


def could_gain(
    runner: Runner, workload: Workload, candidates: Sequence[Changes], seeds: Sequence[int]
) -> bool:
    """Marks can only harm a load that hardly queues. Call after trying the present settings."""
    runs = [runner.unmarked_runs.get((id(workload.case), seed)) for seed in seeds]
    return not all(map(_acts_on_marks, candidates)) or any(
        run is None or run[1].summary.peak_queue_bytes > SHORT_QUEUE_BYTES for run in runs
    )


def _known(runner: Runner, case: Case, seed: int, changes: Changes) -> Result | None:
    """ECN and DCQCN settings change nothing in a run whose queues stay under Kmin."""
    if (found := runner.unmarked_runs.get((id(case), seed))) is None:
        return None
    if not _acts_on_marks(changes):
        return None
    reds = (changes.get("switch.ecn.by_speed") or {}).values()
    # Links inside servers mark nothing, and have no Kmax.
    kmins = [changes.get("switch.ecn.kmin"), *(red["kmin"] for red in reds if red["kmax"])]
    peak = found[1].summary.peak_queue_bytes
    return found[1] if all(kmin is None or kmin > peak for kmin in kmins) else None


def try_out(
    runner: Runner,
    workloads: Sequence[Workload],
    candidates: Sequence[Changes],
    seeds: Sequence[int],
) -> list[list[Figures]]:
    """For each candidate, the figures of each workload."""
    bare = [each.case.having(sampling=Sampling(samples=0), telemetry=None) for each in workloads]
    known: list[Result | None] = []
    to_run = []
    for changes in candidates:
        for workload, case in zip(workloads, bare, strict=True):
            own = [_known(runner, workload.case, seed, changes) for seed in seeds]
            if missing := [seed for seed, found in zip(seeds, own, strict=True) if not found]:
                changed = case.changed(changes)
                to_run += [changed.but(seed=seed) for seed in missing]
            known += own
    fresh = iter(runner.run(to_run))
    results = [found or next(fresh) for found in known]
    for (changes, workload, seed), result in zip(
        product(candidates, workloads, seeds), results, strict=True
    ):
        if not changes and (result.summary.ecn_margin_bytes or 0) > 0:
            runner.unmarked_runs[id(workload.case), seed] = workload.case, result
    figures = [Figures.of(results[n : n + len(seeds)]) for n in range(0, len(results), len(seeds))]
    return [figures[n : n + len(bare)] for n in range(0, len(figures), len(bare))]


def score(
    workloads: Sequence[Workload], figures: Sequence[Figures], before: Sequence[Figures]
) -> float:
    each = zip(workloads, figures, before, strict=True)
    total = sum(workload.weight * after.score(was) for workload, after, was in each)
    return total / sum(workload.weight for workload in workloads)
