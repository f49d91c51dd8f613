#pragma once

#include <rocelab/automatic/detail/attempts.hpp>
#include <rocelab/automatic/detail/outline.hpp>
#include <rocelab/automatic/detail/skipping.hpp>

namespace rocelab::inline v1::automatic::detail {

/// Tries the levels of detail from the cheapest on, and keeps the first that is close enough. Costs
/// are counted in packets, each of which stands for its whole way and its ACK, and never in CPU
/// time. So one seed gives one result.
class Chooser {
public:
    Chooser(const Scenario& scenario, const RunOptions& options, double affordable)
        : scenario_(&scenario),
          options_(&options),
          outline_(scenario, options.seed),
          affordable_(affordable) {}

    [[nodiscard]] Outcome run() const {
        // Single packets decide what a fault or a bit error costs.
        if (outline_.packets > (outline_.may_lose ? affordable_ : affordable_ / 32)) {
            for (const auto level : {&Chooser::skip, &Chooser::try_fluid}) {
                std::optional<Outcome> outcome = (this->*level)();
                if (outcome && will_do(*outcome)) return std::move(*outcome);
            }
        }
        return on_packets(*scenario_, *options_);
    }

private:
    static constexpr double fluid_cost = 0.5;  // of a step of one QP, or of an event

    /// Where chance decides, one run on packets would be no surer than one that is much quicker.
    [[nodiscard]] bool will_do(const Outcome& outcome) const {
        return outcome.is_interrupted() || outcome.total_error() <= tolerance ||
               outline_.packets > affordable_ * (outcome.has_doubts ? 64 : 1);
    }

    [[nodiscard]] double most_fluid_work() const {
        return outline_.packets / (outline_.packets > affordable_ ? 6 : 8) / fluid_cost;
    }

    [[nodiscard]] std::optional<Outcome> skip() const {
        const Skipping skipping(*scenario_, outline_);
        if (skipping.cost() > 0.5) return std::nullopt;
        if (outline_.has_acks_in_control) {
            if (skipping.cost() > 0.12) return std::nullopt;
            return skipping.run(options_->seed, [&](const Scenario& small, double) {
                return std::optional(on_packets(small, *options_));
            });
        }
        // Most of fluid's work is for each message, so a run must have fewer if it is smaller.
        if (outline_.messages < 128 * outline_.qps ||
            Outline(skipping.shrunk(0.5), options_->seed).messages > 0.6 * outline_.messages)
            return std::nullopt;
        return skipping.run(options_->seed, [&](const Scenario& small, double share) {
            return as_fluid(small, *options_, 2 * share * most_fluid_work());
        });
    }

    [[nodiscard]] std::optional<Outcome> try_fluid() const {
        // Opening a QP takes as long as many steps of it.
        if (outline_.has_acks_in_control || 24 * outline_.qps > most_fluid_work())
            return std::nullopt;
        return as_fluid(*scenario_, *options_, most_fluid_work());
    }

    const Scenario* scenario_;
    const RunOptions* options_;
    Outline outline_;
    double affordable_;
};

// NOLINTNEXTLINE(misc-definitions-in-headers): inline, or included by the compiled library alone
ROCELAB_DETAIL_INLINE Result choose_and_run(const Scenario& scenario, const RunOptions& options,
                                            double affordable) {
    if (std::getenv("FORCE")) {
        std::optional<Outcome> o = as_fluid(scenario, options, 1e9);
        rocelab::detail::require(o.has_value(), "no");
        o->result.warnings.push_back(fmt::format("{} {} {} {}", o->error, o->chance, to_time(o->held).value(), busiest_link_time(o->result, scenario.wire.gap).value()));
        return o->result;
    }
    Outcome outcome = Chooser(scenario, options, affordable).run();
    Summary& summary = outcome.result.summary;
    summary.solver = "auto";
    summary.levels->error = outcome.total_error();
    if (outcome.total_error() > tolerance) outcome.result.warnings.push_back("doubt");
    return std::move(outcome.result);
}

}
