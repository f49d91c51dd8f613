#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <rocelab/automatic/detail/calls/call_solver.hpp>
#include <rocelab/automatic/detail/solvers.hpp>
#include <rocelab/fluid/detail/network/assembly.hpp>
#include <rocelab/fluid/detail/network/fluid_solver.hpp>

// One run at one level of detail, with an estimate of its error.
namespace rocelab::inline v1::automatic::detail {

inline constexpr double tolerance = 0.05;

/// Of the link that had the most to send.
inline Time busiest_link_time(const Result& result, Bytes gap) {
    Time most;
    for (const PortResult& port : result.ports) {
        const double bytes =
            static_cast<double>(port.tx_bytes) + static_cast<double>(port.tx_frames) * gap.value();
        most = std::max(most, 8 * bytes / static_cast<double>(port.speed) * 1_s);
    }
    return most;
}

/// The time that an error is a share of. Idle time before a late start is no part of it, but the
/// chances of many flows even out.
inline Picoseconds completion_time(const Summary& summary) {
    if (summary.jct) return *summary.jct;
    return summary.flows < 1000 ? summary.fct_max.value_or(summary.duration) : summary.duration;
}

/// The share of that which random marks may decide. A QP's cuts cannot cost more time than they
/// have `held` it back. The nearer some link came to being busy throughout, the less they have
/// cost, though other marks could cost more.
inline double chance_share(const Result& result, Picoseconds held, Bytes gap) {
    const Time duration = to_time(result.summary.duration);
    const Time slack = std::max(duration - busiest_link_time(result, gap), 0_s);
    const double seconds = to_time(held).value();
    return std::min(seconds, std::sqrt(seconds * slack.value())) /
           std::max(to_time(completion_time(result.summary)), 1_ps).value();
}

struct Outcome {
    Result result;
    double error = 0;   ///< of its level, without the next
    double chance = 0;  ///< see `chance_share`
    Picoseconds held{};
    const char* doubt = nullptr;  ///< what it has met that its level follows poorly

    void raise_doubt(double likely_error, const char* cause) {
        if (likely_error > error) std::tie(error, doubt) = std::pair(likely_error, cause);
    }

    /// On congested jobs, two runs with other marks differ by about a third of that share.
    [[nodiscard]] double total_error() const { return error + chance / 3; }
    [[nodiscard]] bool is_close() const { return total_error() <= tolerance; }
    [[nodiscard]] bool is_interrupted() const {
        return result.summary.status == Status::interrupted;
    }
};

inline Outcome on_packets(const Solvers& solvers, const Scenario& scenario,
                          const RunOptions& options) {
    Outcome outcome{solvers.on_packets(scenario, options)};
    outcome.result.summary.levels = Levels{.packets = 1};
    return outcome;
}

/// Nothing unless the traffic is models and traces, on a fabric that loses nothing.
inline std::optional<Outcome> as_calls(const Scenario& scenario, const RunOptions& options) {
    std::optional<CallsOutcome> calls = simulate_calls(scenario, options);
    if (!calls) return std::nullopt;
    calls->result.summary.levels = Levels{.calls = 1};
    return Outcome{.result = std::move(calls->result), .error = calls->error};
}

/// When to give fluid up. Work is in events and in steps of one QP.
struct FluidBudget {
    double work;
    double work_while_sure = work;  ///< while cuts have hardly held a QP back
    Picoseconds held = never;       ///< a QP back by cuts, if that is also much of the run so far
};

/// Nothing if the fluid solver refuses the scenario, or would overrun the budget.
inline std::optional<Outcome> as_fluid(const Solvers& solvers, const Scenario& scenario,
                                       const RunOptions& options, const FluidBudget& budget) {
    std::unique_ptr<rocelab::detail::Solver> made;
    std::optional<Result> result;
    const auto solver = [&]() -> auto& { return dynamic_cast<fluid::detail::FluidSolver&>(*made); };
    try {
        made = solvers.make_fluid(scenario, options.seed);
        solver().take_long_steps();
        result = made->try_to_run(options, [&] {
            const Picoseconds held = solver().longest_held();
            if (held > std::max(budget.held, made->clock() / 4)) return true;
            const double most = held <= made->clock() / 32 ? budget.work_while_sure : budget.work;
            // The first steps are the shortest, so half of the work may go on the first bytes.
            const auto work = static_cast<double>(solver().work_done());
            return work > most / 2 && work > most * (1 + made->progress().share_delivered) / 2;
        });
    } catch (const InputError&) {
        return std::nullopt;
    }
    if (!result) return std::nullopt;
    Outcome outcome{.result = std::move(*result), .held = solver().longest_held()};
    Summary& summary = outcome.result.summary;
    summary.levels = Levels{.fluid = 1};
    // Packets' queues are rougher, and may reach a threshold that fluid stays under.
    const bool is_calm = summary.pfc_pause_events == 0 &&
                         summary.peak_queue_bytes <= summary.ecn_margin_bytes.value_or(INT64_MAX);
    outcome.error = is_calm ? 0.01 : 0.02;
    if (solver().has_low_threshold())
        outcome.raise_doubt(0.12, "links are paused at less than they hold in flight");
    if (solver().has_doubts()) outcome.raise_doubt(0.2, "it meets what the fluid solver warns of");
    outcome.chance = chance_share(outcome.result, outcome.held, scenario.wire.gap);
    return outcome;
}

}
