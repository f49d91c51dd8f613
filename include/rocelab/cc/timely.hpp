#pragma once

#include <algorithm>
#include <rocelab/cc/controller.hpp>
#include <rocelab/cc/detail/round_trips.hpp>
#include <string_view>

namespace rocelab::inline v1 {

/// TIMELY (Mittal et al., SIGCOMM 2015). Once a round trip, the rate moves against the RTT's slope.
class Timely {
public:
    static constexpr std::string_view name = "timely";

    struct Params {
        double alpha = 0.875;  ///< the weight of the newest change in RTT
        double beta = 0.8;     ///< the strength of a cut
        Time t_low = 50_us;    ///< under this RTT the rate always rises
        Time t_high = 500_us;  ///< over this it always falls
        Time min_rtt = 20_us;  ///< turns a change in RTT into a slope
        Rate rai = 100_Mbps;
        Rate rhai = 500_Mbps;  ///< after five rises in a row
        Rate min_rate = 100_Mbps;

        void check() const {
            detail::require_within("alpha", alpha, 0, 1);
            detail::require_within("beta", beta, 0, 1);
            detail::require_within("t_low", t_low, 0_s, 1_s);
            detail::require_within("t_high", t_high, t_low, 1_s);
            detail::require_within("min_rtt", min_rtt, 1_ns, 1_s);
            detail::require_within("rai", rai, 0_bps, detail::fastest_rate);
            detail::require_within("rhai", rhai, 0_bps, detail::fastest_rate);
            detail::require_within("min_rate", min_rate, detail::slowest_rate,
                                   detail::fastest_rate);
        }
    };

    struct State {
        BitsPerSecond line = 0;
        BitsPerSecond rate = 0;
        Picoseconds rtt{};
        double slope = 0;
        int rises = 0;
        detail::RoundTrips trips{};
    };

    explicit Timely(const Params& params) : params_(params) { params.check(); }

    static State start(BitsPerSecond line) { return {line, line}; }
    static void on_cnp(State& /*state*/, Picoseconds /*now*/) {}
    static BitsPerSecond rate(State& state, Picoseconds /*now*/) { return state.rate; }
    static Picoseconds next_deadline(const State& /*state*/) { return never; }

    void on_ack(State& state, Picoseconds /*now*/, const Acknowledgement& ack) const {
        if (!state.trips.ends_with(ack)) return;
        const Picoseconds before = std::exchange(state.rtt, ack.rtt);
        if (before == Picoseconds{}) return;
        const double change = to_time(ack.rtt - before).value() / params_.min_rtt.value();
        state.slope += params_.alpha * (change - state.slope);

        const Time rtt = to_time(ack.rtt);
        auto next = static_cast<double>(state.rate);
        if (rtt < params_.t_low || (rtt <= params_.t_high && state.slope <= 0)) {
            next += (state.rises < 5 ? params_.rai : params_.rhai).value();
            state.rises = std::min(state.rises + 1, 5);
        } else {
            const double excess = 1 - params_.t_high.value() / rtt.value();
            next *= 1 - params_.beta * (excess > 0 ? excess : state.slope);
            state.rises = 0;
        }
        state.rate = detail::bounded(next, params_.min_rate, state.line);
    }

private:
    Params params_;
};

}
