#pragma once

#include <algorithm>
#include <cstdint>
#include <rocelab/cc/detail/timers.hpp>
#include <rocelab/core/clock.hpp>

namespace rocelab::inline v1 {

/// DCQCN as NVIDIA documents it for ConnectX-4 and later, in integer arithmetic. The firmware is
/// closed, so this follows the parameter reference and not measurements.
class ConnectxDcqcn {
public:
    static constexpr std::string_view name = "dcqcn-connectx";

    /// Named as in sysfs and mlxconfig, with the firmware's defaults and ranges.
    struct Params {
        int dce_tcp_g = 1019;            ///< the share of alpha that an update keeps, in 1/1024
        Time dce_tcp_rtt = 1_us;         ///< between alpha updates
        int initial_alpha_value = 1023;  ///< in 1/1024
        Rate rate_to_set_on_first_cnp = 0_bps;  ///< 0 means 85% of the line rate
        int rpg_gd = 11;                        ///< a cut takes alpha / 2^rpg_gd of the rate
        int rpg_min_dec_fac = 50;               ///< the least share that a cut leaves, in percent
        Rate rpg_min_rate = 1_Mbps;
        Time rate_reduce_monitor_period = 4_us;  ///< between cuts
        bool clamp_tgt_rate = false;
        bool clamp_tgt_rate_after_time_inc = true;
        Time rpg_time_reset = 300_us;
        /// 0 turns the byte counter off. The NIC's 32767 is taken in units of 64 B (unverified).
        Bytes rpg_byte_reset = 32767.0 * 64_B;
        int rpg_threshold = 1;
        Rate rpg_ai_rate = 5_Mbps;
        Rate rpg_hai_rate = 50_Mbps;
        Rate rpg_max_rate = 0_bps;          ///< releases the limiter; 0 means the line rate
        Time min_time_between_cnps = 4_us;  ///< used by the receiver

        void check() const {
            using detail::require_within;
            require_within("dce_tcp_g", dce_tcp_g, 0, 1023);
            require_within("dce_tcp_rtt", dce_tcp_rtt, 1_us, 131071_us);
            require_within("initial_alpha_value", initial_alpha_value, 1, 1023);
            require_within("rpg_gd", rpg_gd, 10, 11);
            require_within("rpg_min_dec_fac", rpg_min_dec_fac, 0, 100);
            require_within("rate_reduce_monitor_period", rate_reduce_monitor_period, 1_us, 4295_s);
            require_within("rpg_time_reset", rpg_time_reset, 1_us, 131071_us);
            if (rpg_byte_reset != 0_B) require_within("rpg_byte_reset", rpg_byte_reset, 64_B, 2_GB);
            require_within("rpg_threshold", rpg_threshold, 1, 31);
            require_within("min_time_between_cnps", min_time_between_cnps, 0_us, 4095_us);
            check_rate("rpg_min_rate", rpg_min_rate);
            check_rate("rpg_ai_rate", rpg_ai_rate);
            check_rate("rpg_hai_rate", rpg_hai_rate);
            if (rpg_max_rate != 0_bps) check_rate("rpg_max_rate", rpg_max_rate);
            if (rate_to_set_on_first_cnp != 0_bps) {
                check_rate("rate_to_set_on_first_cnp", rate_to_set_on_first_cnp);
            }
        }
    };

    struct State {
        BitsPerSecond current = 0;  ///< Rc
        BitsPerSecond target = 0;   ///< Rt
        BitsPerSecond line = 0;
        Picoseconds increase_due = never;  ///< `never` while the limiter is released
        Picoseconds decrease_due = never;
        Picoseconds alpha_due = never;
        std::int32_t bytes_left = 0;
        std::uint16_t alpha = 0;  ///< in 1/1024, as of the tick before `alpha_due`
        std::uint8_t timer_stage = 0;
        std::uint8_t byte_stage = 0;
        bool alpha_flag = false;
        bool decrease_flag = false;
    };
    static_assert(sizeof(State) <= 64, "a QP's rate machine must fit one cache line");

    explicit ConnectxDcqcn(const Params& params) : knobs_(params) {
        params.check();
        first_rate_ = detail::whole(params.rate_to_set_on_first_cnp);
        min_rate_ = detail::whole(params.rpg_min_rate);
        max_rate_ = detail::whole(params.rpg_max_rate);
        ai_rate_ = detail::whole(params.rpg_ai_rate);
        hai_rate_ = detail::whole(params.rpg_hai_rate);
        byte_reset_ = static_cast<std::int32_t>(detail::whole(params.rpg_byte_reset));
        alpha_period_ = to_picoseconds(params.dce_tcp_rtt);
        decrease_period_ = to_picoseconds(params.rate_reduce_monitor_period);
        increase_period_ = to_picoseconds(params.rpg_time_reset);
    }

    static State start(BitsPerSecond line) {
        return {.current = line, .target = line, .line = line};
    }

    void on_cnp(State& state, Picoseconds now) const {
        rate(state, now);
        if (state.increase_due == never) {
            const BitsPerSecond first = first_rate_ > 0 ? first_rate_ : state.line * 85 / 100;
            state.current = state.target = std::min(std::max(first, min_rate_), state.line);
            state.alpha = static_cast<std::uint16_t>(knobs_.initial_alpha_value);
            state.alpha_due = now + alpha_period_;
            restart(state, now);
            return;
        }
        update_alpha(state, now);
        detail::catch_up(state.decrease_due, decrease_period_, now);
        state.alpha_flag = state.decrease_flag = true;
    }

    void on_sent(State& state, Picoseconds now, std::int64_t bytes) const {
        rate(state, now);
        if (byte_reset_ == 0) return;
        while (state.increase_due != never) {
            if (bytes < state.bytes_left) {
                state.bytes_left -= static_cast<std::int32_t>(bytes);
                return;
            }
            bytes -= state.bytes_left;
            state.bytes_left = byte_reset_;
            increase(state, state.byte_stage);
        }
    }

    BitsPerSecond rate(State& state, Picoseconds now) const {
        for (auto due = next_deadline(state); due <= now; due = next_deadline(state)) {
            if (state.decrease_flag && due == state.decrease_due) {
                decrease(state);
            } else {
                state.increase_due += increase_period_;
                increase(state, state.timer_stage);
            }
        }
        return state.current;
    }

    static Picoseconds next_deadline(const State& state) {
        return std::min(state.increase_due, state.decrease_flag ? state.decrease_due : never);
    }

    /// From 0 to 1023/1024.
    [[nodiscard]] double alpha(State state, Picoseconds now) const {
        rate(state, now);
        update_alpha(state, now);
        return state.alpha / 1024.0;
    }

private:
    static void check_rate(std::string_view knob, Rate rate) {
        detail::require_within(knob, rate, detail::slowest_rate, detail::fastest_rate);
    }

    void update_alpha(State& state, Picoseconds now) const {
        std::int64_t ticks = detail::catch_up(state.alpha_due, alpha_period_, now);
        if (ticks == 0) return;
        const int kept = knobs_.dce_tcp_g;
        int alpha =
            std::min(((kept * state.alpha) >> 10) + (state.alpha_flag ? 1024 - kept : 0), 1023);
        // Each step rounds down, so there is no closed form; but at most 1023 of them reach 0.
        while (--ticks > 0 && alpha > 0) alpha = (kept * alpha) >> 10;
        state.alpha = static_cast<std::uint16_t>(alpha);
        state.alpha_flag = false;
    }

    void restart(State& state, Picoseconds now) const {
        state.decrease_flag = false;
        state.decrease_due = now + decrease_period_;
        state.increase_due = now + increase_period_;
        state.bytes_left = byte_reset_;
        state.timer_stage = state.byte_stage = 0;
    }

    void decrease(State& state) const {
        const Picoseconds now = state.decrease_due;
        update_alpha(state, now);
        if (knobs_.clamp_tgt_rate || state.byte_stage > 0 ||
            (knobs_.clamp_tgt_rate_after_time_inc && state.timer_stage > 0)) {
            state.target = state.current;
        }
        const BitsPerSecond cut = std::min((state.current * state.alpha) >> knobs_.rpg_gd,
                                           state.current * (100 - knobs_.rpg_min_dec_fac) / 100);
        state.current = std::max(state.current - cut, std::min(min_rate_, state.line));
        restart(state, now);
    }

    void increase(State& state, std::uint8_t& stage) const {
        const int threshold = knobs_.rpg_threshold;
        if (state.timer_stage > threshold && state.byte_stage > threshold) {
            state.target += hai_rate_;
        } else if (state.timer_stage >= threshold || state.byte_stage >= threshold) {
            state.target += ai_rate_;
        }
        state.target = std::min(state.target, state.line);
        state.current = (state.current + state.target + 1) / 2;
        if (stage <= threshold) ++stage;
        const BitsPerSecond release = max_rate_ > 0 ? std::min(max_rate_, state.line) : state.line;
        if (state.current >= release && !state.decrease_flag) state = start(state.line);
    }

    Params knobs_;
    BitsPerSecond first_rate_ = 0;
    BitsPerSecond min_rate_ = 0;
    BitsPerSecond max_rate_ = 0;
    BitsPerSecond ai_rate_ = 0;
    BitsPerSecond hai_rate_ = 0;
    std::int32_t byte_reset_ = 0;
    Picoseconds alpha_period_{};
    Picoseconds decrease_period_{};
    Picoseconds increase_period_{};
};

}
