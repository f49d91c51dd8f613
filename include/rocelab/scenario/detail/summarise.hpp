#pragma once

#include <algorithm>
#include <numeric>
#include <rocelab/core/detail/sort.hpp>
#include <rocelab/scenario/detail/plan.hpp>
#include <rocelab/scenario/result.hpp>
#include <tuple>
#include <vector>

namespace rocelab::inline v1::detail {

template <class T>
T nearest_rank(const std::vector<T>& sorted, std::size_t percent) {
    return sorted[(sorted.size() * percent + 99) / 100 - 1];
}

inline void keep_least(std::optional<std::int64_t>& least, std::optional<std::int64_t> value) {
    if (value && (!least || *value < *least)) least = value;
}

inline void summarise_completions(std::span<const FlowResult> flows, Summary& summary) {
    std::vector<Picoseconds> times;
    std::vector<double> slowdowns;
    Picoseconds first_start = never;
    Picoseconds last_finish{};
    double total = 0;
    for (const FlowResult& flow : flows) {
        first_start = std::min(first_start, flow.start);
        if (!flow.fct) continue;
        total += static_cast<double>(flow.fct->count());
        times.push_back(*flow.fct);
        slowdowns.push_back(flow.slowdown().value_or(0));
        last_finish = std::max(last_finish, flow.start + *flow.fct);
    }
    summary.flows_completed = std::ssize(times);
    if (times.empty()) return;
    std::ranges::sort(times);
    std::ranges::sort(slowdowns);
    const auto count = static_cast<double>(times.size());
    summary.fct_mean = Picoseconds(std::llround(total / count));
    summary.fct_p50 = nearest_rank(times, 50);
    summary.fct_p95 = nearest_rank(times, 95);
    summary.fct_p99 = nearest_rank(times, 99);
    summary.fct_max = times.back();
    summary.slowdown_mean = std::accumulate(slowdowns.begin(), slowdowns.end(), 0.0) / count;
    summary.slowdown_p99 = nearest_rank(slowdowns, 99);
    summary.makespan = last_finish - first_start;
}

inline constexpr std::size_t pause_log_limit = 4'000'000;

/// A flow's row, as before it starts.
inline FlowResult flow_row(const Flow& flow, Picoseconds ideal_fct) {
    return {.src = flow.src,
            .dst = flow.dst,
            .source_port = flow.source_port.value_or(0),
            .destination_port = flow.destination_port,
            .priority = flow.service.priority,
            .bytes = whole(flow.size),
            .start = to_picoseconds(flow.start),
            .ideal_fct = ideal_fct};
}

/// In the order of `PortMap::all`, with nothing counted yet.
inline std::vector<PortResult> port_rows(const Plan& plan) {
    std::vector<PortResult> rows;
    rows.reserve(plan.ports().all().size());
    for (const PortEnd& end : plan.ports().all()) {
        rows.push_back({.node = end.node,
                        .port = end.port + 1,
                        .peer = end.peer,
                        .is_switch = plan.topology().is_switch(end.node),
                        .speed = whole(plan.link(end).speed)});
    }
    return rows;
}

inline void summarise_ecn_margin(const Plan& plan, Result& result) {
    if (!plan.scenario().switches.ecn.enabled) return;
    for (std::size_t index = 0; const PortEnd& end : plan.ports().all()) {
        const PortResult& row = result.ports[index++];
        if (!row.is_switch || row.tx_data_packets == 0) continue;
        keep_least(result.summary.ecn_margin_bytes,
                   whole(plan.red(end).kmin) - row.peak_queue_bytes);
    }
}

inline void order_pauses(Result& result) {
    sort_stably(result.pauses,
                [](const PauseEvent& event) { return std::tuple(event.time, event.node); });
    if (result.pauses.size() < pause_log_limit) return;
    result.warnings.push_back(fmt::format(
        "only the first {} pause events are listed; the counts cover all", pause_log_limit));
}

/// Fills in the figures of the summary that follow from the plan and the tables.
inline void summarise(const Plan& plan, Result& result) {
    Summary& summary = result.summary;
    summary.profile = plan.scenario().profile;
    summary.seed = plan.seed();
    order_pauses(result);
    summarise_ecn_margin(plan, result);
    summary.flows = std::ssize(result.flows);
    summarise_completions(result.flows, summary);
    summary.watchdog_storms = std::ranges::count(result.watchdog, true, &WatchdogEvent::storm);
    for (const FlowResult& flow : result.flows) {
        summary.bytes_delivered += flow.bytes_delivered;
        summary.cnps += flow.cnps;
        summary.retransmitted_packets += flow.retransmitted_packets;
        summary.timeouts += flow.timeouts;
    }
    for (const PortResult& port : result.ports) {
        summary.packet_hops += port.tx_data_packets;
        summary.ecn_marks += port.marks;
        summary.pfc_pause_events += port.pause_events;
        summary.pfc_pause_frames += port.pause_frames_sent;
        summary.drops += port.drops;
        summary.link_losses += port.lost_frames;
        summary.peak_queue_bytes = std::max(summary.peak_queue_bytes, port.peak_queue_bytes);
    }
}

}
