"""Collectives and training jobs on the fluid solver, beside the packet solver."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

from fluid_solver import runs
from measure import Targets

SPEED_HEADER = ("Job", "Packet", "Fluid", "Ratio", "Fluid JCT", "Target")
ERROR_HEADER = ("Collective", "No rate control", "Worst seed", "DCQCN", "Worst seed", "Target")

RANDOM = 'placement = "random"'
TRAINING = """kind = "training"
iterations = 2
jitter = 0.02
steps = [
  { kind = "compute", time = "5ms" },
  { kind = "allgather", size = "64MiB", group_size = 8 },
  { kind = "compute", time = "10ms", overlap = 0.3 },
  { kind = "allreduce", size = "256MiB", group_size = 64, group_stride = 8 },
]"""


def _leaf_spine(leaves: int, hosts: int, spines: int) -> str:
    return f'kind = "leaf-spine"\nleaves = {leaves}\nhosts_per_leaf = {hosts}\nspines = {spines}'


def _rails(gpus: int) -> str:
    return f'kind = "rail"\ngpus = {gpus}\ngpus_per_server = 8'


def _call(kind: str, size: str, algorithm: str = "", more: str = "") -> str:
    chosen = f'algorithm = "{algorithm}"' if algorithm else ""
    return f'kind = "{kind}"\nsize = "{size}"\n{chosen}\n{more}'


FULL, QUARTER = _leaf_spine(32, 32, 32), _leaf_spine(16, 16, 16)
# The name, fabric, traffic and target ratio. Packets would take too long where that is None.
SPEED_CASES = (
    ("Ring AllReduce, 1 GiB, 1,024 GPUs", FULL, _call("allreduce", "1GiB"), 100),
    ("The same, 16 GiB", FULL, _call("allreduce", "16GiB"), None),
    ("The same, 256 GiB", FULL, _call("allreduce", "256GiB"), None),
    ("Ring on rails, 1 GiB, 512 GPUs", _rails(512), _call("allreduce", "1GiB"), 0),
    ("Training on rails, 512 GPUs", _rails(512), TRAINING, 0),
    (
        "Ring placed at random, 256 MiB, 256 GPUs",
        QUARTER,
        _call("allreduce", "256MiB", more=RANDOM),
        0,
    ),
    ("Broadcast, 256 MiB, 256 GPUs", QUARTER, _call("broadcast", "256MiB"), 0),
    ("Tree AllReduce, 256 MiB, 256 GPUs", QUARTER, _call("allreduce", "256MiB", "tree"), 0),
    ("AlltoAll, 256 MiB, 256 GPUs", QUARTER, _call("alltoall", "256MiB"), 0),
)
# On 32 GPUs, placed at random.
ERROR_CASES = (
    ("Ring AllReduce", 8, "allreduce", "ring"),
    ("Ring AllReduce, 4:1", 2, "allreduce", "ring"),
    ("Halving-doubling, 2:1", 4, "allreduce", "halving-doubling"),
    ("Tree AllReduce, 2:1", 4, "allreduce", "tree"),
    ("Broadcast, 4:1", 2, "broadcast", "ring"),
    ("AlltoAll", 8, "alltoall", ""),
    ("AlltoAll, 4:1", 2, "alltoall", ""),
)


def _simulate(
    fabric: str, traffic: str, solver: str, seeds: Sequence[int], cc: str = "dcqcn"
) -> list[dict[str, float]]:
    with tempfile.TemporaryDirectory() as scratch:
        scenario = Path(scratch, "job.toml")
        scenario.write_text(
            f'[fabric]\n{fabric}\nspeed = "400G"\ndelay = "1us"\n'
            f'[nic]\ncc = "{cc}"\n[[traffic]]\n{traffic}\n'
        )
        return runs(scenario, solver, seeds)


def speed(targets: Targets) -> Iterator[Sequence[str]]:
    for name, fabric, traffic, target in SPEED_CASES:
        fluid = sorted(
            _simulate(fabric, traffic, "fluid", (1, 1, 1)), key=lambda run: run["cpu_s"]
        )[1]
        if target is None:
            yield name, "", f"{fluid['cpu_s']:.2f} s", "", "", ""
            continue
        (packet,) = _simulate(fabric, traffic, "packet", (1,))
        ratio = packet["cpu_s"] / fluid["cpu_s"]
        times = (f"{run['cpu_s']:.2f} s" for run in (packet, fluid))
        verdict = f"{target}x: {targets.verdict(ratio >= target)}" if target else ""
        yield (
            name,
            *times,
            f"{ratio:.0f}x",
            f"{fluid['jct_ns'] / packet['jct_ns'] - 1:+.1%}",
            verdict,
        )


def _errors(fabric: str, traffic: str, cc: str, seeds: Sequence[int]) -> tuple[float, float]:
    """Of the mean JCT, and of the worst seed's. A seed gives both solvers the same paths."""
    packet, fluid = (
        [run["jct_ns"] for run in _simulate(fabric, traffic, solver, seeds, cc)]
        for solver in ("packet", "fluid")
    )
    each = (ours / theirs - 1 for ours, theirs in zip(fluid, packet, strict=True))
    return mean(fluid) / mean(packet) - 1, max(each, key=abs)


def errors(targets: Targets) -> Iterator[Sequence[str]]:
    for name, spines, kind, algorithm in ERROR_CASES:
        case = _leaf_spine(4, 8, spines), _call(kind, "64MiB", algorithm, RANDOM)
        plain, marked = _errors(*case, "none", range(1, 6)), _errors(*case, "dcqcn", range(1, 21))
        holds = max(abs(plain[0]), abs(marked[0])) <= 0.10
        yield name, *(f"{error:+.1%}" for error in plain + marked), f"10%: {targets.verdict(holds)}"
