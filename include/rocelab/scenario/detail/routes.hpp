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

/// Finds the routes of a plan's flows, and of those that are added later.
template <LoadBalancer Balancer>
class Routing {
public:
    Routing(const Plan& plan, Balancer balancer)
        : balancer_(std::move(balancer)), router_(plan.topology(), plan.ports()) {
        if (plan.scenario().nic.window == Window::largest_bdp)
            largest_bdp_ = largest_bdp_bytes(plan, router_);
    }

    Routes route_all(const Plan& plan) {
        // Leg 2n is flow n's data, and 2n + 1 its ACKs.
        const std::span<const Flow> flows = plan.flows();
        std::vector<std::pair<NodeId, std::uint32_t>> legs(2 * flows.size());
        for (std::uint32_t leg = 0; leg < legs.size(); ++leg)
            legs[leg] = {leg % 2 == 0 ? flows[leg / 2].dst : flows[leg / 2].src, leg};
        std::ranges::sort(legs);

        Routes routes{.steps = {}, .flows = std::vector<Routes::OfFlow>(flows.size())};
        for (const auto& [destination, leg] : legs)
            lay(plan, flows[leg / 2], leg, routes.flows[leg / 2], routes.steps);
        return routes;
    }

    /// For the flow that the plan is about to gain.
    void route(const Plan& plan, const Flow& flow, Routes& routes) {
        const auto leg = static_cast<std::uint32_t>(2 * routes.flows.size());
        Routes::OfFlow route;
        lay(plan, flow, leg, route, routes.steps);
        lay(plan, flow, leg + 1, route, routes.steps);
        routes.flows.push_back(route);
    }

private:
    void lay(const Plan& plan, const Flow& flow, std::uint32_t leg, Routes::OfFlow& route,
             std::vector<std::uint32_t>& steps) {
        const bool is_data = leg % 2 == 0;
        const Path path =
            router_.path(plan.ports(), is_data ? key_of(flow) : key_of(flow).reversed(), balancer_);
        require(!path.empty(), "host {} is unreachable from host {}", flow.dst, flow.src);
        require(steps.size() < 1'000'000'000, "the flows' paths have over 1e9 hops in all");

        (is_data ? route.data : route.acks) = static_cast<std::uint32_t>(steps.size());
        for (const PortEnd& end : path) steps.push_back(end.port);
        steps.push_back(leg / 2);
        const bool ns3 = plan.scenario().profile == Profile::ns3;
        Time ideal;
        if (is_data) {
            route.window_bytes = plan.scenario().nic.window == Window::path_bdp
                                     ? bdp_bytes(plan, path)
                                     : largest_bdp_;
            ideal = ns3 ? ns3_standalone(plan, path, flow.size, plan.mtu(flow))
                        : lone_delivery(plan, path, flow.size, plan.mtu(flow));
        } else if (!ns3) {
            ideal = lone_ack(plan, path);
        }
        route.ideal_fct += to_picoseconds(std::min(ideal, limits::time));
    }

    Balancer balancer_;
    Router router_;
    std::int64_t largest_bdp_ = 0;
};

}
