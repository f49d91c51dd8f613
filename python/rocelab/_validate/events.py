"""What each of a scenario's passing faults adds to a long job."""

from dataclasses import dataclass
from typing import Any

from .._spec.faults import Fault, LinkFlap
from .._study.case import Case, amended
from .._study.faults import is_lasting, with_fault
from .._study.runner import Runner
from .measures import finished
from .run import Run, run_all

MOST_EVENTS = 16
COUNTED = ("duration_ns", "pfc_pause_frames", "retransmitted_packets", "drops", "link_losses")


@dataclass(frozen=True)
class Event:
    index: int
    fault: Fault
    times: int
    run: Run
    without: Run

    @property
    def start(self) -> float:
        return float(self.fault.start or 0)

    def added(self, figure: str) -> float:
        more = self.run.result.summary[figure] - self.without.result.summary[figure]
        return float(self.times * max(more, 0))

    def record(self) -> dict[str, Any]:
        return {
            "fault": self.index,
            "kind": self.fault.kind,
            "times": self.times,
            "survived": finished(self.run.result),
            "added": {name: self.added(name) for name in COUNTED},
        }


def passing_faults(given: Case, duration: float, warnings: list[str]) -> dict[int, Fault]:
    faults = {n: f for n, f in enumerate(given.scenario.faults or ()) if not is_lasting(f)}
    for index in [n for n, fault in faults.items() if float(fault.start or 0) >= duration]:
        del faults[index]
        warnings.append(f"faults[{index}] starts after the sign-off has ended, and is left out")
    if len(faults) > MOST_EVENTS:
        warnings.append(f"only the first {MOST_EVENTS} of {len(faults):,} passing faults were run")
    return dict(list(faults.items())[:MOST_EVENTS])


def _case(design: Run, fault: Fault) -> Case:
    """The traffic is taken to repeat, so a late fault strikes it at the same point of its cycle."""
    first, last = design.result._span_ns()
    start = 1e9 * float(fault.start or 0) * design.case.scale
    if start >= last:
        start = first + (start - first) % max(last - first, 1)
    once = {"count": 1} if isinstance(fault, LinkFlap) else {}
    case = with_fault(design.case, amended(fault, start=start / 1e9, **once))
    return case if case.solver == "packet" or case.suits_fluid else case.but(solver="packet")


def run_events(runner: Runner, design: Run, faults: dict[int, Fault]) -> list[Event]:
    runs = run_all(runner, design.name, [_case(design, fault) for fault in faults.values()])
    return [
        Event(index, fault, getattr(fault, "count", None) or 1, run, design)
        for (index, fault), run in zip(faults.items(), runs, strict=True)
    ]
