#pragma once

#include <rocelab/cc/controller.hpp>
#include <rocelab/cc/detail/round_trips.hpp>
#include <string_view>

namespace rocelab::inline v1 {

/// DCTCP (RFC 8257) as a rate, without slow start. It cuts at most once a round trip, by half the
/// share of packets that have been marked.
class Dctcp {
public:
    static constexpr std::string_view name = "dctcp";

    struct Params {
        double g = 1.0 / 16;
        Rate rai = 1_Gbps;  ///< each round trip; one packet per RTT is the usual choice
        Rate min_rate = 100_Mbps;

        void check() const {
            detail::require_within("g", g, 0, 1);
            detail::require_within("rai", rai, 0_bps, detail::fastest_rate);
            detail::require_within("min_rate", min_rate, detail::slowest_rate,
                                   detail::fastest_rate);
        }
    };

    struct State {
        BitsPerSecond line = 0;
        BitsPerSecond rate = 0;
        double alpha = 1;
        std::int64_t acks = 0;  ///< in this round trip
        std::int64_t marks = 0;
        std::int64_t cut_covers = -1;  ///< the packets that were sent before the last cut
        detail::RoundTrips trips{};
    };

    explicit Dctcp(const Params& params) : params_(params) { params.check(); }

    static State start(BitsPerSecond line) { return {line, line}; }
    static void on_cnp(State& /*state*/, Picoseconds /*now*/) {}
    static BitsPerSecond rate(State& state, Picoseconds /*now*/) { return state.rate; }
    static Picoseconds next_deadline(const State& /*state*/) { return never; }

    void on_ack(State& state, Picoseconds /*now*/, const Acknowledgement& ack) const {
        const bool is_first = state.acks++ == 0 && state.trips.is_first();
        state.marks += ack.marked ? 1 : 0;
        const bool new_trip = state.trips.ends_with(ack);
        if (new_trip && !is_first) {
            const auto marks = static_cast<double>(std::exchange(state.marks, 0));
            const auto acks = static_cast<double>(std::exchange(state.acks, 0));
            state.alpha += params_.g * (marks / acks - state.alpha);
        }
        if (ack.acknowledged <= state.cut_covers) return;
        auto next = static_cast<double>(state.rate);
        if (ack.marked) {
            next *= 1 - state.alpha / 2;
            state.cut_covers = ack.sent;
        } else if (new_trip) {
            next += params_.rai.value();
        }
        state.rate = detail::bounded(next, params_.min_rate, state.line);
    }

private:
    Params params_;
};

}
