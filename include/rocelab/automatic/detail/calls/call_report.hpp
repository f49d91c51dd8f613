#pragma once

#include <cmath>
#include <rocelab/automatic/detail/calls/call_network.hpp>
#include <rocelab/result/detail/sampler.hpp>
#include <rocelab/result/detail/summarise.hpp>
#include <rocelab/run/models.hpp>
#include <string>
#include <vector>

namespace rocelab::inline v1::automatic::detail {

/// The network as the sampler reads it. It has no queues, and no rates of single QPs.
struct CallProbe {
    const CallNetwork* network;

    [[nodiscard]] rocelab::detail::Totals totals(Picoseconds time) const {
        return {std::llround(network->bytes_delivered(time)), 0, 0, 0, 0};
    }
    static rocelab::detail::FlowPoint flow(std::uint32_t /*flow*/, Picoseconds /*time*/) {
        return {};
    }
    static rocelab::detail::QueuePoint queue(NodeId /*node*/, std::uint32_t /*port*/,
                                             Picoseconds /*time*/) {
        return {};
    }
    static void for_each_queue(Picoseconds /*time*/, const auto& /*visit*/) {}
};

/// As the packet solver names it.
inline std::string controller_name(const NicConfig& nic) {
    std::string roce =
        std::visit([](const auto& own) { return rocelab::detail::controller_name(own); },
                   Models::controller(nic));
    if (nic.transport != TransportKind::uet) return roce;
    const std::string_view uet = rocelab::detail::name_of(nic.uet.control);
    if (!nic.runs_roce()) return std::string(uet);
    return fmt::format("{}, {}", uet, nic.notification() ? roce : NoControl::name);
}

/// A QP is at work from the start of its call's first run to the end of the last.
inline std::vector<FlowResult> flow_rows(const Plan& plan, const Routes& routes,
                                         const CallNetwork& network, Picoseconds end) {
    const JobLayout& layout = plan.traffic().jobs();
    std::vector<FlowResult> rows;
    rows.reserve(layout.qps.size());
    for (const JobLayout::Qp& qp : layout.qps) {
        FlowResult& row = rows.emplace_back(rocelab::detail::flow_row(
            plan.traffic(), rows.size(), routes.flows[rows.size()].ideal_fct));
        const CallNetwork::Record& call = network.record(qp.call);
        if (call.first_start == never) continue;
        const double runs = network.runs_sent(qp.call, end);
        row.start = call.first_start;
        row.bytes_delivered = std::llround(runs * qp.size.value());
        if (call.runs < qp.messages) {
            row.status = runs > static_cast<double>(call.runs) ? FlowStatus::sending
                                                               : FlowStatus::awaiting_job;
        } else if (call.last_end > end) {
            row.status = FlowStatus::awaiting_ack;
        } else {
            row.status = FlowStatus::completed;
            row.fct = call.last_end - row.start;
        }
    }
    return rows;
}

/// A trunk's links carry equal parts of its frames.
inline std::vector<PortResult> port_rows(const Plan& plan, const Routes& routes,
                                         const Trunks& trunks, const CallNetwork& network,
                                         Picoseconds end) {
    const JobLayout& layout = plan.traffic().jobs();
    std::vector<PortResult> rows = rocelab::detail::port_rows(plan.fabric());
    QpFrames frames(plan, routes, trunks);
    for (std::uint32_t qp = 0; qp < layout.qps.size(); ++qp) {
        const double runs = network.runs_sent(layout.qps[qp].call, end);
        frames.for_each(qp, [&](std::uint32_t trunk, const QpFrames::Sent& sent) {
            rows[trunk].tx_frames += std::llround(runs * sent.frames);
            rows[trunk].tx_bytes += std::llround(runs * sent.bytes);
            rows[trunk].tx_data_packets += sent.is_data ? std::llround(runs * sent.frames) : 0;
        });
    }
    share_out(trunks, rows);
    return rows;
}

/// By call, a QP that crosses the link that held it up most, or else the one that it loads most.
inline std::vector<std::uint32_t> slowest_qps(const JobLayout& layout, QpFrames frames,
                                              const CallLoads& loads, const CallNetwork& network) {
    std::vector<std::uint32_t> found;
    for (std::size_t index = 0; const JobLayout::Call& call : layout.calls) {
        const std::uint32_t link = network.record(index).held_by;
        const std::uint32_t busiest = loads.calls[index++].busiest;
        const std::uint32_t shared = link == LinkSharing::none ? busiest : loads.links[link].port;
        std::pair<int, std::uint32_t> best{0, call.first_qp};
        for (std::uint32_t qp = call.first_qp; qp < call.end_qp && best.first < 2; ++qp) {
            frames.for_each(qp, [&](std::uint32_t trunk, const QpFrames::Sent& sent) {
                if (sent.is_data && (trunk == shared || trunk == busiest))
                    best = std::max(best, {trunk == shared ? 2 : 1, qp});
            });
        }
        found.push_back(best.second);
    }
    // The critical path has only leaders, which wait for their slowest follower.
    for (std::size_t leader = 0; leader < found.size(); ++leader) {
        if (layout.calls[leader].leader != JobLayout::none) continue;
        std::size_t slowest = leader;
        for (auto index = layout.calls[leader].next_follower; index != JobLayout::none;
             index = layout.calls[index].next_follower) {
            if (network.record(index).head_start < network.record(slowest).head_start)
                slowest = index;
        }
        found[leader] = found[slowest];
    }
    return found;
}

}
