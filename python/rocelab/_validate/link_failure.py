"""What the loss of the busiest redundant link costs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._spec.faults import LinkDown
from .._study.faults import with_fault
from .._study.runner import Runner
from .run import Run, run_all


@dataclass(frozen=True)
class LinkFailure:
    link: str
    intact: Run
    failing: Run
    rerouted: Run

    def record(self) -> dict[str, Any]:
        runs = {"intact": self.intact, "failing": self.failing, "rerouted": self.rerouted}
        names = ("status", "duration_ns", "link_losses", "timeouts", "pfc_pause_frames")
        return {
            "link": self.link,
            "traffic": self.intact.name,
            **{when: {n: run.result.summary[n] for n in names} for when, run in runs.items()},
        }


def _busiest_redundant(run: Run) -> int | None:
    ports = run.ports
    up = ports["is_switch"] & (ports["direction"] != "down") & ~ports["down"]
    ways_up = np.bincount(ports["node"], up)[ports["node"]]
    load = np.where(up & (ways_up > 1), ports["tx_data_packets"], 0)
    return int(load.argmax()) if load.any() else None


def _when_busy(run: Run, row: int) -> float:
    """Midway through the largest flow that takes the link."""
    flows = run.case.survey.flows_through(np.array([row]))
    flows = flows if len(flows) else np.arange(len(run.flows["src"]))  # a sprayed one may
    largest = flows[run.flows["size_bytes"][flows].argmax()]
    middle = run.flows["start_ns"][largest] + np.nan_to_num(run.flows["fct_ns"][largest]) / 2
    return round(float(middle)) / 1e9


def fail_a_link(runner: Runner, candidates: Sequence[Run]) -> LinkFailure | None:
    """Under the first of these runs that takes a link which has another beside it."""
    for run in candidates:
        if (row := _busiest_redundant(run)) is None:
            continue
        runner.step("Stress: a link failure")
        a, b, port = (int(run.ports[name][row]) for name in ("node", "peer", "port"))
        cases = [
            with_fault(run.case, LinkDown(a=a, b=b, port=port, start=start))
            for start in (_when_busy(run, row), 0)
        ]
        failing, rerouted = run_all(runner, run.name, cases)
        return LinkFailure(run.link_name(row), run, failing, rerouted)
    return None
