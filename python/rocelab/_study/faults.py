"""A scenario's faults, sorted into the state of the fabric and passing events."""

from .._spec.faults import Fault, LinkDown, SwitchRestart
from .case import Case, amended

LASTING_SECONDS = 60


def is_lasting(fault: Fault) -> bool:
    is_outage = isinstance(fault, LinkDown | SwitchRestart)
    return is_outage and float(getattr(fault, "duration", None) or "inf") >= LASTING_SECONDS


def settled(case: Case) -> Case:
    """What goes down for long is down throughout, and the other faults are left out."""
    if not case.scenario.faults:
        return case
    lasting = filter(is_lasting, case.scenario.faults)
    return case.having(faults=[amended(fault, start=0, duration=None) for fault in lasting])


def with_fault(case: Case, fault: Fault) -> Case:
    return case.having(faults=[*(case.scenario.faults or ()), fault])
