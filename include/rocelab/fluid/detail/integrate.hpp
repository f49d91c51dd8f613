#pragma once

#include <optional>
#include <rocelab/fluid/detail/delay_stepper.hpp>
#include <span>
#include <utility>

namespace rocelab::inline v1::fluid::detail {

/// `copies` is how many trajectories are asked for.
inline void check_request(const Bottleneck& model, std::span<const Time> times, double tolerance,
                          std::size_t copies) {
    model.check();
    rocelab::detail::require_within("tolerance", tolerance, 1e-12, 1e-2);
    const std::size_t columns = std::max<std::size_t>(model.initial_rates.size(), 1);
    rocelab::detail::require(
        static_cast<double>(times.size()) * static_cast<double>(columns * copies) <= 30e6,
        "{} times of {} flows in {} trajectories are more than the limit of 30 million",
        times.size(), columns, copies);
    for (Time before; const Time& time : times)
        rocelab::detail::require_within("a time", time, std::exchange(before, time), 1000_s);
}

/// Why a lane was given up.
struct Failure {
    std::size_t lane;
    double time;
    bool stalled;

    [[noreturn]] void raise() const {
        rocelab::detail::fail(
            "{} at {:.3}",
            stalled ? "the tolerance cannot be met" : "the limit of steps is reached", time * 1_s);
    }
};

/// Solves each lane up to the last of `times`, or until `keep_going()` is false. For each time it
/// calls `record(lane, row, read)`, where `read(variable)` gives the state.
template <class Scalar, class Record, class KeepGoing>
std::optional<Failure> integrate(const BottleneckEquations<Scalar>& equations,
                                 DelayStepper<Scalar>& stepper, std::span<const Time> times,
                                 Record record, KeepGoing keep_going) {
    constexpr std::size_t most_work = 100'000'000;  // steps times groups: about half a minute
    const auto time_of = [&](std::size_t row) {
        return row < times.size() ? times[row].value() : HUGE_VAL;
    };
    std::array<std::size_t, lane_count<Scalar>> rows{};
    ValueOf<Scalar> due = time_of(0);
    std::optional<Failure> failure;
    for (std::size_t work = 0; !failure && any(due < HUGE_VAL) && keep_going();
         work += equations.layout().groups) {
        const MaskOf<Scalar> running = due < HUGE_VAL;
        const MaskOf<Scalar> taken = stepper.advance(running);
        const Segment<Scalar>& step = stepper.step();
        for_each_lane(taken && due <= step.end(), [&](std::size_t lane) {
            const double start = lane_of(step.start, lane);
            const double length = lane_of(step.length, lane);
            std::size_t& row = rows[lane];
            for (; time_of(row) <= start + length; ++row) {
                const double x = (time_of(row) - start) / length;
                record(lane, row, [&](std::size_t variable) {
                    return equations.confined(variable, step.variables[variable].in_lane(lane)(x));
                });
            }
            set_lane(due, lane, time_of(row));
        });
        const bool exhausted = work > most_work;
        for_each_lane(exhausted ? running : running && !taken && stepper.stalled(),
                      [&](std::size_t lane) {
                          if (!failure) failure = {lane, lane_of(stepper.now(), lane), !exhausted};
                      });
    }
    return failure;
}

}
