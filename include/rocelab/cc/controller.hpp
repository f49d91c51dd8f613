#pragma once

#include <concepts>
#include <cstdint>
#include <rocelab/core/clock.hpp>
#include <type_traits>

namespace rocelab::inline v1 {

/// Sets the sending rate of QPs. The controller holds what they share; each QP has a `State`.
///
/// Timers are caught up when the state is next used, so nothing has to tick. Times never go back,
/// and how often `rate` is asked must not change what it answers. `next_deadline` is the earliest
/// time at which the rate could change by itself.
///
/// Optional: a hook `on_sent(state, now, frame_bytes)`, and a static `name` for results.
template <class T>
concept RateController =
    std::copyable<T> && std::is_trivially_copyable_v<typename T::State> &&
    requires(const T controller, typename T::State state, Picoseconds now, BitsPerSecond line) {
        { controller.start(line) } -> std::same_as<typename T::State>;
        controller.on_cnp(state, now);
        { controller.rate(state, now) } -> std::same_as<BitsPerSecond>;
        { controller.next_deadline(state) } -> std::same_as<Picoseconds>;
    };

/// Always sends at line rate, which leaves congestion to PFC.
class NoControl {
public:
    static constexpr std::string_view name = "none";

    struct Params {
        void check() const {}
    };
    struct State {
        BitsPerSecond line = 0;
    };

    static State start(BitsPerSecond line) { return {line}; }
    static void on_cnp(State& /*state*/, Picoseconds /*now*/) {}
    static BitsPerSecond rate(State& state, Picoseconds /*now*/) { return state.line; }
    static Picoseconds next_deadline(const State& /*state*/) { return never; }
};

}
