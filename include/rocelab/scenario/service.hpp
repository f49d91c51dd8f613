#pragma once

#include <optional>
#include <rocelab/core/priority.hpp>
#include <rocelab/scenario/limits.hpp>

namespace rocelab::inline v1 {

/// How a flow's packets are classed and cut.
struct Service {
    int priority = 3;
    std::optional<int> dscp{};   ///< replaces `priority`: each end maps it by its own table
    std::optional<Bytes> mtu{};  ///< the NIC's if left out

    void check() const {
        detail::require_priority("priority", priority);
        if (dscp) detail::require_within("dscp", *dscp, 0, 63);
        if (mtu) detail::require_whole_bytes("mtu", *mtu, 1_B, limits::mtu);
    }
};

}
