#pragma once

#include <array>
#include <cstdint>
#include <rocelab/qos/scheduler.hpp>

namespace rocelab::inline v1 {

/// From DSCP to priority, which SONiC calls the traffic class. Starts as the DSCP's top three bits.
class DscpMap {
public:
    static constexpr int size = 64;

    constexpr DscpMap() {
        for (std::size_t dscp = 0; dscp < size; ++dscp)
            priorities_[dscp] = static_cast<std::uint8_t>(dscp / 8);
    }

    void set(int dscp, int priority) {
        detail::require_priority("priority", priority);
        priorities_[index_of(dscp)] = static_cast<std::uint8_t>(priority);
    }
    [[nodiscard]] int priority(int dscp) const { return priorities_[index_of(dscp)]; }

    bool operator==(const DscpMap&) const = default;

private:
    static std::size_t index_of(int dscp) {
        detail::require_within("dscp", dscp, 0, size - 1);
        return static_cast<std::size_t>(dscp);
    }

    std::array<std::uint8_t, size> priorities_{};
};

/// From priority to egress queue. Starts with a queue for each priority, of the same number.
class QueueMap {
public:
    void set(int priority, int queue) {
        detail::require_priority("priority", priority);
        detail::require_priority("queue", queue);
        nibbles_ ^= static_cast<std::uint32_t>(queue ^ this->queue(priority)) << (4 * priority);
    }
    [[nodiscard]] constexpr int queue(int priority) const {
        return static_cast<int>((nibbles_ >> (4 * priority)) & 7U);
    }

    [[nodiscard]] constexpr Queues queues(Priorities priorities) const {
        Queues found;
        for (const int priority : priorities) found.insert(queue(priority));
        return found;
    }

    [[nodiscard]] constexpr Priorities priorities(int in_queue) const {
        Priorities found;
        for (const int priority : Priorities::all()) {
            if (queue(priority) == in_queue) found.insert(priority);
        }
        return found;
    }

    bool operator==(const QueueMap&) const = default;

private:
    std::uint32_t nibbles_ = 0x76543210;
};

}
