#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace rocelab::inline v1::detail {

/// A figure that is constant within each of a series of spans, from time 0.
class Curve {
public:
    /// The value holds from `start` on, in picoseconds.
    void extend(double start, double value) {
        spans_.push_back({start, value, spans_.empty() ? 0 : integral(start)});
    }

    [[nodiscard]] double value(double time) const { return span_at(time).value; }
    [[nodiscard]] double integral(double time) const {
        const Span& span = span_at(time);
        return span.integral + span.value * (time - span.start);
    }

    /// Infinity if there is none.
    [[nodiscard]] double next_change(double time) const {
        const auto next = std::ranges::upper_bound(spans_, time, {}, &Span::start);
        return next != spans_.end() ? next->start : HUGE_VAL;
    }

    /// When the integral from `time` on reaches `amount`; infinity if never.
    [[nodiscard]] double time_after(double time, double amount) const {
        const double goal = integral(time) + amount;
        const Span& span = *std::prev(std::ranges::upper_bound(spans_, goal, {}, &Span::integral));
        return span.value > 0 ? std::max(time, span.start + (goal - span.integral) / span.value)
                              : HUGE_VAL;
    }

private:
    struct Span {
        double start;
        double value;
        double integral;  // up to its start
    };

    [[nodiscard]] const Span& span_at(double time) const {
        return *std::prev(std::ranges::upper_bound(spans_, time, {}, &Span::start));
    }

    std::vector<Span> spans_;
};

/// Per codeword, or without FEC per bit.
struct PhyCurves {
    Curve hazard;  ///< minus the log of the chance that it gets through
    Curve corrected;
    Curve uncorrectable;
};

}
