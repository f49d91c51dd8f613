#pragma once

#include <rocelab/fluid/detail/delay_stepper.hpp>
#include <span>

namespace rocelab::inline v1::fluid {

/// A row for each time, and a column for each of the model's initial rates, or one if it has none.
struct Trajectory {
    Eigen::ArrayXd queue_bytes;
    Eigen::ArrayXXd rate_bps;
    Eigen::ArrayXXd target_rate_bps;
    Eigen::ArrayXXd alpha;
};

/// From an empty queue, with alpha at 1. `times` must not go back, and do not affect the steps.
/// `tolerance` bounds each step's relative error.
inline Trajectory solve(const Bottleneck& model, std::span<const Time> times,
                        double tolerance = 1e-6) {
    using rocelab::detail::require;
    constexpr double most_work = 1e8;  // steps times groups of flows: about half a minute
    model.check();
    rocelab::detail::require_within("tolerance", tolerance, 1e-12, 1e-2);
    const detail::BottleneckEquations equations(model);
    const Eigen::Index rows = std::ssize(times);
    const Eigen::Index columns = std::ssize(equations.group_of());
    require(rows * columns <= 50'000'000,
            "{} times of {} flows are more than the limit of 50 million", rows, columns);
    for (Time before; const Time& time : times)
        rocelab::detail::require_within("a time", time, std::exchange(before, time), 1000_s);

    Trajectory result{Eigen::ArrayXd(rows), {rows, columns}, {rows, columns}, {rows, columns}};
    detail::DelayStepper stepper(equations, model.delay.value(), tolerance);
    const detail::Segment* step = &stepper.step();
    Eigen::ArrayXd state = equations.initial();
    const Eigen::Index groups = equations.groups();
    double work = 0;
    for (Eigen::Index row = 0; const Time& time : times) {
        for (; step->end() < time.value(); step = &stepper.step()) {
            work += static_cast<double>(groups);
            require(work <= most_work, "the limit of steps is reached at {:.3}", step->end() * 1_s);
        }
        step->evaluate(time.value(), state);
        equations.confine(state);
        result.queue_bytes[row] = state[0] * model.packet.value();
        for (Eigen::Index column = 0; const Eigen::Index group : equations.group_of()) {
            result.rate_bps(row, column) = state[1 + group] * Bits(model.packet).value();
            result.target_rate_bps(row, column) =
                state[1 + groups + group] * Bits(model.packet).value();
            result.alpha(row, column++) = state[1 + 2 * groups + group];
        }
        ++row;
    }
    return result;
}

}
