#pragma once

#include <rocelab/packet/detail/run.hpp>
#include <rocelab/scenario/models.hpp>
#include <rocelab/scenario/result.hpp>
#include <rocelab/scenario/run_options.hpp>
#include <rocelab/scenario/scenario.hpp>

namespace rocelab::inline v1::packet {

/// Simulates a scenario frame by frame. One seed gives one result. Throws `InputError` before
/// anything runs if the scenario is not valid; otherwise the summary says why the run ended.
template <class ModelSet = Models>
Result simulate(const Scenario& scenario, const RunOptions& options = {},
                const ModelSet& models = {}) {
    const detail::Plan plan(scenario, options.seed);
    return detail::run(plan, options, detail::cheapest_window(plan), models);
}

}
