#pragma once

#include <concepts>
#include <cstdint>
#include <rocelab/core/clock.hpp>
#include <rocelab/core/random.hpp>

namespace rocelab::inline v1 {

/// Decides which frames one direction of a link loses. It sees every frame, in order.
/// Optional: `counts(until)`, with the codewords `corrected` and `uncorrectable` for the results.
template <class T>
concept LinkErrors =
    std::copyable<T> && requires(T errors, Picoseconds now, std::int64_t bytes, Random& random) {
        { errors.loses(now, bytes, random) } -> std::same_as<bool>;
    };

/// Loses each frame with one probability, whatever its size.
class RandomLoss {
public:
    explicit RandomLoss(double probability) : probability_(probability) {
        detail::require_within("loss", probability, 0, 1);
    }

    bool loses(Picoseconds /*now*/, std::int64_t /*bytes*/, Random& random) const {
        return probability_ > 0 && random.uniform() < probability_;
    }

    [[nodiscard]] double probability() const { return probability_; }

private:
    double probability_;
};

}
