import csv

import pytest
import tightness

import rocelab

PORT = "--speed 400G --lanes 4 --cable 100m --mtu 9100 --lossless-mtu 1024".split()


def test_all_of_sonics_results_match(reference):
    with (reference / "buffer/sonic_headroom.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 421
    for row in rows:
        found = rocelab.headroom(
            model="sonic",
            asic=row["asic"],
            speed=float(row["speed_mbps"]) * 1e6,
            lanes=int(row["lanes"]),
            cable=float(row["cable_m"]),
            mtu=row["port_mtu"],
            lossless_mtu=row["lossless_mtu"],
            small_packets=row["small_packet_pct"],
            shared_headroom_pool=row["shared_headroom_pool"] == "1",
            gearbox_delay=row["gearbox_delay"] + "ns",
        )
        ours = found.xon_bytes, found.xoff_bytes, found.size_bytes
        assert ours == (int(row["xon"]), int(row["xoff"]), int(row["size"])), row


@pytest.mark.parametrize("speed", tightness.SPEEDS)
@pytest.mark.parametrize("cable", tightness.CABLES)
def test_the_worst_traffic_nearly_fills_the_ieee_headroom(speed, cable):
    for frames in tightness.FRAMES:
        needed = tightness.smallest_lossless(speed, cable, *frames)
        assert 0.6 < needed / tightness.computed(speed, cable, *frames).xoff_bytes <= 1


def test_one_cell_less_than_the_smallest_lossless_headroom_drops():
    case = (400e9, 100, 4, 256)
    needed = tightness.smallest_lossless(*case)
    for xoff, drops in ((needed, False), (needed - 256, True)):
        runs = (tightness.run(*case, xoff, phase) for phase in range(tightness.PHASES))
        assert any(run.summary.drops for run in runs) == drops


def test_the_command_itemises_and_warns(cli):
    outcome = cli("headroom", "--model", "sonic", "--asic", "spectrum-4", *PORT, "--json")
    assert (outcome.json["xon_bytes"], outcome.json["xoff_bytes"]) == (19456, 157696)
    assert sum(outcome.json["terms"].values()) == pytest.approx(157696, abs=0.01)
    assert "below the worst case" in outcome.err
    assert "lanes has no effect in the ieee model" in cli("headroom", *PORT).err


def test_own_constants_stand_for_a_chip(cli):
    own = cli(
        "headroom", "--model", "sonic", *PORT, "--cell", 192, "--tile-delay", "120ns", "--json"
    )
    assert own.json["xoff_bytes"] == 157696


def test_the_longest_cable_and_the_budget(cli):
    arguments = "headroom --speed 400G --xoff 1MB --buffer 160MiB --ports 64 --json".split()
    found = cli(*arguments).json
    longer = rocelab.headroom(speed="400G", cable=found["longest_cable_m"] + 1)
    assert found["xoff_bytes"] <= 1e6 < longer.xoff_bytes
    assert found["budget"]["shared_bytes"] == 160 * 2**20 - 64 * found["size_bytes"]
    assert cli(*arguments, "--lossless-priorities", 3).status == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--speed 400 --cable 1m", "speed: '400' has no unit"),
        ("--speed 400G --cable=-1m", "cable is -1m"),
        ("--speed 400G", "give --cable"),
        ("--speed 400G --cable 1m --small-packets 150", "small_packets is 150"),
        ("--speed 400G --cable 1m --mtu 1500 --lossless-mtu 4096", "lossless_mtu is 4KiB"),
        ("--speed 400G --cable 1m --model sonic", "needs an asic"),
        ("--speed 400G --cable 1m --ports 64", "both --buffer and --ports"),
    ],
)
def test_bad_input_is_named(cli, arguments, message):
    outcome = cli("headroom", *arguments.split())
    assert outcome.status == 2
    assert message in outcome.err
