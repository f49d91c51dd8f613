#pragma once

#include <cmath>
#include <cstdint>
#include <rocelab/core/clock.hpp>

namespace rocelab::inline v1 {

namespace detail {

/// ns-3 floors a binary fraction that lies just under the true time, so a frame that takes a whole
/// number of nanoseconds loses one too. `time` is the true time, rounded up.
constexpr Picoseconds cut_like_ns3(Picoseconds time) {
    return Picoseconds(static_cast<std::uint64_t>(time.count() - 1) / 1000 * 1000);
}

}

/// Turns frame sizes into time on one link. The fraction of a picosecond is carried from frame to
/// frame, so that N frames take N x size / rate at any speed.
class Serialiser {
public:
    explicit Serialiser(Rate speed, bool whole_nanoseconds = false)
        : whole_nanoseconds_(whole_nanoseconds) {
        detail::require_within("speed", speed, detail::slowest_rate, detail::fastest_rate);
        const double exact = std::ldexp(8e12, fraction_bits) / speed.value();
        // Either rounding keeps the result on the right side of a whole tick.
        per_byte_ = static_cast<std::uint64_t>(whole_nanoseconds ? exact : std::ceil(exact));
    }

    /// `bytes` includes the inter-frame gap, and is from 1 to 65,535.
    Picoseconds send(std::int64_t bytes) {
        const std::uint64_t time = static_cast<std::uint64_t>(bytes) * per_byte_ + carry_;
        if (whole_nanoseconds_) {
            return detail::cut_like_ns3(Picoseconds(((time - 1) >> fraction_bits) + 1));
        }
        carry_ = static_cast<std::uint32_t>(time & fraction_mask);
        return Picoseconds(time >> fraction_bits);
    }

private:
    static constexpr int fraction_bits = 24;
    static constexpr std::uint64_t fraction_mask = (1U << fraction_bits) - 1;

    std::uint64_t per_byte_ = 0;
    std::uint32_t carry_ = 0;
    bool whole_nanoseconds_;
};

}
