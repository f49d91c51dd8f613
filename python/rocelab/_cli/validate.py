"""`rocelab validate`."""

import argparse
from functools import partial
from pathlib import Path

from rocelab._core import InputError
from rocelab._formats.scenario import job_of, read_with_warnings
from rocelab._spec.scenario import Scenario
from rocelab._studies.validate.site import scenario_at
from rocelab._studies.validate.validate import validate
from rocelab._studies.validate.validation import OWN_FILES
from rocelab._studies.validate.wording import describe

from . import study, terminal
from .flags import given


def add_arguments(parser: argparse.ArgumentParser) -> None:
    study.add_arguments(
        parser,
        out="write the report and the recommended settings here",
        also=", or a site's folder",
    )
    parser.add_argument("--thresholds", type=Path, metavar="FILE", help="TOML, to change limits")
    parser.add_argument("--duration", metavar="TIME", help="of the job to sign off; default: 4h")
    parser.add_argument("--burst-senders", type=int, metavar="N", help="default: 16")
    parser.add_argument("--burst-size", metavar="SIZE", help="of each; default: 4MB at 400G")
    parser.add_argument(
        "--asic", metavar="NAME", help="of a site's folder, if its files do not say"
    )
    parser.add_argument("--no-tuning", action="store_true", help="skip that phase")


def _read(path: Path, asic: str | None) -> tuple[Scenario, list[str]]:
    if path.is_dir():
        scenario = scenario_at(path).replace({"switch.asic": asic} if asic else {})
        return scenario, job_of(scenario).warnings
    if asic:
        raise InputError("--asic is for a site's folder; a scenario has switch.asic")
    return read_with_warnings(path)


def main(options: argparse.Namespace) -> int:
    read = partial(_read, asic=options.asic)
    scenario, said = study.prepare(options, OWN_FILES, filter(None, [options.thresholds]), read)
    names = (
        "thresholds",
        "duration",
        "burst_senders",
        "burst_size",
        "seed",
        "effort",
        "workers",
        "solver",
    )
    validation = validate(scenario, tuning=not options.no_tuning, **given(options, names))
    terminal.warn(text for text in validation.warnings if not any(s.endswith(text) for s in said))
    if options.out:
        validation.save(options.out, device=options.device)
    report = str(options.out / "report.html" if options.out else "none written; use --out DIR")
    rows = [*describe(validation._record), ("Report", report)]
    terminal.show(validation._record, rows, as_json=options.json)
    return int(validation.verdict in ("failed", "incomplete"))
