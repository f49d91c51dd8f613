"""`rocelab tune`."""

import argparse
from functools import partial

from rocelab._core import InputError
from rocelab._formats.scenario import read_with_warnings
from rocelab._studies.tune.limits import SIDES, Bounds
from rocelab._studies.tune.tune import tune
from rocelab._studies.tune.tuning import OWN_FILES, describe

from . import amendments, study, terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    study.add_arguments(parser, out="write the scenario, and SONiC and mlxconfig settings, here")
    amendments.add_arguments(parser)
    parser.add_argument("--only", choices=SIDES, help="leave the other side as it is")
    parser.add_argument(
        "--cautious", action="store_true", help="stay within a factor of 2 of the present values"
    )
    parser.add_argument(
        "--bound",
        action="append",
        default=[],
        metavar="NAME=LOW:HIGH",
        help="such as kmax=500KB:2MB; an end may be empty, and one value fixes the setting",
    )
    parser.add_argument(
        "--allow", action="append", default=[], metavar="NAME", help="also search alpha or fast-cnp"
    )


def _bounds(texts: list[str]) -> Bounds:
    bounds = {}
    for text in texts:
        name, _, ends = text.partition("=")
        low, *rest = (end.strip() or None for end in ends.split(":"))
        if len(rest) > 1 or not any((low, *rest)):
            raise InputError(f"--bound is {text!r:.80}, but must be like kmax=500KB:2MB")
        if name in bounds:
            raise InputError(f"--bound is given twice for {name!r:.80}")
        bounds[name] = low, rest[0] if rest else low
    return bounds


def main(options: argparse.Namespace) -> int:
    read = partial(read_with_warnings, amendments=amendments.given(options))
    scenario, _ = study.prepare(options, OWN_FILES, read=read)
    tuning = tune(
        scenario,
        seed=options.seed,
        effort=options.effort,
        workers=options.workers,
        only=options.only,
        cautious=options.cautious,
        bounds=_bounds(options.bound),
        allow=options.allow,
        solver=options.solver,
    )
    terminal.warn(tuning.warnings)
    if options.out:
        tuning.save(options.out, device=options.device)
    files = "Files", str(options.out or "none written; use --out DIR")
    terminal.show(tuning._record(), [*describe(tuning), files], as_json=options.json)
    design = tuning._outcome.after[0]
    suffers = tuning.status == "kept" and design.pfc_pause_frames + design.drops > 0
    suffers &= not tuning._is_uet
    return int(suffers or design.completed < 1)
