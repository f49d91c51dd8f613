"""What one flap of a link costs a training job."""

import rocelab

JOB = rocelab.Scenario(
    fabric=rocelab.LeafSpine(leaves=2, hosts_per_leaf=4, spines=4, speed="400G"),
    traffic=(
        rocelab.Training(
            steps=(rocelab.Compute(time="10ms"), rocelab.AllReduce(size="32MiB")), iterations=4
        ),
    ),
)

healthy = rocelab.simulate(JOB)
busiest = healthy.ports.query("node == 8 and peer > 9").nlargest(1, "tx_data_packets").iloc[0]
second_allreduce = healthy.collectives.start_ns[1] / 1e9


def flap(a: int, b: int, start: float = second_allreduce + 100e-6) -> dict[str, object]:
    return {"faults": rocelab.LinkFlap(a=a, b=b, start=start, down="5ms")}


# A ring soon has nothing more to send, so no later packet shows the gap, and the QP times out.
CASES = {
    "no fault": {},
    "an uplink, while GPUs compute": flap(8, busiest.peer, start=second_allreduce - 8e-3),
    "an uplink, in the AllReduce": flap(8, busiest.peer),
    "the same, with a 2 ms timeout": flap(8, busiest.peer) | {"nic.timeout": "2ms"},
    "a NIC's link, with that timeout": flap(3, 8) | {"nic.timeout": "2ms"},
}
print(f"{'A 5 ms flap of':32} JCT (ms)  cost (ms)  GPU utilisation  timeouts")
for name, changes in CASES.items():
    s = rocelab.simulate(JOB.replace(changes)).summary
    cost = s.jct_ns - healthy.summary.jct_ns
    print(
        f"{name:32} {s.jct_ns / 1e6:8.1f} {cost / 1e6:10.1f} "
        f"{s.gpu_utilisation:16.0%} {s.timeouts:9}"
    )
