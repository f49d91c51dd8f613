#pragma once

#include <algorithm>
#include <optional>
#include <rocelab/buffer/shared_buffer.hpp>
#include <span>

namespace rocelab::inline v1 {

/// Where a switch's buffer goes, and what that leaves for ECN.
struct BufferBudget {
    Bytes size;
    Bytes reserves;
    Bytes headroom;         ///< set aside: all private headroom, or the shared headroom pool
    Bytes headroom_wanted;  ///< if every lossless priority of every port paused at once
    Bytes shared;           ///< negative if the buffer is too small
    /// What one ingress may hold before it is paused, on a switch that is otherwise idle. A Kmin
    /// above this marks only when several ingress ports feed the queue.
    Bytes pause_threshold;
    /// The highest ECN threshold at which, whatever the traffic, some queue marks before any port
    /// is paused: one ingress fills every queue to just under it (Zhu et al., SIGCOMM 2015).
    Bytes highest_ecn_threshold;
};

inline BufferBudget budget(const SharedBuffer::Params& params,
                           std::span<const SharedBuffer::Port> ports) {
    params.check();
    detail::require(!ports.empty(), "a budget needs at least one port");
    BufferBudget result{};
    double alpha = ports.front().alpha;
    double groups = 0;
    for (const SharedBuffer::Port& port : ports) {
        port.check();
        const double shares = detail::buffer_shares(params, port);
        result.reserves += shares * params.reserve;
        result.headroom_wanted += shares * port.headroom;
        groups += shares;
        alpha = std::min(alpha, port.alpha);
    }
    result.size = params.size;
    result.headroom = params.shared_headroom.value_or(result.headroom_wanted);
    result.shared = params.size - SharedBuffer::set_aside(params, ports);

    const Bytes pool = std::max(result.shared, 0_B);
    const auto count = static_cast<double>(ports.size());
    if (params.static_threshold) {
        result.pause_threshold = params.reserve + std::min(*params.static_threshold, pool);
        result.highest_ecn_threshold =
            std::min(*params.static_threshold / count, pool / std::max(groups, 1.0));
    } else {
        result.pause_threshold = params.reserve + alpha / (1 + alpha) * pool;
        result.highest_ecn_threshold = alpha / (count + alpha * groups) * pool;
    }
    return result;
}

}
