#pragma once

#include <rocelab/fluid/detail/network/caveats.hpp>
#include <rocelab/fluid/detail/network/report.hpp>
#include <rocelab/scenario/detail/buffer_dependencies.hpp>
#include <rocelab/scenario/run_options.hpp>

namespace rocelab::inline v1::fluid::detail {

template <class Engine>
Status drive(const Plan& plan, const Routes& routes, const RunOptions& options, Engine& engine,
             rocelab::detail::Sampler& sampler) {
    constexpr std::int64_t work_between_reports = 1 << 16;
    const Picoseconds stop = to_picoseconds(plan.scenario().stop);
    const Probe<Engine> probe{&plan, &engine};
    Bytes total;
    for (const Flow& flow : plan.flows()) total += flow.size;

    for (std::int64_t work = 0; engine.flows_delivered() < std::ssize(plan.flows());) {
        const Picoseconds now = engine.last_step().end;
        if (now == stop) return Status::stop_time;
        const Picoseconds end = engine.next_end();
        if (end == never)
            return engine.pressure().has_storm(now) ? Status::pause_storm : Status::deadlock;
        engine.step(plan, routes, std::min(end, stop));
        while (sampler.due() <= engine.last_step().end) sampler.sample(probe);

        work += 1 + engine.flows_running();
        if (work < work_between_reports || !options.progress) continue;
        work = 0;
        if (!options.progress({now, std::ssize(plan.flows()), engine.flows_delivered(),
                               engine.bytes_delivered(now) / total.value()}))
            return Status::interrupted;
    }
    if (sampler.due() != never) sampler.sample(probe);
    return Status::completed;
}

template <class ModelSet, class Controller>
Result run(const Plan& plan, const RunOptions& options, const ModelSet& models,
           const Controller& controller) {
    const Routes routes = rocelab::detail::route_flows(plan, models.balancer());
    Result result;
    result.warnings = rocelab::detail::warnings_of(plan, routes);
    for (std::string& caveat : caveats(plan)) result.warnings.push_back(std::move(caveat));
    Engine<Controller> engine(plan, routes, models, controller);
    rocelab::detail::Sampler sampler(plan, std::chrono::microseconds(1));

    Summary& summary = result.summary;
    summary.status = drive(plan, routes, options, engine, sampler);
    summary.solver = "fluid";
    summary.controller = rocelab::detail::controller_name<Controller>();
    engine.report(plan, result);
    report_unfinished(engine, to_picoseconds(plan.scenario().stop), result);
    report_queues(plan, engine.fabric(), engine.pressure(), result);
    report_codewords(plan, engine.fabric(), engine.last_step().end, result);
    engine.pressure().pauses().report(plan, result);
    sampler.report(result);
    rocelab::detail::summarise(plan, result);
    if (summary.status == Status::completed && summary.flows_completed < summary.flows)
        summary.status = Status::stop_time;
    return result;
}

}
