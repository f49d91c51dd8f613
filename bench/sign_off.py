"""How long tuning and validation take, and what tuning gains on seeds that it has not seen."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

from measure import CASES, ROCELAB, Targets, measure

EXAMPLES = Path(__file__).parents[1] / "examples"
SPEED_HEADER = (
    "Command",
    "On two threads",
    "CPU, memory",
    "One iteration on packets",
    "Ratio",
    "Target",
)
GAIN_HEADER = ("Mix", "Pause frames", "JCT", "Gain", "Worst seed", "p99 latency", "Target")
MOST_SECONDS = 30
UNSEEN_SEEDS = range(1, 21)


def _run(scenario: Path, seed: int = 1) -> Any:
    return json.loads(measure(ROCELAB, "run", scenario, "--seed", str(seed), "--json").output)


def speed(targets: Targets) -> Iterator[Sequence[str]]:
    scenario = EXAMPLES / "cluster512.toml"
    with TemporaryDirectory() as out:
        usage = measure(ROCELAB, "validate", scenario, "--out", out, "--workers", "2")
        once = Path(out, "once.toml")
        once.write_text(re.sub(r"iterations = \d+", "iterations = 1", scenario.read_text()))
        plain = measure(ROCELAB, "run", once).cpu_seconds
    yield (
        f"validate {scenario.name}",
        f"{usage.wall_seconds:.0f} s",
        str(usage),
        f"{plain:.0f} s",
        f"{usage.cpu_seconds / plain:.1f}",
        targets.verdict(usage.wall_seconds < MOST_SECONDS),
    )


def gains(targets: Targets) -> Iterator[Sequence[str]]:
    for scenario in (EXAMPLES / "incast_mix.toml", *sorted((CASES / "mixes").glob("*.toml"))):
        with TemporaryDirectory() as out:
            measure(ROCELAB, "tune", scenario, "--out", out)
            sides = scenario, Path(out, "tuned.toml")
            runs = [[_run(side, seed) for seed in UNSEEN_SEEDS] for side in sides]
        for run in runs[0] + runs[1]:
            run["jct_ns"] = run["jct_ns"] or run["makespan_ns"]
        pauses, jct, tail = (
            [fmean(run[name] for run in side) for side in runs]
            for name in ("pfc_pause_frames", "jct_ns", "packet_latency_p99_ns")
        )
        worst = max(new["jct_ns"] / old["jct_ns"] for old, new in zip(*runs, strict=True))
        yield (
            scenario.stem,
            f"{pauses[0]:,.0f} to {pauses[1]:,.1f}",
            f"{jct[0] / 1e6:.2f} to {jct[1] / 1e6:.2f} ms",
            f"{1 - jct[1] / jct[0]:.0%}",
            f"{1 - worst:.0%}",
            f"{tail[0] / 1e3:,.0f} to {tail[1] / 1e3:,.0f} us",
            targets.verdict(10 * pauses[1] <= pauses[0] and jct[1] <= jct[0]),
        )
