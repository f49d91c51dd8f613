"""Congestion-control and buffer models for RoCEv2 AI fabrics."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._core import InputError
from ._core import version as __version__
from ._result import Result, read_result
from ._simulate import InputWarning, simulate

if TYPE_CHECKING:
    from ._spec import (
        Buffer,
        CustomFabric,
        Dcqcn,
        Ecn,
        FabricFile,
        FatTree,
        Flow,
        FlowFile,
        Incast,
        LeafSpine,
        Link,
        Nic,
        Permutation,
        Pfc,
        Poisson,
        Red,
        Sampling,
        Scenario,
        Star,
        Switch,
        load,
    )

__all__ = [
    "Buffer",
    "CustomFabric",
    "Dcqcn",
    "Ecn",
    "FabricFile",
    "FatTree",
    "Flow",
    "FlowFile",
    "Incast",
    "InputError",
    "InputWarning",
    "LeafSpine",
    "Link",
    "Nic",
    "Permutation",
    "Pfc",
    "Poisson",
    "Red",
    "Result",
    "Sampling",
    "Scenario",
    "Star",
    "Switch",
    "__version__",
    "load",
    "read_result",
    "simulate",
]


def __getattr__(name: str) -> object:
    # The schema takes longer to import than a small run takes, and ns-3 input has no need of it.
    if name in __all__:
        return getattr(import_module("._spec", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
