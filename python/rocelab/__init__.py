"""Congestion-control and buffer models for RoCEv2 AI fabrics."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._core import InputError
from ._core import version as __version__
from ._result import Result, read_result
from ._simulate import InputWarning, simulate

if TYPE_CHECKING:
    from . import dcbx, link
    from ._bottleneck import Bottleneck, FixedPoint, Stability
    from ._check import check
    from ._ensemble import Ensemble
    from ._findings import Finding, Report
    from ._fit.file import read_fit
    from ._fit.fit import fit
    from ._fit.result import Fit
    from ._headroom import Asic, Budget, Headroom, budget, headroom, longest_cable
    from ._nccl.comparison import NcclComparison
    from ._nccl.measurement import NcclMeasurement, read_nccl_tests
    from ._simulation import Completion, Simulation
    from ._sonic.export import sonic_tables
    from ._sonic.profile import read_sonic
    from ._spec.controllers import Dctcp, Hpcc, Timely
    from ._spec.dcqcn import Dcqcn
    from ._spec.fabric import (
        Clos,
        CustomFabric,
        FabricFile,
        FatTree,
        LeafSpine,
        Link,
        Rail,
        Star,
        ThreeTier,
    )
    from ._spec.faults import LinkDown, LinkFlap, PauseStorm, SwitchRestart
    from ._spec.jobs import (
        AllGather,
        AllReduce,
        AllToAll,
        Broadcast,
        Compute,
        ReduceScatter,
        Training,
    )
    from ._spec.link import LinkSettings
    from ._spec.nic import Nic
    from ._spec.qos import HostQos, Qos, TrafficClass
    from ._spec.scenario import Sampling, Scenario, Telemetry, load
    from ._spec.switch import Buffer, Ecn, HeadroomRow, Pfc, Red, Switch, Watchdog
    from ._spec.traffic import Flow, FlowFile, Incast, Permutation, Poisson
    from ._sweep.sweep import sweep
    from ._trajectory import Trajectory
    from ._tune.tune import tune
    from ._tune.tuning import Tuning
    from ._validate.validate import validate
    from ._validate.validation import Validation

__all__ = [
    "AllGather",
    "AllReduce",
    "AllToAll",
    "Asic",
    "Bottleneck",
    "Broadcast",
    "Budget",
    "Buffer",
    "Clos",
    "Completion",
    "Compute",
    "CustomFabric",
    "Dcqcn",
    "Dctcp",
    "Ecn",
    "Ensemble",
    "FabricFile",
    "FatTree",
    "Finding",
    "Fit",
    "FixedPoint",
    "Flow",
    "FlowFile",
    "Headroom",
    "HeadroomRow",
    "HostQos",
    "Hpcc",
    "Incast",
    "InputError",
    "InputWarning",
    "LeafSpine",
    "Link",
    "LinkDown",
    "LinkFlap",
    "LinkSettings",
    "NcclComparison",
    "NcclMeasurement",
    "Nic",
    "PauseStorm",
    "Permutation",
    "Pfc",
    "Poisson",
    "Qos",
    "Rail",
    "Red",
    "ReduceScatter",
    "Report",
    "Result",
    "Sampling",
    "Scenario",
    "Simulation",
    "Stability",
    "Star",
    "Switch",
    "SwitchRestart",
    "Telemetry",
    "ThreeTier",
    "Timely",
    "TrafficClass",
    "Training",
    "Trajectory",
    "Tuning",
    "Validation",
    "Watchdog",
    "__version__",
    "budget",
    "check",
    "dcbx",
    "fit",
    "headroom",
    "link",
    "load",
    "longest_cable",
    "read_fit",
    "read_nccl_tests",
    "read_result",
    "read_sonic",
    "simulate",
    "sonic_tables",
    "sweep",
    "tune",
    "validate",
]

_IMPORTED_ON_USE = (
    "._headroom",
    "._check",
    "._spec.scenario",
    "._spec.fabric",
    "._spec.traffic",
    "._spec.switch",
    "._spec.qos",
    "._spec.dcqcn",
    "._spec.faults",
    "._spec.jobs",
    "._spec.controllers",
    "._bottleneck",
    "._findings",
    "._sonic.profile",
    "._sonic.export",
    "._simulation",
    "._trajectory",
    "._ensemble",
    "._fit.file",
    "._fit.fit",
    "._sweep.sweep",
    "._nccl.measurement",
    "._nccl.comparison",
    "._tune.tune",
    "._validate.validate",
)


def __getattr__(name: str) -> object:
    # The command line imports this package too, and should load only what it uses.
    if name in ("dcbx", "link"):
        return import_module(f".{name}", __name__)
    for module in _IMPORTED_ON_USE if name in __all__ else ():
        if found := getattr(import_module(module, __name__), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
