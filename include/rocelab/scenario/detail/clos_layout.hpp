#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <rocelab/scenario/topology.hpp>

namespace rocelab::inline v1::detail {

/// Any regular fabric of up to three tiers. Each leaf of a pod links to each of its spines, and the
/// n-th spines of all pods link to the n-th plane of super-spines. Nodes are numbered hosts first,
/// then by tier, and the servers' own switches last.
struct ClosLayout {
    std::int64_t hosts = 0;
    std::int64_t hosts_per_leaf = 1;
    std::int64_t leaves = 1;
    std::int64_t leaves_per_pod = leaves;
    std::int64_t spines_per_pod = 0;
    std::int64_t supers_per_plane = 0;
    std::int64_t links_per_spine = 1;  ///< from each leaf
    std::int64_t links_per_super = 1;  ///< from each spine
    std::int64_t rails = 1;            ///< neighbouring hosts go to this many leaves in turn
    std::int64_t hosts_per_server = 1;

    /// The fewest tiers and switches that `radix` ports allow. Only leaves are oversubscribed.
    static ClosLayout sized(std::int64_t hosts, std::int64_t radix, double oversubscription,
                            std::int64_t rails) {
        require_within("radix", radix, 2, 4096);
        require_within("oversubscription", oversubscription, 1, static_cast<double>(radix - 1));
        if (hosts <= radix && rails == 1) return {.hosts = hosts, .hosts_per_leaf = hosts};
        const auto down = static_cast<std::int64_t>(
            static_cast<double>(radix) * oversubscription / (oversubscription + 1) + 1e-9);
        const auto up = static_cast<std::int64_t>(
            std::ceil(static_cast<double>(down) / oversubscription - 1e-9));
        ClosLayout layout{.hosts = hosts,
                          .hosts_per_leaf = down,
                          .leaves = rails * parts(hosts, rails * down),
                          .rails = rails};
        if (layout.leaves <= radix) {
            layout.links_per_spine = widest_bundle(up, radix / layout.leaves);
            layout.spines_per_pod = up / layout.links_per_spine;
            return layout;
        }
        layout.leaves_per_pod = radix / 2 / rails * rails;
        const std::int64_t most =
            std::max(radix * layout.leaves_per_pod, radix / rails * rails) * down;
        require(hosts <= most,
                "switches of radix {} reach at most {} GPUs in three tiers at {:g}:1, not {}",
                radix, most, oversubscription, hosts);
        layout.spines_per_pod = up;
        layout.links_per_super = widest_bundle(layout.leaves_per_pod, radix / layout.pods());
        layout.supers_per_plane = layout.leaves_per_pod / layout.links_per_super;
        return layout;
    }

    [[nodiscard]] Topology build(const LinkSpec& link, const std::optional<LinkSpec>& uplink,
                                 const LinkSpec& scale_up = {}) const {
        const std::int64_t spines = pods() * spines_per_pod;
        const std::int64_t first_spine = hosts + leaves;
        const std::int64_t first_super = first_spine + spines;
        const std::int64_t first_server = first_super + spines_per_pod * supers_per_plane;
        const std::int64_t servers = hosts_per_server > 1 ? hosts / hosts_per_server : 0;
        require(first_server + servers <= limits::nodes, "{} nodes are more than the limit of {}",
                first_server + servers, limits::nodes);
        const std::int64_t links = hosts + servers * hosts_per_server +
                                   leaves * spines_per_pod * links_per_spine +
                                   spines * supers_per_plane * links_per_super;
        require(links <= limits::links, "{} links are more than the limit of {}", links,
                limits::links);

        Topology topology;
        for (std::int64_t node = 0; node < first_server; ++node)
            node < hosts ? topology.add_host() : topology.add_switch();
        for (std::int64_t server = 0; server < servers; ++server) topology.add_scale_up_switch();
        const auto join = [&](std::int64_t a, std::int64_t b, const LinkSpec& spec) {
            topology.connect(static_cast<NodeId>(a), static_cast<NodeId>(b), spec);
        };
        for (std::int64_t host = 0; host < hosts; ++host)
            join(host, hosts + host / (rails * hosts_per_leaf) * rails + host % rails, link);
        for (std::int64_t leaf = 0; leaf < leaves; ++leaf) {
            for (std::int64_t up = 0; up < spines_per_pod * links_per_spine; ++up)
                join(hosts + leaf,
                     first_spine + leaf / leaves_per_pod * spines_per_pod + up / links_per_spine,
                     uplink.value_or(link));
        }
        for (std::int64_t spine = 0; spine < spines; ++spine) {
            for (std::int64_t up = 0; up < supers_per_plane * links_per_super; ++up)
                join(first_spine + spine,
                     first_super + spine % spines_per_pod * supers_per_plane + up / links_per_super,
                     uplink.value_or(link));
        }
        for (std::int64_t host = 0; host < servers * hosts_per_server; ++host)
            join(host, first_server + host / hosts_per_server, scale_up);
        return topology;
    }

private:
    static std::int64_t parts(std::int64_t total, std::int64_t each) {
        return (total + each - 1) / each;
    }

    /// The largest divisor of `links` up to `most`.
    static std::int64_t widest_bundle(std::int64_t links, std::int64_t most) {
        while (links % most != 0) --most;
        return most;
    }

    [[nodiscard]] std::int64_t pods() const { return parts(leaves, leaves_per_pod); }
};

}
