#pragma once

#include <rocelab/io/detail/saved_run.hpp>
#include <rocelab/io/save_options.hpp>
#include <rocelab/run/check.hpp>
#include <rocelab/run/detail/survey.hpp>
#include <rocelab/run/settings.hpp>
#include <rocelab/run/simulation.hpp>

// All that plans or runs a scenario. It is compiled once, optimised, and away from pybind11.
namespace library {

rocelab::Result simulate(const rocelab::Scenario& scenario, std::string_view solver,
                         const rocelab::RunOptions& options);
rocelab::Simulation start(const rocelab::Scenario& scenario, bool as_fluid,
                          const rocelab::RunOptions& options);
std::string encode(rocelab::detail::SavedRun saved);
rocelab::detail::SavedRun decode(std::string_view bytes);
rocelab::Simulation restore(const rocelab::detail::SavedRun& saved,
                            const rocelab::RestoreOptions& options);
rocelab::CheckReport check(const rocelab::Scenario& scenario, std::uint64_t seed);
rocelab::ResolvedSettings resolve(const rocelab::Scenario& scenario, std::uint64_t seed);
rocelab::detail::Survey survey(const rocelab::Scenario& scenario, std::uint64_t seed,
                               rocelab::Time until);
rocelab::detail::Trace checked_trace(rocelab::detail::Graph graph);
/// Of the `llm` of a job of the scenario.
rocelab::detail::Trace llm_trace(const rocelab::Scenario& scenario, std::size_t traffic);
void scale_traffic(rocelab::Scenario& scenario, double sizes, double times);

}
