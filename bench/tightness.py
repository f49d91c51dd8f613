"""How much of the computed IEEE headroom the worst traffic really fills.

A sender fills a switch port at line rate towards a stuck receiver, so nothing drains. Jumbo frames
the other way hold up the pause frame, and the peer takes the longest response allowed.
"""

from collections.abc import Iterator, Sequence

import rocelab

HEADER = ("Speed", "Cable", "Smallest frames", "97 B frames, 96 B cells", "1 KB MTU", "4 KB MTU")
SPEEDS = (25e9, 100e9, 400e9, 800e9, 1600e9)
CABLES = (3, 100, 2000)
FRAMES = ((4, 256), (36, 96), (1024, 256), (4096, 256))  # payload and cell
HEADERS, JUMBO, PHASES = 62, 9000, 8


def computed(speed: float, cable: float, payload: int, cell: int) -> rocelab.Headroom:
    """For small frames the worst case of a 4 KB MTU; for large ones, a mix with no small frames."""
    mix = (
        {"lossless_mtu": 4174}
        if payload < 100
        else {"lossless_mtu": payload + HEADERS, "small_packets": 0}
    )
    return rocelab.headroom(speed=speed, cable=cable, mtu=JUMBO + HEADERS + 16, cell=cell, **mix)  # type: ignore[arg-type]


def run(
    speed: float, cable: float, payload: int, cell: int, xoff: int, phase: int
) -> rocelab.Result:
    pipeline = computed(speed, cable, payload, cell).terms["own_interface"] * 8 / speed
    jumbo = JUMBO * 8 / speed
    settled = 2 * (cable * 5e-9 + pipeline) + 10 * jumbo + 5e-6
    return rocelab.simulate(
        rocelab.Scenario(
            fabric=rocelab.Star(hosts=3, speed=speed, cable=cable),
            nic=rocelab.Nic(cc="none", ack_every=1_000_000),
            switch=rocelab.Switch(
                latency=pipeline,
                pfc=rocelab.Pfc(priorities=(3,)),
                buffer=rocelab.Buffer(cell=cell, headroom=xoff, static_threshold="20KB"),
            ),
            faults=(rocelab.PauseStorm(host=1),),
            traffic=(
                rocelab.Flow(
                    src=0, dst=1, size="1GB", mtu=payload, start=settled + jumbo * phase / PHASES
                ),
                rocelab.Flow(src=2, dst=0, size="1GB", mtu=JUMBO, priority=1),
            ),
            stop=5 * settled,
            sampling=rocelab.Sampling(samples=0),
        )
    )


def smallest_lossless(speed: float, cable: float, payload: int, cell: int) -> int | None:
    """None if the computed headroom drops a frame."""
    xoff = computed(speed, cable, payload, cell).xoff_bytes
    runs = [run(speed, cable, payload, cell, xoff, phase).summary for phase in range(PHASES)]
    if any(summary.drops for summary in runs):
        return None
    return xoff - min(int(summary.headroom_margin_bytes) for summary in runs)


def rows() -> Iterator[Sequence[str]]:
    for speed in SPEEDS:
        for cable in CABLES:
            cells = []
            for frames in FRAMES:
                needed = smallest_lossless(speed, cable, *frames)
                share = needed and needed / computed(speed, cable, *frames).xoff_bytes
                cells.append(f"{share:.0%}" if share else "DROPS")
            yield f"{speed / 1e9:.0f}G", f"{cable} m", *cells
