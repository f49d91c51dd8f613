#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <rocelab/scenario/detail/path_metrics.hpp>
#include <vector>

namespace rocelab::inline v1::detail {

/// The paths of all flows, there and back.
struct Routes {
    struct OfFlow {
        std::uint32_t data = 0;  ///< where its path starts in `steps`
        std::uint32_t acks = 0;
        std::int64_t window_bytes = 0;  ///< 0 for none
        Picoseconds ideal_fct{};
    };

    /// Each path is the port to leave by at every node on it, and then the flow's number.
    std::vector<std::uint32_t> steps;
    std::vector<OfFlow> flows;

    /// The path that leaves host `node` at `step`, put in `path`.
    Path follow(const Plan& plan, NodeId node, std::uint32_t step,
                std::vector<PortEnd>& path) const {
        path.clear();
        do {
            node = path.emplace_back(plan.ports().of(node)[steps[step++]]).peer;
        } while (plan.topology().is_switch(node));
        return path;
    }
};

inline FlowKey key_of(const Flow& flow) {
    return {flow.src, flow.dst, flow.source_port.value_or(0), flow.destination_port};
}

template <LoadBalancer Balancer>
Routes route_flows(const Plan& plan, Balancer balancer) {
    const std::span<const Flow> flows = plan.flows();
    const Topology& topology = plan.topology();
    const Window window = plan.scenario().nic.window;
    const bool ns3 = plan.scenario().profile == Profile::ns3;
    Router router(topology, plan.ports());
    const std::int64_t largest =
        window == Window::largest_bdp ? largest_bdp_bytes(plan, router) : 0;

    // Leg 2n is flow n's data, and 2n + 1 its ACKs.
    const auto key = [&](std::uint32_t leg) {
        const FlowKey forward = key_of(flows[leg / 2]);
        return leg % 2 == 0 ? forward : forward.reversed();
    };
    std::vector<std::pair<NodeId, std::uint32_t>> legs(2 * flows.size());
    for (std::uint32_t leg = 0; leg < legs.size(); ++leg) legs[leg] = {key(leg).dst, leg};
    std::ranges::sort(legs);

    Routes routes{.steps = {}, .flows = std::vector<Routes::OfFlow>(flows.size())};
    for (const auto& [destination, leg] : legs) {
        const Flow& flow = flows[leg / 2];
        Routes::OfFlow& route = routes.flows[leg / 2];
        const Path path = router.path(key(leg), balancer);
        require(routes.steps.size() < 1'000'000'000, "the flows' paths have over 1e9 hops in all");

        const auto start = static_cast<std::uint32_t>(routes.steps.size());
        for (const PortEnd& end : path) routes.steps.push_back(end.port);
        routes.steps.push_back(leg / 2);
        Time ideal;
        if (leg % 2 == 0) {
            route.data = start;
            route.window_bytes = window == Window::path_bdp ? bdp_bytes(plan, path) : largest;
            ideal = ns3 ? ns3_standalone(plan, path, flow.size, plan.mtu(flow))
                        : lone_delivery(plan, path, flow.size, plan.mtu(flow));
        } else {
            route.acks = start;
            if (!ns3) ideal = lone_ack(plan, path);
        }
        route.ideal_fct += to_picoseconds(std::min(ideal, limits::time));
    }
    return routes;
}

}
