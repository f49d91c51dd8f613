import pytest

import rocelab

SIMAI = """7 2 2 1 8 H100
4 5
6
0 4 2880Gbps 0.000025ms 0
1 4 2880Gbps 0.000025ms 0
2 5 2880Gbps 0.000025ms 0
3 5 2880Gbps 0.000025ms 0
0 6 400Gbps 0.0005ms 0
1 6 400Gbps 0.0005ms 0
2 6 400Gbps 0.0005ms 0
3 6 400Gbps 0.0005ms 0
"""


def gbps(fabric, *pairs, solver="packet"):
    """The rate on the wire of a flow between each pair, all at once."""
    traffic = [rocelab.Flow(src=src, dst=dst, size="100MB") for src, dst in pairs]
    result = rocelab.simulate(rocelab.Scenario(fabric=fabric, traffic=traffic), solver)
    return list(result.flows.size_bytes * 4178 / 4096 * 8 / result.flows.fct_ns)


@pytest.mark.parametrize("solver", ["packet", "fluid"])
def test_a_gpu_uses_its_scale_up_link_and_its_nic_at_once(solver):
    fabric = rocelab.Rail(gpus=64, speed="200G", scale_up={"speed": "1800G"})
    assert gbps(fabric, (0, 1), (0, 9), solver=solver) == pytest.approx([1800, 200], rel=0.01)


@pytest.mark.parametrize("text", [SIMAI, SIMAI.replace("5\n6", "5 6").replace("\n", "\r\n")])
def test_a_simai_topology_prefers_its_nvswitches(write, text):
    fabric = rocelab.FabricFile(path=write("topology", text))
    assert gbps(fabric, (0, 1), (3, 2), (1, 3)) == pytest.approx([2880, 2880, 400], rel=0.01)


@pytest.mark.parametrize("solver", ["packet", "fluid"])
def test_the_ports_table_marks_the_nvswitches_of_a_simai_topology(write, solver):
    fabric = rocelab.FabricFile(path=write("topology", SIMAI))
    scenario = rocelab.Scenario(fabric=fabric, traffic=rocelab.Flow(src=0, dst=3, size="1KB"))
    ports = rocelab.simulate(scenario, solver).ports
    assert list(ports.is_scale_up) == list(ports.node.isin([4, 5]))
    assert list(ports.height) == [0] * 8 + [1] * 8


def test_three_tiers_are_as_slow_as_their_uplinks(tmp_path):
    fabric = rocelab.ThreeTier(
        pods=2,
        leaves_per_pod=2,
        hosts_per_leaf=2,
        spines_per_pod=2,
        super_spines=4,
        uplink={"speed": "100G"},
    )
    scenario = rocelab.Scenario(fabric=fabric, traffic=rocelab.Flow(src=0, dst=7, size=4096))
    scenario.save(tmp_path / "tiers.toml")
    result = rocelab.simulate(rocelab.load(tmp_path / "tiers.toml"))
    assert (result.summary.packet_hops, result.ports.node.max()) == (6, 8 + 4 + 4 + 4 - 1)
    assert sorted(result.ports.query("tx_data_packets > 0").speed_bps) == [100e9] * 4 + [400e9] * 2


@pytest.mark.parametrize(
    ("fabric", "cause"),
    [
        (rocelab.Clos(gpus=100_000), "radix 64 reach at most 65536 GPUs"),
        (rocelab.Rail(gpus=64, radix=4), "radix 4 reach at most 0 GPUs"),
        (rocelab.Clos(gpus=128, oversubscription=0.5), "oversubscription is 0.5"),
    ],
)
def test_a_fabric_that_cannot_be_built_is_refused(fabric, cause):
    with pytest.raises(rocelab.InputError, match=cause):
        gbps(fabric, (0, 1))
