import pytest

import rocelab


def test_a_deadlock_is_reported_and_the_watchdog_clears_it(cli, examples, tmp_path):
    cleared = cli("run", examples / "deadlock.toml", "--json")
    assert (cleared.status, cleared.json["watchdog_storms"] >= 5) == (0, True)
    assert "cyclic buffer dependency" in cleared.err

    unwatched = rocelab.load(examples / "deadlock.toml").replace({"switch.pfc": None})
    unwatched.save(tmp_path / "ring.toml")
    stuck = cli("run", tmp_path / "ring.toml", "--json").json
    assert stuck["status"] == "deadlock"
    assert [port["node"] for port in stuck["deadlock_cycles"][0]["ports"]] == [5, 6, 7, 8, 9]
    assert "switch 5 port 2 -> switch 6 port 3" in cli("run", tmp_path / "ring.toml").out

    checked = cli("check", tmp_path / "ring.toml", "--json")
    assert (checked.status, checked.json["findings"][0]["topic"]) == (1, "deadlock")


@pytest.fixture
def mixed(examples):
    return rocelab.load(examples / "roce_and_storage.toml")


def test_dscps_pick_the_priority_and_a_sound_scenario_passes(mixed):
    result = rocelab.simulate(mixed)
    assert list(result.flows.priority) == [3] * 4 + [1] * 4
    assert 3 not in set(result.drops.priority)
    report = rocelab.check(mixed)
    assert (report.status, report.findings) == ("passed", [])


@pytest.mark.parametrize(
    ("changes", "topic", "place"),
    [
        ({"switch.buffer.headroom": "50KB"}, "headroom", "switch 9 port 1"),
        ({"switch.buffer.size": "1MB"}, "buffer", "switch 9"),
        ({"switch.buffer.shared_headroom": "1MB"}, "headroom", "switch 9"),
        ({"switch.ecn": {"kmin": "9MB", "kmax": "10MB"}}, "ecn", "switch 9 port 1"),
        ({"switch.pfc.priorities": [4]}, "qos", "all switch ports that face a sender"),
        ({"nic.qos": {"hosts": [2], "pfc": [4]}}, "dcbx", "host 2"),
    ],
)
def test_the_check_finds_a_planted_fault(mixed, changes, topic, place):
    findings = rocelab.check(mixed.replace(changes)).findings
    assert [(f.topic, f.places[0]) for f in findings] == [(topic, place)]


def test_a_storm_that_pauses_nothing_gets_a_warning(mixed):
    with pytest.warns(rocelab.InputWarning, match=r"faults\[0\] pauses nothing"):
        rocelab.simulate(
            mixed.replace({"faults": {"kind": "pause-storm", "host": 8, "priority": 5}})
        )


def test_the_remedy_mends_the_headroom(mixed):
    starved = mixed.replace({"switch.buffer.headroom": "50KB", "nic.cc": "none"})
    assert 3 in set(rocelab.simulate(starved).drops.priority)
    remedy = rocelab.check(starved).findings[0].remedy
    mended = starved.replace({"switch.buffer.headroom": remedy.split()[2]})
    assert 3 not in set(rocelab.simulate(mended).drops.priority)
    assert not rocelab.check(mended).findings


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"switch.qos.classes.0.share": 60}, r"switch.qos: the ETS shares \(.*\) total 90"),
        ({"switch.qos.classes.0.priorities": [2, 3]}, "priority 2 is in two classes"),
        ({"switch.qos.classes.2.share": 0}, r"classes\[2\]: give either a share or strict"),
        ({"traffic.0.priority": 3}, "give priority or dscp, not both"),
        ({"nic.qos": {"hosts": [9]}}, r"nic.qos\[0\]: a host is 9, which is a switch"),
        ({"faults": {"kind": "pause-storm", "host": 77}}, r"faults\[0\]: host is 77"),
    ],
)
def test_bad_settings_are_named(mixed, changes, message):
    with pytest.raises(rocelab.InputError, match=message):
        rocelab.simulate(mixed.replace(changes))
