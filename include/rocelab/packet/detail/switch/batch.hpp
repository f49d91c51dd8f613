#pragma once

#include <cstdint>
#include <rocelab/packet/detail/engine/packet.hpp>
#include <span>

namespace rocelab::inline v1::packet::detail {

/// What a switch learns of a visit's arrivals in one pass, so that its ports need make none.
struct Batch {
    std::int64_t bytes = 0;
    std::int64_t frame_limit = 0;  ///< no frame is longer
    int priority = 0;              ///< of the first
    bool has_other_priorities = false;
    bool has_pause_frame = false;

    /// There is at least one.
    explicit Batch(std::span<const Packet> arrivals) : priority(arrivals.front().priority()) {
        const Packet first = arrivals.front();
        Packet differences;
        for (const Packet packet : arrivals) {
            bytes += packet.bytes();
            differences.gather_differences(packet, first);
        }
        frame_limit = first.bytes() | differences.bytes();
        has_other_priorities = differences.priority() != 0;
        has_pause_frame = (first.pause_bit() | differences.pause_bit()) != 0;
    }
};

}
