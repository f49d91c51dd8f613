#pragma once

#include <cmath>
#include <deque>
#include <rocelab/fluid/detail/bottleneck_equations.hpp>
#include <rocelab/fluid/detail/history.hpp>

namespace rocelab::inline v1::fluid::detail {

/// Bogacki-Shampine 3(2) steps with error control. A step ends exactly where marking jumps, one
/// delay after the queue crosses Kmax. One that is longer than the delay is repeated on its own
/// result.
class DelayStepper {
public:
    DelayStepper(const BottleneckEquations& equations, double delay, double tolerance)
        : equations_(&equations),
          delay_(delay),
          tolerance_(tolerance),
          length_(std::min(delay, 1e-7)),
          state_(equations.initial()),
          history_(state_),
          past_(1 + equations.groups()) {
        for (Eigen::ArrayXd* each : {&first_, &second_, &third_, &last_, &trial_, &next_})
            each->resize(state_.size());
        slope(0, state_, nullptr, first_);
    }

    /// The result holds until the next call.
    const Segment& step() {
        for (;;) {
            const bool jumps = !jumps_.empty() && jumps_.front() <= now_ + length_;
            step_.start = now_;
            step_.length = jumps ? std::max(jumps_.front() - now_, 1e-18) : length_;
            const double error = attempt();
            const double proposed =
                step_.length * std::clamp(0.9 / std::cbrt(std::max(error, 1e-9)), 0.2, 4.0);
            if (!(error <= 1)) {
                length_ = std::isnan(error) ? step_.length / 5 : proposed;
                rocelab::detail::require(now_ + length_ > now_, "the tolerance cannot be met at {}",
                                         now_ * 1_s);
                continue;
            }
            const double crossing = crossing_time();
            if (crossing + delay_ < step_.end()) {
                length_ = crossing + delay_ / 2 - now_;
                continue;
            }
            if (!jumps) length_ = proposed;
            accept(crossing, jumps);
            return step_;
        }
    }

private:
    void slope(double time, const Eigen::ArrayXd& state, const Segment* own,
               Eigen::ArrayXd& result) {
        const double then = time - delay_;
        (own != nullptr && then > now_ ? *own : history_.at(then)).evaluate(then, past_);
        equations_->slope(state, past_, marking_all_, result);
    }

    void stages(const Segment* own) {
        const double h = step_.length;
        slope(now_ + h / 2, trial_ = state_ + h / 2 * first_, own, second_);
        slope(now_ + 0.75 * h, trial_ = state_ + 0.75 * h * second_, own, third_);
        next_ = state_ + h / 9 * (2 * first_ + 3 * second_ + 4 * third_);
        slope(now_ + h, next_, own, last_);
        step_.fit(state_, first_, next_, last_);
    }

    template <class Difference>
    [[nodiscard]] double in_tolerances(const Difference& difference) const {
        return (difference.abs() / (state_.abs() + equations_->scale())).maxCoeff() / tolerance_;
    }

    /// Returns its error, in tolerances.
    double attempt() {
        stages(nullptr);
        double unsettled = 0;
        if (step_.length > delay_) {
            guess_ = next_;
            stages(&step_);
            unsettled = in_tolerances(next_ - guess_) / 10;
        }
        return std::max(
            in_tolerances(step_.length / 72 * (-5 * first_ + 6 * second_ + 8 * third_ - 9 * last_)),
            unsettled);
    }

    /// When the queue first crosses Kmax in this step; infinity if it does not.
    [[nodiscard]] double crossing_time() const {
        const auto same_side = [&](double time) {
            return (step_.first_at(time) > equations_->kmax()) == above_kmax_;
        };
        for (const double share : {0.25, 0.5, 0.75, 1.0}) {
            const double time = now_ + share * step_.length;
            if (!same_side(time)) return rocelab::detail::last_that(same_side, now_, time);
        }
        return HUGE_VAL;
    }

    void accept(double crossing, bool jumps) {
        now_ = step_.end();
        history_.add(step_, now_ - delay_);
        state_ = next_;
        equations_->confine(state_);
        if (jumps) {
            jumps_.pop_front();
            marking_all_ = !marking_all_;
        }
        if (std::isfinite(crossing)) {
            above_kmax_ = !above_kmax_;
            jumps_.push_back(crossing + delay_);
        }
        if (jumps || (state_ != next_).any()) {
            slope(now_, state_, nullptr, first_);
        } else {
            first_.swap(last_);
        }
    }

    const BottleneckEquations* equations_;
    double delay_;
    double tolerance_;
    double now_ = 0;
    double length_;
    bool above_kmax_ = false;
    bool marking_all_ = false;  // what `above_kmax_` was one delay ago
    std::deque<double> jumps_;
    Eigen::ArrayXd state_;
    History history_;
    Segment step_;
    Eigen::ArrayXd past_;
    Eigen::ArrayXd trial_;
    Eigen::ArrayXd next_;
    Eigen::ArrayXd guess_;
    // The stages' slopes.
    Eigen::ArrayXd first_;
    Eigen::ArrayXd second_;
    Eigen::ArrayXd third_;
    Eigen::ArrayXd last_;
};

}
