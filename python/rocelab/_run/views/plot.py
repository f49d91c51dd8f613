"""Figures, and the plot of a run."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from rocelab._base.display import time_unit
from rocelab._base.files import replacing_file
from rocelab._core import InputError

from ..tables import Columns, Tables, ran_roce, ran_uet
from .ranks import graph_jobs
from .step_plot import draw_bandwidths, draw_ranks, draw_split

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from numpy.typing import NDArray


NAMED_LINES = 5
MOST_LINES = 32
TALL_MARGINS = {"left": 0.09, "bottom": 0.04, "top": 0.94, "hspace": 0.2}


def new_figure(*, interactive: bool) -> Figure:
    import matplotlib
    from matplotlib.figure import Figure

    options: dict[str, Any] = {"figsize": (11, 7)}
    if not interactive:
        return Figure(**options)
    from matplotlib import pyplot

    figure = pyplot.figure(**options)
    if "inline" in matplotlib.get_backend():
        pyplot.close(figure)  # or a notebook would show it twice
    return figure


def save_figure(figure: Figure, target: Path) -> None:
    if target.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{target}: a plot's name must end in .png, .svg or .pdf")
    with replacing_file(target) as file:
        figure.savefig(file)


class Timeline:
    """Time since the first start, in a unit that suits the run."""

    def __init__(self, result: Tables) -> None:
        self.origin, _ = result._span_ns()
        span = result._columns("fabric_series")["time_ns"].max(initial=self.origin) - self.origin
        self.unit, self.scale = time_unit(span)

    def of(self, series: Columns) -> NDArray[np.float64]:
        import numpy as np

        return np.asarray((series["time_ns"] - self.origin) / self.scale)

    def label(self, axes: Axes, title: str, unit: str) -> None:
        axes.set(title=title, xlabel=f"time ({self.unit})", ylabel=unit)
        axes.set_ylim(bottom=0)


def _rates(axes: Axes, result: Tables, timeline: Timeline) -> None:
    import numpy as np

    series = result._columns("rate_series")
    time = timeline.of(series)
    flows = np.unique(series["flow"])[:MOST_LINES]
    what = "Allowed rate" if ran_roce(result.summary) else "Window over base RTT"
    rates = series["rate_bps"]
    if result.summary.controller.partition(",")[0] == "rccc":  # credit sets no rate or window
        what, rates = "Goodput", series["goodput_bps"]
    for flow in flows:
        rows = (series["flow"] == flow) & (series["rate_bps"] > 0)
        axes.plot(time[rows], rates[rows] / 1e9, linewidth=0.9)
    timeline.label(axes, f"{what}, {len(flows)} of {result.summary.flows:,} flows", "Gb/s")


def _queues(axes: Axes, result: Tables, timeline: Timeline) -> None:
    import numpy as np

    series = result._columns("queue_series")
    time = timeline.of(series)
    longest_first = np.argsort(-series["queue_bytes"], kind="stable")
    ports = dict.fromkeys(zip(*(series[k][longest_first] for k in ("node", "port")), strict=True))
    for node, port in list(ports)[:NAMED_LINES]:
        rows = (series["node"] == node) & (series["port"] == port)
        label = result._names.port(node, port, "switch").replace("$", r"\$")
        axes.plot(time[rows], series["queue_bytes"][rows] / 1e6, linewidth=0.9, label=label)
    if ports:
        axes.legend(loc="upper right", fontsize="small")
    timeline.label(axes, "Longest queues", "MB")


def _fabric(axes: Axes, result: Tables, timeline: Timeline) -> None:
    series = result._columns("fabric_series")
    time = timeline.of(series)
    axes.plot(time, series["goodput_bps"] / 1e9, drawstyle="steps-pre", linewidth=0.9)
    summary = result.summary
    if summary.get("share_as_calls"):  # which count nothing
        timeline.label(axes, "Goodput", "Gb/s")
        return
    counts = [f"{summary.trims:,} trims", f"{summary.drops:,} drops"] if ran_uet(summary) else []
    if ran_roce(summary) or summary.pfc_pause_events:
        counts.append(f"{summary.pfc_pause_events:,} PFC pauses")
    timeline.label(axes, f"Goodput, and {', '.join(counts)}", "Gb/s")
    if result.summary.pfc_pause_events:
        paused = axes.twinx()
        paused.fill_between(time, series["paused_ports"], step="pre", color="C3", alpha=0.3, lw=0)
        paused.set_ylabel("paused ports", color="C3")
        paused.set_ylim(bottom=0)


def _completions(axes: Axes, result: Tables) -> None:
    import numpy as np

    times = result._columns("flows")["fct_ns"]
    times = np.sort(times[~np.isnan(times)])
    unit, scale = time_unit(times.max(initial=0))
    if len(times):
        shown = np.unique(np.linspace(0, len(times) - 1, 2000).astype(int))
        shares = (shown + 1) / result.summary.flows
        axes.step(np.r_[times[0], times[shown]] / scale, np.r_[0, shares], where="post")
        if times[-1] > 30 * times[0]:
            axes.set_xscale("log")
    axes.set(title="Flow completion time", xlabel=unit, ylabel="share of flows", ylim=(0, 1.02))


def _by_job(axes: Axes, jobs: NDArray[Any], x: NDArray[Any], y: NDArray[Any], line: str) -> None:
    import numpy as np

    numbers = np.unique(jobs)
    for job in numbers[:MOST_LINES]:
        rows = jobs == job
        dots = "o" if rows.sum() <= 200 else "" if line else ","
        axes.plot(x[rows], y[rows], dots + line, markersize=4, linewidth=0.9, label=f"job {job}")
    if 1 < len(numbers) <= NAMED_LINES:
        axes.legend(loc="lower right", fontsize="small")
    elif len(numbers) > MOST_LINES:
        axes.set_title(f"{MOST_LINES} of {len(numbers):,} jobs", loc="right", size="small")
    elif not len(numbers):
        axes.text(0.5, 0.5, "none finished", ha="center", transform=axes.transAxes)
    axes.set_ylim(0, 1.1 * y.max(initial=0) or 1)


def _iterations(axes: Axes, result: Tables) -> None:
    from matplotlib.ticker import MaxNLocator

    table = result._columns("iterations")
    unit, scale = time_unit(table["time_ns"].max(initial=0))
    _by_job(axes, table["job"], table["iteration"], table["time_ns"] / scale, "-")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(title="Iteration time", xlabel="iteration", ylabel=unit)


def _bandwidths(axes: Axes, result: Tables, timeline: Timeline) -> None:
    table = result._columns("collectives")
    ends = timeline.of({"time_ns": table["start_ns"] + table["time_ns"]})
    _by_job(axes, table["job"], ends, table["busbw_gbytes_per_s"], "")
    axes.set_xlim(0, 1.05 * ends.max(initial=0) or 1)
    timeline.label(axes, "busbw of each collective, at its end", "GB/s")


def draw(result: Tables, figure: Figure) -> Figure:
    # Fixed margins, since automatic layout would draw everything twice.
    margins: dict[str, Any] = {
        "left": 0.07,
        "right": 0.98,
        "bottom": 0.08,
        "top": 0.9,
        "wspace": 0.3,
        "hspace": 0.35,
    }
    timeline = Timeline(result)
    panels: Any
    if has_steps := bool(graph_jobs(result)):
        figure.set_figheight(15)
        parts = figure.add_gridspec(3, 1, height_ratios=[1, 4, 10], **margins | TALL_MARGINS)
        panels = parts[2].subgridspec(3, 2, wspace=0.3, hspace=0.4).subplots()
        draw_split(figure.add_subplot(parts[0]), result)
        draw_ranks(figure.add_subplot(parts[1]), result)
    elif result.summary.jobs:
        figure.set_figheight(10)
        panels = figure.subplots(3, 2, gridspec_kw=margins | {"bottom": 0.06, "top": 0.92})
    else:
        panels = figure.subplots(2, 2, gridspec_kw=margins)
    if result.summary.jobs:
        _iterations(panels[0, 0], result)
    if has_steps:
        draw_bandwidths(panels[0, 1], result)
    elif result.summary.jobs:
        _bandwidths(panels[0, 1], result, timeline)
    (rates, queues), (fabric, completions) = panels[-2:]
    _rates(rates, result, timeline)
    _queues(queues, result, timeline)
    _fabric(fabric, result, timeline)
    _completions(completions, result)
    if not result.summary.flows:
        for axes in panels[-2:].flat:
            note = "no traffic between servers" if result.summary.jobs else "no flows"
            axes.text(0.5, 0.5, note, ha="center", transform=axes.transAxes)
    elif result.summary.get("share_skipped") or result.summary.get("share_as_calls"):
        for axes in (rates, queues, fabric)[: 3 if result.summary["share_skipped"] else 2]:
            note = "not recorded at this level of detail"
            axes.text(0.5, 0.5, note, ha="center", transform=axes.transAxes)
    for axes in panels.flat:
        axes.grid(alpha=0.25)
    summary = result.summary
    title = f"{summary.controller}, {summary.solver} solver, seed {summary.seed}: {summary.status}"
    figure.suptitle(title, parse_math=False)
    return figure
