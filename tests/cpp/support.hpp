#pragma once

#include <doctest/doctest.h>

#include <chrono>
#include <rocelab/core/clock.hpp>
#include <string>

using namespace rocelab;
using namespace std::chrono_literals;

template <>
struct doctest::StringMaker<Picoseconds> {
    static String convert(Picoseconds time) { return fmt::format("{}ps", time.count()).c_str(); }
};

template <class Unit>
struct doctest::StringMaker<boost::units::quantity<Unit>> {
    static String convert(boost::units::quantity<Unit> value) {
        return fmt::format("{}", value).c_str();
    }
};

/// Within a share of the value.
inline doctest::Approx near(double value, double share = 1e-12) {
    return doctest::Approx(value).epsilon(share).scale(0);
}

inline double seconds(Picoseconds time) { return to_time(time).value(); }

/// The message of the `InputError` that `action` throws.
template <class Action>
std::string complaint(Action action) {
    try {
        action();
    } catch (const InputError& error) {
        return error.what();
    }
    return "nothing was thrown";
}

inline bool mentions(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

#define CHECK_REFUSED(statement, part)                                   \
    CHECK_MESSAGE(mentions(complaint([&] { (void)(statement); }), part), \
                  complaint([&] { (void)(statement); }))
