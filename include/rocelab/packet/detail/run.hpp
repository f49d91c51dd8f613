#pragma once

#include <algorithm>
#include <rocelab/packet/detail/deadlock_finder.hpp>
#include <rocelab/packet/detail/engine.hpp>
#include <rocelab/packet/detail/report.hpp>
#include <rocelab/packet/detail/stall_detector.hpp>
#include <rocelab/scenario/run_options.hpp>

namespace rocelab::inline v1::packet::detail {

using rocelab::detail::Sampler;

/// Why a run that came to rest by itself did so.
template <class Engine>
Status outcome(const Engine& engine, bool deadlocked) {
    const auto& senders = engine.flows().senders;
    if (std::ranges::all_of(senders,
                            [](const auto& sender) { return sender.phase == Phase::completed; })) {
        return Status::completed;
    }
    if (deadlocked) return Status::deadlock;
    if (engine.flows().flows_ended == std::ssize(senders)) return Status::retries_exhausted;
    const bool storm =
        std::ranges::any_of(engine.hosts(), [](const auto& host) { return host.is_stuck(); });
    return storm ? Status::pause_storm : Status::deadlock;
}

template <class Engine>
Status drive(const Plan& plan, const RunOptions& options, Engine& engine, Sampler& sampler,
             DeadlockFinder& finder) {
    constexpr std::int64_t packets_between_reports = 1 << 18;
    // What happens at the stop time itself still counts.
    const Picoseconds stop = to_picoseconds(plan.scenario().stop) + Picoseconds(1);
    const auto& flows = engine.flows();
    Progress progress{.flows = std::ssize(plan.flows())};
    Bytes total;
    for (const Flow& flow : plan.flows()) total += flow.size;

    StallDetector detector(plan);
    for (std::int64_t budget = packets_between_reports;;) {
        budget = engine.advance(std::min({stop, sampler.due(), detector.due()}), budget);
        if (engine.now() == sampler.due()) sampler.sample(Probe<Engine>{&engine});
        if (engine.now() == detector.due() || engine.now() == stop) {
            const bool deadlocked = finder.inspect(engine, engine.now() - detector.settling_time());
            if (engine.now() == stop && flows.flows_ended < progress.flows)
                return Status::stop_time;
            if (engine.now() == stop || detector.stalled(engine))
                return outcome(engine, deadlocked);
        }
        if (budget > 0) continue;
        budget = packets_between_reports;
        progress.now = engine.now();
        progress.flows_ended = flows.flows_ended;
        progress.share_delivered = static_cast<double>(flows.bytes_delivered) / total.value();
        if (options.progress && !options.progress(progress)) return Status::interrupted;
    }
}

template <class Models, class Controller>
Result run_with(const Plan& plan, const RunOptions& options, Picoseconds window,
                const Models& models, const Controller& controller) {
    auto routes = rocelab::detail::route_flows(plan, models.balancer());
    Result result;
    result.warnings = rocelab::detail::warnings_of(plan, routes);
    Engine<Models, Controller> engine(plan, routes, make_windows(plan, window), models, controller);
    Sampler sampler(plan, window);
    DeadlockFinder finder(plan);

    Summary& summary = result.summary;
    summary.status = drive(plan, options, engine, sampler, finder);
    summary.solver = "packet";
    summary.controller = rocelab::detail::controller_name<Controller>();
    report_flows(plan, routes, engine, result);
    report_ports(plan, engine, result);
    report_pauses(engine.network(), result);
    sampler.report(result);
    finder.report(result);
    rocelab::detail::summarise(plan, result);
    return result;
}

template <class Models>
Result run(const Plan& plan, const RunOptions& options, Picoseconds window, const Models& models) {
    return rocelab::detail::with_controller(
        models.controller(plan.scenario().nic), [&](const auto& controller) {
            return run_with(plan, options, window, models, controller);
        });
}

}
