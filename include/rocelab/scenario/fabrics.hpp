#pragma once

#include <cstdint>
#include <optional>
#include <rocelab/scenario/detail/clos_layout.hpp>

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

/// Pods of leaves and spines under super-spines, which lie in a plane for each spine of a pod.
struct ThreeTier {
    std::int64_t pods = 2;
    std::int64_t leaves_per_pod = 2;
    std::int64_t hosts_per_leaf = 2;
    std::int64_t spines_per_pod = 2;
    std::int64_t super_spines = 2;  ///< in all: a multiple of `spines_per_pod`
    LinkSpec link{};
    std::optional<LinkSpec> uplink{};  ///< between switches; `link` if left out
};

/// The fabric of fewest tiers that connects `gpus`, with a NIC each, from switches of one radix.
struct Clos {
    std::int64_t gpus = 2;
    std::int64_t radix = 64;
    double oversubscription = 1;       ///< of the leaves: ports down for each port up
    std::int64_t gpus_per_server = 1;  ///< several share a scale-up switch
    bool rail_optimised = false;       ///< a leaf takes the n-th GPU of many servers
    LinkSpec link{};
    std::optional<LinkSpec> uplink{};
    LinkSpec scale_up{3600_Gbps, 100_ns};
};

inline Topology build(const Star& star) {
    detail::require_within("hosts", star.hosts, 2, limits::nodes);
    return detail::ClosLayout{.hosts = star.hosts, .hosts_per_leaf = star.hosts}.build(star.link,
                                                                                       {});
}

inline Topology build(const LeafSpine& fabric) {
    detail::require_within("leaves", fabric.leaves, 1, limits::nodes);
    detail::require_within("hosts_per_leaf", fabric.hosts_per_leaf, 1, limits::nodes);
    detail::require_within("spines", fabric.spines, 1, limits::nodes);
    return detail::ClosLayout{.hosts = fabric.leaves * fabric.hosts_per_leaf,
                              .hosts_per_leaf = fabric.hosts_per_leaf,
                              .leaves = fabric.leaves,
                              .spines_per_pod = fabric.spines}
        .build(fabric.link, fabric.uplink);
}

inline Topology build(const ThreeTier& fabric) {
    detail::require_within("pods", fabric.pods, 1, limits::nodes);
    detail::require_within("leaves_per_pod", fabric.leaves_per_pod, 1, limits::nodes);
    detail::require_within("hosts_per_leaf", fabric.hosts_per_leaf, 1, limits::nodes);
    detail::require_within("spines_per_pod", fabric.spines_per_pod, 1, limits::nodes);
    detail::require(fabric.super_spines > 0 && fabric.super_spines % fabric.spines_per_pod == 0,
                    "super_spines is {}, but must be a multiple of spines_per_pod ({}): each spine "
                    "has a plane of its own",
                    fabric.super_spines, fabric.spines_per_pod);
    const std::int64_t leaves = fabric.pods * fabric.leaves_per_pod;
    return detail::ClosLayout{.hosts = leaves * fabric.hosts_per_leaf,
                              .hosts_per_leaf = fabric.hosts_per_leaf,
                              .leaves = leaves,
                              .leaves_per_pod = fabric.leaves_per_pod,
                              .spines_per_pod = fabric.spines_per_pod,
                              .supers_per_plane = fabric.super_spines / fabric.spines_per_pod}
        .build(fabric.link, fabric.uplink);
}

inline Topology build(const FatTree& fabric) {
    detail::require_within("k", fabric.k, 2, limits::nodes);
    detail::require(fabric.k % 2 == 0, "k is {}, but must be even", fabric.k);
    const std::int64_t half = fabric.k / 2;
    return build(ThreeTier{fabric.k, half, half, half, half * half, fabric.link, fabric.uplink});
}

inline Topology build(const Clos& fabric) {
    detail::require_within("gpus", fabric.gpus, 2, limits::nodes);
    detail::require_within("gpus_per_server", fabric.gpus_per_server, 1, 1024);
    detail::require(fabric.gpus % fabric.gpus_per_server == 0, "{} GPUs do not fill servers of {}",
                    fabric.gpus, fabric.gpus_per_server);
    auto layout = detail::ClosLayout::sized(fabric.gpus, fabric.radix, fabric.oversubscription,
                                            fabric.rail_optimised ? fabric.gpus_per_server : 1);
    layout.hosts_per_server = fabric.gpus_per_server;
    return layout.build(fabric.link, fabric.uplink, fabric.scale_up);
}

}
