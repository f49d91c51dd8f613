#pragma once

#include <algorithm>
#include <cstdint>
#include <rocelab/core/clock.hpp>
#include <rocelab/packet/detail/ring.hpp>

namespace rocelab::inline v1::packet::detail {

/// The packets past a gap that a selective-repeat receiver keeps. Each missing one is asked for
/// once, when it has had time to turn up; if that fails too, the sender's timeout goes back N.
class ReorderBuffer {
public:
    bool timer_set = false;

    [[nodiscard]] bool has_gap() const { return !deadlines_.empty(); }
    [[nodiscard]] bool has_asked_for(std::int64_t psn) const { return psn < asked_; }

    /// Takes a packet from `expected` on. Returns how many are now in order.
    std::int64_t take(std::int64_t psn, std::int64_t expected, Picoseconds deadline) {
        const auto place = static_cast<std::uint32_t>(psn - expected);
        while (deadlines_.size() <= place) deadlines_.push(deadline);
        deadlines_[place] = never;
        std::int64_t in_order = 0;
        for (; has_gap() && deadlines_[0] == never; ++in_order) deadlines_.pop();
        return in_order;
    }

    /// Calls `ask(psn)` for those that are overdue. Returns when to call again, or `never`.
    Picoseconds ask_for_overdue(Picoseconds now, std::int64_t expected, auto ask) {
        for (asked_ = std::max(asked_, expected); asked_ - expected < deadlines_.size(); ++asked_) {
            const Picoseconds deadline = deadlines_[static_cast<std::uint32_t>(asked_ - expected)];
            if (deadline <= now) {
                ask(asked_);
            } else if (deadline != never) {
                return deadline;
            }
        }
        return never;
    }

private:
    Ring<Picoseconds> deadlines_;  // from the expected packet on; `never` for one that has come
    std::int64_t asked_ = 0;
};

}
