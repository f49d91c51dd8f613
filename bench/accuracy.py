"""Our mean over seeds, beside the ns-3 RDMA simulator's over its random streams."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

from measure import ROCELAB, Targets, measure

HEADER = ("Case", "Mean FCT (us)", "Error", "p99 (us)", "Error", "Pauses", "Error", "Target")
CASES = (
    "single",
    "incast8",
    "incast64",
    "victim",
    "websearch",
    "alltoall400",
    "websearch320",
    "hpcc_incast8",
    "timely_incast8",
    "dctcp_incast8",
)
FIGURES = (("fct_mean_ns", 1e3, 0.05), ("fct_p99_ns", 1e3, 0.12), ("pfc_pause_events", 1, 0.3))
SEEDS = 10


def against_ns3(cases: Path, targets: Targets) -> Iterator[Sequence[str]]:
    for case in CASES:
        expected = json.loads((cases / case / "expected.json").read_text())
        command = (ROCELAB, "run", cases / case / "config.txt", "--json", "--seed")
        runs = [json.loads(measure(*command, str(seed)).output) for seed in range(1, SEEDS + 1)]
        cells, holds = [case], True
        for figure, unit, tolerance in FIGURES:
            theirs = (
                expected["spread"][figure]["mean"] if "spread" in expected else expected[figure]
            )
            ours = mean(run[figure] for run in runs)
            holds &= abs(ours - theirs) <= tolerance * theirs
            cells += [f"{ours / unit:,.1f}", f"{ours / theirs - 1:+.1%}" if theirs else ""]
        yield [*cells, targets.verdict(holds)]
