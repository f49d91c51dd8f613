#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <deque>

namespace rocelab::inline v1::fluid::detail {

/// The solution over one step: the cubic through its ends and their slopes.
struct Segment {
    double start = 0;
    double length = 1;
    Eigen::Array<double, Eigen::Dynamic, 4> powers;  ///< a row for each variable

    [[nodiscard]] double end() const { return start + length; }

    void fit(const Eigen::ArrayXd& from, const Eigen::ArrayXd& slope_from, const Eigen::ArrayXd& to,
             const Eigen::ArrayXd& slope_to) {
        powers.resize(from.size(), 4);
        powers.col(0) = from;
        powers.col(1) = length * slope_from;
        powers.col(2) = 3 * (to - from) - length * (2 * slope_from + slope_to);
        powers.col(3) = to - from - powers.col(1) - powers.col(2);
    }

    /// Of the first `values.size()` variables. A time past the end is extrapolated.
    void evaluate(double time, Eigen::ArrayXd& values) const {
        const double x = (time - start) / length;
        const auto rows = powers.topRows(values.size());
        values = rows.col(0) + x * (rows.col(1) + x * (rows.col(2) + x * rows.col(3)));
    }

    [[nodiscard]] double first_at(double time) const {
        const double x = (time - start) / length;
        return powers(0, 0) + x * (powers(0, 1) + x * (powers(0, 2) + x * powers(0, 3)));
    }
};

/// The steps that a delay still reaches. Before time 0 the state is the initial one.
class History {
public:
    explicit History(const Eigen::ArrayXd& initial) {
        const Eigen::ArrayXd flat = Eigen::ArrayXd::Zero(initial.size());
        segments_.emplace_back().start = -1;
        segments_.back().fit(initial, flat, initial, flat);
    }

    /// The last one for any later time.
    [[nodiscard]] const Segment& at(double time) const {
        return *std::find_if(segments_.begin(), std::prev(segments_.end()),
                             [&](const Segment& step) { return time <= step.end(); });
    }

    void add(const Segment& step, double oldest_needed) {
        segments_.push_back(step);
        while (segments_.front().end() < oldest_needed) segments_.pop_front();
    }

private:
    std::deque<Segment> segments_;
};

}
