"""The packet solver on more threads, and on larger fabrics."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from fluid_solver import runs
from measure import CASES, ROCELAB, Targets, measure

THREADS_HEADER = ("1,024 hosts", "One thread", "Two", "Ratio", "Target")
SIZE_HEADER = ("Hosts", "M packet-hops", "ns per packet-hop", "Process", "Target")
MEMORY_LIMITS_MB = {8192: 400, 65536: 4000}


def threads(targets: Targets) -> Iterator[Sequence[str]]:
    for case in ("permutation1024_dcqcn", "ring1024"):
        command = (ROCELAB, "run", CASES / f"{case}.toml", "--json", "--threads")
        pairs = sorted(
            ((measure(*command, "1"), measure(*command, "2")) for _ in range(3)),
            key=lambda pair: pair[0].wall_seconds / pair[1].wall_seconds,
        )
        one, two = pairs[1]
        ratio = one.wall_seconds / two.wall_seconds
        verdict = targets.verdict(ratio >= 1.6 and one.output == two.output)
        times = (f"{run.wall_seconds:.2f} s" for run in (one, two))
        yield case, *times, f"{ratio:.2f}x", f"1.6x: {verdict}"


def sizes(targets: Targets) -> Iterator[Sequence[str]]:
    usual = (CASES / "permutation1024.toml").read_text()
    costs = {}
    for hosts, repeats in ((128, 9), (1024, 9), (8192, 3), (65536, 1)):
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "case.toml")
            path.write_text(usual.replace("hosts = 1024", f"hosts = {hosts}"))
            process = measure(ROCELAB, "run", path)
            # In `simulate` alone, since Python's start-up would swamp the smallest case.
            timed = runs(path, "packet", [1] * repeats)
        hops = timed[0]["packet_hops"]
        costs[hosts] = 1e9 * median(run["cpu_s"] for run in timed) / hops
        verdicts = []
        if hosts == 8192:
            verdicts.append(f"twice 128's: {targets.verdict(costs[hosts] <= 2 * costs[128])}")
        if limit := MEMORY_LIMITS_MB.get(hosts):
            verdicts.append(f"{limit:,} MB: {targets.verdict(process.peak_megabytes < limit)}")
        cells = f"{hosts:,}", f"{hops / 1e6:.1f}", f"{costs[hosts]:.0f}", str(process)
        yield *cells, "; ".join(verdicts)
