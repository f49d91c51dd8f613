"""Times other simulators beside ours, on the same work. Each is a binary that the caller built."""

import csv
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from measure import CASES, ROCELAB, Targets, Usage, measure, median_of

HEADER = ("Case", "Peer", "rocelab", "Ratio", "With `--out --no-plots`", "Target")
MOST_FOR_SAVING = 0.2


def _row(case: str, theirs: Usage, scenario: Path, target: int, targets: Targets) -> Sequence[str]:
    ours = median_of(5, ROCELAB, "run", scenario)
    with tempfile.TemporaryDirectory() as out:
        saving = median_of(5, ROCELAB, "run", scenario, "--out", out, "--no-plots")
    more = saving.cpu_seconds / ours.cpu_seconds - 1
    holds = theirs.cpu_seconds >= target * ours.cpu_seconds and more <= MOST_FOR_SAVING
    verdict = targets.verdict(holds and ours.peak_megabytes < theirs.peak_megabytes)
    ratio = f"{theirs.cpu_seconds / ours.cpu_seconds:.0f}x"
    return case, str(theirs), str(ours), ratio, f"{more:+.0%}", f"{target}x: {verdict}"


def against_ns3(binary: Path, cases: Path, targets: Targets) -> Iterator[Sequence[str]]:
    for case, target in (("websearch", 120), ("alltoall400", 30)):
        with tempfile.TemporaryDirectory() as scratch:
            for name in ("config.txt", "topology.txt", "flow.txt", "trace.txt"):
                shutil.copyfile(cases / case / name, Path(scratch, name))
            theirs = measure(binary, "config.txt", folder=Path(scratch))
        yield _row(f"ns-3, {case}", theirs, cases / case / "config.txt", target, targets)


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
