#include <rocelab/packet/solver.hpp>

#include "simulate.hpp"

Result simulate(const Scenario& scenario, const RunOptions& options,
                std::optional<Picoseconds> window) {
    if (!window) return packet::simulate(scenario, options);
    return packet::detail::make_solver(detail::borrowed(scenario), options, Models{}, window)
        ->run(options);
}
