#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <rocelab/result/result.hpp>
#include <rocelab/scenario/detail/fabric_plan.hpp>
#include <set>
#include <span>
#include <vector>

namespace rocelab::inline v1::fluid::detail {

/// Spraying and adaptive routing load equal links equally. So switches that reach the same ones
/// below them act as one, and all links between two such sets as one trunk. The first port of a
/// trunk, its leader, carries the fluid of all. Under ECMP each port is a trunk of its own.
class Trunks {
public:
    using FabricPlan = rocelab::detail::FabricPlan;
    using PortEnd = rocelab::detail::PortEnd;

    /// Throws if the paths between two hosts are not all alike.
    explicit Trunks(const FabricPlan& plan) : Trunks(plan, plan.balances_packets()) {}

    Trunks(const FabricPlan& plan, bool is_sprayed)
        : leaders_(plan.ports().all().size()),
          members_(leaders_.size()),
          sets_(plan.topology().nodes()),
          sizes_(sets_.size(), 1) {
        std::iota(leaders_.begin(), leaders_.end(), 0U);
        std::iota(sets_.begin(), sets_.end(), 0U);
        if (!is_sprayed) return;
        join_switches(plan);
        join_links(plan);
        require_one_way(plan);
    }

    [[nodiscard]] std::uint32_t leader(const FabricPlan& plan, const PortEnd& end) const {
        return leaders_[plan.ports().index(end.node, end.port)];
    }
    [[nodiscard]] std::uint32_t leader(std::size_t port) const { return leaders_[port]; }
    /// The ports of a leader's trunk, but for itself.
    [[nodiscard]] std::span<const std::uint32_t> others(std::size_t leader) const {
        return members_[leader];
    }
    [[nodiscard]] double links(std::size_t port) const {
        return static_cast<double>(members_[leaders_[port]].size() + 1);
    }

    /// The first of the switches that act as one with this, and how many they are.
    [[nodiscard]] NodeId first_like(NodeId node) const { return sets_[node]; }
    [[nodiscard]] double switches_like(NodeId node) const { return sizes_[sets_[node]]; }

private:
    static bool is_between_switches(const FabricPlan& plan, const PortEnd& end) {
        return plan.topology().is_switch(end.node) && plan.topology().is_switch(end.peer);
    }

    [[noreturn]] static void refuse(const std::string& cause) {
        rocelab::detail::fail(
            "switch.balancing: the fluid solver spreads traffic only over paths that are all "
            "alike, "
            "but {}; use the packet solver",
            cause);
    }

    /// The sets that its ports lead to, if those are under `tier`.
    [[nodiscard]] std::vector<NodeId> neighbours(const FabricPlan& plan, NodeId node,
                                                 std::span<const std::uint32_t> tiers,
                                                 std::uint32_t tier) const {
        std::vector<NodeId> found;
        for (const PortEnd& end : plan.ports().of(node)) {
            if (tiers[end.peer] < tier) found.push_back(sets_[end.peer]);
        }
        std::ranges::sort(found);
        return found;
    }

    void join_switches(const FabricPlan& plan) {
        const std::vector<std::uint32_t> tiers = rocelab::detail::node_tiers(plan);
        std::multimap<std::uint32_t, NodeId> upwards;
        for (NodeId node = 0; node < tiers.size(); ++node) {
            if (tiers[node] > 1) upwards.emplace(tiers[node], node);
        }
        std::map<std::vector<NodeId>, NodeId> first_above;
        for (const auto& [tier, node] : upwards) {
            sets_[node] =
                first_above.try_emplace(neighbours(plan, node, tiers, tier), node).first->second;
            sizes_[sets_[node]] += sets_[node] == node ? 0 : 1;
        }
        for (const auto& [tier, node] : upwards) {
            if (neighbours(plan, node, tiers, ~0U) != neighbours(plan, sets_[node], tiers, ~0U) ||
                &plan.switch_at(node) != &plan.switch_at(sets_[node])) {
                refuse(fmt::format("{} differs from {}", plan.topology().name(node),
                                   plan.topology().name(sets_[node])));
            }
        }
    }

    void join_links(const FabricPlan& plan) {
        const std::span<const PortEnd> ends = plan.ports().all();
        std::map<std::pair<NodeId, NodeId>, std::uint32_t> first_between;
        for (std::uint32_t port = 0; port < ends.size(); ++port) {
            const PortEnd& end = ends[port];
            if (!is_between_switches(plan, end)) continue;
            const std::uint32_t first = leaders_[port] =
                first_between.try_emplace({sets_[end.node], sets_[end.peer]}, port).first->second;
            if (first == port) continue;
            if (&plan.of(end) != &plan.of(ends[first]))
                refuse(fmt::format("{} differs from {}", plan.name(end), plan.name(ends[first])));
            members_[first].push_back(port);
        }
    }

    /// The trunks must form trees, and a host have at most one link to each.
    void require_one_way(const FabricPlan& plan) const {
        std::vector<NodeId> parents(sets_);
        const auto tree_of = [&](NodeId node) {
            while (parents[node] != node) node = parents[node] = parents[parents[node]];
            return node;
        };
        const auto refuse_at = [&](const PortEnd& end) {
            refuse(fmt::format("those by {} differ from the others", plan.name(end)));
        };
        for (std::size_t port = 0; const PortEnd& end : plan.ports().all()) {
            const bool leads = leaders_[port] == port;
            ++port;
            if (!leads || !is_between_switches(plan, end) || sets_[end.node] > sets_[end.peer])
                continue;
            if (tree_of(end.node) == tree_of(end.peer)) refuse_at(end);
            parents[tree_of(end.node)] = tree_of(end.peer);
        }
        for (const NodeId host : plan.topology().hosts()) {
            std::set<NodeId> reached;
            for (const PortEnd& end : plan.ports().of(host)) {
                if (!reached.insert(tree_of(end.peer)).second) refuse_at(end);
            }
        }
    }

    std::vector<std::uint32_t> leaders_;               // by port
    std::vector<std::vector<std::uint32_t>> members_;  // by leader
    std::vector<NodeId> sets_;                         // by node
    std::vector<double> sizes_;                        // by the first of each set
};

/// Each trunk's counts are in its leader's row.
inline void share_out(const Trunks& trunks, std::span<PortResult> rows) {
    for (std::size_t leader = 0; leader < rows.size(); ++leader) {
        PortResult& all = rows[leader];
        for (std::int64_t left = std::ssize(trunks.others(leader)) + 1;
             const std::uint32_t port : trunks.others(leader)) {
            for (const auto count : {&PortResult::tx_frames, &PortResult::tx_bytes,
                                     &PortResult::tx_data_packets, &PortResult::marks})
                all.*count -= rows[port].*count = all.*count / left;
            rows[port].peak_queue_bytes = all.peak_queue_bytes;
            --left;
        }
    }
}

}
