#pragma once

#include <concepts>
#include <cstdint>
#include <rocelab/core/priority.hpp>

namespace rocelab::inline v1 {

/// A set of a port's eight egress queues, which IEEE 802.1Q calls traffic classes.
using Queues = Priorities;

/// Shares a port among its queues. `select` returns a member of `ready`, and `charge` then reports
/// the link time, in bytes, of the frame that went. A port asks only while several queues compete.
template <class T>
concept Scheduler =
    std::copyable<T> && requires(T scheduler, Queues ready, int queue, std::int64_t bytes) {
        { scheduler.select(ready) } -> std::same_as<int>;
        scheduler.charge(queue, bytes);
    };

}
