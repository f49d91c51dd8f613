#pragma once

#include <algorithm>
#include <rocelab/core/detail/sort.hpp>
#include <rocelab/packet/detail/connections.hpp>
#include <rocelab/scenario/detail/summarise.hpp>
#include <tuple>

namespace rocelab::inline v1::packet::detail {

template <class Engine>
FlowStatus flow_status(const Engine& engine, const Flow& flow, std::size_t index) {
    const auto& sender = engine.flows().senders[index];
    switch (sender.phase) {
        case Phase::not_started: return FlowStatus::not_started;
        case Phase::completed: return FlowStatus::completed;
        case Phase::failed: return FlowStatus::retries_exhausted;
        case Phase::running: break;
    }
    if (!sender.competing || !sender.requester.has_unsent()) return FlowStatus::awaiting_ack;
    return engine.host(flow.src).is_paused(sender) ? FlowStatus::paused : FlowStatus::sending;
}

template <class Engine>
void report_flows(const Plan& plan, const rocelab::detail::Routes& routes, const Engine& engine,
                  Result& result) {
    result.flows.reserve(plan.flows().size());
    for (std::size_t index = 0; const Flow& flow : plan.flows()) {
        const auto& sender = engine.flows().senders[index];
        const auto& receiver = engine.flows().receivers[index];
        const Picoseconds start = to_picoseconds(flow.start);
        result.flows.push_back({
            .src = flow.src,
            .dst = flow.dst,
            .source_port = flow.source_port.value_or(0),
            .destination_port = flow.destination_port,
            .priority = flow.service.priority,
            .status = flow_status(engine, flow, index),
            .bytes = whole(flow.size),
            .bytes_delivered = whole(flow.size) - receiver.bytes_left,
            .start = start,
            .fct = sender.phase == Phase::completed ? std::optional(sender.ended - start)
                                                    : std::nullopt,
            .ideal_fct = routes.flows[index].ideal_fct,
            .marked_packets = receiver.marked,
            .cnps = sender.cnps,
            .retransmitted_packets = sender.requester.retransmitted(),
            .timeouts = sender.timeouts,
        });
        ++index;
    }
}

/// When the last flow ended, which is before the run is seen to be over; else when it was stopped.
template <class Engine>
Picoseconds end_of_run(const Engine& engine) {
    const auto& senders = engine.flows().senders;
    if (engine.flows().flows_ended < std::ssize(senders)) return engine.now();
    return std::ranges::max_element(senders, {}, [](const auto& sender) { return sender.ended; })
        ->ended;
}

inline void move_codewords_to_receivers(const Plan& plan, std::span<PortResult> rows) {
    for (const PortEnd& end : plan.ports().all()) {
        if (end.node > end.peer) continue;
        PortResult& here = rows[plan.ports().index(end.node, end.port)];
        PortResult& there = rows[plan.ports().index(end.peer, end.peer_port)];
        std::swap(here.corrected_codewords, there.corrected_codewords);
        std::swap(here.uncorrectable_codewords, there.uncorrectable_codewords);
    }
}

template <class Engine>
void report_ports(const Plan& plan, const Engine& engine, Result& result) {
    const Topology& topology = plan.topology();
    result.ports.reserve(plan.ports().all().size());
    for (const PortEnd& end : plan.ports().all()) {
        result.ports.push_back({.node = end.node,
                                .port = end.port + 1,
                                .peer = end.peer,
                                .is_switch = topology.is_switch(end.node),
                                .speed = whole(plan.link(end).speed)});
    }
    const Picoseconds until = end_of_run(engine);
    for (NodeId node = 0; node < topology.nodes(); ++node) {
        const auto rows = std::span(result.ports)
                              .subspan(plan.ports().index(node, 0), plan.ports().of(node).size());
        if (topology.is_switch(node)) {
            engine.switch_at(node).report(until, rows, result);
        } else {
            engine.host(node).report(until, rows, result);
        }
    }
    move_codewords_to_receivers(plan, result.ports);
    if (!plan.scenario().switches.ecn.enabled) return;
    for (std::size_t index = 0; const PortEnd& end : plan.ports().all()) {
        const PortResult& row = result.ports[index++];
        if (!row.is_switch || row.tx_data_packets == 0) continue;
        rocelab::detail::keep_least(result.summary.ecn_margin_bytes,
                                    whole(plan.red(end).kmin) - row.peak_queue_bytes);
    }
}

inline void report_pauses(const Network& network, Result& result) {
    result.pauses = network.pause_log;
    rocelab::detail::sort_stably(
        result.pauses, [](const PauseEvent& event) { return std::tuple(event.time, event.node); });
    result.watchdog = network.watchdog_log;
    rocelab::detail::sort_stably(result.watchdog, [](const WatchdogEvent& event) {
        return std::tuple(event.time, event.node);
    });
    if (network.pause_log.size() == Network::pause_log_limit) {
        result.warnings.push_back(
            fmt::format("only the first {} pause events are listed; the counts cover all",
                        Network::pause_log_limit));
    }
}

}
