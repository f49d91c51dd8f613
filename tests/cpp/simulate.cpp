#include "simulate.hpp"

#include <rocelab/fluid/solver.hpp>
#include <rocelab/packet/solver.hpp>

Result simulate_fluid(const Scenario& scenario, const RunOptions& options) {
    return fluid::simulate(scenario, options);
}

Result simulate(const Scenario& scenario, const RunOptions& options,
                std::optional<Picoseconds> window) {
    if (!window) return packet::simulate(scenario, options);
    const rocelab::detail::Plan plan(scenario, options.seed);
    return packet::detail::run(plan, options, *window, Models{});
}
