"""A result in words, for the terminal and the notebook."""

from collections.abc import Iterable, Iterator
from typing import Any

from rocelab._base.display import duration, listing, rate, size
from rocelab._base.names import Names
from rocelab._base.warnings import left_out

from .tables import Columns, Summary, Tables, ran_roce, ran_uet, rows_of
from .views.hot_spots import DROP_CAUSES, hot_spots
from .views.ports import place_of
from .views.ranks import graph_jobs
from .views.steps import describe_steps

WHY_IT_ENDED = {
    "completed": "completed",
    "retries_exhausted": "some flows failed: their retries were exhausted",
    "deadlock": "deadlock: packets wait behind pauses that never end",
    "pause_storm": "a stuck receiver's pauses hold the remaining flows for good",
    "stop_time": "the stop time came before all flows had ended",
    "interrupted": "interrupted",
    "running": "still running",
    "partitioned": "a fault has cut the fabric, and left flows without a path",
}
WAITING_ON = {
    "retries_exhausted": "failed, its retries exhausted",
    "not_started": "waits for its start time",
    "paused": "waits for its NIC port to be resumed",
    "sending": "is still sending",
    "awaiting_ack": "waits for an acknowledgement",
    "awaiting_job": "waits for its job's next message",
    "stranded": "is stranded: no path is left",
}
MOST_RANKS_MEASURED = 80  # in the sweeps that the GPUs' costs are fitted to
LISTED = 5
LISTED_HOT_SPOTS = 3


def rows_where(result: Tables, table: str, chosen: Any, most: int) -> list[dict[str, Any]]:
    return [*rows_of({name: c[chosen][:most] for name, c in result._columns(table).items()})]


def unfinished(result: Tables, most: int) -> list[dict[str, Any]]:
    if result.summary.flows_completed == result.summary.flows:
        return []
    status = result._columns("flows")["status"]
    # The flows that ended the run come before those that were merely caught by it.
    causes = (status == "stranded") | (status == "retries_exhausted")
    rows = rows_where(result, "flows", causes, most)
    rows += rows_where(result, "flows", ~causes & (status != "completed"), most - len(rows))
    keys = ("flow", "src", "dst", "status", "size_bytes", "delivered_bytes")
    return [{key: row[key] for key in keys} for row in rows]


def deadlock_cycles(result: Tables, most: int) -> list[dict[str, Any]]:
    if not result.summary.deadlocks:
        return []
    numbers = result._columns("deadlocks")["cycle"]
    cycles: dict[int, dict[str, Any]] = {}
    for row in rows_where(result, "deadlocks", numbers < most, len(numbers)):
        cycle = cycles.setdefault(row.pop("cycle"), {"time_ns": row.pop("time_ns"), "ports": []})
        cycle["ports"].append(row)
    return list(cycles.values())


def _fabric(s: Summary) -> str:
    tiers = (
        (s.leaves, "leaf", "leaves"),
        (s.spines, "spine", "spines"),
        (s.super_spines, "super-spine", "super-spines"),
    )
    counts = ", ".join(f"{n:,} {one if n == 1 else many}" for n, one, many in tiers if n)
    links = f"{s.leaf_downlinks} down and {s.leaf_uplinks} up"
    return f"{counts}; a leaf's links are {links}, {s.oversubscription:.3g}:1"


def _transport(s: Summary) -> str:
    if ran_uet(s):
        return f"UET with {s.controller.replace(', ', ', RoCE with ')}"
    return f"{s.controller}, {s.profile} profile"


def _why_uet_gave_up(s: Summary) -> str:
    if s.timeouts:
        return "a UET QP gives up after nic.uet.retries timeouts in a row, from nic.uet.timeout on"
    return (
        "nothing timed out, so a queue trimmed every packet or no credit came; "
        "`rocelab check` finds a queue that is too small"
    )


def _detail(s: Summary) -> str:
    if s.share_as_packets == 1:
        return "all as packets, so this is the packet solver's own result"
    levels = ("as_packets", "as_fluid", "as_calls", "skipped")
    words = ("as packets", "as fluid", "as whole calls", "skipped as steady")
    shares = zip((s[f"share_{level}"] for level in levels), words, strict=True)
    how = ", ".join(f"{100 * share:.3g}% {text}" for share, text in shares if share)
    return f"{how}; the completion time's error is estimated at {s.estimated_error:.1%}"


def _ecn(s: Summary) -> str:
    text = f"{s.ecn_marks:,} marks, on {s.ecn_marking_ratio:.2%} of packets; "
    text += f"{s.cnps:,} CNPs; " if ran_roce(s) else ""
    text += f"peak queue {size(s.peak_queue_bytes)}"
    if s.ecn_margin_bytes is None:
        return text
    side = "past" if s.ecn_margin_bytes < 0 else "short of"
    return f"{text}, {size(abs(s.ecn_margin_bytes))} {side} Kmin"


def _counts(s: Summary) -> Iterator[tuple[str, str]]:
    yield "ECN", _ecn(s)
    if ran_roce(s) or s.pfc_pause_events:
        yield "PFC", _pfc(s)
    if ran_uet(s):
        share = s.trims / max(s.data_packets, 1)
        yield "Trimming", f"{s.trims:,} trims, {share:.2%} of packets; {s.nacks:,} NACKs"
    yield (
        "Loss",
        f"{s.drops:,} drops, {s.link_losses:,} on links; "
        f"{s.retransmitted_packets:,} packets resent, {s.timeouts:,} timeouts",
    )


def _pfc(s: Summary) -> str:
    text = f"{s.pfc_pause_events:,} pauses"
    if s.pfc_margin_bytes is None:
        return text
    if s.headroom_margin_bytes is not None:
        return f"{text}; {size(s.headroom_margin_bytes)} of headroom to spare"
    return f"{text}; {size(s.pfc_margin_bytes)} short of the threshold"


def _order(s: Summary) -> str:
    late = "of them late"
    if ran_uet(s):
        late = "late or duplicates" if ran_roce(s) else "duplicates"
    return f"{s.reordered_packets:,} packets reordered, {s.late_packets:,} {late}"


def _job_figures(s: Summary, only_graphs: bool) -> Iterator[tuple[str, str]]:
    if s.jct_ns is None:
        yield "Jobs", f"{s.jobs_completed:,} of {s.jobs:,} completed"
    else:
        figures = [duration(s.jct_ns) + (f" for the longest of {s.jobs:,}" if s.jobs > 1 else "")]
        if s.jct_variation is not None:
            figures.append(f"iterations vary by {s.jct_variation:.1%}")
        if s.gpu_utilisation is not None:
            figures.append(f"GPU utilisation {s.gpu_utilisation:.1%}")
        yield "Job completion", ", ".join(figures)
    if s.busbw_gbytes_per_s is not None and not only_graphs:
        yield (
            "Bandwidth",
            f"algbw {s.algbw_gbytes_per_s:.4g}, busbw {s.busbw_gbytes_per_s:.4g} GB/s",
        )


def _collectives(result: Tables) -> Iterator[tuple[str, str]]:
    calls = result._columns("collectives")
    if "protocol" not in calls or not len(calls["protocol"]):  # results of 0.1.0 lack the column
        return
    if calls["protocol"][0] == "ideal":
        yield "Collectives", "ideal, with no launch or proxy time; fabric.server.gpu adds NCCL's"
        return
    names = ("kind", "size_bytes", "ranks", "algorithm", "protocol", "channels")
    rows = zip(*(calls[name].tolist() for name in names), strict=True)
    shown = {count: size(count) for count in {*calls["size_bytes"].tolist()}}
    each: list[tuple[Any, ...]] = [(row[0], shown[row[1]], *row[2:]) for row in rows]
    ways = dict.fromkeys(each, 0.0)
    if graph_jobs(result):  # these have many, so those that take most time come first
        for way, time in zip(each, (calls["time_ns"] * calls["calls"]).tolist(), strict=True):
            ways[way] += time
    lines = [
        f"{kind} of {count} on {ranks:,} ranks: {algorithm}, {protocol} protocol, "
        f"{channels} channel{'s' * (channels > 1)}"
        for kind, count, ranks, algorithm, protocol, channels in sorted(
            ways, key=lambda way: -ways[way]
        )[:LISTED]
    ]
    yield from listing("Collectives", lines, len(ways))
    unmeasured = {kind for kind, *_ in ways} & {"broadcast", "gather", "scatter"}
    unmeasured |= {"pat"} & {way[3] for way in ways}
    if calls["ranks"].max() > MOST_RANKS_MEASURED:
        unmeasured.add(f"over {MOST_RANKS_MEASURED} ranks")
    if unmeasured:
        yield "", f"not compared with hardware: {', '.join(sorted(unmeasured))}"


def _hot_spot(spots: Columns, index: int, names: Names) -> str:
    row = {name: column[index] for name, column in spots.items()}
    figures = {
        "drops": f"{row['drops']:,} drops",
        "lost_frames": f"{row['lost_frames']:,} lost",
        "trims": f"{row['trims']:,} trims",
        "utilisation": f"{row['utilisation']:.0%} used",
        "peak_queue_bytes": f"queue {size(row['peak_queue_bytes'])}",
        "ecn_marking_ratio": f"{row['ecn_marking_ratio']:.1%} marked",
        "paused_ratio": f"{row['paused_ratio']:.1%} paused",
        "pause_frames_sent": f"{row['pause_frames_sent']:,} pauses sent",
    }
    place = place_of(row, names)
    return f"{place}: {row['reason']} ({', '.join(t for name, t in figures.items() if row[name])})"


def _hot_spots(result: Tables) -> Iterator[tuple[str, str]]:
    spots = hot_spots(result)
    total = len(spots["node"])
    lines = [
        _hot_spot(spots, index, result._names) for index in range(min(total, LISTED_HOT_SPOTS))
    ]
    yield from listing("Hot spots", lines, total)


def describe(
    result: Tables, warnings: Iterable[str], *, tables: bool = True
) -> Iterator[tuple[str, str]]:
    """Yields labels and their texts. Without `tables`, only loss or a job imports NumPy."""
    s, names = result.summary, result._names
    yield "Status", WHY_IT_ENDED.get(s.status, s.status)
    if s.status == "retries_exhausted" and ran_uet(s):
        yield "", _why_uet_gave_up(s)
    gaps = left_out(warnings)
    yield from listing("Incomplete", gaps[:LISTED], len(gaps))
    yield "Model", f"{s.solver} solver, {_transport(s)}, seed {s.seed}"
    if s.solver == "auto":
        yield "Detail", _detail(s)
    if s.get("spines"):  # which results of 0.1.0 lack
        yield "Fabric", _fabric(s)
    yield "Flows", f"{s.flows_completed:,} of {s.flows:,} completed, {size(s.bytes_delivered)}"
    # Their QPs last for the whole job, and their busbw would mix NVLink's with the fabric's.
    only_graphs = bool(s.jobs) and len(graph_jobs(result)) == s.jobs
    if s.jobs:
        yield from _job_figures(s, only_graphs)
        yield from describe_steps(result)
        yield from _collectives(result)
    if s.flows_completed and not (only_graphs and (result._columns("flows")["job"] >= 0).all()):
        figures = (f"{k} {duration(s[f'fct_{k}_ns'])}" for k in ("mean", "p50", "p99", "max"))
        yield "Completion time", ", ".join(figures)
        if s.slowdown_mean is not None:
            yield "Slowdown", f"mean {s.slowdown_mean:.2f}, p99 {s.slowdown_p99:.2f}"
        yield "Makespan", duration(s.makespan_ns)
    yield "Throughput", rate(s.throughput_bps)
    if s.packet_latency_p50_ns is not None:
        figures = (f"{k} {duration(s[f'packet_latency_{k}_ns'])}" for k in ("p50", "p99", "max"))
        yield "Packet latency", ", ".join(figures)
    if s.get("share_as_calls"):
        yield "ECN, PFC, loss", "not counted, since whole calls have no queues"
    else:
        yield from _counts(s)
    if s.reordered_packets or (ran_uet(s) and s.late_packets):
        yield "Order", _order(s)
    is_congested = s.pfc_pause_events or s.ecn_marks or s.get("trims")
    if s.drops or s.link_losses or (tables and is_congested):
        yield from _hot_spots(result)
    if s.drops:
        frames = result._columns("drops")["frames"]
        worst = [
            f"{row['frames']:,} at {names.port(row['node'], row['port'])} priority "
            f"{row['priority']}: {DROP_CAUSES[row['cause']]}"
            for row in rows_where(result, "drops", (-frames).argsort(kind="stable"), LISTED)
        ]
        yield from listing("Drops", worst, len(frames))
    cycles = [
        f"at {duration(cycle['time_ns'])}, queue {cycle['ports'][0]['queue']} of "
        + " -> ".join(names.port(port["node"], port["port"], "switch") for port in cycle["ports"])
        for cycle in deadlock_cycles(result, LISTED)
    ]
    yield from listing("Deadlock", cycles, s.deadlocks)
    if s.watchdog_storms:
        storms = [
            f"storm at {duration(row['time_ns'])} on "
            f"{names.port(row['node'], row['port'], 'switch')} queue {row['queue']}"
            for row in rows_where(result, "watchdog", result._columns("watchdog")["storm"], LISTED)
        ]
        yield from listing("Watchdog", storms, s.watchdog_storms)
    stuck = [
        f"flow {row['flow']} from {names.label(row['src'])} to {names.label(row['dst'])} "
        f"{WAITING_ON[row['status']]}"
        for row in unfinished(result, LISTED)
    ]
    yield from listing("Unfinished", stuck, s.flows - s.flows_completed)
