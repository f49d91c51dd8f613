import json

import pytest

import rocelab

LEVELS = ("share_as_packets", "share_as_fluid", "share_as_calls", "share_skipped")


def alltoall(size="64MiB", **sections):
    return rocelab.Scenario(
        fabric=rocelab.LeafSpine(leaves=4, hosts_per_leaf=16, spines=8, speed="400G"),
        switch={"balancing": "adaptive"},
        traffic=rocelab.AllToAll(size=size),
        **sections,
    )


def test_a_congested_alltoall_is_within_the_tolerance_of_packets():
    auto, packet = (rocelab.simulate(alltoall(), solver).summary for solver in ("auto", "packet"))
    assert (auto.solver, auto.share_as_fluid) == ("auto", 1)
    assert sum(auto[level] for level in LEVELS) == 1
    assert auto.pfc_pause_events > 0
    assert abs(auto.jct_ns / packet.jct_ns - 1) <= auto.estimated_error <= 0.05
    assert auto.bytes_delivered == packet.bytes_delivered
    assert "estimated_error" not in packet


def test_a_model_runs_as_whole_calls(tmp_path):
    scenario = rocelab.Scenario(
        fabric={"kind": "rail", "gpus": 32, "server": {"gpu": "H100", "nics": 8}},
        traffic=rocelab.Llm(model="llama-3-8b", tensor=8, data=4, sequence=4096, batch=8),
    )
    auto, fluid = (rocelab.simulate(scenario, solver) for solver in ("auto", "fluid"))
    assert auto.summary.share_as_calls == 1
    assert auto.summary.step_time_ns == pytest.approx(fluid.summary.step_time_ns, rel=0.01)
    assert "whole calls have no queues" in str(auto)
    assert auto.summary.pfc_pause_frames is None
    auto.save(tmp_path)
    assert rocelab.read_result(tmp_path).summary == auto.summary


@pytest.mark.parametrize(
    "nic",
    [
        {"timeout": "65us"},
        {"dcqcn": {"rpg_max_rate": "50Gbps"}},
        {"transport": "uet", "uet": {"nscc": {"max_window": 0.25}}},
    ],
)
def test_whole_calls_do_not_stand_for_a_nic_that_holds_its_qps_back(nic):
    model = {"layers": 4, "hidden": 4096, "heads": 16, "vocabulary": 8192}
    scenario = rocelab.Scenario(
        fabric={"kind": "clos", "gpus": 2, "gpus_per_server": 1, "server": {"gpu": "H100"}},
        traffic=rocelab.Llm(model=model, data=2, sequence=2048, batch=512),
    )
    assert rocelab.simulate(scenario, "auto").summary.share_as_calls == 1
    assert rocelab.simulate(scenario.replace({"nic": nic}), "auto").summary.share_as_calls == 0


def test_low_pause_thresholds_go_to_packets():
    scenario = rocelab.Scenario(
        fabric=rocelab.LeafSpine(leaves=2, hosts_per_leaf=4, spines=1, speed="400G"),
        nic={"cc": "none"},
        traffic=rocelab.AllToAll(size="384MiB"),
    )
    assert rocelab.simulate(scenario, "auto").summary.share_as_packets < 1
    low = scenario.replace({"switch.buffer.static_threshold": "50KB"})
    assert rocelab.simulate(low, "auto").summary.share_as_packets == 1


def test_jobs_that_share_nics_go_to_packets():
    def share(ranks):
        rings = [rocelab.AllReduce(size="1GiB", ranks=each) for each in ([0, 1], ranks)]
        scenario = rocelab.Scenario(fabric=rocelab.Star(hosts=4), traffic=rings)
        return rocelab.simulate(scenario, "auto").summary.share_as_packets

    assert (share([2, 3]), share([1, 2])) == (0, 1)


def test_a_lone_qp_behind_a_slow_link_takes_no_long_steps():
    slow = {"a": 134, "b": 143, "speed": "100G"}
    scenario = rocelab.Scenario(
        fabric=rocelab.LeafSpine(
            leaves=8, hosts_per_leaf=16, spines=8, speed="800G", changes=[slow]
        ),
        traffic={"kind": "broadcast", "size": "26MiB", "placement": "random"},
    )
    auto, fluid = (rocelab.simulate(scenario, solver, 3).summary for solver in ("auto", "fluid"))
    assert auto.jct_ns == pytest.approx(fluid.jct_ns, rel=0.05)


def test_a_skipped_run_saves_opens_and_plots(tmp_path):
    scenario = rocelab.Scenario(
        fabric=rocelab.Star(hosts=8, speed="400G"),
        traffic=rocelab.AllReduce(size="1GiB", algorithm="tree"),
    )
    result = rocelab.simulate(scenario, "auto")
    assert result.summary.share_skipped > 0.9
    result.save(tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text())["share_skipped"] > 0.9
    assert rocelab.read_result(tmp_path).summary == result.summary
    assert "skipped as steady" in str(result)


def test_a_sweep_has_the_levels_of_each_point():
    table = rocelab.sweep(
        alltoall(), {"traffic.0.size": ["64KiB", "64MiB"]}, solver="auto", workers=1
    )
    assert list(table["share_as_packets"]) == [1, 0]


def test_a_simulation_refuses_auto():
    with pytest.raises(rocelab.InputError, match="must know all the traffic"):
        rocelab.Simulation(alltoall(), "auto")


@pytest.mark.parametrize("study", [rocelab.tune, rocelab.validate])
def test_a_study_takes_no_other_solver(study):
    with pytest.raises(rocelab.InputError, match="must be 'auto' or left out"):
        study(alltoall("1MiB"), solver="fluid")


def test_tuning_reuses_only_runs_that_its_changes_cannot_touch():
    from rocelab._studies.cases.case import Case
    from rocelab._studies.cases.runner import running
    from rocelab._studies.tune.trials import Workload, try_out

    burst = rocelab.Scenario(fabric=rocelab.Star(hosts=3), traffic=rocelab.Incast(size="1MB"))
    loads = [Workload("burst", Case(burst))]
    candidates = [
        {"switch.ecn.kmin": kmin, "switch.ecn.kmax": 2 * kmin, "nic.dcqcn.rpg_gd": 10}
        for kmin in (2_000_000, 100_000)
    ]
    with running(1, 1, False) as runner:
        fresh = try_out(runner, loads, candidates, [1])
        (before,) = try_out(runner, loads, [{}], [1])
        assert len(runner.unmarked_runs) == 1
        assert try_out(runner, loads, candidates, [1]) == fresh
    assert fresh[0] == before != fresh[1]
