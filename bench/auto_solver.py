"""The auto solver against the packet solver, in CPU time of whole processes.

python bench/auto_solver.py [--ns3 BINARY --cases DIR]
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from measure import ROCELAB, Targets, measure, median_of, print_table

HEADER = ("Job at 2:1", "Packets", "Auto", "Ratio", "JCT", "Estimate", "Target")
NS3_HEADER = ("Job", "ns-3", "Packets", "Auto", "Ratio", "JCT against ns-3", "Target")
ALLTOALL = "AlltoAll, adaptive", "adaptive", 'kind = "alltoall"'
TREE = "Tree, sprayed", "spray", 'kind = "allreduce"\nalgorithm = "tree"'
RING = "Ring at random, ECMP", "ecmp", 'kind = "allreduce"\nplacement = "random"'
CASES = (
    (ALLTOALL, 128, "128MiB"),
    (ALLTOALL, 128, "512MiB"),
    (ALLTOALL, 256, "128MiB"),
    (TREE, 128, "128MiB"),
    (TREE, 128, "1GiB"),
    (TREE, 256, "256MiB"),
    (RING, 128, "128MiB"),
    (RING, 128, "1GiB"),
    (RING, 256, "256MiB"),
)
SEEDS = range(1, 5)
NS3_TIMES = 4  # its flows are so many times larger than in that case


def against_packets(targets: Targets) -> Iterator[Sequence[str]]:
    for (name, balancing, traffic), gpus, size in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            job = Path(scratch, "job.toml")
            job.write_text(
                f'[fabric]\nkind = "leaf-spine"\nleaves = {gpus // 16}\nhosts_per_leaf = 16\n'
                f'spines = 8\nspeed = "400G"\n[switch]\nbalancing = "{balancing}"\n'
                f'[[traffic]]\n{traffic}\nsize = "{size}"\n'
            )
            sides = [
                [
                    measure(ROCELAB, "run", job, "--json", "--solver", solver, "--seed", str(seed))
                    for seed in SEEDS
                ]
                for solver in ("packet", "auto")
            ]
        cpu = [fmean(run.cpu_seconds for run in side) for side in sides]
        packet, auto = ([json.loads(run.output) for run in side] for side in sides)
        error = fmean(s["jct_ns"] for s in auto) / fmean(s["jct_ns"] for s in packet) - 1
        yield (
            f"{name}, {gpus} GPUs, {size}",
            *(f"{seconds:.2f} s" for seconds in cpu),
            f"{cpu[0] / cpu[1]:.0f}x",
            f"{error:+.1%}",
            f"{fmean(s['estimated_error'] for s in auto):.0%}",
            targets.verdict(cpu[0] >= 20 * cpu[1] and abs(error) <= 0.05),
        )


def _ns3_jobs(cases: Path) -> dict[str, list[list[str]]]:
    """The AlltoAll of the case `alltoall400` with larger flows, and a ring of as many bytes."""
    lines = (cases / "alltoall400/flow.txt").read_text().splitlines()[1:]
    flows = [line.split() for line in lines if line]
    hosts, (_, _, *header, size, start) = sorted({int(flow[0]) for flow in flows}), flows[0]
    size_in_ring = str(NS3_TIMES * int(size) * (len(hosts) - 1))
    neighbours = zip(hosts, hosts[1:] + hosts[:1], strict=True)
    return {
        "AlltoAll": [[*flow[:4], str(NS3_TIMES * int(flow[4])), flow[5]] for flow in flows],
        "Ring": [[str(src), str(dst), *header, size_in_ring, start] for src, dst in neighbours],
    }


def against_ns3(binary: Path, cases: Path, targets: Targets) -> Iterator[Sequence[str]]:
    for name, flows in _ns3_jobs(cases).items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            for file in ("config.txt", "topology.txt", "trace.txt"):
                shutil.copyfile(cases / "alltoall400" / file, folder / file)
            lines = [str(len(flows)), *map(" ".join, flows), ""]
            (folder / "flow.txt").write_text("\n".join(lines))
            theirs = measure(binary, "config.txt", folder=folder)
            rows = [line.split() for line in (folder / "fct.txt").read_text().splitlines()]
            makespan = max(int(r[5]) + int(r[6]) for r in rows) - min(int(r[5]) for r in rows)
            packet, auto = (
                median_of(3, ROCELAB, "run", folder / "config.txt", "--json", "--solver", solver)
                for solver in ("packet", "auto")
            )
        ratio = theirs.cpu_seconds / auto.cpu_seconds
        yield (
            f"{name} of {len(flows):,} flows",
            *(f"{run.cpu_seconds:.2f} s" for run in (theirs, packet, auto)),
            f"{ratio:,.0f}x",
            f"{json.loads(auto.output)['makespan_ns'] / makespan - 1:+.1%}",
            targets.verdict(ratio >= 2000),
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ns3", type=Path, metavar="BINARY", help="compare only with ns-3")
    parser.add_argument("--cases", type=Path, metavar="DIR", help="ns-3's cases")
    options, targets = parser.parse_args(), Targets()
    if options.ns3:
        print_table(NS3_HEADER, against_ns3(options.ns3.resolve(), options.cases, targets))
    else:
        print_table(HEADER, against_packets(targets))
    return int(targets.missed)


if __name__ == "__main__":
    sys.exit(main())
