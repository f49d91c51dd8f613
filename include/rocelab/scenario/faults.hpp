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

using Fault = std::variant<PauseStorm>;

}
