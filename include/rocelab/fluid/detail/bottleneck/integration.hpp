#pragma once

#include <rocelab/fluid/detail/bottleneck/delay_stepper.hpp>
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

/// Steps each lane up to the last of `times`, and reads its state at each of them.
template <class Scalar>
class Integration {
public:
    using Mask = MaskOf<Scalar>;

    /// Keeps references to `model` and `times`.
    Integration(const Bottleneck& model, std::span<const Time> times, double tolerance)
        : model_(&model), times_(times), stepper_(model, tolerance) {}

    /// For the lanes that are running, `values` must be as they were.
    void start(const Parameters<Scalar>& values, const Mask& lanes) {
        stepper_.start({*model_, values}, lanes);
        for_each_lane(lanes, [&](std::size_t lane) { rows_[lane] = 0; });
        due_ = select(lanes, Real(time_of(0)), due_);
        work_ = select(lanes, Real(0.0), work_);
        running_ = running_ || lanes;
    }

    [[nodiscard]] bool is_running() const { return any(running_); }

    /// Goes on until some lanes end, and returns those; or none, once `keep_going()` is false. For
    /// each time it calls `record(lane, row, read)`, where `read(variable)` gives the state.
    template <class Record, class KeepGoing>
    Mask run(const Record& record, const KeepGoing& keep_going) {
        const auto groups = static_cast<double>(stepper_.equations().layout().groups);
        while (keep_going()) {
            const Mask taken = stepper_.advance(running_);
            for_each_lane(taken && due_ <= stepper_.now(),
                          [&](std::size_t lane) { read_step(lane, record); });
            work_ = select(stepper_.guessed(), work_, work_ + groups);
            const Mask ended =
                running_ && (!(due_ < HUGE_VAL) || work_ > most_work || stepper_.stalled());
            running_ = running_ && !ended;
            if (any(ended)) return ended;
        }
        return {};
    }

    /// Throws if a lane that has ended did not reach the last time.
    void check_complete(std::size_t lane) const {
        rocelab::detail::require(rows_[lane] == times_.size(), "{} at {:.3}",
                                 lane_of(work_, lane) > most_work ? "the limit of steps is reached"
                                                                  : "the tolerance cannot be met",
                                 lane_of(stepper_.now(), lane) * 1_s);
    }

private:
    using Real = ValueOf<Scalar>;
    static constexpr double most_work = 1e8;  // steps times groups: about half a minute

    [[nodiscard]] double time_of(std::size_t row) const {
        return row < times_.size() ? times_[row].value() : HUGE_VAL;
    }

    template <class Record>
    void read_step(std::size_t lane, const Record& record) {
        const Segment<Scalar>& step = stepper_.step();
        const double start = lane_of(step.start, lane);
        const double length = lane_of(step.length, lane);
        std::size_t& row = rows_[lane];
        for (; time_of(row) <= start + length; ++row) {
            const double x = (time_of(row) - start) / length;
            record(lane, row, [&](std::size_t variable) {
                return stepper_.equations().confined(variable,
                                                     step.variables[variable].in_lane(lane)(x));
            });
        }
        set_lane(due_, lane, time_of(row));
    }

    const Bottleneck* model_;
    std::span<const Time> times_;
    DelayStepper<Scalar> stepper_;
    std::array<std::size_t, lane_count<Scalar>> rows_{};  // the next to be read
    Real due_ = HUGE_VAL;                                 // its time
    Real work_ = 0.0;
    Mask running_{};
};

/// Solves a scalar that has only one lane.
template <class Scalar, class Record>
void integrate(const Bottleneck& model, const Parameters<Scalar>& values,
               std::span<const Time> times, double tolerance, const Record& record) {
    Integration<Scalar> integration(model, times, tolerance);
    integration.start(values, true);
    integration.run(
        [&](std::size_t /*lane*/, std::size_t row, const auto& read) { record(row, read); },
        [] { return true; });
    integration.check_complete(0);
}

}
