#include "simulate.hpp"

#include <rocelab/packet/solver.hpp>

Result simulate(const Scenario& scenario, const packet::Options& options,
                std::optional<Picoseconds> window) {
    if (!window) return packet::simulate(scenario, options);
    const rocelab::detail::Plan plan(scenario, options.seed);
    return packet::detail::run(plan, options, *window, packet::Models{},
                               packet::Models::controller(scenario.nic));
}
