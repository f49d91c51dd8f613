#pragma once

#include <cstdint>
#include <functional>
#include <queue>
#include <rocelab/core/clock.hpp>
#include <vector>

namespace rocelab::inline v1::fluid::detail {

/// Something that happens to a job, at its own time and not on the grid of steps.
struct Event {
    enum class Kind : std::uint8_t {
        timer,      ///< of the `JobRunner`
        nic,        ///< a coasting NIC may have sent a message
        delivered,  ///< a flow's receiver has `messages`
        drained     ///< and its sender has the ACK for them
    };

    Picoseconds time{};
    Kind kind{};
    std::uint32_t subject = 0;
    std::int64_t messages = 0;

    bool operator>(const Event& other) const { return time > other.time; }
};

/// Events in time order.
class Agenda {
public:
    [[nodiscard]] Picoseconds next() const { return heap_.empty() ? never : heap_.top().time; }

    void push(const Event& event) { heap_.push(event); }

    Event pop() {
        const Event event = heap_.top();
        heap_.pop();
        return event;
    }

private:
    std::priority_queue<Event, std::vector<Event>, std::greater<>> heap_;
};

}
