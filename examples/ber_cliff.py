"""One marginal link in a 400G fabric: where does the job slow down? Usage: ber_cliff.py [FOLDER]"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import rocelab

# Each host writes to its opposite on the other leaf, and the job ends with its slowest flow.
JOB = rocelab.Scenario(
    fabric=rocelab.LeafSpine(
        leaves=2,
        hosts_per_leaf=4,
        spines=1,
        module="DR4",
        cable="100m",
        uplink=rocelab.LinkSettings(speed="1.6T", module="DR8"),
    ),
    nic=rocelab.Nic(timeout="1ms"),
    traffic=tuple(rocelab.Flow(src=host, dst=(host + 4) % 8, size="100MB") for host in range(8)),
    stop="500ms",
)


def job_time_ms(ber: float, burst: float | None) -> float:
    link = rocelab.Link(a=0, b=8, ber=ber, burst=burst)
    summary = rocelab.simulate(JOB.replace({"fabric.changes": link})).summary
    return summary.makespan_ns / 1e6 if summary.status == "completed" else np.nan


def main(folder: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    bers = np.geomspace(1e-4, 4e-3, 25)
    for label, burst in (("independent errors", None), ("bursts of 0.9", 0.9)):
        times = np.array([job_time_ms(ber, burst) for ber in bers])
        axes.loglog(bers, times, marker=".", label=label)
        cliff = bers[times > 2 * times[0]][0]
        print(f"With {label}, the job takes twice as long from a BER of {cliff:.1e}")
    axes.axvline(2.4e-4, color="grey", linestyle=":", label="the standard's limit")
    axes.set(title="One marginal link", xlabel="its BER before FEC", ylabel="job time (ms)")
    axes.legend()
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / "ber_cliff.png")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "out"))
