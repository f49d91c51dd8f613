#pragma once

#include <array>
#include <cmath>
#include <rocelab/core/detail/fmt.hpp>
#include <rocelab/core/detail/unit_slips.hpp>
#include <span>
#include <string>
#include <string_view>

namespace rocelab::inline v1 {

using Time = detail::QuantityOf<boost::units::time_dimension>;
using Length = detail::QuantityOf<boost::units::length_dimension>;
using Bits = detail::BitQuantity;
using Rate = decltype(Bits{} / Time{});
/// Converts to and from `Bits` only when asked: `Bytes(rate * time)`, `Bits(size) / rate`.
using Bytes = detail::ByteQuantity;

inline namespace literals {

// Sub-units divide, because 55 / 1e6 is the nearest double to 55 us and 55 * 1e-6 is not.
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be put in brackets
#define ROCELAB_LITERAL(name, Quantity, times, per)                                 \
    constexpr Quantity operator""##name(long double number) {                       \
        return Quantity::from_value(static_cast<double>(number) * (times) / (per)); \
    }                                                                               \
    constexpr Quantity operator""##name(unsigned long long number) {                \
        return Quantity::from_value(static_cast<double>(number) * (times) / (per)); \
    }
// NOLINTEND(bugprone-macro-parentheses)

ROCELAB_LITERAL(_ps, Time, 1, 1e12)
ROCELAB_LITERAL(_ns, Time, 1, 1e9)
ROCELAB_LITERAL(_us, Time, 1, 1e6)
ROCELAB_LITERAL(_ms, Time, 1, 1e3)
ROCELAB_LITERAL(_s, Time, 1, 1)
ROCELAB_LITERAL(_m, Length, 1, 1)
ROCELAB_LITERAL(_km, Length, 1e3, 1)
ROCELAB_LITERAL(_bit, Bits, 1, 1)
ROCELAB_LITERAL(_B, Bytes, 1, 1)
ROCELAB_LITERAL(_KB, Bytes, 1e3, 1)
ROCELAB_LITERAL(_MB, Bytes, 1e6, 1)
ROCELAB_LITERAL(_GB, Bytes, 1e9, 1)
ROCELAB_LITERAL(_KiB, Bytes, 0x1p10, 1)
ROCELAB_LITERAL(_MiB, Bytes, 0x1p20, 1)
ROCELAB_LITERAL(_GiB, Bytes, 0x1p30, 1)
ROCELAB_LITERAL(_bps, Rate, 1, 1)
ROCELAB_LITERAL(_Mbps, Rate, 1e6, 1)
ROCELAB_LITERAL(_Gbps, Rate, 1e9, 1)
ROCELAB_LITERAL(_Tbps, Rate, 1e12, 1)

#undef ROCELAB_LITERAL

}

namespace detail {

struct UnitName {
    std::string_view symbol;
    double size;
};

/// The units that a quantity prints in, largest first.
template <class Quantity>
inline constexpr bool printed_units = false;
template <>
inline constexpr auto printed_units<Time> =
    std::to_array<UnitName>({{"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"ns", 1e-9}});
template <>
inline constexpr auto printed_units<Length> = std::to_array<UnitName>({{"km", 1e3}, {"m", 1}});
template <>
inline constexpr auto printed_units<Bits> = std::to_array<UnitName>({{"bit", 1}});
template <>
inline constexpr auto printed_units<Bytes> =
    std::to_array<UnitName>({{"TB", 1e12}, {"GB", 1e9}, {"MB", 1e6}, {"KB", 1e3}, {"B", 1}});
template <>
inline constexpr auto printed_units<Rate> = std::to_array<UnitName>(
    {{"Tbps", 1e12}, {"Gbps", 1e9}, {"Mbps", 1e6}, {"Kbps", 1e3}, {"bps", 1}});

inline constexpr auto binary_units =
    std::to_array<UnitName>({{"GiB", 0x1p30}, {"MiB", 0x1p20}, {"KiB", 0x1p10}});

template <class Quantity>
std::span<const UnitName> units_for(double value) {
    if constexpr (std::is_same_v<Quantity, Bytes>) {
        if (std::fmod(value, 1024) == 0 && std::fmod(value, 1000) != 0) return binary_units;
    }
    return printed_units<Quantity>;
}

/// Prints text that `parse` reads back. The precision counts significant digits: `{:.3}`.
template <class Quantity>
class QuantityFormatter {
public:
    constexpr auto parse(fmt::format_parse_context& context) {
        const auto* at = context.begin();
        if (at != context.end() && *at == '.') {
            digits_ = 0;
            for (++at; at != context.end() && *at >= '0' && *at <= '9'; ++at) {
                digits_ = digits_ * 10 + (*at - '0');
            }
        }
        return at;
    }

    template <class Context>
    auto format(const Quantity& quantity, Context& context) const {
        const double value = quantity.value();
        const auto units = units_for<Quantity>(value);
        const UnitName* unit = &units.back();
        for (const UnitName& candidate : units) {
            if (std::abs(value) < candidate.size) continue;
            unit = &candidate;
            break;
        }
        return fmt::format_to(context.out(), "{:.{}g}{}", value / unit->size, digits_,
                              unit->symbol);
    }

private:
    int digits_ = 13;
};

}
}

template <>
struct fmt::formatter<rocelab::Time> : rocelab::detail::QuantityFormatter<rocelab::Time> {};
template <>
struct fmt::formatter<rocelab::Length> : rocelab::detail::QuantityFormatter<rocelab::Length> {};
template <>
struct fmt::formatter<rocelab::Bits> : rocelab::detail::QuantityFormatter<rocelab::Bits> {};
template <>
struct fmt::formatter<rocelab::Bytes> : rocelab::detail::QuantityFormatter<rocelab::Bytes> {};
template <>
struct fmt::formatter<rocelab::Rate> : rocelab::detail::QuantityFormatter<rocelab::Rate> {};
