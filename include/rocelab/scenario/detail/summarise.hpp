#pragma once

#include <algorithm>
#include <numeric>
#include <rocelab/scenario/result.hpp>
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

/// Fills in the figures of the summary that follow from the tables.
inline void summarise(Result& result) {
    Summary& summary = result.summary;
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
