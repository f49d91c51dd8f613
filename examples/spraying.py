"""What ECMP collisions cost an AllReduce, and what each way of balancing wins back."""

import rocelab

# The fabric is not oversubscribed, but ranks lie anywhere, so nearly every QP crosses a spine.
RING = rocelab.Scenario(
    fabric=rocelab.LeafSpine(leaves=4, hosts_per_leaf=8, spines=8, speed="400G"),
    traffic=(rocelab.AllReduce(size="32MiB", placement="random", seed=1),),
)
WAYS: dict[str, dict[str, object]] = {
    "ECMP": {},
    "ECMP, 8 QPs per peer": {"traffic.0.qps_per_peer": 8},
    "flowlets": {"switch.balancing": "flowlet"},
    "spraying": {"switch.balancing": "spray"},
    "adaptive routing": {"switch.balancing": "adaptive"},
}

print(f"{'':22} JCT (ms)  busbw (GB/s)  busiest uplink  reordered")
for name, changes in WAYS.items():
    result = rocelab.simulate(RING.replace(changes))
    s = result.summary
    uplinks = result.ports.query("node >= 32 and peer > node").tx_data_packets
    print(
        f"{name:22} {s.jct_ns / 1e6:8.2f} {s.busbw_gbytes_per_s:13.1f} "
        f"{uplinks.max() / uplinks.mean():8.1f}x mean {s.reordered_packets:10,}"
    )
