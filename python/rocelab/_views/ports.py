"""Each port's place in the fabric, and its counters as shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._result import Columns, Result

TIERS = ("scale-up", "host", "leaf", "spine", "super-spine", "higher")
SCALE_UP, HOST = 0, 1


def ratio(part: NDArray[Any], whole: NDArray[Any] | float) -> NDArray[np.float64]:
    return np.asarray(np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0))


def _heights(ports: Columns, nodes: int) -> NDArray[np.int64]:
    """The links from each node to the nearest host. The ports are in the order of their nodes."""
    peers = ports["peer"].tolist()
    first = np.searchsorted(ports["node"], np.arange(nodes + 1)).tolist()
    reached = np.unique(ports["node"][~ports["is_switch"]]).tolist()
    heights = [nodes] * nodes
    for host in reached:
        heights[host] = 0
    for node in reached:  # it grows, breadth first
        for peer in peers[first[node] : first[node + 1]]:
            if heights[peer] == nodes:
                heights[peer] = heights[node] + 1
                reached.append(peer)
    return np.array(heights, dtype=np.int64)


def _inside_servers(ports: Columns, heights: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Switches that join only hosts, each of which has a NIC besides.

    A NIC is a slower port, or one whose switch leads on to others.
    """
    node, peer, speed = ports["node"], ports["peer"], ports["speed_bps"]
    leads_on = np.zeros(len(heights), dtype=bool)
    leads_on[node[heights[peer] > 0]] = True
    nic_speed = np.full(len(heights), np.inf)
    np.minimum.at(nic_speed, node, np.where(leads_on[peer], 0.0, speed))
    inside = (heights == 1) & ~leads_on
    inside[node[nic_speed[peer] >= speed]] = False
    return np.asarray(inside)


def port_measures(result: Result) -> Columns:
    """The ports table and more. `level` is an index to `TIERS`."""
    ports = result._columns("ports")
    node, peer = ports["node"], ports["peer"]
    heights = _heights(ports, int(node.max(initial=-1)) + 1)
    levels = np.minimum(HOST + heights, len(TIERS) - 1)
    levels[_inside_servers(ports, heights)] = SCALE_UP
    directions = np.array(["down", "across", "up"], dtype=object)
    duration = result.summary.duration_ns
    return ports | {
        "level": levels[node],
        "tier": np.array(TIERS, dtype=object)[levels[node]],
        "direction": directions[np.sign(heights[peer] - heights[node]) + 1],
        "utilisation": ratio(ports["tx_bytes"] * 8e9 / ports["speed_bps"], duration).clip(max=1),
        "ecn_marking_ratio": ratio(ports["ecn_marks"], ports["tx_data_packets"]).clip(max=1),
        "paused_ratio": ratio(ports["paused_ns"], duration).clip(max=1),
    }
