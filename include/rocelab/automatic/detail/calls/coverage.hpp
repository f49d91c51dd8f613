#pragma once

#include <algorithm>
#include <exception>
#include <rocelab/automatic/detail/calls/call_loads.hpp>
#include <rocelab/link/phy_loss.hpp>

// What whole calls can stand for.
namespace rocelab::inline v1::automatic::detail {

/// Whether all traffic is models and traces on a named GPU, and nothing disturbs it.
inline bool has_only_calls(const Scenario& scenario) {
    const auto is_graph = [](const Traffic& pattern) {
        const Job* job = std::get_if<Job>(&pattern);
        return job != nullptr && (job->llm || job->detail_trace);
    };
    const auto is_lossy = [](const Link& link) {
        const PhyLoss errors(link.phy, link.speed, link.loss);
        return errors.next_change({}) != never || errors.loss_ratio({}, limits::mtu) > 1e-12;
    };
    const Balancing mode = scenario.switches.balancing.mode;
    return scenario.gpu && !scenario.traffic.empty() &&
           std::ranges::all_of(scenario.traffic, is_graph) && scenario.faults.empty() &&
           scenario.injected_cnps.empty() && !scenario.telemetry.enabled() &&
           mode != Balancing::flowlet &&
           (mode == Balancing::ecmp || scenario.nic.recovery != Recovery::go_back_n) &&
           std::ranges::none_of(scenario.topology.links(), is_lossy);
}

inline bool is_sprayed(const Plan& plan) {
    const std::span<const Flow> flows = plan.traffic().flows();
    return !flows.empty() && plan.fabric().spreads(flows.front());
}

/// For what shows only once the scenario is laid out.
struct NotCovered : std::exception {};

/// Throws `NotCovered` if only some QPs are sprayed, or over paths that differ.
inline Trunks trunks_for(const Plan& plan) {
    for (const Flow& flow : plan.traffic().flows()) {
        if (plan.fabric().spreads(flow) != is_sprayed(plan)) throw NotCovered();
    }
    try {
        return {plan.fabric(), is_sprayed(plan)};
    } catch (const InputError&) {
        throw NotCovered();
    }
}

}
