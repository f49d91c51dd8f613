"""Runs the ns-3 program that is named, and holds its rates against rocelab's packet solver."""

import io
import subprocess
import sys

import pandas as pd

import rocelab

SAME_SET_UP = rocelab.Scenario(
    fabric=rocelab.Star(hosts=5, speed="10G", delay="1us"),
    traffic=tuple(rocelab.Flow(src=n, dst=4, size="10GB", start=n * 10e-3) for n in range(4)),
).replace(
    {
        "nic.dcqcn": rocelab.Dcqcn.paper(),
        "switch.ecn": {"kmin": "5KB", "kmax": "200KB", "pmax": 0.01},
        "switch.pfc.priorities": [],
        "switch.buffer.size": "64MB",
        "sampling.interval": "10ms",
        "stop": "300ms",
    }
)
SETTLED_NS = 80e6
TOLERANCE = 0.1


def settled_gbps(series: pd.DataFrame, column: str) -> "pd.Series[float]":
    return series[series["time_ns"] > SETTLED_NS].groupby("flow")[column].mean() / 1e9


def main(program: str) -> int:
    # What is sent, since a FIFO would share out what it delivers evenly with no control at all.
    in_ns3 = settled_gbps(pd.read_csv(io.BytesIO(subprocess.check_output([program]))), "sent_bps")
    in_rocelab = settled_gbps(rocelab.simulate(SAME_SET_UP, seed=1).rate_series, "goodput_bps")
    rates = pd.DataFrame({"ns3_gbps": in_ns3, "rocelab_gbps": in_rocelab})
    errors = pd.DataFrame(
        {
            "off_rocelab": rates["ns3_gbps"] / rates["rocelab_gbps"] - 1,
            "off_fair_share": rates["ns3_gbps"] / in_ns3.mean() - 1,
        }
    )
    print(rates.join(errors).round(3))
    return 0 if len(errors) == 4 and (errors.abs() < TOLERANCE).all(axis=None) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
