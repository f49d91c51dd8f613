#pragma once

#include <algorithm>
#include <cmath>
#include <rocelab/cc/cnp.hpp>
#include <rocelab/core/random.hpp>
#include <rocelab/fluid/detail/network/step.hpp>

namespace rocelab::inline v1::fluid::detail {

/// Turns the marked fluid that reaches a receiver into single marks, and those into CNPs. A NIC's
/// rate machine reacts to each CNP by whole steps and restarts its timers, which no average shows.
class MarkStream {
public:
    explicit MarkStream(Random random)
        : random_(random), draw_(random_.exponential()), phase_(random_.uniform()) {}

    /// `expected` marks come evenly over the step, on `share` of the packets. Calls `notify` with
    /// the time of each CNP.
    template <class Notify>
    void receive(double expected, double share, const CnpGenerator& generator, Step& step,
                 Notify notify) {
        const double time_per_mark = step.length / expected;
        double next = std::max(gap(share) - seen_, 0.0);
        double last = -seen_;
        while (next <= expected) {
            const Picoseconds cnp = generator.on_mark(state_, step.at(next * time_per_mark));
            if (cnp != never) notify(cnp);
            const double deaf = seconds(generator.deaf_until(state_) - step.start) / time_per_mark;
            last = next + std::max(std::floor(std::min(deaf, expected) - next) - 1, 0.0);
            draw_ = random_.exponential();
            phase_ = 1;
            next = last + gap(share);
        }
        seen_ = expected - last;
        step.follow(expected, (next - expected) / 2);
    }

private:
    /// In expected marks. As between marked packets, it is regular when all are marked, and
    /// exponential when few are.
    [[nodiscard]] double gap(double share) const { return share * phase_ + (1 - share) * draw_; }

    Random random_;
    double draw_;
    double phase_;     // the first mark falls anywhere in a packet's time
    double seen_ = 0;  // expected marks since the last one
    CnpGenerator::State state_;
};

}
