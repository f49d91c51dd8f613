#include "simulate.hpp"

#include <rocelab/fluid/solver.hpp>
#include <rocelab/packet/solver.hpp>

Result simulate_fluid(const Scenario& scenario, const RunOptions& options) {
    return fluid::simulate(scenario, options);
}

Simulation start(bool as_fluid, const Scenario& scenario, const RunOptions& options) {
    return as_fluid ? fluid::start(scenario, options) : packet::start(scenario, options);
}
