"""Prints the tables that the docs quote. Exits with 1 if a target is missed."""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import accuracy
import auto_solver
import collectives
import fluid_solver
import kernels
import large_models
import peers
import scale
import sign_off
import uet_cases
import uet_peer
from measure import CASES, ROCELAB, Targets, median_of, print_table


def own_speed() -> Iterator[Sequence[str]]:
    for scenario in sorted(CASES.glob("*.toml")):
        usage = median_of(3, ROCELAB, "run", scenario, "--json")
        hops = json.loads(usage.output)["packet_hops"] / 1e6
        yield scenario.stem, f"{hops:.1f}", str(usage), f"{hops / usage.cpu_seconds:.1f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ns3", type=Path, metavar="BINARY", help="of the ns-3 RDMA simulator")
    parser.add_argument("--htsim", type=Path, metavar="BINARY", help="htsim_roce")
    parser.add_argument("--cases", type=Path, metavar="DIR", help="ns-3 cases with their results")
    parser.add_argument("--htsim-uec", type=Path, metavar="BINARY", help="htsim_uec")
    parser.add_argument("--uet-cases", type=Path, metavar="DIR", help="its cases with results")
    options = parser.parse_args()
    if options.ns3 and not options.cases:
        parser.error("--ns3 needs --cases")

    targets = Targets()
    print_table(("Case", "M packet-hops", "CPU, memory", "M packet-hops per CPU s"), own_speed())
    if options.cases:
        print_table(accuracy.HEADER, accuracy.against_ns3(options.cases, targets))
    print_table(scale.THREADS_HEADER, scale.threads(targets))
    print_table(scale.SIZE_HEADER, scale.sizes(targets))
    print_table(fluid_solver.SPEED_HEADER, fluid_solver.speed(targets))
    print_table(fluid_solver.ERROR_HEADER, fluid_solver.errors(options.cases, targets))
    print_table(collectives.SPEED_HEADER, collectives.speed(targets))
    print_table(collectives.ERROR_HEADER, collectives.errors(targets))
    print_table(auto_solver.HEADER, auto_solver.against_packets(targets))
    large_models.print_tables(targets)
    print_table(sign_off.SPEED_HEADER, sign_off.speed(targets))
    print_table(sign_off.GAIN_HEADER, sign_off.gains(targets))
    kernels.print_tables()
    if options.ns3:
        print_table(peers.HEADER, peers.against_ns3(options.ns3.resolve(), options.cases, targets))
    if options.htsim:
        print_table(peers.HEADER, peers.against_htsim(options.htsim.resolve(), targets))
    if options.htsim_uec:
        print_table(uet_peer.SPEED_HEADER, uet_peer.speed(options.htsim_uec.resolve(), targets))
        print_table(uet_peer.ERROR_HEADER, uet_peer.errors(options.htsim_uec.resolve(), targets))
    # Last, since they make this process large.
    import library_calls
    import one_bottleneck
    import testbed
    import tightness
    import training

    if options.uet_cases:
        print_table(uet_cases.HEADER, uet_cases.rows(options.uet_cases, targets))
    training.print_tables(targets)
    library_calls.print_tables(targets)
    testbed.print_tables()
    print_table(tightness.HEADER, tightness.rows())
    print_table(one_bottleneck.EULER_HEADER, one_bottleneck.against_euler(targets))
    print_table(one_bottleneck.ENSEMBLE_HEADER, one_bottleneck.ensembles(targets))
    return int(targets.missed)


if __name__ == "__main__":
    raise SystemExit(main())
