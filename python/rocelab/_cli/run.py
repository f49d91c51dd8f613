"""`rocelab run`."""

import argparse
import json
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from rocelab._base.files import replacing
from rocelab._base.warnings import left_out
from rocelab._core import InputError
from rocelab._formats.scenario import read_job
from rocelab._run.describe import deadlock_cycles, describe, unfinished
from rocelab._run.result import Result
from rocelab._run.simulate import SOLVERS, checked_seed, run_job
from rocelab._spec.job import Job

from . import amendments, terminal

LISTED_IN_JSON = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenario", type=Path, help="a .toml file, or an ns-3 RDMA config.txt")
    amendments.add_arguments(parser)
    parser.add_argument(
        "--solver",
        choices=SOLVERS,
        default="packet",
        help="auto picks the least detail that will do; default: packet",
    )
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="default: 1")
    parser.add_argument(
        "--threads", type=int, default=1, metavar="N", help="of the packet solver; default: 1"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="write CSV files and a plot here")
    parser.add_argument(
        "--no-plots", action="store_true", help="with --out, write only the summary and the tables"
    )
    parser.add_argument(
        "--counters",
        type=Path,
        metavar="DIR",
        help="write the devices' counters to DIR/before and DIR/after, for rocelab diagnose",
    )


def _counter_writer(job: Job, options: argparse.Namespace) -> Callable[[Result], None]:
    if options.solver != "packet":
        raise InputError("--counters needs the packet solver")
    # Only now, since the readers of sites would slow the start of every run.
    counters = import_module("rocelab._run.counters")
    with replacing(options.counters):
        counters.require_unused(options.counters)
    site = counters.SimulatedSite(job, checked_seed(options.seed))
    return lambda result: site.write(options.counters, site.counters(result))


def main(options: argparse.Namespace) -> int:
    if options.no_plots and not options.out:
        raise InputError("--no-plots needs --out")
    job = read_job(options.scenario, amendments.given(options))
    already_said = len(job.warnings)
    terminal.warn(job.warnings)
    if options.out:
        with replacing(options.out):  # better to fail now than after the run
            pass
    write_counters = _counter_writer(job, options) if options.counters else None

    started = time.perf_counter()
    with terminal.progress() as progress:
        result = run_job(job, options.solver, options.seed, options.threads, progress)
    elapsed = time.perf_counter() - started
    terminal.warn(result.warnings[already_said:])

    saves = options.out and terminal.may_save(result.summary.status, options.out / "summary.json")
    if saves:
        result.save(options.out, plots=not options.no_plots)
    if write_counters:
        write_counters(result)
    if options.json:
        record = result._record()
        record["incomplete"] = left_out(result.warnings)
        record["unfinished"] = unfinished(result, LISTED_IN_JSON)
        record["deadlock_cycles"] = deadlock_cycles(result, LISTED_IN_JSON)
        print(json.dumps(record, indent=2))
    else:
        work = f"{result.summary.packet_hops:,} packet-hops in {elapsed:.2f} s"
        files = terminal.files_written(options.out, saves)
        figures = describe(result, result.warnings, tables=bool(saves))
        if options.counters:
            figures = iter([*figures, ("Counters", f"before and after, in {options.counters}")])
        terminal.print_fields([*figures, ("Work", work), ("Files", files)])
    return 0 if result.summary.status == "completed" else 1
