"""Write one switch of a scenario as SONiC config_db tables."""

import argparse
import json
from pathlib import Path

from .._core import InputError
from .._files import replacing_file
from .._job import Job
from . import terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenario", type=Path)
    parser.add_argument("--node", type=int, metavar="N", help="default: the first switch")
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")


def main(options: argparse.Namespace) -> int:
    from .._sonic.export import tables_of

    job = Job.read(options.scenario)
    if options.out and options.out.exists() and options.out.samefile(options.scenario):
        raise InputError(f"--out is {options.out}, which is the scenario itself")
    text = json.dumps(tables_of(job, options.node), indent=4)
    terminal.warn(job.warnings)
    if options.out:
        with replacing_file(options.out) as file:
            file.write_text(text + "\n")
    if options.json or not options.out:
        print(text)
    return 0
