#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <rocelab/fluid/detail/bottleneck/scalar_traits.hpp>
#include <utility>

// Doubles side by side, on the vector extensions of GCC and Clang. Nothing here names an
// instruction set: the function into which it is inlined decides that. Bare vectors are passed only
// by reference, because how they are passed by value depends on the set.
namespace rocelab::inline v1::fluid::detail {

struct Vectors256 {
    using Doubles [[gnu::vector_size(32)]] = double;
    using Words [[gnu::vector_size(32)]] = std::uint64_t;
};

struct Vectors512 {
    using Doubles [[gnu::vector_size(64)]] = double;
    using Words [[gnu::vector_size(64)]] = std::uint64_t;
};

/// `R` counts the registers from 0. There are several, since a step is a long chain of dependent
/// operations, in which one would mostly wait.
template <class Vector, std::size_t... R>
struct alignas(sizeof(Vector)) Registers {  // NOLINT(*-special-member-functions)
    static constexpr std::size_t width = sizeof(Vector) / sizeof(double);
    template <std::size_t>
    using Each = const Vector&;

    // As a template's argument, a vector could lose its size.
    Vector r[sizeof...(R)]{};  // NOLINT(*-c-arrays)

    Registers() = default;
    Registers(Each<R>... vectors) : r{vectors...} {}
    // GCC makes the default copies in narrow pieces, on which the wide loads that follow stall.
    Registers(const Registers& other) : r{other.r[R]...} {}
    Registers& operator=(const Registers& other) {  // NOLINT(*-self-assignment, cert-oop54-cpp)
        ((r[R] = other.r[R]), ...);
        return *this;
    }
};

/// All bits are set in the lanes where it holds.
template <class Vectors, std::size_t... R>
struct LaneMask : Registers<typename Vectors::Words, R...> {
    using Words = Vectors::Words;
    using Registers<Words, R...>::Registers;

    friend LaneMask operator!(const LaneMask& a) { return {~a.r[R]...}; }
    friend LaneMask operator&&(const LaneMask& a, const LaneMask& b) {
        return {(a.r[R] & b.r[R])...};
    }
    friend LaneMask operator||(const LaneMask& a, const LaneMask& b) {
        return {(a.r[R] | b.r[R])...};
    }
    friend LaneMask operator!=(const LaneMask& a, const LaneMask& b) {
        return {(a.r[R] ^ b.r[R])...};
    }
    friend LaneMask operator==(const LaneMask& a, const LaneMask& b) { return !(a != b); }

    template <class Numbers>
    [[nodiscard]] Numbers select(const Numbers& yes, const Numbers& no) const {
        return Numbers::from_bits((Words(yes.r[R]) & this->r[R]) |
                                  (Words(no.r[R]) & ~this->r[R])...);
    }

    [[nodiscard]] bool any() const { return union_of((this->r[R] | ...), elements) != 0; }

    friend int count(const LaneMask& mask) { return std::popcount(mask.bits(elements)); }

    template <class Action>
    friend void for_each_lane(const LaneMask& mask, Action action) {
        for (std::uint64_t left = mask.bits(elements); left != 0; left &= left - 1)
            action(static_cast<std::size_t>(std::countr_zero(left)));
    }

private:
    static constexpr std::make_index_sequence<LaneMask::width> elements{};

    template <std::size_t... Element>
    static std::uint64_t union_of(const Words& words, std::index_sequence<Element...> /*all*/) {
        return (words[Element] | ...);
    }

    /// One for each lane.
    template <std::size_t... Element>
    [[nodiscard]] std::uint64_t bits(std::index_sequence<Element...> all) const {
        constexpr Words places{(1U << Element)...};
        return union_of(((this->r[R] & (places << (R * all.size()))) | ...), all);
    }
};

template <class Vectors, std::size_t... R>
struct Lanes : Registers<typename Vectors::Doubles, R...> {
    using Doubles = Vectors::Doubles;
    using Words = Vectors::Words;
    using Mask = LaneMask<Vectors, R...>;
    using Registers<Doubles, R...>::Registers;

    Lanes() = default;
    // Without a real addition, GCC would store the elements one by one before it inlines this.
    Lanes(double each) : Lanes((void(R), each + Doubles{})...) {}
    static Lanes from_bits(const auto&... words) { return {Doubles(words)...}; }

    friend double lane_of(const Lanes& x, std::size_t lane) {
        double value = 0;
        std::memcpy(&value, reinterpret_cast<const std::byte*>(x.r) + lane * sizeof value,
                    sizeof value);
        return value;
    }
    friend void set_lane(Lanes& x, std::size_t lane, double value) {
        std::memcpy(reinterpret_cast<std::byte*>(x.r) + lane * sizeof value, &value, sizeof value);
    }

    friend Lanes operator-(const Lanes& a) { return {-a.r[R]...}; }
    friend Lanes operator+(const Lanes& a, const Lanes& b) { return {(a.r[R] + b.r[R])...}; }
    friend Lanes operator-(const Lanes& a, const Lanes& b) { return {(a.r[R] - b.r[R])...}; }
    friend Lanes operator*(const Lanes& a, const Lanes& b) { return {(a.r[R] * b.r[R])...}; }
    friend Lanes operator/(const Lanes& a, const Lanes& b) { return {(a.r[R] / b.r[R])...}; }

    friend Mask operator<(const Lanes& a, const Lanes& b) { return {Words(a.r[R] < b.r[R])...}; }
    friend Mask operator<=(const Lanes& a, const Lanes& b) { return {Words(a.r[R] <= b.r[R])...}; }
    friend Mask operator!=(const Lanes& a, const Lanes& b) { return {Words(a.r[R] != b.r[R])...}; }
    friend Mask operator>(const Lanes& a, const Lanes& b) { return b < a; }

    // These compile to less than a mask and a selection do.
    friend Lanes at_least(const Lanes& x, const Lanes& bound) {
        return {(x.r[R] > bound.r[R] ? x.r[R] : bound.r[R])...};
    }
    friend Lanes at_most(const Lanes& x, const Lanes& bound) {
        return {(x.r[R] < bound.r[R] ? x.r[R] : bound.r[R])...};
    }

    // These take each number as an unsigned integer.
    [[nodiscard]] Lanes bits_masked(std::uint64_t kept) const {
        return from_bits(Words(this->r[R]) & kept...);
    }
    [[nodiscard]] Lanes bits_plus(std::uint64_t added) const {
        return from_bits(Words(this->r[R]) + added...);
    }
    [[nodiscard]] Lanes bits_left(unsigned places) const {
        return from_bits(Words(this->r[R]) << places...);
    }
    [[nodiscard]] Lanes bits_right(unsigned places) const {
        return from_bits(Words(this->r[R]) >> places...);
    }
};

template <class Vectors, std::size_t... R>
inline constexpr std::size_t lane_count<Lanes<Vectors, R...>> =
    sizeof...(R) * Lanes<Vectors, R...>::width;

using Lanes256 = Lanes<Vectors256, 0, 1>;
using Lanes512 = Lanes<Vectors512, 0, 1>;

}
