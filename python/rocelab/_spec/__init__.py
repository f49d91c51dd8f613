"""The scenario as users write it, in Python or in TOML. The defaults and checks live in C++."""

from .dcqcn import Dcqcn
from .fabric import CustomFabric, FabricFile, FatTree, LeafSpine, Link, Star
from .nic import Nic
from .scenario import Sampling, Scenario, load
from .switch import Buffer, Ecn, Pfc, Red, Switch
from .traffic import Flow, FlowFile, Incast, Permutation, Poisson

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
    "LeafSpine",
    "Link",
    "Nic",
    "Permutation",
    "Pfc",
    "Poisson",
    "Red",
    "Sampling",
    "Scenario",
    "Star",
    "Switch",
    "load",
]
