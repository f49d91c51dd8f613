#pragma once

#include <cmath>
#include <rocelab/cc/dcqcn_paper.hpp>
#include <rocelab/core/scalar.hpp>

namespace rocelab::inline v1 {

/// The fluid face of `PaperDcqcn` (Zhu et al., CoNEXT 2016). Rates are in packets a second, because
/// marking is per packet. It has no hyper increase and no least rate.
template <class Scalar = double>
class DcqcnFluid {
public:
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
        : g_(params.g),
          rai_(params.rai.value() / Bits(packet).value()),
          timer_(params.timer.value()),
          counter_(params.byte_counter.value() / packet.value()),
          cnp_interval_(params.cnp_interval.value()),
          alpha_interval_(params.alpha_interval.value()),
          steps_(params.fast_recovery_steps) {
        params.check();
        detail::require_period("cnp_interval", params.cnp_interval);
    }

    /// `p` is the marking probability and `rate` the flow's rate, both one loop delay ago.
    [[nodiscard]] Events events(const Scalar& p, const Scalar& rate) const {
        const double marked = value_of(p);
        if (marked >= 1) return {1.0 / cnp_interval_, Scalar(0.0), Scalar(0.0), Scalar(1.0)};
        const double log_unmarked = std::log1p(-marked);
        const Scalar hazard = chain(p, -log_unmarked, 1 / (1 - marked));
        const Scalar marks = hazard * rate;
        const Scalar scale = marked > 1e-9 ? Scalar(p / hazard) : Scalar(1.0 - 0.5 * p);
        const Scalar by_bytes = scale * rate / counter_ * completions(counter_ * hazard);
        const Scalar by_timer = scale / timer_ * completions(timer_ * marks);
        return {
            at_least_one(cnp_interval_ * marks) / cnp_interval_, by_bytes + by_timer,
            by_bytes * none(steps_ * counter_ * hazard) + by_timer * none(steps_ * timer_ * marks),
            at_least_one(alpha_interval_ * marks)};
    }

    [[nodiscard]] State derivative(const State& state, const Events& events) const {
        const Scalar lead = state.target - state.current;
        return {0.5 * (lead * events.recoveries - state.current * state.alpha * events.cuts),
                rai_ * events.increases - lead * events.cuts,
                g_ / alpha_interval_ * (events.alpha_goal - state.alpha)};
    }

    /// The state at `rate` in which the target and alpha stand still. `events` must have cuts.
    [[nodiscard]] State settled(const Scalar& rate, const Events& events) const {
        return {rate, rate + rai_ * events.increases / events.cuts, events.alpha_goal};
    }

private:
    // These take the number of marks expected in a span. Powers of 1 - p would overflow or cancel.
    static Scalar none(const Scalar& marks) {
        const double chance = std::exp(-value_of(marks));
        return chain(marks, chance, -chance);
    }
    static Scalar at_least_one(const Scalar& marks) {
        const double chance = -std::expm1(-value_of(marks));
        return chain(marks, chance, 1 - chance);
    }
    /// How often a counter that each mark restarts runs out, as a share of how often it would
    /// alone.
    static Scalar completions(const Scalar& marks) {
        const double x = value_of(marks);
        if (x < 1e-6) return chain(marks, 1 - x / 2 + x * x / 12, x / 6 - 0.5);
        const double share = x > 700 ? 0 : x / std::expm1(x);
        return chain(marks, share, share * ((1 - share) / x - 1));
    }

    Scalar g_;
    Scalar rai_;
    Scalar timer_;
    Scalar counter_;
    Scalar cnp_interval_;
    Scalar alpha_interval_;
    double steps_;
};

}
