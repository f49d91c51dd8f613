#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <rocelab/core/error.hpp>
#include <rocelab/core/units.hpp>
#include <string>
#include <string_view>

namespace rocelab::inline v1 {
namespace detail {

inline std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return lower;
}

inline std::string_view trimmed(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const auto first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

/// Takes the finite number that `text` starts with off its front.
inline std::optional<double> take_number(std::string_view& text) {
    if (text.starts_with('+')) text.remove_prefix(1);
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || !std::isfinite(number)) return std::nullopt;
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    return number;
}

inline std::optional<double> size_of_unit(std::span<const UnitName> units, std::string_view name) {
    const auto found = std::ranges::find(units, lower_case(name), &UnitName::symbol);
    return found == units.end() ? std::nullopt : std::optional(found->size);
}

/// Takes a prefix such as G or Mi off the front of `unit`, and returns its factor.
inline double take_prefix(std::string_view& unit) {
    constexpr std::string_view prefixes = "kmgtp";
    const std::string lower = lower_case(unit);
    const auto place = lower.empty() ? std::string_view::npos : prefixes.find(lower[0]);
    if (place == std::string_view::npos) return 1;
    const bool binary = lower.size() > 1 && lower[1] == 'i';
    unit.remove_prefix(binary ? 2 : 1);
    return std::pow(binary ? 1024.0 : 1000.0, static_cast<double>(place + 1));
}

template <class Quantity>
struct Spelling;

template <>
struct Spelling<Time> {
    static constexpr std::string_view expected = "a time, such as 55us (ps, ns, us, ms, s, min, h)";

    static std::optional<double> scale(double number, std::string_view unit) {
        constexpr auto per_second = std::to_array<UnitName>({{"ps", 1e12},
                                                             {"ns", 1e9},
                                                             {"nsec", 1e9},
                                                             {"us", 1e6},
                                                             {"usec", 1e6},
                                                             {"\xc2\xb5s", 1e6},
                                                             {"\xce\xbcs", 1e6},
                                                             {"ms", 1e3},
                                                             {"msec", 1e3},
                                                             {"s", 1},
                                                             {"sec", 1},
                                                             {"min", 1.0 / 60},
                                                             {"h", 1.0 / 3600}});
        const auto count = size_of_unit(per_second, unit);
        return count ? std::optional(number / *count) : std::nullopt;
    }
};

template <>
struct Spelling<Length> {
    static constexpr std::string_view expected = "a length, such as 100m (cm, m, km)";

    static std::optional<double> scale(double number, std::string_view unit) {
        constexpr auto metres = std::to_array<UnitName>({{"cm", 0.01}, {"m", 1}, {"km", 1e3}});
        const auto size = size_of_unit(metres, unit);
        return size ? std::optional(number * *size) : std::nullopt;
    }
};

template <>
struct Spelling<Bytes> {
    static constexpr std::string_view expected =
        "a size in bytes, such as 4096B, 5KB or 32MiB (a small b would mean bits)";

    static std::optional<double> scale(double number, std::string_view unit) {
        const double factor = take_prefix(unit);
        const std::string lower = lower_case(unit);
        if (unit == "B" || lower == "byte" || lower == "bytes") return number * factor;
        return std::nullopt;
    }
};

template <>
struct Spelling<Rate> {
    static constexpr std::string_view expected =
        "a rate, such as 400G, 400Gbps or 40Mb/s (b is bits, and B is bytes as in 50GB/s)";

    static std::optional<double> scale(double number, std::string_view unit) {
        const double factor = take_prefix(unit);
        const std::string lower = lower_case(unit);
        if (unit == "B/s" || unit == "Bps") return number * factor * 8;
        const bool bits = lower == "bit/s" || lower == "bits/s" ||
                          (unit.starts_with('b') && (lower == "bps" || lower == "b/s"));
        // Ethernet speeds go by 400G and 400GbE.
        if (bits || (factor > 1 && (unit.empty() || lower == "be"))) return number * factor;
        return std::nullopt;
    }
};

}

/// Reads a `Time`, `Length`, `Bytes` or `Rate` from text such as `55us`, `100 m`, `5KB` or `400G`.
/// Letter case matters only where it tells bits from bytes.
template <class Quantity>
Quantity parse(std::string_view text) {
    using Spelling = detail::Spelling<Quantity>;
    std::string_view rest = detail::trimmed(text);
    const auto number = detail::take_number(rest);
    const std::string_view unit = detail::trimmed(rest);
    if (number && *number == 0 && unit.empty()) return {};
    const auto value = number ? Spelling::scale(*number, unit) : std::nullopt;
    if (!value || !std::isfinite(*value)) {
        detail::fail("'{}' {} {}", text, number && unit.empty() ? "has no unit; give" : "is not",
                     Spelling::expected);
    }
    return Quantity::from_value(*value);
}

}
