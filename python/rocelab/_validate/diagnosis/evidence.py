"""What the phases leave for the diagnosis."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..._findings import Finding, Report, Severity
from ..buffers import Buffers
from ..link_failure import LinkFailure
from ..run import Run
from ..sign_off import SignOff

MOST_PLACES = 100


@dataclass(frozen=True)
class Evidence:
    check: Report
    paths: Run | None
    buffers: Buffers
    design: Run
    stress: list[Run]  # the test traffic, at full load
    link_failure: LinkFailure | None
    sign_off: SignOff

    @property
    def steady(self) -> list[Run]:
        """The traffic that the fabric is meant for."""
        spot_check = [self.sign_off.spot_check] if self.sign_off.spot_check else []
        return [self.design, *self.sign_off.samples, *spot_check]

    @property
    def own(self) -> list[Run]:
        """That, and the same under the scenario's faults."""
        return [*self.steady, *(event.run for event in self.sign_off.events)]

    @property
    def tests(self) -> list[Run]:
        return [self.buffers.pfc_alone, *reversed(self.buffers.ladder), *self.stress]


def suffers(run: Run) -> bool:
    return bool(run.result.summary.pfc_pause_frames or run.result.summary.drops)


def finding(serious: bool, topic: str, places: Iterable[str], cause: str, remedy: str) -> Finding:
    """Keeps the first places, which are the worst."""
    severity: Severity = "error" if serious else "warning"
    kept = [place for place, _ in zip(places, range(MOST_PLACES), strict=False)]
    return Finding(severity, topic, kept, cause, remedy)


def under(run: Run) -> str:
    return f"Under {run.name} (seed {run.case.seed})"
