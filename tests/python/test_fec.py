import csv
import subprocess
import sys

import numpy as np
import pytest

import rocelab
from rocelab import link


def exactly(value, share):
    return pytest.approx(value, rel=share, abs=0)


def test_all_rows_of_the_reference_table_match(reference):
    with (reference / "link/fec.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 102
    for row in rows:
        for frame in (64, 1086, 4174):
            ours = link.fec(
                float(row["pre_fec_ber"]),
                row["code"],
                interleave=int(row["interleave"]),
                frame=frame,
            )
            columns = "uncorrectable_codeword_ratio", "post_fec_ber", f"flr_{frame}"
            assert list(ours) == exactly([float(row[name]) for name in columns], 1e-9), row


def test_the_command_gives_the_standards_frame_loss(cli, tmp_path):
    arguments = "fec --code rs544 --ber 2.4e-4 --interleave 2 --frame 64B --json".split()
    assert cli(*arguments).json["frame_loss_ratio"] == exactly(1.74e-12, 0.002)
    by_speed = cli(
        "fec", "--speed", "400G", "--loss-target", 6.2e-11, "--plot", tmp_path / "w.png", "--json"
    )
    assert by_speed.json["pre_fec_ber"] == exactly(3.064e-4, 2e-4)
    assert (tmp_path / "w.png").read_bytes().startswith(b"\x89PNG")


def test_functions_take_arrays_and_invert_each_other():
    ber = np.geomspace(1e-9, 1e-3, 12).reshape(3, 4)
    for settings in (
        {},
        {"code": "none"},
        {"code": "rs(255,239,8)"},
        {"burst": 0.75, "precoding": True},
    ):
        loss = link.fec(ber, **settings).frame_loss_ratio
        assert link.ber_for_loss(loss, **settings) == exactly(ber, 1e-9)
    assert link.ber_from_snr(link.snr_from_ber(ber, "nrz"), "nrz") == exactly(ber, 1e-9)


def test_the_waterfall_orders_the_codes():
    at_1e_5 = {line.get_label(): line.get_ydata()[80] for line in link.waterfall().axes[0].lines}
    assert sorted(at_1e_5, key=at_1e_5.get) == ["rs544", "rs272", "rs528", "none"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--ber 0.7", "ber is 0.7, but must be from 0 to 0.5"),
        ("--ber nan", "ber is nan"),
        ("--ber 1e-4 --code rs(2000,1900)", "RS(2000,1900) is impossible"),
        ("--ber 1e-4 --speed 300G", "300Gbps is no Ethernet speed"),
        ("--ber 1e-4 --precoding", "needs a burst probability"),
        ("--ber 1e-4 --interleave 0", "interleave is 0"),
    ],
)
def test_bad_input_is_named(cli, arguments, message):
    outcome = cli("fec", *arguments.split())
    assert outcome.status == 2
    assert message in outcome.err


FABRIC = rocelab.Scenario(
    fabric=rocelab.Star(hosts=3, cable="100m"),
    nic=rocelab.Nic(timeout="100us"),
    traffic=rocelab.Flow(src=0, dst=1, size="20MB"),
)


def test_a_module_adds_its_latency_and_its_fecs():
    ideal, real = (rocelab.simulate(FABRIC.replace({"fabric.module": m})) for m in (None, "dr4"))
    assert real.summary.fct_mean_ns - ideal.summary.fct_mean_ns == pytest.approx(
        4 * (100 + 25.6 + 55)
    )


def test_one_links_bad_spell_shows_on_its_ports(tmp_path):
    spell = [["100us", 1e-7], ["150us", 1.5e-3], ["250us", 1.5e-3], ["250us", 1e-7]]
    FABRIC.replace({"fabric.changes": {"a": 3, "b": 1, "ber": spell}}).save(tmp_path / "a.toml")
    result = rocelab.simulate(rocelab.load(tmp_path / "a.toml"))
    ports = result.ports[result.ports.uncorrectable_codewords > 0]
    assert list(zip(ports.node, ports.peer, strict=True)) == [(1, 3), (3, 1)]
    assert result.summary.retransmitted_packets > result.summary.link_losses > 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"fabric.module": "DR8"}, "fabric: module is 'DR8', but at 400Gbps there are"),
        ({"fabric.ber": 2}, "fabric: ber is 2"),
        ({"fabric.changes": {"a": 0, "b": 1}}, r"changes\[0\]: no link joins nodes 0 and 1"),
    ],
)
def test_bad_links_are_named(changes, message):
    with pytest.raises(rocelab.InputError, match=message):
        rocelab.simulate(FABRIC.replace(changes))


def test_changes_to_one_link_add_up():
    apart = [{"a": 0, "b": 3, "ber": 1.2e-3}, {"a": 3, "b": 0, "cable": "2km"}]
    split, whole = (FABRIC.replace({"fabric.changes": c}) for c in (apart, apart[0] | apart[1]))
    assert rocelab.simulate(split).summary == rocelab.simulate(whole).summary


def test_a_module_out_of_reach_gets_a_warning():
    with pytest.warns(rocelab.InputWarning, match="400G-CR4 reaches 2m"):
        rocelab.simulate(FABRIC.replace({"fabric.module": "CR4"}))


def test_the_example_finds_the_cliff(examples, tmp_path):
    text = subprocess.check_output([sys.executable, examples / "ber_cliff.py", tmp_path], text=True)
    for line, burst in zip(text.splitlines(), (None, 0.9), strict=True):
        loss = link.fec(float(line.split()[-1]), interleave=2, frame=4158, burst=burst)
        assert 1e-4 < loss.frame_loss_ratio < 0.05
    assert (tmp_path / "ber_cliff.png").exists()
