"""Simulate a scenario."""

import argparse
import json
import time
from pathlib import Path

from .._core import InputError
from .._describe import deadlock_cycles, describe, unfinished
from .._files import replacing
from .._job import Job
from .._simulate import SOLVERS, run_job
from . import terminal

LISTED_IN_JSON = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenario", type=Path, help="a .toml file, or an ns-3 RDMA config.txt")
    parser.add_argument("--solver", choices=SOLVERS, default="packet")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="default: 1")
    parser.add_argument("--threads", type=int, default=1, metavar="N", help="default: 1")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write CSV files and a plot here")


def main(options: argparse.Namespace) -> int:
    if options.threads < 1:
        raise InputError(f"--threads is {options.threads}, but must be at least 1")
    job = Job.read(options.scenario)
    if options.threads > 1:
        job.warnings.append(f"--threads is {options.threads}, but the solver runs on one thread")
    terminal.warn(job.warnings)
    if options.out:
        with replacing(options.out):  # better to fail now than after the run
            pass

    started = time.perf_counter()
    with terminal.progress() as progress:
        result = run_job(job, options.solver, options.seed, progress)
    elapsed = time.perf_counter() - started
    terminal.warn(result.warnings[len(job.warnings) :])

    if options.out:
        result.save(options.out)
    if options.json:
        record = result._record()
        record["unfinished"] = unfinished(result, LISTED_IN_JSON)
        record["deadlock_cycles"] = deadlock_cycles(result, LISTED_IN_JSON)
        print(json.dumps(record, indent=2))
    else:
        work = f"{result.summary.packet_hops:,} packet-hops in {elapsed:.2f} s"
        files = str(options.out or "none written; use --out DIR")
        terminal.print_fields([*describe(result), ("Work", work), ("Files", files)])
    return 0 if result.summary.status == "completed" else 1
