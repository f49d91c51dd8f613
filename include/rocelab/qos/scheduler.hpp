#pragma once

#include <concepts>
#include <cstdint>
#include <rocelab/core/priority.hpp>

namespace rocelab::inline v1 {

/// Shares a port among its priorities. `select` returns a member of `ready`, and `charge` then
/// reports the size of the frame that went. A port asks only while several priorities compete.
template <class T>
concept Scheduler =
    std::copyable<T> && requires(T scheduler, Priorities ready, int priority, std::int64_t bytes) {
        { scheduler.select(ready) } -> std::same_as<int>;
        scheduler.charge(priority, bytes);
    };

/// Strict priorities first, highest first; the others take turns of one frame each.
class RoundRobin {
public:
    explicit RoundRobin(Priorities strict = {}) : strict_(strict) {}

    [[nodiscard]] int select(Priorities ready) const {
        const Priorities urgent = ready & strict_;
        return urgent.empty() ? ready.after(last_) : urgent.highest();
    }

    void charge(int priority, std::int64_t /*bytes*/) {
        if (!strict_.contains(priority)) last_ = priority;
    }

private:
    Priorities strict_;
    int last_ = 0;
};

}
