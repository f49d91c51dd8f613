from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A row for each time. Rates and alpha have a column for each initial rate, or else one."""

    time_s: NDArray[np.float64]
    queue_bytes: NDArray[np.float64]
    rate_bps: NDArray[np.float64]
    target_rate_bps: NDArray[np.float64]
    alpha: NDArray[np.float64]

    def plot(self) -> "Figure":
        from ._plot import MOST_LINES, new_figure

        figure = new_figure(interactive=True)
        queue, rates = figure.subplots(2, sharex=True)
        queue.plot(self.time_s * 1e3, self.queue_bytes / 1e3)
        rates.plot(self.time_s * 1e3, self.rate_bps[:, :MOST_LINES] / 1e9)
        queue.set(ylabel="queue (KB)", ylim=(0, None))
        rates.set(ylabel="rate (Gb/s)", ylim=(0, None), xlabel="time (ms)")
        return figure
