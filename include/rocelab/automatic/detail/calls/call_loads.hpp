#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <rocelab/automatic/detail/calls/rate_cuts.hpp>
#include <rocelab/fluid/detail/network/trunks.hpp>
#include <rocelab/routing/detail/routes.hpp>
#include <rocelab/run/detail/plan.hpp>
#include <vector>

namespace rocelab::inline v1::automatic::detail {

using fluid::detail::Trunks;
using rocelab::detail::JobLayout;
using rocelab::detail::Plan;
using rocelab::detail::PortEnd;
using rocelab::detail::Routes;

/// What one run of a call sends on the trunks of a QP's two ways.
class QpFrames {
public:
    struct Sent {
        double frames;
        double bytes;
        double seconds;  ///< of each of the trunk's links, with the gaps between frames
        bool is_data;
    };

    QpFrames(const Plan& plan, const Routes& routes, const Trunks& trunks)
        : plan_(&plan), routes_(&routes), trunks_(&trunks) {}

    /// Calls `visit(trunk's leader, sent)`, first along the way of the data.
    void for_each(std::uint32_t qp, auto visit) {
        const rocelab::detail::FabricPlan& fabric = plan_->fabric();
        const std::size_t index = plan_->traffic().jobs().first_flow + qp;
        const Flow& flow = plan_->traffic().flows()[index];
        const Bytes size = plan_->traffic().jobs().qps[qp].size;
        const bool is_uet = fabric.uses_uet(flow);
        const WireFormat& wire = is_uet ? fabric.classes().uet_wire() : fabric.wire();
        const double mtu = fabric.mtu(flow).value();
        const auto follow = [&](NodeId from, std::uint32_t step, double frames, Bytes on_wire,
                                bool is_data) {
            for (const PortEnd& end : routes_->follow(fabric, from, step, path_)) {
                const std::uint32_t trunk = trunks_->leader(fabric, end);
                const Time time = Bits(on_wire) / fabric.link(end).speed;
                visit(trunk, Sent{frames, (on_wire - frames * wire.gap).value(),
                                  time.value() / trunks_->links(trunk), is_data});
            }
        };
        const double packets = std::ceil(size.value() / mtu);
        const double acks = std::ceil(
            packets / (is_uet ? std::max(std::ceil(fabric.nic().uet.ack_after.value() / mtu), 1.0)
                              : fabric.nic().ack_every));
        const Routes::OfFlow& route = routes_->flows[index];
        follow(flow.src, route.data, packets, wire.message_bytes(size, mtu * 1_B), true);
        follow(flow.dst, route.acks, acks, acks * (wire.ack + wire.gap), false);
    }

private:
    const Plan* plan_;
    const Routes* routes_;
    const Trunks* trunks_;
    std::vector<PortEnd> path_;
};

/// The link time that one run of each call needs.
struct CallLoads {
    struct Load {
        std::uint32_t link;
        double seconds;
    };

    struct Call {
        Picoseconds lag{};   ///< its launch and latencies, for which it needs no link
                             // The seconds that it sends for, with the fabric to itself.
        double offered = 0;  ///< if only its hosts held it up
        double least = 0;    ///< if its links were used in full
        double alone = 0;    ///< with the rate cuts that its own QPs cause each other
        double payload = 0;
        double largest = 0;         ///< payload of one QP
        std::uint32_t busiest = 0;  ///< the port that it needs for longest
        std::vector<Load> shared{};
    };

    struct Link {
        std::uint32_t port;  ///< one of those that it stands for
        bool is_switch;      ///< where queues build. A NIC shares its link at no cost
    };

    RateCuts cuts;
    std::vector<Call> calls;
    std::vector<Link> links;  ///< that calls may have to share

    /// `loads_of(qp, add)` calls `add(port, seconds)` for what a QP needs in one run. `is_switch`
    /// is by port.
    CallLoads(const JobLayout& layout, const std::vector<bool>& is_switch,
              const RateCuts& rate_cuts, auto loads_of)
        : cuts(rate_cuts) {
        std::vector<Users> users(is_switch.size());
        std::vector<std::uint32_t> used;
        for (std::uint32_t index = 0; index < layout.calls.size(); ++index) {
            rocelab::detail::PollScope::poll();
            const JobLayout::Call& own = layout.calls[index];
            Call& call = calls.emplace_back(on_ideal_fabric(layout, own));
            used.clear();
            for (std::uint32_t qp = own.first_qp; qp < own.end_qp; ++qp) {
                loads_of(qp, [&](std::uint32_t port, double seconds) {
                    if (users[port].empty() || users[port].back().first != index) {
                        users[port].emplace_back(index, 0);
                        used.push_back(port);
                    }
                    users[port].back().second += cuts.margin * seconds;
                });
            }
            if (used.empty()) continue;
            const auto time_on = [&](std::uint32_t port) { return users[port].back().second; };
            call.busiest = std::ranges::max(used, {}, time_on);
            double at_senders = 0;
            for (const std::uint32_t port : used) {
                if (!is_switch[port]) at_senders = std::max(at_senders, time_on(port));
            }
            const double longest = time_on(call.busiest);
            call.offered = std::max(cuts.margin * call.offered, at_senders);
            call.least = std::max(call.offered, longest);
            call.alone = std::max(call.least / cuts.capacity(call.least / call.offered),
                                  longest / std::max(cuts.incast, at_senders / longest));
        }
        keep_shared(users, is_switch);
    }

private:
    using Users = std::vector<std::pair<std::uint32_t, double>>;  // calls, and their seconds

    static Call on_ideal_fabric(const JobLayout& layout, const JobLayout::Call& own) {
        if (own.first_qp == own.end_qp) return {};
        const auto& pipelines = layout.pipelines;
        const auto& part = pipelines.parts[layout.tasks[own.root_task].part];
        Call call{.lag = part.inside};
        for (std::uint32_t qp = own.first_qp; qp < own.end_qp; ++qp) {
            const auto& connection = pipelines.connections[layout.qps[qp].connection];
            call.lag = std::min(call.lag, pipelines.relays[connection.from].warm_up +
                                              layout.ideal_ways[qp].latency +
                                              pipelines.relays[connection.to].tail);
            call.payload += layout.qps[qp].size.value();
            call.largest = std::max(call.largest, layout.qps[qp].size.value());
        }
        call.offered = to_time(part.inside - call.lag).value();
        call.lag += part.launch;
        return call;
    }

    /// Leaves out the links that all their calls together cannot fill, and merges those that the
    /// same calls load alike.
    void keep_shared(std::vector<Users>& users, const std::vector<bool>& is_switch) {
        std::map<std::pair<bool, Users>, std::uint32_t> known;
        for (std::uint32_t port = 0; port < users.size(); ++port) {
            double wanted = 0;
            for (const auto& [call, seconds] : users[port]) wanted += seconds / calls[call].least;
            if (wanted <= 1) continue;
            const auto [entry, is_new] =
                known.try_emplace({is_switch[port], std::move(users[port])},
                                  static_cast<std::uint32_t>(links.size()));
            if (!is_new) continue;
            links.push_back({port, is_switch[port]});
            for (const auto& [call, seconds] : entry->first.second)
                calls[call].shared.push_back({entry->second, seconds});
        }
    }
};

}
