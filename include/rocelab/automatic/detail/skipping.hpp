#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <rocelab/automatic/detail/attempts.hpp>
#include <rocelab/automatic/detail/outline.hpp>
#include <rocelab/automatic/detail/stretch.hpp>
#include <rocelab/workload/detail/scaling.hpp>

namespace rocelab::inline v1::automatic::detail {

/// Skips the steady middle of a run. The same traffic is run at a small size and at half of that.
/// If the extra bytes take only the time that the busiest link needs for them, or a third size lies
/// on the same line, then more bytes only make the middle longer.
class Skipping {
public:
    using Run = std::function<std::optional<Outcome>(const Scenario&, double)>;

    static constexpr double cheap = 0.12;  ///< of the whole run's work

    Skipping(const Scenario& scenario, const Outline& outline)
        : scenario_(&scenario),
          has_dcqcn_(outline.has_dcqcn),
          has_windows_(outline.has_acks_in_control) {
        // What starts late would make the run look longer and steadier than any of its parts is.
        if (outline.may_lose || !can_shrink(scenario) ||
            outline.latest_start > outline.least_time / 8.0 ||
            outline.most_packets > 8 * outline.fewest_packets)
            return;
        // Each call must outlast the controller's memory, which is a few round trips but for
        // DCQCN's timers.
        const Time shortest = outline.has_dcqcn ? 1200_us : 250_us;
        const double most =
            std::min(outline.shortest_call.value() / shortest.value(), outline.fewest_packets / 16);
        if (most >= 2) factor_ = std::exp2(std::floor(std::log2(most)));
    }

    /// The share of the whole run's work that it takes.
    [[nodiscard]] double cost() const { return cost_at(factor_); }

    [[nodiscard]] Scenario shrunk(double share) const {
        Scenario small = *scenario_;
        rocelab::detail::scale_traffic(small, share, share);
        small.sampling.samples = 0;
        return small;
    }

    /// `run(scenario, share of the size)` gives an outcome, or nothing. Larger copies are tried for
    /// as long as all together stay cheap.
    [[nodiscard]] std::optional<Outcome> run(std::uint64_t seed, const Run& run) const {
        for (double factor = factor_;; factor /= 4) {
            std::optional<Outcome> outcome = extrapolate(seed, run, factor);
            if (outcome || 4.0 / 3 * cost_at(factor / 4) > cheap) return outcome;
        }
    }

private:
    static double cost_at(double factor) { return 1.75 / factor; }

    /// From a run that is `factor` times smaller.
    [[nodiscard]] std::optional<Outcome> extrapolate(std::uint64_t seed, const Run& run,
                                                     double factor) const {
        const auto at = [&](double share) { return run(shrunk(share / factor), share / factor); };
        std::optional<Outcome> half = at(0.5);
        if (!half || !is_steady(*half)) return std::nullopt;
        std::optional<Outcome> most = at(1);
        if (!most || !is_steady(*most)) return std::nullopt;

        const double more = seconds(*most) - seconds(*half);
        const double whole = seconds(*most) + 2 * (factor - 1) * more;
        // Otherwise the run's beginning and end are too much of what each flow has seen.
        if (whole < 0.75 * factor * seconds(*most)) return std::nullopt;
        // DCQCN's cuts add up over far longer than these runs.
        if (to_time(most->held - half->held).value() > more / 10) return std::nullopt;
        if (has_dcqcn_ && will_reach_kmin(*half, *most, factor)) return std::nullopt;

        const auto busy = [&](const Outcome& outcome) {
            return busiest_link_time(outcome.result, scenario_->wire.gap).value();
        };
        double doubt = std::abs((busy(*most) - busy(*half)) / more - 1);
        if (doubt > 0.02) {
            const std::optional<Outcome> quarter = at(0.25);
            const auto bend = [&](auto of) {
                return std::abs(2 * (of(*half) - of(*quarter)) / (of(*most) - of(*half)) - 1);
            };
            if (quarter && is_steady(*quarter))
                doubt = std::min(doubt, std::max(bend(seconds), bend(seconds_in_calls)));
        }
        most->error = std::max(most->error, 0.015) + doubt;
        most->chance /= factor;
        if (most->total_error() > tolerance) return std::nullopt;
        Stretch(*scenario_, seed, factor, whole / seconds(*most)).apply(half->result, most->result);
        return most;
    }

    /// A library picks its algorithm by size, and the others have times of their own.
    static bool can_shrink(const Scenario& scenario) {
        const auto is_plain = [](const Traffic& traffic) {
            const Job* job = std::get_if<Job>(&traffic);
            return job != nullptr ? !job->steps.empty() : !std::holds_alternative<Poisson>(traffic);
        };
        return !scenario.gpu && scenario.stop == limits::time && !scenario.telemetry.enabled() &&
               scenario.injected_cnps.empty() && std::ranges::all_of(scenario.traffic, is_plain);
    }

    /// Without a window, buffers hold so much of a small run that its pauses tell little.
    [[nodiscard]] bool is_steady(const Outcome& outcome) const {
        const Summary& summary = outcome.result.summary;
        return outcome.doubt == nullptr && (has_windows_ || summary.pfc_pause_events == 0) &&
               summary.status == Status::completed && summary.timeouts == 0 && summary.drops == 0;
    }

    /// Whether a queue that has not been marked yet is growing towards that.
    static bool will_reach_kmin(const Outcome& half, const Outcome& most, double factor) {
        const auto margin = [](const Outcome& outcome) {
            return static_cast<double>(outcome.result.summary.ecn_margin_bytes.value_or(0));
        };
        return margin(most) > 0 && 2 * (factor - 1) * (margin(half) - margin(most)) > margin(most);
    }

    static double seconds(const Outcome& outcome) {
        return to_time(outcome.result.summary.duration).value();
    }

    /// Compute lies on a line at any size, and would hide that they do not.
    static double seconds_in_calls(const Outcome& outcome) {
        double sum = 0;
        for (const CollectiveResult& call : outcome.result.collectives)
            sum += to_time(call.time).value();
        return sum > 0 ? sum : seconds(outcome);
    }

    const Scenario* scenario_;
    bool has_dcqcn_;
    bool has_windows_;
    double factor_ = 1;  // between the largest small run and the real one
};

}
