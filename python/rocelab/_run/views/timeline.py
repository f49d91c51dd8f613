"""What of a result goes on a timeline."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rocelab._base.display import duration, size
from rocelab._base.names import Names

from ..tables import Columns, Tables, rows_of, where
from .ranks import by_rank, graph_jobs, recorded_until
from .trace_events import Chain, Slice, Trace

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


MOST_SLICES = 5000  # of each kind
MOST_RANK_SLICES = 200_000  # over all jobs
MOST_COUNTERS = 16  # of queues, and of flows
MOST_SAMPLES = 2048  # of each counter
OF_A_FLOW = (
    "size_bytes",
    "delivered_bytes",
    "status",
    "slowdown",
    "marked_packets",
    "cnps",
    "retransmitted_packets",
)

Row = dict[str, Any]


def _changes(*columns: NDArray[Any]) -> NDArray[np.bool_]:
    """The rows that differ from the one before."""
    import numpy as np

    changed = np.ones(len(columns[0]), dtype=bool)
    changed[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return changed


def _spells(events: Columns, lane: str, state: str) -> Columns:
    """Pairs each event that sets `state` with the next of its port and `lane`, if there is one."""
    import numpy as np

    keys = ("node", "port", lane)
    events = where(events, np.lexsort([events[key] for key in reversed(keys)]))
    last = np.roll(_changes(*(events[key] for key in keys)), -1)
    start = events["time_ns"]
    length = np.where(last, np.nan, np.roll(start, -1) - start)
    return where(events | {"start_ns": start, "length_ns": length}, events[state])


class Timeline:
    def __init__(self, result: Tables) -> None:
        self._result, self._table = result, result._columns
        self._summary, self._names = result.summary, result._names
        self._start, self._end = result._span_ns()
        self.trace = Trace()

    def add_jobs(self) -> None:
        import numpy as np

        # A row of a model or a trace stands for many calls, which its ranks' tracks show.
        calls = self._table("collectives")
        calls = where(calls, ~np.isin(calls["job"], graph_jobs(self._result)))
        jobs: dict[int, list[tuple[str, Chain]]] = defaultdict(list)
        for row, span in self._longest("iterations", self._table("iterations"), "time_ns"):
            piece = Slice(f"iteration {row['iteration']}", *span, {})
            jobs[row["job"]].append(("iterations", [piece]))
        for row, span in self._longest("collectives", calls, "time_ns"):
            piece = Slice(f"{row['kind']} {size(row['size_bytes'])}", *span, row)
            jobs[row["job"]].append((f"collectives of group {row['group']}", [piece]))
        for job in sorted(jobs):
            self.trace.add_slices(f"Job {job}", jobs[job])

    def add_ranks(self) -> None:
        """Of too many spans it keeps the earliest, since a gap would look like an idle GPU."""
        jobs = graph_jobs(self._result)
        for job in jobs:
            ranks = by_rank(self._result, job)
            until = recorded_until(ranks)
            starts = sorted(time for own in ranks.values() for time in own["start_ns"].tolist())
            if len(starts) > (most := MOST_RANK_SLICES // len(jobs)):
                until = min(until, starts[most])
            if until < self._end:
                self.trace.left_out.append(f"the ranks of job {job} after {duration(until)}")
            kept = (where(own, own["start_ns"] < until) for own in ranks.values())
            self.trace.add_slices(
                f"Ranks of job {job}", (t for own in kept for t in _tracks(own, self._names))
            )

    def add_flows(self) -> None:
        flows = self._table("flows")
        started = where(flows, flows["status"] != "not_started")
        chains = []
        for row, span in self._longest("flows", started, "fct_ns"):
            details = {key: row[key] for key in OF_A_FLOW}
            piece = Slice(f"flow {row['flow']} to {self._names.label(row['dst'])}", *span, details)
            chains.append((row["src"], piece))
        chains.sort(key=itemgetter(0))
        self.trace.add_slices(
            "Flows", ((self._names.node(src, "host"), [piece]) for src, piece in chains)
        )

    def add_pauses(self) -> None:
        import numpy as np

        pauses = self._table("pauses")
        spells = _spells(pauses, "priority", "paused")
        unlisted = (self._summary.pfc_pause_events or 0) - len(spells["node"])
        on_packets = self._summary.solver == "packet" or self._summary.get("share_as_packets") == 1
        if unlisted > 0 and on_packets:  # fluid lists many as one spell
            self.trace.left_out.append(f"{unlisted:,} pauses past the end of the pauses table")
            spells = where(spells, ~np.isnan(spells["length_ns"]))
        self._add_by_port("Pauses", spells, "length_ns", "priority {priority} paused")

    def add_faults(self) -> None:
        self._add_by_port("Outages", self._table("outages"), "duration_ns", "link to {peer} down")
        storms = _spells(self._table("watchdog"), "queue", "storm")
        self._add_by_port("Watchdog storms", storms, "length_ns", "storm on queue {queue}")

    def add_telemetry(self) -> None:
        import numpy as np

        hops = self._table("telemetry")
        packet = np.cumsum(hops["hop"] == 1) - 1
        packets = int(packet.max(initial=-1)) + 1
        every = max(-(-len(packet) // MOST_SLICES), 1)
        if every > 1:
            self.trace.left_out.append(f"all but one in {every:,} of {packets:,} telemetry packets")
        rows = rows_of(where(hops | {"number": packet}, packet % every == 0))
        self.trace.add_slices(
            "Telemetry",
            (_way([*own], self._names) for _, own in groupby(rows, itemgetter("number"))),
        )

    def add_counters(self) -> None:
        fabric = self._table("fabric_series")
        self._add_rate("Fabric", "goodput (Gb/s)", fabric, "goodput_bps")
        self._add_level("Fabric", "queued (bytes)", fabric["time_ns"], fabric["queued_bytes"])
        self._add_level("Fabric", "paused ports", fabric["time_ns"], fabric["paused_ports"])

        queues = self._table("queue_series")
        keys = queues["node"] << 32 | queues["port"]
        for own in self._followed("queues", queues, keys, queues["queue_bytes"]):
            name = f"{self._names.port(own['node'][0], own['port'][0], 'switch')} (bytes)"
            self._add_level("Queues", name, own["time_ns"], own["queue_bytes"])

        rates = self._table("rate_series")
        for own in self._followed("rates", rates, rates["flow"], rates["rate_bps"] > 0):
            name = f"flow {own['flow'][0]}"
            allowed = (own["rate_bps"] / 1e9).round(3)
            self._add_level("Rates", f"{name} allowed (Gb/s)", own["time_ns"], allowed)
            self._add_rate("Rates", f"{name} goodput (Gb/s)", own, "goodput_bps")

    def add_notes(self) -> None:
        """The run as a slice, and what was left out, since Perfetto hides a file's metadata."""
        span = self._start, self._end
        figures = {key: value for key, value in self._summary.items() if value is not None}
        notes = [("left out", [Slice(note, *span, {})]) for note in self.trace.left_out]
        run = Slice(self._summary.status, *span, figures)
        self.trace.add_slices("Run", [("status", [run]), *notes])

    def _longest(
        self, kind: str, table: Columns, length: str
    ) -> Iterator[tuple[Row, tuple[float, float]]]:
        """Rows, with their start and end. Those with no `length` last until the run ends."""
        import numpy as np

        lengths = np.nan_to_num(table[length], nan=np.inf)
        chosen = np.arange(len(lengths))
        if (extra := len(lengths) - MOST_SLICES) > 0:
            chosen = np.sort(np.argpartition(lengths, extra)[extra:])
            self.trace.left_out.append(f"the shortest {extra:,} of {len(lengths):,} {kind}")
        for row in rows_of(where(table, chosen)):
            start = row["start_ns"]
            end = max(start, self._end) if math.isnan(row[length]) else start + row[length]
            yield row, (start, end)

    def _add_by_port(self, group: str, table: Columns, length: str, name: str) -> None:
        def title(row: Row) -> str:
            return name.format(**row | {"peer": self._names.label(row.get("peer", 0))})

        chains = (
            (self._names.port(row["node"], row["port"]), [Slice(title(row), *span, {})])
            for row, span in self._longest(group.lower(), table, length)
        )
        self.trace.add_slices(group, chains)

    def _followed(
        self, kind: str, series: Columns, keys: NDArray[Any], weights: NDArray[Any]
    ) -> Iterator[Columns]:
        """The samples of each of the keys whose weights are greatest."""
        import numpy as np

        distinct, index = np.unique(keys, return_inverse=True)
        peaks = np.zeros(len(distinct))
        np.maximum.at(peaks, index, weights.astype(float))
        active = np.count_nonzero(peaks)
        if active > MOST_COUNTERS:
            self.trace.left_out.append(f"{active - MOST_COUNTERS:,} of {active:,} sampled {kind}")
        for each in np.argsort(-peaks, kind="stable")[: min(active, MOST_COUNTERS)]:
            yield where(series, index == each)

    def _add_rate(self, group: str, name: str, series: Columns, column: str) -> None:
        import numpy as np

        # A sample covers the span before it, but a counter holds its value from then on.
        values = np.append(series[column][1:], 0)[: len(series[column])]
        self._add_level(group, name, series["time_ns"], (values / 1e9).round(3), np.mean)

    def _add_level(
        self,
        group: str,
        name: str,
        times: NDArray[Any],
        values: NDArray[Any],
        merge: Callable[[NDArray[Any]], Any] | None = None,
    ) -> None:
        import numpy as np

        if (every := -(-len(times) // MOST_SAMPLES)) > 1:
            note = f"detail of counters with over {MOST_SAMPLES:,} samples"
            if note not in self.trace.left_out:
                self.trace.left_out.append(note)
            parts = np.split(values, range(every, len(values), every))
            times, values = times[::every], np.array([(merge or np.max)(part) for part in parts])
        changed = _changes(values)
        points = zip(times[changed].tolist(), values[changed].tolist(), strict=True)
        self.trace.add_counter(group, name, points)


def _tracks(spans: Columns, names: Names) -> Iterator[tuple[str, Chain]]:
    """One for each of a rank's activities, with compute first."""
    rows = sorted(rows_of(spans), key=lambda row: (row["activity"] != "compute", row["activity"]))
    for row in rows:
        start, details = row["start_ns"], {"iteration": row["iteration"]}
        piece = Slice(row["name"] or row["activity"], start, start + row["time_ns"], details)
        yield f"rank {row['rank']} on {names.node(row['host'], 'host')}: {row['activity']}", [piece]


def _way(hops: list[Row], names: Names) -> tuple[str, Chain]:
    """A packet's track, and its flight to each switch and its wait there."""
    chain: list[Slice] = []
    left = hops[0]["time_ns"] - hops[0]["latency_ns"]
    for hop in hops:
        details = {key: hop[key] for key in ("packet", "hop", "queueing_ns", "queue_bytes")}
        arrived = max(hop["time_ns"] - hop["queueing_ns"], left)
        place = names.port(hop["node"], hop["port"], "switch")
        chain.append(Slice(f"to {place}", left, arrived, details))
        left = hop["time_ns"]
        if left - arrived >= 1:
            chain.append(Slice(f"queued at {place}", arrived, left, details))
    return f"flow {hops[0]['flow']}", chain


def write_timeline(result: Tables, path: Path) -> None:
    timeline = Timeline(result)
    timeline.add_jobs()
    timeline.add_ranks()
    timeline.add_faults()
    timeline.add_pauses()
    timeline.add_flows()
    timeline.add_telemetry()
    timeline.add_counters()
    timeline.add_notes()
    timeline.trace.write(path)
