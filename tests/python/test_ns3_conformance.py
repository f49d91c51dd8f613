"""Against the output of the ns-3 RDMA simulator itself."""

import json

import pandas as pd
import pytest

import rocelab

pytestmark = pytest.mark.filterwarnings("ignore::rocelab.InputWarning")

SEEDS = {
    "incast8": 8,
    "incast64": 8,
    "victim": 8,
    "websearch": 4,
    "alltoall400": 3,
    "websearch320": 3,
    "hpcc_incast8": 1,
    "timely_incast8": 1,
    "dctcp_incast8": 1,
}
TOLERANCES = {"fct_mean_ns": 0.05, "fct_p99_ns": 0.12, "pfc_pause_events": 0.30}


def read_fct(path):
    names = ["src", "dst", "sport", "dport", "size", "start", "fct", "standalone"]
    table = pd.read_csv(path, sep=" ", names=names, dtype={"src": str, "dst": str})
    return table.set_index(names[:4]).sort_index()


@pytest.mark.parametrize("case", SEEDS)
def test_mean_over_seeds_matches_the_peer(reference, case):
    folder = reference / "ns3" / case
    expected = json.loads((folder / "expected.json").read_text())
    scenario = rocelab.load(folder / "config.txt")
    runs = pd.DataFrame(rocelab.simulate(scenario, seed=s).summary for s in range(SEEDS[case]))
    assert (runs.status == "completed").all()
    assert (runs.packet_hops == expected["packet_hops"]).all()
    for figure, tolerance in TOLERANCES.items():
        theirs = expected["spread"][figure]["mean"] if "spread" in expected else expected[figure]
        assert runs[figure].mean() == pytest.approx(theirs, rel=tolerance), figure


def test_lone_flows_match_one_by_one(reference, cli, tmp_path):
    folder = reference / "ns3" / "single"
    assert cli("run", folder / "config.txt", "--out", tmp_path).status == 0
    ours, theirs = read_fct(tmp_path / "fct.txt"), read_fct(folder / "ns3_fct.txt")
    pd.testing.assert_frame_equal(ours.drop(columns="fct"), theirs.drop(columns="fct"))
    assert ours.fct.to_numpy() == pytest.approx(theirs.fct.to_numpy(), rel=0.001)
