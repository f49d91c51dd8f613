#pragma once

#include <rocelab/core/detail/poll.hpp>
#include <rocelab/packet/detail/engine/node_set.hpp>
#include <rocelab/packet/detail/switch/switch.hpp>
#include <vector>

namespace rocelab::inline v1::packet::detail {

/// `Models` is a `SwitchModels`.
template <class Models>
class SwitchSet final : public Switches {
public:
    SwitchSet(const FabricPlan& fabric, const Windows& windows, bool stamps, Models models)
        : models_(std::move(models)), places_(fabric.topology().nodes()) {
        const Topology& topology = fabric.topology();
        switches_.reserve(topology.nodes() - topology.hosts().size());
        for (NodeId node = 0; node < topology.nodes(); ++node) {
            if (!topology.is_switch(node)) continue;
            rocelab::detail::PollScope::poll();
            places_[node] = static_cast<std::uint32_t>(switches_.size());
            switches_.emplace_back(fabric, node, models_, windows, stamps);
        }
    }

    [[nodiscard]] std::unique_ptr<Switches> clone() const override {
        return std::make_unique<SwitchSet>(*this);
    }

    Picoseconds run(NodeId node, std::span<Packet> arrivals, Picoseconds end,
                    Network& network) override {
        return at(node).run(arrivals, end, network);
    }

    void prefetch_node(NodeId node) const override { prefetch_lines(std::span(&at(node), 1)); }
    void prefetch_tables(NodeId node, Network& network) const override {
        at(node).prefetch_tables(network.prefetcher);
    }
    void prefetch_state(NodeId node, std::span<const Packet> arrivals,
                        Network& network) const override {
        at(node).prefetch_ports(arrivals, network);
    }
    void prefetch_packets(NodeId node, std::span<const Packet> arrivals,
                          Network& network) const override {
        at(node).prefetch_packets(arrivals, network);
    }

    void set_down(const PortEnd& end, bool down) override {
        at(end.node).port(end.port).link().set_down(down);
    }

    void change_link(const FabricPlan& fabric, Picoseconds now, const PortInfo& port) override {
        at(port.node)
            .port(port.port - 1)
            .link()
            .change(now, port.link.speed, fabric.wire().whole_nanoseconds, models_.errors(port));
    }

    void change_control(Picoseconds /*now*/, std::span<const NicConfig> nics) override {
        for (auto& device : switches_) device.change_control(nics.front());
    }

    void change_ecn(const FabricPlan& fabric, const EcnConfig& ecn) override {
        for (const PortEnd& end : fabric.ports().all()) {
            if (!fabric.topology().is_switch(end.node)) continue;
            at(end.node).port(end.port).mark_by(
                models_.marker(port_info(fabric, end), fabric.marking(end, ecn)), ecn.priorities);
        }
    }

    [[nodiscard]] std::int64_t frames_sent() const override {
        std::int64_t total = 0;
        for (const auto& device : switches_) {
            for (std::uint32_t port = 0; port < device.ports(); ++port)
                total += device.port(port).frames_sent();
        }
        return total;
    }

    void report(NodeId node, Picoseconds end, std::span<PortResult> rows,
                Result& result) const override {
        at(node).report(end, rows, result);
    }

    [[nodiscard]] rocelab::detail::QueuePoint sample(NodeId node,
                                                     std::uint32_t port) const override {
        const auto& egress = at(node).port(port);
        return {egress.queue_bytes(), !egress.paused().empty(), egress.bytes_sent(),
                egress.marks()};
    }

    void for_each_queue(
        const std::function<void(NodeId, std::uint32_t, std::int64_t)>& visit) const override {
        for (const auto& device : switches_) {
            for (std::uint32_t port = 0; port < device.ports(); ++port) {
                if (const std::int64_t bytes = device.port(port).queue_bytes(); bytes > 0)
                    visit(device.node(), port, bytes);
            }
        }
    }

    void for_each_held(const PortEnd& end,
                       const std::function<void(int, Picoseconds)>& visit) const override {
        const auto& device = at(end.node);
        for (const int queue : device.port(end.port).backlog() & device.port(end.port).paused())
            visit(queue, device.pfc().gate(end.port).paused_since(queue));
    }

    void for_each_queued(const PortEnd& end,
                         const std::function<void(int, Packet)>& visit) const override {
        at(end.node).port(end.port).for_each_queued(std::cref(visit));
    }

private:
    Switch<Models>& at(NodeId node) { return switches_[places_[node]]; }
    [[nodiscard]] const Switch<Models>& at(NodeId node) const { return switches_[places_[node]]; }

    Models models_;
    std::vector<std::uint32_t> places_;  // by node
    std::vector<Switch<Models>> switches_;
};

template <class MarkerType, class SchedulerType, class BufferType, class ErrorsType,
          class BalancerType>
struct SwitchModels {
    using Marker = MarkerType;
    using Scheduler = SchedulerType;
    using Buffer = BufferType;
    using Errors = ErrorsType;
    using Balancer = BalancerType;

    rocelab::detail::MakeMarker<Marker> marker;
    rocelab::detail::MakeScheduler<Scheduler> scheduler;
    rocelab::detail::MakeBuffer<Buffer> buffer;
    rocelab::detail::MakeErrors<Errors> errors;
    rocelab::detail::MakePacketBalancer<Balancer> packet_balancer;
};

template <class Models>
std::unique_ptr<Switches> make_switches(const FabricPlan& fabric, const Windows& windows,
                                        bool stamps, const Models& models) {
    return std::make_unique<SwitchSet<Models>>(fabric, windows, stamps, models);
}

}
