#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <rocelab/core/error.hpp>

namespace rocelab::inline v1 {

inline constexpr int priority_count = 8;

namespace detail {

inline void require_priority(std::string_view name, int priority) {
    require_within(name, priority, 0, priority_count - 1);
}

}

/// A set of the eight 802.1p priorities, laid out as in a PFC frame: bit n is priority n.
class Priorities {
public:
    constexpr Priorities() = default;
    constexpr Priorities(std::initializer_list<int> priorities) {
        for (const int priority : priorities) {
            if (priority < 0 || priority >= priority_count) {
                detail::require_priority("a priority", priority);
            }
            insert(priority);
        }
    }

    static constexpr Priorities from_bits(unsigned bits) {
        Priorities set;
        set.bits_ = static_cast<Bits>(bits & 0xff);
        return set;
    }
    static constexpr Priorities all() { return from_bits(0xff); }

    [[nodiscard]] constexpr unsigned bits() const { return bits_; }
    [[nodiscard]] constexpr bool empty() const { return bits_ == 0; }
    [[nodiscard]] constexpr int size() const { return std::popcount(bits()); }
    [[nodiscard]] constexpr bool several() const { return (bits() & (bits() - 1)) != 0; }
    [[nodiscard]] constexpr bool contains(int priority) const {
        return ((bits() >> priority) & 1U) != 0;
    }
    /// The set must not be empty, here and in `highest` and `after`.
    [[nodiscard]] constexpr int lowest() const { return std::countr_zero(bits()); }
    [[nodiscard]] constexpr int highest() const { return 31 - std::countl_zero(bits()); }
    /// The next member above `priority`, wrapping round.
    [[nodiscard]] constexpr int after(int priority) const {
        const unsigned above = bits() & (0xfeU << priority);
        return std::countr_zero(above != 0 ? above : bits());
    }

    constexpr void insert(int priority) { *this = from_bits(bits() | (1U << priority)); }
    constexpr void erase(int priority) { *this = from_bits(bits() & ~(1U << priority)); }

    friend constexpr Priorities operator|(Priorities a, Priorities b) {
        return from_bits(a.bits() | b.bits());
    }
    friend constexpr Priorities operator&(Priorities a, Priorities b) {
        return from_bits(a.bits() & b.bits());
    }
    friend constexpr Priorities operator-(Priorities a, Priorities b) {
        return from_bits(a.bits() & ~b.bits());
    }
    friend constexpr bool operator==(Priorities, Priorities) = default;

    /// Visits the members in ascending order.
    class Iterator {
    public:
        constexpr explicit Iterator(unsigned rest) : rest_(rest) {}
        constexpr int operator*() const { return std::countr_zero(rest_); }
        constexpr Iterator& operator++() {
            rest_ &= rest_ - 1;
            return *this;
        }
        constexpr bool operator==(const Iterator&) const = default;

    private:
        unsigned rest_;
    };
    [[nodiscard]] constexpr Iterator begin() const { return Iterator(bits_); }
    [[nodiscard]] static constexpr Iterator end() { return Iterator(0); }

private:
    // Not a byte: a store through a character type may alias anything, and costs reloads.
    using Bits = std::uint16_t;
    Bits bits_ = 0;
};

}
