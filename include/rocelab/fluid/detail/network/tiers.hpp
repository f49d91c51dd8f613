#pragma once

#include <algorithm>
#include <cstdint>
#include <rocelab/scenario/detail/plan.hpp>
#include <vector>

namespace rocelab::inline v1::fluid::detail {

/// Ranks the ports so that a path which climbs from its host and then descends meets them in
/// order: those that lead up, then those that lead across, then those that lead down.
inline std::vector<std::uint32_t> rank_ports(const rocelab::detail::Plan& plan) {
    constexpr std::uint32_t most_tiers = 16;
    std::vector<std::uint32_t> tiers(plan.topology().nodes(), most_tiers);
    std::vector<NodeId> reached(plan.topology().hosts().begin(), plan.topology().hosts().end());
    for (const NodeId host : reached) tiers[host] = 0;
    // NOLINTNEXTLINE(modernize-loop-convert): visiting appends to the list
    for (std::size_t next = 0; next < reached.size(); ++next) {
        for (const auto& end : plan.ports().of(reached[next])) {
            if (tiers[end.peer] <= tiers[end.node] + 1) continue;
            tiers[end.peer] = tiers[end.node] + 1;
            reached.push_back(end.peer);
        }
    }
    const std::uint32_t top = std::ranges::max(tiers);
    std::vector<std::uint32_t> ranks;
    for (const auto& end : plan.ports().all()) {
        const std::uint32_t tier = tiers[end.node];
        if (tier == 0 || tiers[end.peer] > tier) {
            ranks.push_back(tier);
        } else {
            ranks.push_back(tiers[end.peer] == tier ? top : 2 * top + 1 - tier);
        }
    }
    return ranks;
}

}
