"""Runs random fabrics with faults under UET, and checks the results from outside.

Each breach is printed with its seed, and the exit status is 1 if there was one.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import random_fabrics
from random_fabrics import Tally, are_same, check_bytes
from random_scenarios import Dice, Settings
from random_scenarios import draw as draw_roce

import rocelab


def draw(seed: int) -> Settings:
    """Even seeds give a fabric without faults. One in four has RoCE beside UET."""
    settings, d = draw_roce(seed), Dice(~seed)
    is_shared = d.random() < 0.25
    trimming = d.random() < 0.65
    uet = {
        "control": d.pick("nscc", "nscc", "rccc", "nscc+rccc"),
        "spraying": d.pick("mixed", "oblivious", "bitmap", "reps", "none"),
        "profile": d.rarely("htsim"),
        "priorities": d.pick([3], [0, 1]) if is_shared else None,
        "ack_after": d.rarely("1B", "100KB"),
    }
    switch = settings["switch"]
    switch |= {"trimming": trimming, "uet": {"data": d.rarely(0.2, 2)}}
    switch["ecn"]["fast_cnp"] = switch["pfc"]["priorities"] = None
    if not trimming:
        switch["pfc"]["priorities"] = d.rarely([3])
    if seed % 2 and uet["profile"]:
        uet["retries"] = 50  # with its fixed timeout, 1,000 would only make a hopeless run long
    elif seed % 2:
        uet |= {"retries": d.rarely(0, 3), "timeout": d.rarely("5us", "2ms")}
    kept = ("mtu", "ipv6", *(("ack_every", "recovery", "timeout") if is_shared else ()))
    nic = {key: value for key, value in settings["nic"].items() if key in kept}
    settings["nic"] = {**nic, "transport": "uet", "uet": uet}
    return settings


def check_ending(settings: Settings, result: rocelab.Result, is_healthy: bool) -> Iterator[str]:
    s = result.summary
    is_starved = s.status == "retries_exhausted" and (s.timeouts > 0 or s.nacks > 0)
    has_credit = "rccc" in settings["nic"]["uet"]["control"]
    if not (s.status == "retries_exhausted" and (is_starved or has_credit)):
        yield from random_fabrics.check_status(settings, result, is_healthy)
    elif is_healthy:
        yield "runs out of retries on a healthy fabric"


def check_counts(result: rocelab.Result) -> Iterator[str]:
    s = result.summary
    flows = result._columns("flows")
    if s.nacks > s.trims:
        yield "has more NACKs than trims"
    only_trims = s.status == "completed" and s.drops + s.link_losses == 0
    if only_trims and s.retransmitted_packets < s.trims - s.late_packets:
        yield "has not resent all that was trimmed"
    if np.any(flows["late_packets"] > flows["retransmitted_packets"] + flows["reordered_packets"]):
        yield "a packet came twice that was sent once"


def check(seed: int, tally: Tally) -> Iterator[str]:
    settings = draw(seed)
    try:
        scenario = rocelab.Scenario(**settings)
        result = rocelab.simulate(scenario)
    except rocelab.InputError:
        tally.counts["refused"] += 1
        return
    tally.counts[result.summary.status] += 1
    tally.counts["with trims"] += result.summary.trims > 0
    tally.counts["with timeouts"] += result.summary.timeouts > 0
    yield from check_ending(settings, result, seed % 2 == 0)
    yield from check_bytes(settings, result)
    yield from check_counts(result)
    if not are_same(result, rocelab.simulate(scenario, threads=2)):
        yield "two threads give another result"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first_seed", type=int)
    parser.add_argument("count", type=int)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.count)
    tally = random_fabrics.run(seeds, show=True, checker=check)
    print(", ".join(f"{count} {what}" for what, count in tally.counts.items()))
    return int(bool(tally.breaches))


if __name__ == "__main__":
    raise SystemExit(main())
