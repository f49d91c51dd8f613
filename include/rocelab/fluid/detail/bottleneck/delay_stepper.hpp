#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <rocelab/fluid/detail/bottleneck/bottleneck_equations.hpp>
#include <rocelab/fluid/detail/bottleneck/history.hpp>
#include <rocelab/fluid/detail/bottleneck/marking_jumps.hpp>

namespace rocelab::inline v1::fluid::detail {

/// Bogacki-Shampine 3(2) steps with error control. A step ends exactly where marking jumps. One
/// that is longer than the delay is repeated on its own result.
///
/// Each lane has its own time and step length. Derivatives are held to the tolerance too, so they
/// should be by relative changes.
template <class Scalar>
class DelayStepper {
public:
    using Real = ValueOf<Scalar>;
    using Mask = MaskOf<Scalar>;

    /// No lane has started yet.
    DelayStepper(const Bottleneck& model, double tolerance)
        : equations_(model, Parameters<Scalar>(model)),
          tolerance_(tolerance),
          state_(equations_.initial()),
          next_(state_),
          guess_(state_),
          past_(equations_.layout().delayed()),
          slopes_{state_, state_, state_, state_},
          history_(std::span(state_).first(past_.size())) {
        step_.variables.resize(state_.size());
    }

    /// Takes `lanes` to time 0. For the other lanes, `equations` must be as they were.
    void start(BottleneckEquations<Scalar> equations, const Mask& lanes) {
        equations_ = std::move(equations);
        delay_ = value_of(equations_.delay());
        now_ = select(lanes, Real(0.0), now_);
        length_ = select(lanes, at_most(delay_, 1e-7), length_);
        const State initial = equations_.initial();
        for (std::size_t i = 0; i < state_.size(); ++i)
            state_[i] = select(lanes, initial[i], state_[i]);
        slope_is_stale_ = slope_is_stale_ || lanes;
        guessed_ = guessed_ && !lanes;
        history_.restart(lanes);
        jumps_.restart(equations_.kmax(), equations_.delay(), lanes);
    }

    /// Tries a step in each lane that is `running`, and returns those in which it is taken.
    Mask advance(const Mask& running) {
        if (any(slope_is_stale_)) refresh_first_slope();
        const Real jump = value_of(jumps_.next());
        const Mask ends_at_jump = jump <= now_ + length_;
        step_.start = now_;
        step_.length = select(ends_at_jump, at_least(jump - now_, 1e-18), length_);
        const Real error = attempt(running);
        const Mask lanes = running && !guessed_;
        const Mask accurate = lanes && error <= 1.0;
        length_ =
            select(!lanes || (accurate && ends_at_jump), length_, step_.length * growth(error));

        // A step that runs past the jump that it sets off is cut short.
        const Scalar new_jump = jumps_.time_from(step_, accurate);
        const Mask overruns = value_of(new_jump) < step_.end();
        length_ = select(overruns, value_of(new_jump) - 0.5 * delay_ - now_, length_);
        const Mask taken = accurate && !overruns;
        if (any(taken)) accept(taken);
        if (any(taken && ends_at_jump)) pass_jump(taken && ends_at_jump);
        jumps_.expect(new_jump, taken && new_jump < HUGE_VAL);
        guess_.swap(next_);
        return taken;
    }

    [[nodiscard]] const BottleneckEquations<Scalar>& equations() const { return equations_; }
    /// The one last tried.
    [[nodiscard]] const Segment<Scalar>& step() const { return step_; }
    /// Where that was only the first of two attempts.
    [[nodiscard]] const Mask& guessed() const { return guessed_; }
    [[nodiscard]] const Real& now() const { return now_; }
    /// Where the tolerance asks for a step too short to move the time.
    [[nodiscard]] Mask stalled() const { return !(now_ + length_ > now_); }

private:
    using State = std::vector<Scalar>;
    static constexpr bool has_derivatives = !std::same_as<Scalar, Real>;

    /// In the lanes of `own`, the past that lies within this step comes from its last attempt.
    void slope(const Real& time, const State& state, const Mask& own, State& result) {
        const Scalar then = time - equations_.delay();
        const Mask within = own && then > now_;
        if (any(!within)) {
            const Segment<Scalar>& before = history_.at(value_of(then));
            const Scalar x = before.share(then);
            for (std::size_t i = 0; i < past_.size(); ++i) past_[i] = before.variables[i](x);
        }
        if (any(within)) {
            const Scalar x = step_.share(then);
            for (std::size_t i = 0; i < past_.size(); ++i)
                past_[i] = select(within, step_.variables[i](x), past_[i]);
        }
        equations_.slope(state, past_, jumps_.marking_all(), result);
    }

    void refresh_first_slope() {
        slope(now_, state_, Mask{}, slopes_[1]);
        for (std::size_t i = 0; i < state_.size(); ++i)
            slopes_[0][i] = select(slope_is_stale_, slopes_[1][i], slopes_[0][i]);
        slope_is_stale_ = Mask{};
    }

    void stages(const Mask& own) {
        constexpr std::array nodes{0.0, 0.5, 0.75, 1.0};
        const Real h = step_.length;
        for (std::size_t stage = 1; stage < nodes.size(); ++stage) {
            const Real reach = nodes[stage] * h;
            if (stage < 3) {
                for (std::size_t i = 0; i < equations_.layout().acting(); ++i)
                    next_[i] = state_[i] + reach * slopes_[stage - 1][i];
            } else {
                for (std::size_t i = 0; i < state_.size(); ++i)
                    next_[i] = state_[i] + h * (2.0 / 9 * slopes_[0][i] + 3.0 / 9 * slopes_[1][i] +
                                                4.0 / 9 * slopes_[2][i]);
            }
            slope(now_ + reach, next_, own, slopes_[stage]);
        }
    }

    /// Fits the first `count` variables of the step to its stages.
    void fit(std::size_t count) {
        const Real h = step_.length;
        for (std::size_t i = 0; i < count; ++i)
            step_.variables[i] =
                Cubic<Scalar>::through(state_[i], h * slopes_[0][i], next_[i], h * slopes_[3][i]);
    }

    /// Returns its error, in tolerances. If few lanes need a repeat, the others do not wait for it:
    /// those few make their guess now, and repeat in the next call.
    Real attempt(const Mask& running) {
        const Mask outlasts_delay = running && step_.length > delay_;
        const bool guesses_first = 3 * count(outlasts_delay) > 2 * count(running);
        const Mask repeated = guesses_first ? outlasts_delay : guessed_;
        const bool repeats = any(repeated);
        guessed_ = outlasts_delay && !repeated;
        for (int pass = guesses_first ? 0 : 1; pass < 2; ++pass) {
            stages(pass == 1 ? repeated : Mask{});
            fit(pass == 0 ? past_.size() : state_.size());
            if (pass == 0) guess_.swap(next_);
        }
        Real worst = 0.0;
        for (std::size_t i = 0; i < state_.size(); ++i) {
            const Scalar truncation = step_.length * (1.0 / 72) *
                                      (6.0 * slopes_[1][i] + 8.0 * slopes_[2][i] -
                                       5.0 * slopes_[0][i] - 9.0 * slopes_[3][i]);
            worst = at_least(relative(truncation, i), worst);
            if (!repeats) continue;
            const Real change = 0.1 * relative(next_[i] - guess_[i], i);
            worst = at_least(select(repeated, change, 0.0), worst);
        }
        return worst * (1 / tolerance_);
    }

    /// Infinite if the error is not a number.
    [[nodiscard]] Real relative(const Scalar& error, std::size_t variable) const {
        using std::abs;
        const Real size = abs(value_of(state_[variable])) + equations_.scale(variable);
        // NOLINTNEXTLINE(misc-const-correctness): derivatives add to it
        Real worst = at_most(abs(value_of(error)) / size, HUGE_VAL);
        if constexpr (has_derivatives) {
            // Where the equations have a kink (Kmin, the empty queue, the line rate), the slopes of
            // the derivatives jump. Only short steps get those right, and a picosecond is enough.
            if (step_.length < 1e-12) return worst;
            for (std::size_t n = 0; n < Scalar::directions; ++n)
                worst =
                    at_least(abs(error.slope(n)) / (abs(state_[variable].slope(n)) + size), worst);
        }
        return worst;
    }

    static Real growth(const Real& error) {
        using std::cbrt;
        return at_most(at_least(0.9 / cbrt(at_most(at_least(error, 1e-9), 1e9)), 0.2), 4.0);
    }

    void accept(const Mask& lanes) {
        now_ = select(lanes, step_.end(), now_);
        history_.add(step_, lanes, now_ - delay_);
        Mask moved{};
        for (std::size_t i = 0; i < state_.size(); ++i) {
            const Scalar value = equations_.confined(i, next_[i]);
            moved = moved || value_of(value) != value_of(next_[i]);
            state_[i] = select(lanes, value, state_[i]);
            slopes_[0][i] = select(lanes, slopes_[3][i], slopes_[0][i]);
        }
        slope_is_stale_ = lanes && moved;
    }

    void pass_jump(const Mask& lanes) {
        const Scalar time = jumps_.next();
        jumps_.pass(lanes);
        slope_is_stale_ = slope_is_stale_ || lanes;
        if constexpr (has_derivatives) {
            // Had the jump come later, the slope before it would have held for that much longer.
            const Scalar later = time - value_of(time);
            slope(now_, state_, Mask{}, slopes_[1]);
            for (std::size_t i = 0; i < state_.size(); ++i)
                state_[i] = state_[i] + value_of(slopes_[0][i] - slopes_[1][i]) * later;
        }
    }

    BottleneckEquations<Scalar> equations_;
    double tolerance_;
    Real delay_ = 0.0;
    Real now_ = 0.0;
    Real length_ = 0.0;
    Mask slope_is_stale_{};
    Mask guessed_{};
    State state_;
    State next_;
    State guess_;
    State past_;
    std::array<State, 4> slopes_;  // of the stages
    Segment<Scalar> step_;
    History<Scalar> history_;
    MarkingJumps<Scalar> jumps_;
};

}
