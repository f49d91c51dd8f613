"""Times other simulators beside ours, on the same work. Each is a binary that the caller built."""

import csv
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from measure import CASES, ROCELAB, Targets, Usage, measure, median_of

HEADER = ("Case", "Peer", "rocelab", "Ratio", "With `--out`", "Ratio", "Target")


def _row(case: str, theirs: Usage, scenario: Path, target: int, targets: Targets) -> Sequence[str]:
    ours = median_of(5, ROCELAB, "run", scenario)
    with tempfile.TemporaryDirectory() as out:
        saving = median_of(5, ROCELAB, "run", scenario, "--out", out)
    holds = theirs.cpu_seconds >= target * ours.cpu_seconds
    verdict = targets.verdict(holds and ours.peak_megabytes < theirs.peak_megabytes)
    plain, with_files = (f"{theirs.cpu_seconds / run.cpu_seconds:.0f}x" for run in (ours, saving))
    return case, str(theirs), str(ours), plain, str(saving), with_files, f"{target}x: {verdict}"


def against_ns3(binary: Path, cases: Path, targets: Targets) -> Iterator[Sequence[str]]:
    for case in ("websearch", "alltoall400"):
        with tempfile.TemporaryDirectory() as scratch:
            for name in ("config.txt", "topology.txt", "flow.txt", "trace.txt"):
                shutil.copyfile(cases / case / name, Path(scratch, name))
            theirs = measure(binary, "config.txt", folder=Path(scratch))
        yield _row(f"ns-3, {case}", theirs, cases / case / "config.txt", 30, targets)


def against_htsim(binary: Path, targets: Targets) -> Iterator[Sequence[str]]:
    for hosts, target in ((1024, 20), (8192, 50)):
        yield _htsim_row(binary, CASES / f"permutation{hosts}.toml", target, targets)


def _htsim_row(binary: Path, scenario: Path, target: int, targets: Targets) -> Sequence[str]:
    with tempfile.TemporaryDirectory() as scratch:
        measure(ROCELAB, "run", scenario, "--out", scratch)
        with Path(scratch, "flows.csv").open() as file:
            lines = [
                f"{flow['src']}->{flow['dst']} id {number} start 0 size {flow['size_bytes']}\n"
                for number, flow in enumerate(csv.DictReader(file), 1)
            ]
        hosts = len(lines)
        Path(scratch, "pairs").write_text(f"Nodes {hosts}\nConnections {hosts}\n{''.join(lines)}")
        options = f"-nodes {hosts} -tm pairs -strat ecmp_host -paths 1 -mtu 4000 -linkspeed 100000"
        theirs = measure(
            binary, *f"{options} -end 3000 -q 100 -o log".split(), folder=Path(scratch)
        )
    return _row(f"htsim, {hosts:,}-host permutation", theirs, scenario, target, targets)
