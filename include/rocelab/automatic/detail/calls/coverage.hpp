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

/// Whether a QP that has its path to itself sends at the line rate, and none times out in a queue.
inline bool is_limited_only_by_links(const Plan& plan) {
    const rocelab::detail::FabricPlan& fabric = plan.fabric();
    Time round_trip;  // at most, over three tiers
    for (const Link& link : fabric.topology().links())
        round_trip = std::max(round_trip, 12.0 * link.latency());
    return std::ranges::all_of(fabric.devices().nics, [&](const NicConfig& nic) {
        const UetConfig usual;
        const UetConfig& uet = nic.uet;
        if (uet.base_rtt || uet.timeout || uet.ack_after != usual.ack_after ||
            uet.nscc != usual.nscc || uet.rccc != usual.rccc)
            return false;
        const auto* connectx = std::get_if<ConnectxDcqcn::Params>(&nic.cc);
        if ((connectx != nullptr && connectx->rpg_max_rate > 0_bps) || nic.rate_bits ||
            rocelab::detail::is_loaded(nic.cc) || (nic.window != Window::none && nic.ack_every > 4))
            return false;
        const auto* timely = std::get_if<Timely::Params>(&nic.cc);
        return (timely == nullptr || round_trip < timely->t_low) && nic.timeout > round_trip + 4_ms;
    });
}

/// Throws `NotCovered` unless that holds, or if only some QPs are sprayed, or over paths that
/// differ.
inline Trunks trunks_for(const Plan& plan) {
    if (!is_limited_only_by_links(plan)) throw NotCovered();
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
