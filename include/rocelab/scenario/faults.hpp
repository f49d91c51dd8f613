#pragma once

#include <optional>
#include <rocelab/core/priority.hpp>
#include <rocelab/scenario/topology.hpp>
#include <variant>

namespace rocelab::inline v1 {

/// A stuck receiver. The host stops taking a priority's packets and keeps its ports paused. It has
/// headroom for what was in flight, and drops whatever comes beyond that.
struct PauseStorm {
    NodeId host = 0;
    int priority = 3;
    Time start{};
    std::optional<Time> duration{};  ///< for ever if left out

    void check(const Topology& topology) const {
        topology.require_host("host", host);
        detail::require_priority("priority", priority);
        detail::require_within("start", start, 0_s, limits::time);
        if (duration) detail::require_within("duration", *duration, 1_ns, limits::time);
    }
};

/// The links between two nodes carry nothing, in either direction.
struct LinkDown {
    NodeId a = 0;
    NodeId b = 0;
    Time start{};
    std::optional<Time> duration{};       ///< for ever if left out
    std::optional<std::uint32_t> port{};  ///< of `a`, to pick one of parallel links

    void check(const Topology& topology) const {
        detail::require_within("a", a, 0, topology.nodes() - 1);
        detail::require_within("start", start, 0_s, limits::time);
        if (duration) detail::require_within("duration", *duration, 1_ns, limits::time);
    }
};

/// A link that goes down `count` times, and is `up` in between.
struct LinkFlap {
    NodeId a = 0;
    NodeId b = 0;
    Time start{};
    Time down = 10_ms;
    Time up = 100_ms;
    std::int64_t count = 1;
    std::optional<std::uint32_t> port{};  ///< of `a`, to pick one of parallel links

    void check(const Topology& topology) const {
        detail::require_within("a", a, 0, topology.nodes() - 1);
        detail::require_within("start", start, 0_s, limits::time);
        detail::require_within("down", down, 1_ns, limits::time);
        detail::require_within("up", up, 1_ns, limits::time);
        detail::require_within("count", count, 1, limits::outages);
        detail::require_within("the time of all flaps", static_cast<double>(count) * (down + up),
                               0_s, limits::time);
    }
};

/// All links of a switch go down. Its queues drain into them.
struct SwitchRestart {
    NodeId node = 0;
    Time start{};
    std::optional<Time> duration{};  ///< it never comes back if left out

    void check(const Topology& topology) const {
        detail::require(node < topology.nodes() && topology.is_switch(node),
                        "node {} is not a switch", node);
        detail::require_within("start", start, 0_s, limits::time);
        if (duration) detail::require_within("duration", *duration, 1_ns, limits::time);
    }
};

using Fault = std::variant<PauseStorm, LinkDown, LinkFlap, SwitchRestart>;

}
