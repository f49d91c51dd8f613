#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <rocelab/scenario/detail/routes.hpp>
#include <span>
#include <vector>

namespace rocelab::inline v1::packet::detail {

/// The switches' forwarding tables, for packets whose route is not fixed ahead. Hosts on the same
/// leaves share a row, which has a group of ports for each switch.
class NextHops {
public:
    using Plan = rocelab::detail::Plan;
    static constexpr std::uint32_t none = ~0U;

    static bool are_needed(const Plan& plan) {
        return plan.balances_packets() || plan.scenario().switches.ecn.fast_cnp;
    }

    /// Takes on the flows that the plan has gained.
    void cover(const Plan& plan, rocelab::detail::Router& router) {
        if (!are_needed(plan)) return;
        if (nodes_.empty()) {
            nodes_.resize(plan.topology().nodes());
            for (NodeId node = 0; node < plan.topology().nodes(); ++node) {
                if (!plan.topology().is_switch(node)) continue;
                nodes_[node].index = static_cast<std::uint32_t>(switches_.size());
                switches_.push_back({node});
            }
        }
        for (const Flow& flow : plan.flows().subspan(targets_.size() / 2)) {
            for (const NodeId host : {flow.dst, flow.src}) {
                targets_.push_back(host);
                if (nodes_[host].index == none) add_host(plan, router, host);
            }
        }
    }

    /// Groups keep their numbers.
    void reroute(const Plan& plan, rocelab::detail::Router& router) {
        for (const NodeId host : targets_) nodes_[host] = {};
        targets_.clear();
        rows_.clear();
        table_.clear();
        cover(plan, router);
    }

    /// For a packet on this leg of a flow; `none` if the switch has no route for it.
    [[nodiscard]] std::uint32_t group(NodeId node, std::uint32_t leg) const {
        const Node& target = nodes_[targets_[leg]];
        const std::uint32_t found = table_[target.index * switches_.size() + nodes_[node].index];
        if (found != none) return found;
        const auto last = std::ranges::find(target.last_hops, node, &LastHop::node);
        return last == target.last_hops.end() ? none : last->group;
    }

    [[nodiscard]] std::span<const std::uint32_t> ports(NodeId node, std::uint32_t group) const {
        return switches_[nodes_[node].index].groups[group];
    }

private:
    struct LastHop {
        NodeId node;
        std::uint32_t group;
    };
    struct Node {
        std::uint32_t index = none;  // a host's row, or a switch's column
        std::vector<LastHop> last_hops{};
    };
    struct Switch {
        NodeId node;
        std::vector<std::vector<std::uint32_t>> groups{};
        std::map<std::vector<std::uint32_t>, std::uint32_t> numbers{};
    };

    void add_host(const Plan& plan, rocelab::detail::Router& router, NodeId host) {
        const auto group_at = [&](Switch& device) {
            ports_.clear();
            router.for_each_next_hop(plan.ports(), device.node, host,
                                     [&](std::uint32_t port) { ports_.push_back(port); });
            if (ports_.empty()) return none;
            const auto [entry, is_new] = device.numbers.try_emplace(
                ports_, static_cast<std::uint32_t>(device.groups.size()));
            if (is_new) device.groups.push_back(ports_);
            return entry->second;
        };
        for (const auto& end : plan.ports().of(host)) {
            if (plan.topology().is_switch(end.peer))
                nodes_[host].last_hops.push_back(
                    {end.peer, group_at(switches_[nodes_[end.peer].index])});
        }
        std::vector<NodeId> roots;
        std::ranges::copy(router.roots(host), std::back_inserter(roots));
        const auto [row, is_new] =
            rows_.try_emplace(roots, static_cast<std::uint32_t>(rows_.size()));
        nodes_[host].index = row->second;
        if (!is_new) return;
        rocelab::detail::require(
            rows_.size() * switches_.size() <= 250'000'000,
            "the forwarding tables have more than the limit of 250 million entries");
        for (Switch& device : switches_) {
            // A row serves other hosts too, so it leaves out the ports that lead to this one.
            const bool is_last =
                std::ranges::count(nodes_[host].last_hops, device.node, &LastHop::node) > 0 &&
                (std::ranges::count(roots, device.node) > 0 ||
                 plan.topology().is_scale_up(device.node));
            table_.push_back(is_last ? none : group_at(device));
        }
    }

    std::vector<NodeId> targets_;  // by leg
    std::vector<Node> nodes_;
    std::vector<Switch> switches_;
    std::vector<std::uint32_t> table_;
    std::map<std::vector<NodeId>, std::uint32_t> rows_;
    std::vector<std::uint32_t> ports_;
};

}
