"""Holds settings that were tuned on smaller traffic to the traffic as it is."""

from typing import Any, NamedTuple

from ..cases.case import Case, iterations_of, seeds_from
from ..cases.runner import Runner
from .confirm import harm
from .figures import Figures
from .space import Changes
from .trials import Workload, try_out

BUDGET = 10  # for each of before and after, in runs of the search's largest size
MOST_SEEDS = 3


class FullSize(NamedTuple):
    case: Case
    seeds: list[int]
    before: Figures
    after: Figures
    objection: str | None

    @property
    def name(self) -> str:
        size = "full size" if self.case.scale == 1 else f"{100 * self.case.scale:.2g}% of full size"
        return size + {"fluid": ", as fluid", "auto": ", on the auto solver"}.get(
            self.case.solver, ""
        )

    def record(self) -> dict[str, Any]:
        return {
            "solver": self.case.solver,
            "scale": self.case.scale,
            "iterations": iterations_of(self.case.scenario),
            "seeds": self.seeds,
            "before": vars(self.before),
            "after": vars(self.after),
            "objection": self.objection,
        }


def _largest(case: Case, budget: float, most_iterations: int, uses_auto: bool) -> Case:
    """Packets if one iteration fits, else fluid if that does, else packets scaled down."""
    packets = case.within(budget, most_iterations)
    if uses_auto and packets.scale < 1 and not case.has_graph:
        return case.repeated(1).but(solver="auto")
    fluid = case.repeated(1).but(solver="fluid")
    return fluid if packets.scale < 1 and fluid.cost <= budget and fluid.suits_fluid else packets


def at_full_size(
    runner: Runner, case: Case, changes: Changes, hops: float, most_iterations: int
) -> FullSize:
    largest = _largest(case, BUDGET * hops, most_iterations, runner.uses_auto)
    runs = min(max(int(BUDGET * hops / max(largest.cost, 1)), 1), MOST_SEEDS)
    seeds = seeds_from(case.seed ^ 1, runs)  # none of the search's
    runner.step(f"Tuning: confirming at full size on the {largest.solver} solver")
    (before,), (after,) = try_out(runner, [Workload("", largest)], [{}, changes], seeds)
    found = FullSize(largest, seeds, before, after, None)
    return found._replace(objection=harm([Workload(found.name, largest)], [after], [before]))
