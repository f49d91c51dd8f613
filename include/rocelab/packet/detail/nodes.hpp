#pragma once

#include <cstdint>
#include <rocelab/packet/detail/host.hpp>
#include <rocelab/packet/detail/switch.hpp>
#include <vector>

namespace rocelab::inline v1::packet::detail {

/// The hosts and switches of a fabric, and the flows between them.
template <class Models, RateController Controller>
class Nodes {
public:
    using Flows = Connections<Controller>;

    Flows flows;
    std::vector<Host<Models, Controller>> hosts;
    std::vector<Switch<Models>> switches;

    Nodes(const Plan& plan, const Routes& routes, Picoseconds window, const Models& models,
          Controller controller)
        : flows(plan, routes, std::move(controller)) {
        const Topology& topology = plan.topology();
        hosts.reserve(topology.hosts().size());
        switches.reserve(topology.nodes() - topology.hosts().size());
        for (NodeId node = 0; node < topology.nodes(); ++node) {
            const bool is_switch = topology.is_switch(node);
            places_.push_back(
                {static_cast<std::uint32_t>(is_switch ? switches.size() : hosts.size()),
                 is_switch});
            if (is_switch) {
                switches.emplace_back(plan, node, models, window, flows.stamps);
            } else {
                hosts.emplace_back(plan, node, models);
            }
        }
        for (std::uint32_t index = 0; index < plan.flows().size(); ++index) {
            const Flow& flow = plan.flows()[index];
            if (!plan.jobs().owns(index))
                host(flow.src).schedule(index, to_picoseconds(flow.start));
        }
        plan.for_each_storm(
            [&](const PauseStorm& storm, std::size_t) { host(storm.host).schedule(storm, plan); });
    }

    [[nodiscard]] bool is_switch(NodeId node) const { return places_[node].is_switch; }
    auto& host(NodeId node) { return hosts[places_[node].index]; }
    auto& switch_at(NodeId node) { return switches[places_[node].index]; }
    [[nodiscard]] const auto& host(NodeId node) const { return hosts[places_[node].index]; }
    [[nodiscard]] const auto& switch_at(NodeId node) const { return switches[places_[node].index]; }

    auto& link(const PortEnd& end) {
        return is_switch(end.node) ? switch_at(end.node).port(end.port).link()
                                   : host(end.node).link(end.port);
    }

    /// Returns a time no later than the node's next event.
    Picoseconds run(NodeId node, std::span<Packet> arrivals, Picoseconds end, Network& network) {
        return is_switch(node) ? switch_at(node).run(arrivals, end, network)
                               : host(node).run(arrivals, end, flows, network);
    }

    /// Starts loading the next two nodes: what the first points to, and the second itself.
    void prefetch(NodeId next, NodeId after, Calendar& calendar) const {
        const std::span<const Packet> arrivals = calendar.bin(next).packets();
        prefetch_lines(arrivals.first(std::min<std::size_t>(arrivals.size(), 64)));
        is_switch(next) ? switch_at(next).prefetch(arrivals.size()) : host(next).prefetch();
        prefetch_line(&calendar.bin(after));
        is_switch(after) ? prefetch_lines(std::span(&switch_at(after), 1))
                         : prefetch_line(&host(after));
    }

private:
    struct Place {
        std::uint32_t index;  // among the hosts or the switches
        bool is_switch;
    };

    std::vector<Place> places_;
};

}
