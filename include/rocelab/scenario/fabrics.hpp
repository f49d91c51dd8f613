#pragma once

#include <cstdint>
#include <optional>
#include <rocelab/scenario/topology.hpp>

// Generated fabrics number their hosts first, then their switches tier by tier from the hosts up.
namespace rocelab::inline v1 {

struct Star {
    std::int64_t hosts = 2;
    LinkSpec link{};
};

struct LeafSpine {
    std::int64_t leaves = 2;
    std::int64_t hosts_per_leaf = 2;
    std::int64_t spines = 2;
    LinkSpec link{};
    std::optional<LinkSpec> uplink{};  ///< between switches; `link` if left out
};

/// Three tiers of switches with `k` ports each, and k^3/4 hosts.
struct FatTree {
    std::int64_t k = 4;
    LinkSpec link{};
    std::optional<LinkSpec> uplink{};  ///< between switches; `link` if left out

    /// The `k` of the fat-tree with this many hosts.
    static std::int64_t k_for(std::int64_t hosts) {
        detail::require_within("hosts", hosts, 2, limits::nodes);
        const auto size = [](std::int64_t k) { return k * k * k / 4; };
        std::int64_t k = 2;
        while (size(k) < hosts) k += 2;
        detail::require(size(k) == hosts, "no fat-tree has {} hosts; the nearest have {} and {}",
                        hosts, size(k - 2), size(k));
        return k;
    }
};

namespace detail {

inline Topology unconnected(std::int64_t hosts, std::int64_t switches, std::int64_t links) {
    require(hosts + switches <= limits::nodes, "{} nodes are more than the limit of {}",
            hosts + switches, limits::nodes);
    require(links <= limits::links, "{} links are more than the limit of {}", links, limits::links);
    Topology topology;
    for (std::int64_t count = 0; count < hosts; ++count) topology.add_host();
    for (std::int64_t count = 0; count < switches; ++count) topology.add_switch();
    return topology;
}

inline void join(Topology& topology, std::int64_t a, std::int64_t b, const LinkSpec& link) {
    topology.connect(static_cast<NodeId>(a), static_cast<NodeId>(b), link);
}

}

inline Topology build(const Star& star) {
    detail::require_within("hosts", star.hosts, 2, limits::nodes);
    Topology topology = detail::unconnected(star.hosts, 1, star.hosts);
    for (std::int64_t host = 0; host < star.hosts; ++host) {
        detail::join(topology, host, star.hosts, star.link);
    }
    return topology;
}

inline Topology build(const LeafSpine& fabric) {
    detail::require_within("leaves", fabric.leaves, 1, limits::nodes);
    detail::require_within("hosts_per_leaf", fabric.hosts_per_leaf, 1, limits::nodes);
    detail::require_within("spines", fabric.spines, 1, limits::nodes);
    const std::int64_t hosts = fabric.leaves * fabric.hosts_per_leaf;
    Topology topology = detail::unconnected(hosts, fabric.leaves + fabric.spines,
                                            hosts + fabric.leaves * fabric.spines);
    for (std::int64_t host = 0; host < hosts; ++host) {
        detail::join(topology, host, hosts + host / fabric.hosts_per_leaf, fabric.link);
    }
    for (std::int64_t leaf = 0; leaf < fabric.leaves; ++leaf) {
        for (std::int64_t spine = 0; spine < fabric.spines; ++spine) {
            detail::join(topology, hosts + leaf, hosts + fabric.leaves + spine,
                         fabric.uplink.value_or(fabric.link));
        }
    }
    return topology;
}

inline Topology build(const FatTree& fabric) {
    detail::require_within("k", fabric.k, 2, limits::nodes);
    detail::require(fabric.k % 2 == 0, "k is {}, but must be even", fabric.k);
    const std::int64_t half = fabric.k / 2;
    const std::int64_t per_tier = fabric.k * half;
    const std::int64_t hosts = per_tier * half;
    const std::int64_t edge = hosts;
    const std::int64_t aggregation = edge + per_tier;
    const std::int64_t core = aggregation + per_tier;
    const LinkSpec uplink = fabric.uplink.value_or(fabric.link);

    Topology topology = detail::unconnected(hosts, 2 * per_tier + half * half, 3 * hosts);
    for (std::int64_t host = 0; host < hosts; ++host) {
        detail::join(topology, host, edge + host / half, fabric.link);
    }
    for (std::int64_t index = 0; index < per_tier; ++index) {
        for (std::int64_t up = 0; up < half; ++up) {
            detail::join(topology, edge + index, aggregation + index / half * half + up, uplink);
        }
    }
    for (std::int64_t index = 0; index < per_tier; ++index) {
        for (std::int64_t up = 0; up < half; ++up) {
            detail::join(topology, aggregation + index, core + index % half * half + up, uplink);
        }
    }
    return topology;
}

}
