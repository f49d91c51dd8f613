#include "formatting.hpp"
// The formatter is declared before anything uses it.
#include <rocelab/automatic/solver.hpp>
#include <rocelab/fluid/solver.hpp>
#include <rocelab/io/detail/restoring.hpp>
#include <rocelab/io/detail/run_archive.hpp>
#include <rocelab/packet/solver.hpp>
#include <rocelab/workload/detail/scaling.hpp>
#include <rocelab/workload/detail/trace/rehearsal.hpp>

#include "library.hpp"

namespace library {

using namespace rocelab;

Result simulate(const Scenario& scenario, std::string_view solver, const RunOptions& options) {
    if (solver == "auto") return automatic::simulate(scenario, options);
    return solver == "fluid" ? fluid::simulate(scenario, options)
                             : packet::simulate(scenario, options);
}

Simulation start(const Scenario& scenario, bool as_fluid, const RunOptions& options) {
    return as_fluid ? fluid::start(scenario, options) : packet::start(scenario, options);
}

std::string encode(detail::SavedRun saved) { return detail::encode(std::move(saved)); }

detail::SavedRun decode(std::string_view bytes) { return detail::decode(bytes); }

Simulation restore(const detail::SavedRun& saved, const RestoreOptions& options) {
    return detail::restore_run(saved, options,
                               [&](const Scenario& scenario, const RunOptions& run) {
                                   return start(scenario, saved.solver == "fluid", run);
                               });
}

CheckReport check(const Scenario& scenario, std::uint64_t seed) {
    return rocelab::check(scenario, seed);
}

ResolvedSettings resolve(const Scenario& scenario, std::uint64_t seed) {
    return ResolvedSettings(scenario, seed);
}

detail::Survey survey(const Scenario& scenario, std::uint64_t seed, Time until) {
    return {scenario, seed, until};
}

detail::Trace checked_trace(detail::Graph graph) { return detail::checked_trace(std::move(graph)); }

detail::Trace llm_trace(const Scenario& scenario, std::size_t traffic) {
    const Job* job = std::get_if<Job>(&scenario.traffic.at(traffic));
    if (job == nullptr || !job->llm) detail::fail("traffic[{}] is not of kind llm", traffic);
    return detail::llm::trace_of(*job->llm, *job, scenario);
}

void scale_traffic(Scenario& scenario, double sizes, double times) {
    detail::scale_traffic(scenario, sizes, times);
}

}
