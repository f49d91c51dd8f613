#pragma once

#include <concepts>
#include <type_traits>

// The fluid faces are templates over a scalar: a double, a dual number or vector lanes. Lanes
// cannot branch apart, and comparing them gives a mask, so the faces decide through these.
namespace rocelab::inline v1::detail {

template <class Mask, class Scalar>
Scalar select(const Mask& mask, const Scalar& yes, const std::type_identity_t<Scalar>& no) {
    if constexpr (std::same_as<Mask, bool>) {
        return mask ? yes : no;
    } else {
        return mask.select(yes, no);
    }
}

template <class Mask>
bool any(const Mask& mask) {
    if constexpr (std::same_as<Mask, bool>) {
        return mask;
    } else {
        return mask.any();
    }
}

/// At the bound, or if `x` is not a number, the result is the bound, and has its derivatives.
template <class Scalar>
Scalar at_least(const Scalar& x, const std::type_identity_t<Scalar>& bound) {
    return select(x > bound, x, bound);
}

template <class Scalar>
Scalar at_most(const Scalar& x, const std::type_identity_t<Scalar>& bound) {
    return select(x < bound, x, bound);
}

}
