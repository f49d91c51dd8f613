#pragma once

#include <array>
#include <rocelab/fluid/detail/bottleneck/scalar_traits.hpp>
#include <vector>

namespace rocelab::inline v1::fluid::detail {

/// One variable over one step, as a function of the share of the step.
template <class Scalar>
struct Cubic {
    std::array<Scalar, 4> powers{};

    /// The slopes are per step.
    static Cubic through(const Scalar& from, const Scalar& slope_from, const Scalar& to,
                         const Scalar& slope_to) {
        const Scalar square = 3.0 * (to - from) - 2.0 * slope_from - slope_to;
        return {{from, slope_from, square, to - from - slope_from - square}};
    }

    template <class Share>
    Scalar operator()(const Share& x) const {
        return powers[0] + x * (powers[1] + x * (powers[2] + x * powers[3]));
    }

    [[nodiscard]] Scalar slope(double x) const {
        return powers[1] + x * (2.0 * powers[2] + 3 * x * powers[3]);
    }

    [[nodiscard]] Cubic<LaneOf<Scalar>> in_lane(std::size_t lane) const {
        return {{lane_of(powers[0], lane), lane_of(powers[1], lane), lane_of(powers[2], lane),
                 lane_of(powers[3], lane)}};
    }

    void set_in_lane(std::size_t lane, const Cubic<LaneOf<Scalar>>& cubic) {
        set_lane(powers[0], lane, cubic.powers[0]);
        set_lane(powers[1], lane, cubic.powers[1]);
        set_lane(powers[2], lane, cubic.powers[2]);
        set_lane(powers[3], lane, cubic.powers[3]);
    }
};

/// The solution over one step.
template <class Scalar>
struct Segment {
    ValueOf<Scalar> start = 0.0;
    ValueOf<Scalar> length = 1.0;
    std::vector<Cubic<Scalar>> variables;

    [[nodiscard]] ValueOf<Scalar> end() const { return start + length; }
    /// A time past the end gives more than 1, at which the cubics extrapolate.
    [[nodiscard]] Scalar share(const Scalar& time) const { return (time - start) / length; }

    /// Copies `lanes` of as many variables as this has.
    void take(const Segment& other, const MaskOf<Scalar>& lanes) {
        start = select(lanes, other.start, start);
        length = select(lanes, other.length, length);
        for (std::size_t i = 0; i < variables.size(); ++i) {
            for (std::size_t n = 0; n < variables[i].powers.size(); ++n)
                variables[i].powers[n] =
                    select(lanes, other.variables[i].powers[n], variables[i].powers[n]);
        }
    }
};

}
