import csv

import pytest

import rocelab


def rows_of(path):
    with path.open() as file:
        return [
            {k: v if k == "set" else float(v or "nan") for k, v in row.items()}
            for row in csv.DictReader(file)
        ]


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


def test_bad_settings_are_named():
    with pytest.raises(rocelab.InputError, match="flows is 0"):
        rocelab.Bottleneck(flows=0)
