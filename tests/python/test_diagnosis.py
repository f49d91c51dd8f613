import pytest

import rocelab

FABRIC = {"kind": "leaf-spine", "leaves": 4, "hosts_per_leaf": 4, "spines": 4}
RING = {"kind": "allreduce", "size": "8MiB"}
INCAST = {"kind": "incast", "senders": 12, "size": "8MB"}
ALL_TO_ALL = {"kind": "alltoall", "size": "32MiB"}


def validate(scenario):
    return rocelab.validate(scenario, tuning=False, effort=0.05, progress=False)


def fabric(traffic=RING, changes=(), **settings):
    return rocelab.Scenario(fabric=FABRIC | dict(changes), traffic=traffic, **settings)


@pytest.mark.parametrize(
    ("name", "topic", "place"),
    [
        ("headroom", "headroom", "leaf 17 port 2, to host 5"),
        ("path_imbalance", "path-imbalance", "spine 21"),
        ("rate_reduction", "rate-reduction", "to host 15"),
        ("optic", "optic", "the link from leaf 18 port 5 to spine 20 port 3"),
        ("pause_storm", "pause-storm", "host 9 port 1"),
        ("oversubscription", "oversubscription", "spine 20"),
    ],
)
def test_a_planted_fault_is_the_first_finding(examples, name, topic, place):
    validation = validate(rocelab.load(examples / "faults" / f"{name}.toml"))
    first = validation.findings[0]
    assert first.topic == topic
    assert place in first.places[0]
    assert validation.verdict != "passed"


def test_the_same_fabric_without_a_fault_passes_with_no_finding(examples):
    validation = validate(rocelab.load(examples / "faults" / "healthy.toml"))
    assert (validation.verdict, validation.findings) == ("passed", [])
    assert {*validation.grades.grade} == {"healthy"}


HEALTHY = {
    "no traffic": fabric(None),
    "fat-tree": rocelab.Scenario(fabric=rocelab.FatTree(k=4), traffic=RING),
    "rails": rocelab.Scenario(fabric=rocelab.Rail(gpus=16), traffic=RING),
    "two hosts": rocelab.Scenario(fabric=rocelab.Star(hosts=2), traffic=RING),
    "800G optics": fabric(changes={"speed": "800G", "cable": "100m", "ber": 1e-6}),
    "hpcc": fabric(nic={"cc": "hpcc"}),
    "fast CNP": fabric(switch={"ecn": {"fast_cnp": True}}),
    "scaled window": fabric(nic={"window": "path-bdp", "scale_window": True}),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_other_healthy_fabrics_have_no_finding(name):
    validation = validate(HEALTHY[name])
    assert (validation.verdict, validation.findings) == ("passed", [])


FAULTY = {
    "long uplinks": (
        fabric(changes={"uplink": {"cable": "2km"}}, switch={"buffer": {"headroom": "500KB"}}),
        ("headroom", "port", "Too little headroom"),
    ),
    "small headroom pool": (
        fabric(switch={"buffer": {"shared_headroom": "100KB"}}),
        ("headroom", "port", "shared_headroom"),
    ),
    "hash collisions": (
        fabric({"kind": "permutation", "size": "20MB"}),
        ("path-imbalance", "spine", "QPs hashed onto one of the 4 links"),
    ),
    "no rate control": (
        fabric(INCAST, nic={"cc": "none"}),
        ("rate-reduction", "to host 15", "no rate control"),
    ),
    "no marking": (
        fabric(switch={"ecn": False}),
        ("rate-reduction", "host 15", "enable switch.ecn"),
    ),
    "kmin past the pause threshold": (
        fabric(switch={"ecn": {"kmin": "30MB", "kmax": "60MB"}}),
        ("rate-reduction", "to host 15", "lower switch.ecn.kmin from 30 MB"),
    ),
    "rare cuts": (
        fabric(nic={"dcqcn": {"rate_reduce_monitor_period": "500us"}}),
        ("rate-reduction", "to host 15", "too small or too rare"),
    ),
    "a link that loses all": (
        fabric(changes={"changes": [{"a": 3, "b": 16, "loss": 1}]}),
        ("optic", "host 3 port 1", "frame loss ratio of 1"),
    ),
    "victim": (
        fabric(
            [
                INCAST | {"size": "30MB", "flows_per_sender": 2},
                {"kind": "flow", "src": 1, "dst": 13, "size": "2MB", "start": "150us"},
            ]
        ),
        ("victim-flow", "QP 24, from host 1 to host 13", "from leaf 19 port 4, to host 15"),
    ),
    "endless storm": (
        fabric(ALL_TO_ALL, faults={"kind": "pause-storm", "host": 3}),
        ("pause-storm", "host 3", "QPs bound elsewhere"),
    ),
    "slow uplinks": (
        fabric(ALL_TO_ALL, {"uplink": {"speed": "100G"}}),
        ("oversubscription", "spine", "1.6 Tbps down and 400 Gbps up"),
    ),
    "uplinks that only the stress fills": (
        fabric(changes={"spines": 1}),
        ("oversubscription", "spine 20", "Under the AlltoAll"),
    ),
    "a NIC that ignores pauses": (
        fabric(INCAST, nic={"qos": {"hosts": [2], "pfc": [4], "willing": False}}),
        ("dcbx", "host 2", "ignores"),
    ),
    "a NIC at 100G": (
        fabric(RING | {"size": "32MiB"}, {"changes": [{"a": 5, "b": 17, "speed": "100G"}]}),
        ("slow-link", "host 5 port 1", "runs at 100 Gbps"),
    ),
    "lossy RoCE": (
        fabric(INCAST, switch={"pfc": {"priorities": []}}),
        ("drops", "to host 15", "queue full"),
    ),
}


@pytest.mark.parametrize("name", FAULTY)
def test_other_forms_of_a_fault_are_named_with_their_place_and_cause(name):
    scenario, (topic, place, words) = FAULTY[name]
    first = validate(scenario).findings[0]
    assert first.topic == topic
    assert place in first.places[0]
    assert words in f"{first.cause} {first.remedy}"


def test_qps_that_ended_before_the_pauses_are_no_victims():
    early = {"kind": "flow", "src": 0, "dst": 13, "size": "100KB"}
    validation = validate(fabric([early, early, INCAST | {"start": "5ms"}]))
    assert [finding.topic for finding in validation.findings] == ["rate-reduction"]


def test_a_straggler_is_not_blamed_on_the_fabric():
    steps = [{"kind": "compute", "time": "10ms"}, RING]
    validation = validate(fabric({"kind": "training", "steps": steps, "stragglers": {3: 1.5}}))
    assert validation.verdict == "failed"
    assert [finding.topic for finding in validation.findings] == ["job"]
