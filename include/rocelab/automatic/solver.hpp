#pragma once

#include <concepts>
#include <rocelab/automatic/detail/solvers.hpp>
#include <rocelab/fluid/solver.hpp>
#include <rocelab/packet/solver.hpp>

#ifndef ROCELAB_COMPILED
#include <rocelab/automatic/detail/chooser.hpp>
#endif

namespace rocelab::inline v1::automatic {

namespace detail {

/// A template, so that only a program that runs the solvers has to compile them.
template <class ModelSet>
Solvers solvers_of() {
    return {[](const Scenario& scenario, const RunOptions& options) {
                return packet::simulate(scenario, options, ModelSet{});
            },
            [](const Scenario& scenario, std::uint64_t seed) {
                return fluid::detail::make_solver(rocelab::detail::borrowed(scenario), seed,
                                                  ModelSet{});
            }};
}

}

/// Simulates a scenario at the least detail that gives the packet solver's completion time within
/// about 5%. `Summary::levels` says how it ran, and estimates the error. It takes and returns what
/// `packet::simulate` does, but only with the built-in models.
template <std::same_as<Models> ModelSet = Models>
Result simulate(const Scenario& scenario, const RunOptions& options = {}) {
    return detail::choose_and_run(scenario, options, detail::solvers_of<ModelSet>(),
                                  detail::affordable_packets);
}

}
