"""Whole-process measurements, and tables of them."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROCELAB = Path(sys.executable).with_name("rocelab")
CASES = Path(__file__).parent / "cases"


@dataclass(frozen=True, order=True)
class Usage:
    cpu_seconds: float
    peak_megabytes: float
    wall_seconds: float
    output: str

    def __str__(self) -> str:
        return f"{self.cpu_seconds:.2f} s, {self.peak_megabytes:.0f} MB"


def measure(*command: str | Path, folder: Path | None = None) -> Usage:
    """A child's peak memory is at least this process's, so the caller must stay small."""
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            raise SystemExit(f"{' '.join(map(str, command))} ended with {process.returncode}")
        output.seek(0)
        return Usage(
            usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3, wall, output.read(1 << 20)
        )


def median_of(runs: int, *command: str | Path) -> Usage:
    return sorted(measure(*command) for _ in range(runs))[runs // 2]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, as the docs quote it. Rows appear as they are measured."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


class Targets:
    """Remembers whether any target was missed, for the exit status."""

    def __init__(self) -> None:
        self.missed = False

    def verdict(self, holds: bool) -> str:
        self.missed |= not holds
        return "met" if holds else "MISSED"
