import pandas as pd
import pytest

import rocelab

pytestmark = pytest.mark.filterwarnings("ignore::rocelab.InputWarning")


def check_against_packets(scenario, seeds):
    packet, fluid = (
        pd.DataFrame(rocelab.simulate(scenario, solver, seed).summary for seed in range(seeds))
        for solver in ("packet", "fluid")
    )
    assert (fluid.status == "completed").all()
    assert fluid.fct_mean_ns.mean() == pytest.approx(packet.fct_mean_ns.mean(), rel=0.10)
    assert fluid.makespan_ns.mean() == pytest.approx(packet.makespan_ns.mean(), rel=0.15)


@pytest.mark.parametrize(
    ("case", "seeds"), [("incast8", 8), ("incast64", 8), ("victim", 8), ("alltoall400", 2)]
)
def test_reference_cases_follow_the_packet_solver(reference, case, seeds):
    check_against_packets(rocelab.load(reference / "ns3" / case / "config.txt"), seeds)


@pytest.mark.parametrize("senders", [2, 8, 32])
def test_connectx_incasts_follow_the_packet_solver(senders):
    fabric = rocelab.Star(hosts=senders + 1, speed="400G")
    check_against_packets(rocelab.Scenario(fabric=fabric, traffic=rocelab.Incast(size="20MB")), 8)


def test_the_result_has_the_packet_solvers_form(cli, examples, tmp_path):
    outcome = cli("run", examples / "incast.toml", "--solver", "fluid", "--out", tmp_path, "--json")
    assert (outcome.status, outcome.json["solver"]) == (0, "fluid")
    fluid = rocelab.read_result(tmp_path)
    packet = rocelab.simulate(rocelab.load(examples / "incast.toml"))
    assert fluid.summary.keys() == packet.summary.keys()
    assert fluid.ports.tx_data_packets.equals(packet.ports.tx_data_packets)
    series = fluid.fabric_series
    delivered = (series.goodput_bps * series.time_ns.diff()).sum() / 8e9
    assert delivered == pytest.approx(fluid.summary.bytes_delivered, rel=1e-6)
    peak = packet.summary.peak_queue_bytes
    assert fluid.queue_series.queue_bytes.max() == pytest.approx(peak, rel=0.2)


def test_a_ring_is_warned_of_and_the_run_ends(examples):
    ring = rocelab.load(examples / "deadlock.toml").replace({"switch.pfc.watchdog": None})
    result = rocelab.simulate(ring, "fluid")
    assert result.summary.status == "deadlock"
    assert "cyclic buffer dependency" in result.warnings[0]
