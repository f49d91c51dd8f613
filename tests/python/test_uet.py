"""Ultra Ethernet through Python: closed forms, invariants, and what is refused."""

import pytest

import rocelab
from rocelab import InputError, Scenario, simulate
from rocelab.components import SharedBuffer

MTU, HEADER, ACK, GAP = 4096, 102, 78, 20
UET = {"nic": {"transport": "uet"}, "switch": {"trimming": True}}
CLOS = {"kind": "leaf-spine", "leaves": 2, "hosts_per_leaf": 4, "spines": 4}
INCAST = Scenario(fabric=CLOS, traffic={"kind": "incast", "size": "1MB"}, **UET)
SHARED = INCAST.replace(
    {
        "nic.uet.priorities": [1],
        "traffic": [{"kind": "incast", "size": "1MB", "priority": each} for each in (1, 3)],
    }
)


def flow(src, dst, size):
    return {"kind": "flow", "src": src, "dst": dst, "size": size}


@pytest.fixture(scope="module")
def incast():
    return simulate(INCAST)


@pytest.mark.parametrize("packets", [1, 50, 1000])
def test_a_lone_flow_takes_its_frames_and_one_round_trip(packets):
    star = Scenario(fabric=rocelab.Star(hosts=2), traffic=flow(0, 1, packets * MTU), **UET)
    summary = simulate(star).summary
    on_wire = (packets + 1) * (MTU + HEADER + GAP) + 2 * (ACK + GAP)
    assert summary.fct_max_ns == pytest.approx(4000 + on_wire * 8 / 400, abs=2)
    assert summary.trims == summary.ecn_marks == summary.retransmitted_packets == 0


def test_credit_shares_an_incast_fairly_at_nearly_the_links_rate():
    scenario = INCAST.replace({"nic.uet.control": "rccc", "traffic.0.size": "8MB"})
    times = simulate(scenario).flows.fct_ns
    at_line_rate = 7 * 8e6 * (MTU + HEADER + 4 + GAP) / MTU * 8 / 400
    assert at_line_rate < times.max() < 1.04 * at_line_rate
    assert times.min() > 0.9 * times.max()


def test_each_trim_brings_one_nack_and_one_packet_more(incast):
    summary = incast.summary
    assert summary.trims > 100
    assert summary.trims == summary.nacks == summary.retransmitted_packets
    assert summary.trims == incast.ports.trims.sum() == incast.flows.nacks.sum()
    assert summary.drops == summary.timeouts == summary.pfc_pause_frames == 0
    assert summary.bytes_delivered == 7e6


@pytest.mark.parametrize("trimming", [True, False])
def test_queues_stay_within_their_limits_and_lose_packets_only_there(trimming):
    scenario = INCAST.replace({"switch.trimming": trimming, "switch.uet.data": 1})
    ports, settings = simulate(scenario).ports, rocelab.resolve(scenario)
    for port in ports[ports.is_switch].itertuples():
        limit = settings.port(port.node, port.port)["queue_limits"][3]
        assert port.peak_queue_bytes <= limit
        assert not port.trims + port.drops or port.peak_queue_bytes > limit - MTU - HEADER
    assert (ports.trims.any(), ports.drops.any()) == (trimming, not trimming)


def test_roce_stays_lossless_beside_uet():
    result = simulate(SHARED)
    roce, uet = (result.flows[result.flows.priority == each] for each in (3, 1))
    assert (result.summary.status, result.summary.drops) == ("completed", 0)
    assert roce.nacks.sum() == roce.retransmitted_packets.sum() == uet.cnps.sum() == 0
    assert uet.nacks.sum() == result.summary.trims > 0
    assert roce.cnps.sum() > 0
    assert "UET with nscc, RoCE with dcqcn-connectx" in repr(result)


def test_a_bad_optic_does_not_stall_a_gpus_collective():
    healthy = INCAST.replace(
        {"fabric.server": {"gpu": "h100", "gpus": 2}, "traffic": rocelab.AllReduce(size="8MiB")}
    )
    optic = healthy.replace({"fabric.changes": [{"a": 8, "b": 10, "loss": 0.05}]})
    usual = simulate(healthy).summary.jct_ns
    for seed in range(5):
        summary = simulate(optic, seed=seed).summary
        assert summary.link_losses > 0
        assert usual < summary.jct_ns < usual + 2e6  # NCCL's timeout for RoCE is 4.3 s


def test_a_flap_of_the_only_path_costs_at_most_twice_its_length():
    star = Scenario(fabric=rocelab.Star(hosts=2), traffic=flow(0, 1, "5MB"), **UET)
    flap = rocelab.LinkFlap(a=1, b=2, start="20us", down="500us", up="1s", count=1)
    usual, summary = (simulate(each).summary for each in (star, star.replace({"faults": [flap]})))
    assert (summary.status, summary.bytes_delivered) == ("completed", 5e6)
    assert 500e3 < summary.fct_max_ns - usual.fct_max_ns < 1000e3 + usual.fct_max_ns


def test_a_run_that_cannot_end_says_why():
    star = Scenario(fabric=rocelab.Star(hosts=2), traffic=flow(0, 1, MTU), **UET)
    assert "nic.uet.retries" in repr(simulate(star.replace({"fabric.loss": 1})))
    tiny = simulate(star.replace({"switch.buffer.size": "2KB"}))
    assert "a queue trimmed every packet" in repr(tiny)


@pytest.mark.parametrize("src", ["0", " 0", 0])
def test_a_node_may_be_a_number_in_a_text(src):
    star = Scenario(fabric=rocelab.Star(hosts=2), traffic=flow(src, "1", 1))
    assert simulate(star).flows[["src", "dst"]].values.tolist() == [[0, 1]]


def test_the_views_and_a_saved_result_have_the_trims(incast, tmp_path):
    trims, worst = incast.summary.trims, incast.hot_spots.iloc[0]
    assert (worst.peer, worst.trims) == (7, incast.ports.trims.max())
    assert worst.reason.startswith("trims packets")
    assert f"{trims:,} trims" in repr(incast)
    assert not {"PFC", "CNPs;", "rocev2"} & {*repr(incast).split()}
    titles = [axes.get_title("left") for axes in incast.heat_map("trims").axes]
    assert any(f"at most {worst.trims:,}" in title for title in titles)
    incast.save(tmp_path)
    assert repr(rocelab.read_result(tmp_path)) == repr(incast)


def test_resolve_shows_only_the_transports_that_run():
    own, shared = (rocelab.resolve(each).nic() for each in (INCAST, SHARED))
    each_link = 2e-6 + (MTU + HEADER + ACK + 2 * GAP) * 8 / 400e9
    assert own["uet.base_rtt"] == pytest.approx(4 * each_link)
    assert own["uet.timeout"] == pytest.approx(15e-6 + 24 * each_link)
    assert not {"cc", "timeout", "uet.rccc.quantum"} & {*own}
    assert {"cc", "timeout", "uet.timeout"} <= {*shared}
    assert "uet" not in repr(rocelab.resolve(INCAST.replace({"nic": None, "switch": None})))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"nic.dcqcn.rpg_gd": 10}, "dcqcn is a setting of RoCE"),
        ({"nic.cc": "hpcc", "nic.timeout": "1ms"}, "cc, timeout are settings of RoCE"),
        ({"nic.uet.priorities": [3], "nic.cc": "hpcc"}, "cc does not go with UET"),
        ({"nic.transport": "roce"}, "switch.trimming needs nic.transport"),
        ({"nic": None, "switch": {"uet": {"data": 2}}}, "switch.uet needs nic.transport"),
        ({"nic": {"uet": {"spraying": "reps"}}}, "nic.uet needs nic.transport"),
        ({"nic.transport": "roce", "nic.uet.retries": 1}, "uet does not go with transport"),
        ({"switch.pfc.priorities": [3]}, "trimming does not go with a lossless class"),
        ({"switch.ecn.fast_cnp": True}, "fast_cnp does not go with UET"),
        ({"nic.uet.rccc.quantum": "4KB"}, "rccc has no effect"),
        ({"nic.uet.spraying": "none", "nic.uet.entropies": 8}, "entropies has no effect"),
        ({"nic.uet.profile": "htsim", "nic.uet.priorities": [3]}, "would be RoCE's too"),
        ({"nic.uet.profile": "htsim", "nic.vlan": True}, "fixed headers"),
        ({"nic.uet.entropies": 48}, "must be a power of two"),
        ({"nic.uet.priorities": []}, "priorities is empty"),
        ({"nic.uet.control_priority": 3}, "set control_priority to another"),
        ({"nic.uet.trimmed_priority": 3}, "set trimmed_priority to another"),
        ({"fitted": __file__}, "fitted is a model of DCQCN"),
        ({"switch.uet.kmin": 0.9}, "kmin .* is above kmax"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        simulate(INCAST.replace(changes))


def test_changing_only_the_transport_says_what_carries_over():
    roce = INCAST.replace({"nic": None, "switch": {"pfc": {"priorities": [3]}}})
    (warning,) = rocelab.check(roce.replace({"nic.transport": "uet"})).warnings
    assert "switch.trimming is not set" in warning
    assert "PFC stays on" in warning


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --solver fluid", "no model of UET"),
        ("run --counters OUT", "counters that are written are those of RoCE"),
        ("export", "only for RoCE"),
        ("export --format site --out OUT", "only for RoCE"),
        ("export --format mlxconfig --device mlx5_0", "those of DCQCN"),
        ("export --format sysfs --interface eth0", "those of DCQCN"),
        ("export --patch --out OUT", "only RoCE's settings"),
        ("tune --allow fast-cnp", "searched only for RoCE"),
        ("tune --bound rpg_gd=1:2", "not searched under UET"),
        ("tune --only nics --bound kmin=0.1:1", "not searched under UET"),
        ("tune --bound control=nscc:rccc", "give one value"),
        ("tune --bound control=nscc --bound max_credit=1:2", "rccc does not run"),
        ("tune --bound gamma=0.5:2", "gamma"),
    ],
)
def test_what_is_only_for_roce_is_refused(arguments, message, cli, tmp_path):
    INCAST.save(tmp_path / "uet.toml")
    command, *options = (tmp_path / "out" if each == "OUT" else each for each in arguments.split())
    outcome = cli(command, tmp_path / "uet.toml", *options)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert not [*tmp_path.glob("out/*")]


@pytest.mark.parametrize("study", [rocelab.tune, rocelab.validate])
def test_studies_take_one_transport_at_a_time(study):
    with pytest.raises(InputError, match="mixes RoCE and UET"):
        study(SHARED, progress=False)


def test_a_site_runs_uet_without_its_nics_dcqcn(examples):
    site = INCAST.replace(
        {"fabric": rocelab.Site(path=examples / "site"), "switch.pfc.priorities": []}
    )
    with pytest.warns(Warning) as said:  # noqa: PT030
        summary = simulate(site).summary
    assert any("DCQCN settings of the site's NICs are left out" in str(w.message) for w in said)
    assert (summary.status, summary.controller, summary.cnps) == ("completed", "nscc", 0)
    # The site's own ECN thresholds are RoCE's, and far above UET's queues.
    assert any("never marked" in each.cause for each in rocelab.check(site).findings)


@pytest.mark.parametrize(
    ("scenario", "changes", "warning"),
    [
        (SHARED, {"switch.ecn.priorities": [3]}, "switch.ecn.priorities leaves out UET's"),
        (INCAST, {"nic.uet.priorities": [3]}, "RoCE's settings and the thresholds of switch.ecn"),
        (INCAST, {"switch.buffer.alpha": 0.001}, "switch.buffer.alpha has no effect"),
        (INCAST, {"switch.uet.kmin": 0.1, "switch.ecn.kmin": "5KB"}, "uet.kmin has no effect"),
        (
            INCAST,
            {"fabric": {"kind": "star", "hosts": 2, "changes": [{"a": 0, "b": 2, "speed": "25G"}]}},
            "NSCC's window may not fill the link",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::rocelab.InputWarning")
def test_a_setting_that_misses_its_aim_is_named(scenario, changes, warning):
    assert not simulate(scenario).warnings
    (found,) = simulate(scenario.replace(changes)).warnings
    assert warning in found


def test_a_buffer_on_its_own_says_that_it_has_no_queue_limits():
    with pytest.warns(rocelab.InputWarning, match="queue_limits, and those of UET"):
        SharedBuffer.of(INCAST)
