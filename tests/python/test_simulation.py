import copy
import math
import runpy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rocelab

STAR = rocelab.Scenario(fabric=rocelab.Star(hosts=5))
INCAST = STAR.replace({"traffic": [rocelab.Incast(size="5MB")]})

pytestmark = pytest.mark.parametrize("solver", ["packet", "fluid"])


@settings(max_examples=10)
@given(slices=st.lists(st.floats(0, 1e-4), max_size=8))
def test_slices_and_copies_give_the_result_of_one_run(solver, slices):
    whole = rocelab.simulate(INCAST, solver, seed=3)
    simulation = rocelab.Simulation(INCAST, solver, seed=3)
    for span in slices:
        simulation.advance_to(simulation.now + span)
    for each in (copy.deepcopy(simulation), simulation):
        each.run()
        assert each.result().flows.equals(whole.flows)
        assert each.result().summary == whole.summary


def test_callbacks_chain_flows_and_a_branch_gets_its_own_calls(solver):
    simulation = rocelab.Simulation(STAR, solver)
    log = []

    def pass_on(self, done):
        log.append((self, done.flow))
        assert done.time_s == self.now
        if done.flow < 2:
            self.add_flow(done.flow + 1, done.flow + 2, "1MB", pass_on)

    simulation.schedule("1ms", lambda self: self.add_flow(0, 1, "1MB", pass_on))
    assert simulation.next_event_time() == 1e-3
    assert simulation.advance_to_completion().status == "completed"
    branch = simulation.copy()
    branch.change_link(2, 5, speed="100G")
    simulation.run()
    branch.run()
    assert log == [(simulation, 0), (simulation, 1), (simulation, 2), (branch, 1), (branch, 2)]
    lone = simulation.result().flows.ideal_fct_ns[0] / 1e9
    assert simulation.now == pytest.approx(1e-3 + 3 * lone, rel=1e-6)
    assert branch.now - simulation.now == pytest.approx(2 * 3 * 8.16e6 / 400e9, rel=0.02)
    assert simulation.next_event_time() == math.inf


def test_settings_change_mid_run(solver):
    simulation = rocelab.Simulation(INCAST.replace({"switch.ecn.enabled": False}), solver)
    simulation.advance_to("60us")
    assert (simulation.result().summary.status, simulation.result().summary.cnps) == ("running", 0)
    with pytest.raises(rocelab.InputError, match=r"nic\.mtu cannot change during a run"):
        simulation.change({"nic.mtu": "1KB"})
    with pytest.raises(rocelab.InputError, match="another rate machine"):
        simulation.change({"nic.dcqcn.variant": "paper"})
    simulation.change({"switch.ecn.enabled": True, "nic.dcqcn.rpg_min_rate": "90G"})
    simulation.run()
    rates = simulation.result().rate_series.rate_bps
    assert rates[rates > 0].min() == 90e9


def test_bad_calls_and_raising_callbacks_leave_it_usable(solver):
    simulation = rocelab.Simulation(STAR, solver)
    simulation.advance_to("1ms")
    for call, cause in [
        (lambda: simulation.add_flow(0, 1, "1MB", start="5us"), "5us, which is in the past"),
        (lambda: simulation.add_flow(0, 77, "1MB"), "dst is 77"),
        (lambda: simulation.advance_to(0), "in the past"),
        (lambda: simulation.advance_to(math.nan), "the time is nan"),
        (lambda: simulation.change_link(0, 1, loss=0.1), "no link joins nodes 0 and 1"),
    ]:
        with pytest.raises(rocelab.InputError, match=cause):
            call()

    heard = []
    simulation.on_completion(lambda _, done: heard.append(done.flow))
    simulation.add_flow(0, 1, "1MB", lambda *_: 1 / 0)
    simulation.add_flow(1, 2, "2MB", lambda self, _: self.run())
    with pytest.raises(ZeroDivisionError):
        simulation.run()
    with pytest.raises(rocelab.InputError, match="must not advance"):
        simulation.run()
    simulation.run()
    assert heard == [0, 1]


def test_following_next_event_time_comes_to_an_end_late_in_a_run(solver, tmp_path):
    simulation = rocelab.Simulation(STAR, solver)
    simulation.result().save(tmp_path)  # with no flows yet
    simulation.add_flow(0, 1, "1MB", start=1e5)
    for _ in range(1000):
        if (due := simulation.next_event_time()) < math.inf:
            simulation.advance_to(due)
    assert (due, simulation.result().summary.status) == (math.inf, "completed")


def test_one_run_needs_traffic(solver):
    with pytest.raises(rocelab.InputError, match="traffic is missing"):
        rocelab.simulate(STAR, solver)


def test_simpy_drives_it_and_sees_each_completion_on_time(solver, examples):
    seconds, result = runpy.run_path(str(examples / "with_simpy.py"))["train"](solver)
    assert result.summary.flows_completed == 24
    ends = result.flows.start_ns + result.flows.fct_ns
    assert seconds * 1e9 == pytest.approx(ends.max(), abs=1e-3)
