#pragma once

#include <cstddef>
#include <rocelab/core/detail/scalar.hpp>
#include <utility>

// What the stepper asks of a scalar, answered for a double. Dual numbers overload `value_of`, and
// vector lanes the rest.
namespace rocelab::inline v1::fluid::detail {

using rocelab::detail::any;
using rocelab::detail::at_least;
using rocelab::detail::at_most;
using rocelab::detail::select;

/// Without its derivatives.
template <class Scalar>
Scalar value_of(const Scalar& x) {
    return x;
}

template <class Scalar>
inline constexpr std::size_t lane_count = 1;

template <class Scalar>
Scalar lane_of(const Scalar& x, std::size_t /*lane*/) {
    return x;
}

template <class Scalar>
void set_lane(Scalar& x, std::size_t /*lane*/, const Scalar& value) {
    x = value;
}

/// Of the lanes in which it holds.
inline int count(bool mask) { return mask ? 1 : 0; }

template <class Action>
void for_each_lane(bool mask, Action action) {
    if (mask) action(std::size_t{0});
}

template <class Scalar>
using ValueOf = decltype(value_of(std::declval<Scalar>()));
template <class Scalar>
using LaneOf = decltype(lane_of(std::declval<Scalar>(), 0));
template <class Scalar>
using MaskOf = decltype(std::declval<Scalar>() < std::declval<Scalar>());

}
