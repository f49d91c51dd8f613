"""What runs with one set of settings came to, and how that compares with another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from rocelab._run.result import Result
from rocelab._run.tables import ran_uet

# Of a score, beside the completion time's 1.
SLOWER_WEIGHT = 4
TAIL_WEIGHT = 0.1
MARKING_WEIGHT = 0.05
PAUSE_WEIGHT = 0.5
LOSS_WEIGHT = 2
HARMLESS_MARKING = 0.01
RESENDING_WEIGHT = 0.02
HARMLESS_RESENDING = 0.01
FEW = 10  # pauses or drops; from none to this many costs their whole weight


@dataclass(frozen=True)
class Figures:
    """Means over seeds. The fluid solver has no latency, and its longest queue stands in."""

    jct_ns: float
    duration_ns: float
    throughput_bps: float
    algbw_gbytes_per_s: float | None
    packet_latency_p99_ns: float | None
    slowdown_p99: float | None
    peak_queue_bytes: float
    pfc_pause_frames: float
    ecn_marking_ratio: float
    drops: float
    completed: float  # the share of the runs

    @staticmethod
    def of(results: Sequence[Result]) -> "Figures":
        runs = [result.summary | _times(result) for result in results]
        kind = UetFigures if ran_uet(results[0].summary) else Figures
        means = {
            name: None if any(run[name] is None for run in runs) else fmean(r[name] for r in runs)
            for name in kind.__dataclass_fields__
        }
        return kind(**means)  # type: ignore[arg-type]

    def slowdown(self, before: "Figures") -> float:
        return max(self._time_ratios(before))

    def score(self, before: "Figures") -> float:
        """Lower is better, and `before` itself scores 0."""
        time = fmean(map(math.log, self._time_ratios(before)))
        time += SLOWER_WEIGHT * max(math.log(self.slowdown(before)), 0)
        # The auto solver may have run only one of the two on packets.
        by_latency = bool(self.packet_latency_p99_ns and before.packet_latency_p99_ns)
        tail = math.log(self._tail(by_latency) / before._tail(by_latency))
        return time + TAIL_WEIGHT * tail + self._signals(before)

    def drops_more(self, before: "Figures") -> bool:
        return self.drops > before.drops

    def _signals(self, before: "Figures") -> float:
        pauses = _growth(self.pfc_pause_frames, before.pfc_pause_frames)
        drops = _growth(self.drops, before.drops)
        now, was = (max(each.ecn_marking_ratio, HARMLESS_MARKING) for each in (self, before))
        marking = math.log(now / was)
        return MARKING_WEIGHT * marking + PAUSE_WEIGHT * pauses + LOSS_WEIGHT * drops

    def _time_ratios(self, before: "Figures") -> list[float]:
        """Of the job, of all the traffic, and of the collectives, which compute would hide."""
        ratios = [self.jct_ns / before.jct_ns, self.duration_ns / before.duration_ns]
        if self.algbw_gbytes_per_s and before.algbw_gbytes_per_s:
            ratios.append(before.algbw_gbytes_per_s / self.algbw_gbytes_per_s)
        return ratios

    def _tail(self, by_latency: bool) -> float:
        waiting = (by_latency and self.packet_latency_p99_ns) or max(self.peak_queue_bytes, 1e5)
        return waiting * (self.slowdown_p99 or 1)


@dataclass(frozen=True)
class UetFigures(Figures):
    """Marks, trims and drops are how UET learns of congestion, so their cost is mostly the time."""

    trims: float
    timeouts: float
    retransmission_ratio: float

    def drops_more(self, before: Figures) -> bool:
        return self.drops > 2 * before.drops + FEW

    def _signals(self, before: Figures) -> float:
        assert isinstance(before, UetFigures)
        now, was = (max(each.retransmission_ratio, HARMLESS_RESENDING) for each in (self, before))
        pauses = _growth(self.pfc_pause_frames, before.pfc_pause_frames)
        return RESENDING_WEIGHT * math.log(now / was) + PAUSE_WEIGHT * pauses


def _times(result: Result) -> dict[str, float]:
    """A run that did not finish is taken to go on at the pace that it had."""
    summary = result.summary
    duration = max(summary.duration_ns, 1)
    if summary.status != "completed":
        duration *= result._columns("flows")["size_bytes"].sum() / max(summary.bytes_delivered, 1)
    return {
        "duration_ns": float(duration),
        "jct_ns": float(summary.jct_ns or duration),
        "completed": summary.status == "completed",
    }


def _growth(count: float, before: float) -> float:
    return (math.log1p(count) - math.log1p(before)) / math.log1p(max(before, FEW))
