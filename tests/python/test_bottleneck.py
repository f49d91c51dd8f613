import csv

import numpy as np
import pytest

import rocelab


def number_or_text(cell):
    try:
        return float(cell)
    except ValueError:
        return cell


def rows_of(path):
    with path.open() as file:
        return [{k: number_or_text(v) for k, v in row.items()} for row in csv.DictReader(file)]


def model_of(row):
    return rocelab.Bottleneck(
        flows=row["n_flows"],
        speed=row["link_gbps"] * 1e9,
        packet=row["packet_bytes"],
        delay=row.get("delay_us", 4) / 1e6,
        red=rocelab.Red(kmin=row["kmin_bytes"], kmax=row["kmax_bytes"], pmax=row["pmax"]),
        dcqcn=rocelab.Dcqcn.paper(
            g=row["g"],
            rai=row["rai_mbps"] * 1e6,
            timer=row["timer_us"] / 1e6,
            byte_counter=row["byte_counter_bytes"],
            fast_recovery_steps=row["F"],
            cnp_interval=row["tau_cnp_us"] / 1e6,
            alpha_interval=row["tau_alpha_us"] / 1e6,
        ),
    )


def test_fixed_points_match_the_reference(reference):
    rows = rows_of(reference / "dcqcn/fixed_points.csv")
    assert len(rows) == 36
    for row in rows:
        point = model_of(row).fixed_point()
        ours = point.p, point.queue_bytes, point.target_rate_bps / 1e9, point.alpha
        theirs = row["p_star"], row["q_star_bytes"], row["rt_star_gbps"], row["alpha_star"]
        assert ours == pytest.approx(theirs, rel=1e-10, abs=0), row
        assert point.exists == row["on_ramp"]


def test_stability_matches_the_reference(reference):
    rows = rows_of(reference / "dcqcn/stability.csv")
    assert len(rows) == 72
    for row in rows:
        found = model_of(row).stability()
        pair = next(root for root in found.roots_per_s if root.imag > 0)
        ours = {
            "stable": found.stable + 0,
            "rightmost_re_per_s": found.roots_per_s[0].real,
            "osc_re_per_s": pair.real,
            "osc_im_rad_s": pair.imag,
            "phase_margin_deg": found.phase_margin_deg,
            "crossover_rad_s": found.crossover_rad_s,
            "critical_delay_us": found.critical_delay_s * 1e6,
            "fairness_re_per_s": found.fairness_per_s,
        }
        assert ours == pytest.approx({name: row[name] for name in ours}, rel=1e-6), row


def test_trajectories_match_the_reference(reference):
    cases = rows_of(reference / "dcqcn/cases.csv")
    assert len(cases) == 5
    for case in cases:
        starts = [f"{rate}G" for rate in str(case["rc0_gbps"]).split(";")]
        model = model_of(case).replace(initial_rates=starts if len(starts) > 1 else ())
        theirs = np.loadtxt(reference / "dcqcn" / case["file"], delimiter=",", skiprows=1)
        ours = model.solve(times=theirs[:, 0] / 1e6)
        assert ours.queue_bytes == pytest.approx(theirs[:, 1], abs=1e-4 * case["q_peak_bytes"])
        assert ours.rate_bps / 1e9 == pytest.approx(theirs[:, 2::3], abs=0.01)


def test_unequal_flows_settle_at_the_fixed_point():
    model = rocelab.Bottleneck(initial_rates=["40G", "10G"])
    course, point = model.solve("400ms"), model.fixed_point()
    assert course.queue_bytes[-1] == pytest.approx(point.queue_bytes, rel=1e-4)
    assert course.rate_bps[-1] == pytest.approx([20e9, 20e9], rel=1e-4)
    assert len(course.plot().axes[1].lines) == 2


def test_the_queue_first_grows_at_the_excess_rate():
    assert rocelab.Bottleneck(flows=3).solve(times=[4e-6]).queue_bytes == pytest.approx([40_000])


def test_the_error_falls_with_the_tolerance_across_the_jump():
    model = rocelab.Bottleneck(flows=64, delay="85us")
    exact, *others = (model.solve("30ms", tolerance=t).queue_bytes for t in (1e-10, 1e-4, 1e-7))
    coarse, fine = (np.abs(queue - exact).max() for queue in others)
    assert fine < coarse / 30


def test_the_papers_defaults_have_no_fixed_point_from_15_flows_on():
    assert rocelab.Bottleneck().fixed_point().queue_bytes == pytest.approx(20151.27835)
    assert [rocelab.Bottleneck(flows=n).fixed_point().exists for n in (1, 14, 15)] == [
        False,
        True,
        False,
    ]
    assert rocelab.Bottleneck(flows=15).stability() == rocelab.Stability(stable=False)


def test_the_roots_cross_over_at_the_critical_delay():
    model = rocelab.Bottleneck(flows=10)
    edge = model.replace(delay=model.stability().critical_delay_s).stability()
    assert edge.roots_per_s[0] == pytest.approx(1j * edge.crossover_rad_s, rel=1e-8)
    assert not model.replace(delay="85us").stability().stable


def test_the_command_gives_its_verdict_and_a_map(cli, tmp_path):
    wide = "stability --flows 10 --kmax 2000000 --pmax 0.1 --json".split()
    late = cli(*wide, "--delay", "85us", "--plot", tmp_path / "map.png")
    assert (late.status, cli(*wide).status) == (1, 0)
    assert late.json["critical_delay_s"] == pytest.approx(63.2e-6, rel=1e-3)
    assert (tmp_path / "map.png").exists()
    assert "none on RED's ramp" in cli("stability", "--flows", 64).out
    assert "delay: '4' has no unit" in cli("stability", "--delay", 4).err


def test_bad_settings_are_named():
    with pytest.raises(rocelab.InputError, match="flows is 0"):
        rocelab.Bottleneck(flows=0)
    with pytest.raises(rocelab.InputError, match="1 initial rates for 2 flows"):
        rocelab.Bottleneck(initial_rates=["1G"])
    with pytest.raises(rocelab.InputError, match="a time is 1s"):
        rocelab.Bottleneck().solve(times=[2, 1])


def test_a_trajectory_becomes_a_frame_with_units():
    course = rocelab.Bottleneck(initial_rates=["40G", "10G"]).solve("1ms")
    frame = course.to_frame()
    assert list(frame)[:5] == "time_s queue_bytes rate0_bps rate1_bps target_rate0_bps".split()
    assert frame.shape == (5001, 12)
    assert frame.rate1_bps[0] == 10e9
    assert np.array_equal(frame.marked1_packets, course.marked_packets[:, 1])
