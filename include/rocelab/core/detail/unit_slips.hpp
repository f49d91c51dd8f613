#pragma once

#include <compare>
#include <concepts>
#include <rocelab/core/detail/unit_system.hpp>

// Boost.Units answers a sum of bits and bytes with pages of candidates, and a quotient with a value
// that is off by eight. These overloads take such slips, and refuse them in one sentence. Each
// returns the type that was meant, so that no second error follows.
namespace rocelab::inline v1::detail {

template <class A, class B>
concept BitsAndBytes = (std::same_as<A, BitQuantity> && std::same_as<B, ByteQuantity>) ||
                       (std::same_as<A, ByteQuantity> && std::same_as<B, BitQuantity>);

using BitRate = decltype(BitQuantity{} / QuantityOf<boost::units::time_dimension>{});

template <class T>
concept InBits = std::same_as<T, BitQuantity> || std::same_as<T, BitRate>;

/// Takes a number and not the types, whose names would fill the message.
template <auto size>
void refuse_slip() {
    static_assert(size == 0,
                  "bits and bytes do not mix: convert first, with Bits(size) or Bytes(bits)");
}

}

// Argument-dependent lookup searches only here.
namespace boost::units {

template <class A, rocelab::detail::BitsAndBytes<A> B>
A operator+(const A& a, const B& /*b*/) {
    rocelab::detail::refuse_slip<sizeof(A)>();
    return a;
}

template <class A, rocelab::detail::BitsAndBytes<A> B>
A operator-(const A& a, const B& /*b*/) {
    rocelab::detail::refuse_slip<sizeof(A)>();
    return a;
}

template <class A, rocelab::detail::BitsAndBytes<A> B>
bool operator==(const A& /*a*/, const B& /*b*/) {
    rocelab::detail::refuse_slip<sizeof(A)>();
    return false;
}

template <class A, rocelab::detail::BitsAndBytes<A> B>
std::partial_ordering operator<=>(const A& /*a*/, const B& /*b*/) {
    rocelab::detail::refuse_slip<sizeof(A)>();
    return std::partial_ordering::unordered;
}

template <class Unit>
    requires rocelab::detail::InBits<quantity<Unit>> ||
             std::same_as<quantity<Unit>, rocelab::detail::QuantityOf<time_dimension>>
auto operator/(const rocelab::detail::ByteQuantity& size, const quantity<Unit>& divisor) ->
    typename divide_typeof_helper<rocelab::detail::BitQuantity, quantity<Unit>>::type {
    rocelab::detail::refuse_slip<sizeof(divisor)>();
    return rocelab::detail::BitQuantity(size) / divisor;
}

template <class Unit>
    requires rocelab::detail::InBits<quantity<Unit>>
auto operator/(const quantity<Unit>& dividend, const rocelab::detail::ByteQuantity& size) ->
    typename divide_typeof_helper<quantity<Unit>, rocelab::detail::BitQuantity>::type {
    rocelab::detail::refuse_slip<sizeof(dividend)>();
    return dividend / rocelab::detail::BitQuantity(size);
}

}
