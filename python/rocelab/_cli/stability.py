"""Find the fixed point of DCQCN on one bottleneck, and whether it is stable."""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import terminal
from .flags import flag, given

if TYPE_CHECKING:
    from .._bottleneck import Bottleneck, FixedPoint, Stability

SETTINGS = {
    "the bottleneck": {"flows": "N", "speed": "RATE", "packet": "SIZE", "delay": "TIME"},
    "RED": {"kmin": "SIZE", "kmax": "SIZE", "pmax": "X"},
    "DCQCN": {
        "g": "X",
        "rai": "RATE",
        "timer": "TIME",
        "byte_counter": "SIZE",
        "fast_recovery_steps": "N",
        "cnp_interval": "TIME",
        "alpha_interval": "TIME",
    },
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for title, names in SETTINGS.items():
        group = parser.add_argument_group(f"{title}, by default as in the paper")
        for name, metavar in names.items():
            group.add_argument(flag(name), metavar=metavar)
    parser.add_argument("--plot", type=Path, metavar="FILE", help="map it over flows and delay")


def _model(options: argparse.Namespace) -> "Bottleneck":
    from .._bottleneck import Bottleneck
    from .._quantities import size

    def read(names: dict[str, str]) -> dict[str, Any]:
        texts = given(options, names)
        return {k: size(k, text) if names[k] == "SIZE" else text for k, text in texts.items()}

    own, red, dcqcn = map(read, SETTINGS.values())
    return Bottleneck(**own).replace(red=Bottleneck.red._values() | red, dcqcn=dcqcn)


def _describe(point: "FixedPoint", found: "Stability") -> Iterator[tuple[str, str]]:
    if not point.exists:
        yield "Fixed point", f"none on RED's ramp; the flows need a marking of {point.p:.3g}"
        return
    yield "Fixed point", f"queue {point.queue_bytes:,.0f} B, marking {point.p:.3g}"
    yield "Verdict", "stable" if found.stable else "unstable: the queue oscillates"
    yield (
        "Phase margin",
        f"{found.phase_margin_deg:.1f} degrees at {found.crossover_rad_s:,.0f} rad/s",
    )
    if found.critical_delay_s:
        yield "Critical delay", f"{found.critical_delay_s * 1e6:.1f} us"
    yield "Leading roots", ", ".join(f"{root:.4g}" for root in found.roots_per_s[:3]) + " per s"


def main(options: argparse.Namespace) -> int:
    model = _model(options)
    point, found = model.fixed_point(), model.stability()
    if options.plot:
        from .._plot import new_figure, save_figure
        from .._stability_map import draw_stability_map

        save_figure(draw_stability_map(new_figure(interactive=False), model), options.plot)
    record = {"fixed_point": vars(point), **vars(found)}
    record["roots_per_s"] = [[root.real, root.imag] for root in found.roots_per_s]
    if math.isnan(point.queue_bytes):
        record["fixed_point"] = vars(point) | {"queue_bytes": None}
    terminal.show(record, _describe(point, found), as_json=options.json)
    return 0 if found.stable else 1
