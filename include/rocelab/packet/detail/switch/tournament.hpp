#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <rocelab/packet/detail/engine/timer_heap.hpp>
#include <span>
#include <vector>

namespace rocelab::inline v1::packet::detail {

/// A time for each port, and the earliest of them; the lower port wins a tie. Unlike a heap, it
/// updates in a fixed number of steps, with no branch to mispredict.
///
/// A time and its port share a word, so times count from an origin that moves on with them. None
/// may be over 2^63 / ports picoseconds before the latest, which for a million ports is 8 seconds.
class Tournament {
public:
    explicit Tournament(std::size_t ports)
        : leaves_(std::bit_ceil(std::max<std::size_t>(ports, 4))),
          port_bits_(std::countr_zero(leaves_)),
          keys_(2 * leaves_, idle) {}

    [[nodiscard]] Timer first() const { return first_; }
    [[nodiscard]] bool has_time(std::uint32_t port) const { return keys_[leaves_ + port] != idle; }
    [[nodiscard]] std::span<const std::uint64_t> memory() const { return keys_; }

    void set(std::uint32_t port, Picoseconds time) {
        const bool is_idle = time == never;
        if (since_origin(is_idle ? origin_ : time) >= idle >> port_bits_) [[unlikely]]
            move_origin(time);
        std::uint64_t best = is_idle ? idle : since_origin(time) << port_bits_ | port;
        std::uint64_t* const keys = keys_.data();
        std::size_t node = leaves_ + port;
        for (; node > 1; node /= 2) {
            keys[node] = best;
            best = std::min(best, keys[node ^ 1]);
        }
        first_ = {best == idle ? never : origin_ + Picoseconds(best >> port_bits_),
                  static_cast<std::uint32_t>(best & (leaves_ - 1))};
    }

private:
    static constexpr std::uint64_t idle = ~std::uint64_t{0};

    [[nodiscard]] std::uint64_t since_origin(Picoseconds time) const {
        return static_cast<std::uint64_t>((time - origin_).count());
    }

    /// Puts `time` in the middle of those that a key can hold.
    [[gnu::noinline]] void move_origin(Picoseconds time) {
        const Picoseconds origin = time - Picoseconds(idle >> (port_bits_ + 1));
        for (std::uint64_t& key : keys_) {
            if (key != idle) key -= since_origin(origin) << port_bits_;
        }
        origin_ = origin;
    }

    Timer first_{never, 0};
    Picoseconds origin_{};
    std::size_t leaves_;
    int port_bits_;
    std::vector<std::uint64_t> keys_;  // a binary tree, from place 2 on
};

}
