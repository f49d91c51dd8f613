import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rocelab

INCAST = """\
version = 1

[fabric]
kind = "star"
hosts = 5
speed = "400G"

[nic]
mtu = "4096B"

[[traffic]]
kind = "incast"
senders = 4
size = "1MB"
"""


def test_toml_and_python_describe_the_same_scenario(write):
    scenario = rocelab.Scenario(
        fabric=rocelab.Star(hosts=5, speed=400e9),
        nic=rocelab.Nic(mtu=4096),
        traffic=rocelab.Incast(senders=4, size="1MB"),
    )
    assert rocelab.load(write("a.toml", INCAST)) == scenario
    assert pickle.loads(pickle.dumps(scenario)) == scenario


def test_spelling_and_line_ends_do_not_matter(write):
    typed = "\ufeff" + INCAST.replace("\n", "\r\n").replace("star", "Star").replace(
        "hosts", "Hosts"
    )
    assert rocelab.load(write("b.TOML", typed)) == rocelab.load(write("a.toml", INCAST))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mtu", "mut", "nic: unknown key 'mut' (= '4096B'); did you mean 'mtu'?"),
        ('"400G"', '"400us"', "fabric.speed: '400us' is not a rate"),
        ('"400G"', "400", "fabric.speed: '400' has no unit"),
        ('"1MB"', '"-1MB"', "traffic[0]: size is -1MB"),
        ('"star"', '"ring"', "fabric: kind is 'ring', but must be one of star"),
        ("hosts = 5", "hosts = 5.5", "fabric.hosts: must be a whole number"),
        ("hosts = 5", "hosts = 2000000000", "fabric: hosts is 2000000000"),
        ("hosts = 5", "", "fabric.hosts is missing"),
        ("senders = 4", "senders = 5", "traffic[0]: senders is 5"),
        ("version = 1", "version = 99", "version is 99"),
        ('"1MB"', '"1M', "line 14"),
        ("[nic]", '[switch.buffer]\nsize = "1MB"\n[nic]', "switch 5: the buffer of 1MB is"),
        ("[nic]", '[switch.ecn]\nkmin = "9MB"\nkmax = "1MB"\n[nic]', "kmin (9MB) is above kmax"),
        ("[nic]", "[nic.dcqcn]\ng = 0.1\n[nic]", "it belongs to variant = 'paper'"),
    ],
)
def test_bad_input_names_the_file_place_and_value(cli, write, old, new, message):
    path = write("bad.toml", INCAST.replace(old, new))
    outcome = cli("run", path)
    assert outcome.status == 2
    assert f"error: {path}: " in outcome.err
    assert message in outcome.err


def test_every_truncation_runs_or_is_refused(cli, write):
    statuses = {cli("run", write("cut.toml", INCAST[:end])).status for end in range(len(INCAST))}
    assert statuses == {0, 2}


def test_replace_reaches_any_setting(write):
    scenario = rocelab.load(write("a.toml", INCAST))
    other = scenario.replace({"traffic.0.size": "2MB", "switch.ecn.pmax": 0.5, "nic.mtu": None})
    assert (other.traffic[0].size, other.switch.ecn.pmax, other.nic.mtu) == (2e6, 0.5, None)
    assert scenario.traffic[0].size == 1e6
    with pytest.raises(rocelab.InputError, match=r"traffic\.3\.size"):
        scenario.replace({"traffic.3.size": 1})


def test_sizes_come_from_a_file_beside_the_scenario(write):
    write("sizes.txt", "Web search\r\n1000 0\r\n2000 50\r\n3000 100\r\n")
    traffic = 'kind = "poisson"\nload = 0.5\nflows = 500\nsizes_file = "sizes.txt"'
    scenario = rocelab.load(write("a.toml", INCAST.split('kind = "incast"')[0] + traffic))
    sizes = rocelab.simulate(scenario).flows.size_bytes
    assert sizes.between(1000, 3000).all()
    assert sizes.mean() == pytest.approx(2000, rel=0.05)


@given(
    speed=st.floats(1e9, 1e12),
    delay=st.floats(0, 1e-3),
    size=st.integers(1, 10**12),
    dcqcn=st.sampled_from(
        [rocelab.Dcqcn.paper(g=1 / 3), rocelab.Dcqcn.connectx(), rocelab.Dcqcn.ns3()]
    ),
)
def test_a_saved_scenario_loads_equal(tmp_path_factory, speed, delay, size, dcqcn):
    red = rocelab.Red(kmin="5KB", kmax="32MiB", pmax=0.1)
    scenario = rocelab.Scenario(
        fabric=rocelab.CustomFabric(
            hosts=2, switches=0, speed=speed, links=[rocelab.Link(a=0, b=1, delay=delay)]
        ),
        nic=rocelab.Nic(dcqcn=dcqcn),
        switch=rocelab.Switch(
            ecn=rocelab.Ecn(by_speed={speed: red}), pfc=rocelab.Pfc(priorities=[])
        ),
        traffic=[rocelab.Flow(src=0, dst=1, size=size), rocelab.Incast(senders=[0], size=1)],
    )
    path = tmp_path_factory.getbasetemp() / "saved.toml"
    scenario.save(path)
    assert rocelab.load(path) == scenario
