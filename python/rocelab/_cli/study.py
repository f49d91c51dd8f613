"""What `tune` and `validate` share."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

from rocelab._base.files import replacing
from rocelab._formats.patch.patches import refuse_inside_site
from rocelab._formats.scenario import read_with_warnings, refuse_overwriting_its_files
from rocelab._spec.connectx.write import check_device
from rocelab._spec.scenario import Scenario

from . import terminal


def add_arguments(parser: argparse.ArgumentParser, out: str, also: str = "") -> None:
    parser.add_argument(
        "scenario", type=Path, help=f"a .toml file, or an ns-3 RDMA config.txt{also}"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help=out)
    parser.add_argument(
        "--device", default="mlx5_0", metavar="NAME", help="for mlxconfig; default: mlx5_0"
    )
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="default: 1")
    parser.add_argument(
        "--effort", type=float, default=1, metavar="X", help="multiplies the work; default: 1"
    )
    parser.add_argument(
        "--solver", choices=["auto"], help="for traffic that is too large for packets"
    )
    parser.add_argument("--workers", type=int, metavar="N", help="default: one for each core")


def prepare(
    options: argparse.Namespace,
    files: Iterable[str],
    inputs: Iterable[Path] = (),
    read: Callable[[Path], tuple[Scenario, list[str]]] = read_with_warnings,
) -> tuple["Scenario", list[str]]:
    """Reads the scenario, and finds now what would stop the files from being written later."""

    scenario, warnings = read(options.scenario)
    terminal.warn(warnings)
    check_device(options.device)
    if options.out:
        refuse_inside_site(scenario, options.out)
        refuse_overwriting_its_files(scenario, options.out, files, inputs)
        with replacing(options.out):
            pass
    return scenario, warnings
