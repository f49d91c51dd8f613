#pragma once

#include <rocelab/fluid/detail/network/run.hpp>

namespace rocelab::inline v1::fluid {

/// Simulates a scenario as fluid in FIFO queues, under the flows' own rate machines. It takes and
/// returns what `packet::simulate` does, and refuses or warns of what it cannot model.
///
/// A controller or a load balancer may be of your own type. The other roles need the fluid faces of
/// the built-in types, whose parameters you may still set port by port.
template <class ModelSet = Models>
Result simulate(const Scenario& scenario, const RunOptions& options = {},
                const ModelSet& models = {}) {
    const detail::Plan plan(scenario, options.seed);
    return rocelab::detail::with_controller(
        models.controller(scenario.nic),
        [&](const auto& controller) { return detail::run(plan, options, models, controller); });
}

}
