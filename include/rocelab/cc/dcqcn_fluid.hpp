#pragma once

#include <cmath>
#include <rocelab/cc/dcqcn_paper.hpp>
#include <rocelab/cc/detail/timers.hpp>
#include <rocelab/core/detail/scalar.hpp>

namespace rocelab::inline v1 {

/// The fluid face of `PaperDcqcn` (Zhu et al., CoNEXT 2016). Rates are in packets a second, because
/// marking is per packet. It has no hyper increase and no least rate.
///
/// `Scalar` needs arithmetic, comparisons, `exp`, `expm1` and `log1p`, as dual numbers have.
template <class Scalar = double>
class DcqcnFluid {
public:
    /// The parameters that vary smoothly, in bit/s, seconds and bytes.
    struct Tuning {
        Scalar g;
        Scalar rai;
        Scalar timer;
        Scalar byte_counter;
        Scalar cnp_interval;
        Scalar alpha_interval;
    };

    struct State {
        Scalar current;  ///< Rc
        Scalar target;   ///< Rt
        Scalar alpha;
    };

    /// What a flow's marks and sending set off, each per second.
    struct Events {
        Scalar cuts;
        Scalar recoveries;  ///< by the timer or the byte counter
        Scalar increases;   ///< those of them that are past fast recovery
        Scalar alpha_goal;  ///< the chance of a mark in an alpha interval
    };

    DcqcnFluid(const PaperDcqcn::Params& params, Bytes packet)
        : DcqcnFluid(
              {params.g, params.rai.value(), params.timer.value(), params.byte_counter.value(),
               params.cnp_interval.value(), params.alpha_interval.value()},
              params.fast_recovery_steps, packet) {
        params.check();
        detail::require_period("cnp_interval", params.cnp_interval);
    }

    /// For parameters that carry derivatives or differ by lane. They are not checked.
    DcqcnFluid(const Tuning& tuning, int fast_recovery_steps, Bytes packet)
        : alpha_gain_(tuning.g / tuning.alpha_interval),
          rai_(tuning.rai / Bits(packet).value()),
          timer_(tuning.timer),
          timer_rate_(1.0 / timer_),
          counter_(tuning.byte_counter / packet.value()),
          counter_rate_(1.0 / counter_),
          cnp_interval_(tuning.cnp_interval),
          most_cuts_(1.0 / cnp_interval_),
          alpha_interval_(tuning.alpha_interval),
          steps_(fast_recovery_steps) {}

    /// `p` is the marking probability and `rate` the flow's rate, both one loop delay ago.
    [[nodiscard]] Events events(const Scalar& p, const Scalar& rate) const {
        return events_at(p)(rate);
    }

    /// `events` as a function of the rate alone, so that flows with one `p` share its part.
    [[nodiscard]] auto events_at(const Scalar& p) const {
        using detail::select;
        using std::log1p;
        // Marking every packet is a case of its own: at a low rate, no p below 1 comes close.
        const auto some_pass = p < 1.0;
        const Scalar hazard = -log1p(-select(some_pass, p, 0.0));
        const Scalar scale = select(some_pass, select(p > 1e-9, p / hazard, 1.0 - 0.5 * p), 0.0);
        const Counter bytes = counter(counter_ * hazard);
        const Scalar per_packet = scale * counter_rate_ * bytes.completions;
        const Scalar late_per_packet = per_packet * bytes.past_recovery;
        return [=, this](const Scalar& rate) -> Events {
            const Scalar marks = hazard * rate;
            const Counter timer = counter(timer_ * marks);
            const Scalar by_timer = scale * timer_rate_ * timer.completions;
            return {select(some_pass, at_least_one(cnp_interval_ * marks), 1.0) * most_cuts_,
                    rate * per_packet + by_timer,
                    rate * late_per_packet + by_timer * timer.past_recovery,
                    select(some_pass, at_least_one(alpha_interval_ * marks), 1.0)};
        };
    }

    [[nodiscard]] State derivative(const State& state, const Events& events) const {
        const Scalar lead = state.target - state.current;
        return {0.5 * (lead * events.recoveries - state.current * state.alpha * events.cuts),
                rai_ * events.increases - lead * events.cuts,
                alpha_gain_ * (events.alpha_goal - state.alpha)};
    }

    /// The state at `rate` in which the target and alpha stand still. `events` must have cuts.
    [[nodiscard]] State settled(const Scalar& rate, const Events& events) const {
        return {rate, rate + rai_ * events.increases / events.cuts, events.alpha_goal};
    }

private:
    /// The timer or the byte counter, which each mark restarts.
    struct Counter {
        Scalar completions;    ///< how often it runs out, as a share of how often it would alone
        Scalar past_recovery;  ///< the share of those that come after fast recovery
    };

    // These take the number of marks expected in a span. Powers of 1 - p would overflow or cancel.
    static Scalar at_least_one(const Scalar& marks) {
        using std::expm1;
        return -expm1(-marks);
    }

    [[nodiscard]] Counter counter(const Scalar& marks) const {
        using std::exp;
        const Scalar none = exp(-marks);
        return {detail::select(marks > 1e-4, marks * none / at_least_one(marks),
                               1.0 - marks * (0.5 - marks * (1.0 / 12))),
                detail::power(none, steps_)};
    }

    Scalar alpha_gain_;
    Scalar rai_;
    Scalar timer_;
    Scalar timer_rate_;
    Scalar counter_;
    Scalar counter_rate_;
    Scalar cnp_interval_;
    Scalar most_cuts_;
    Scalar alpha_interval_;
    int steps_;
};

}
