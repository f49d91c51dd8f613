"""A switch that sends its own CNPs slows an incast sooner, so its queue peaks lower."""

from statistics import mean

import rocelab

# The bottleneck is the first leaf's uplink, from which a mark has far to go.
INCAST = rocelab.Scenario(
    fabric=rocelab.LeafSpine(
        leaves=2,
        hosts_per_leaf=4,
        spines=1,
        speed="400G",
        cable="5m",
        uplink=rocelab.LinkSettings(cable="500m"),
    ),
    switch=rocelab.Switch(ecn=rocelab.Ecn(kmin="200KB", kmax="800KB")),
    traffic=(rocelab.Incast(senders=4, size="20MB"),),
)
WAYS: dict[str, dict[str, object]] = {
    "CNPs from receivers": {"nic.cnp_delay": "5us"},
    "Fast CNP": {"switch.ecn.fast_cnp": True},
}

print(f"{'':20} peak queue (MB)  p99 latency (us)  makespan (ms)")
for name, changes in WAYS.items():
    scenario = INCAST.replace(changes)
    runs = [rocelab.simulate(scenario, seed=seed).summary for seed in range(10)]
    queue, latency, makespan = (
        mean(run[figure] for run in runs)
        for figure in ("peak_queue_bytes", "packet_latency_p99_ns", "makespan_ns")
    )
    print(f"{name:20} {queue / 1e6:15.2f} {latency / 1e3:17.1f} {makespan / 1e6:14.2f}")
