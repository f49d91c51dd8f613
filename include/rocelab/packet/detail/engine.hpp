#pragma once

#include <algorithm>
#include <cstdint>
#include <rocelab/packet/detail/host.hpp>
#include <rocelab/packet/detail/switch.hpp>
#include <vector>

namespace rocelab::inline v1::packet::detail {

/// The whole state of a simulated fabric, and the loop that moves it through time.
///
/// Nothing that a node does reaches a neighbour sooner than their link's latency. So in a window no
/// longer than that, each node can take all its arrivals in one go, while its state is in cache.
template <class Models, RateController Controller>
class Engine {
public:
    using Flows = Connections<Controller>;

    Engine(const Plan& plan, rocelab::detail::Routes& routes, const Windows& windows,
           const Models& models, Controller controller)
        : flows_(plan, routes, std::move(controller)),
          network_{Calendar(plan.topology().nodes(), windows.length, windows.slots),
                   ArrivalSorter(windows.length), std::move(routes.steps)} {
        const Topology& topology = plan.topology();
        far_from_cache_ = plan.ports().all().size() > 1000;
        hosts_.reserve(topology.hosts().size());
        switches_.reserve(topology.nodes() - topology.hosts().size());
        for (NodeId node = 0; node < topology.nodes(); ++node) {
            const bool is_switch = topology.is_switch(node);
            const auto index =
                static_cast<std::uint32_t>(is_switch ? switches_.size() : hosts_.size());
            nodes_.push_back({index, is_switch, windows.merged[node], never});
            if (is_switch) {
                switches_.emplace_back(plan, node, models, windows.length);
            } else {
                hosts_.emplace_back(plan, node, models);
            }
        }
        for (std::uint32_t index = 0; const Flow& flow : plan.flows()) {
            hosts_[nodes_[flow.src].index].schedule(index++, to_picoseconds(flow.start));
        }
        for (const Fault& fault : plan.scenario().faults) {
            const auto& storm = std::get<PauseStorm>(fault);
            hosts_[nodes_[storm.host].index].schedule(storm, plan);
        }
        for (const NodeId node : topology.hosts())
            network_.calendar.wake(node, host(node).next_event());
    }

    /// All that happens before this time has been simulated.
    [[nodiscard]] Picoseconds now() const { return now_; }

    /// Runs until `until`, or stops at the end of the window in which it has handled about `budget`
    /// packets. Returns the budget that is left.
    std::int64_t advance(Picoseconds until, std::int64_t budget) {
        Calendar& calendar = network_.calendar;
        budget_ = budget;
        while (now_ < until && budget_ > 0) {
            const Picoseconds end = std::min(until, calendar.end());
            const std::span<const NodeId> busy = calendar.take_busy();
            for (std::size_t index = 0; index < busy.size(); ++index) {
                if (far_from_cache_ && index + 2 < busy.size())
                    prefetch(busy[index + 1], busy[index + 2]);
                visit(busy[index], calendar.bin(busy[index]), end);
            }
            run_merged(end);
            now_ = !busy.empty() ? end : std::clamp(calendar.next_work(), end, until);
            if (now_ >= calendar.end()) calendar.move_to(now_);
        }
        return budget_;
    }

    [[nodiscard]] const Flows& flows() const { return flows_; }
    [[nodiscard]] const Network& network() const { return network_; }
    [[nodiscard]] const auto& hosts() const { return hosts_; }
    [[nodiscard]] const auto& switches() const { return switches_; }
    [[nodiscard]] const auto& host(NodeId node) const { return hosts_[nodes_[node].index]; }
    [[nodiscard]] const auto& switch_at(NodeId node) const { return switches_[nodes_[node].index]; }

private:
    struct Node {
        std::uint32_t index;  // among the hosts or the switches
        bool is_switch;
        bool merged;
        Picoseconds wake;  // of a merged node, within the window
    };

    /// Starts loading the next two nodes: what the first points to, and the second itself.
    void prefetch(NodeId next, NodeId after) {
        const std::span<const Packet> arrivals = network_.calendar.bin(next).packets();
        prefetch_lines(arrivals.first(std::min<std::size_t>(arrivals.size(), 64)));
        if (nodes_[next].is_switch) {
            switches_[nodes_[next].index].prefetch(arrivals.size());
        } else {
            hosts_[nodes_[next].index].prefetch();
        }
        prefetch_line(&network_.calendar.bin(after));
        if (nodes_[after].is_switch) {
            prefetch_lines(std::span(&switches_[nodes_[after].index], 1));
        } else {
            prefetch_line(&hosts_[nodes_[after].index]);
        }
    }

    void visit(NodeId id, PacketList& bin, Picoseconds end) {
        Calendar& calendar = network_.calendar;
        const Node& node = nodes_[id];
        const Picoseconds start = calendar.start();
        const std::span<Packet> arrivals = bin.packets();
        if (node.merged) [[unlikely]] {
            for (const Packet packet : arrivals)
                calendar.add_current(id, start + Picoseconds(packet.offset()), packet);
            bin.clear();
            wake_merged(id, run(node, {}, now_));
            return;
        }

        budget_ -= std::ssize(arrivals) + 1;
        if (end < calendar.end()) [[unlikely]] {
            due_.clear();
            bin.move_earlier_than(static_cast<std::uint32_t>((end - start).count()), due_);
            if (!bin.empty()) calendar.wake(id, end);
            calendar.wake(id, run(node, due_.packets(), end));
            return;
        }
        calendar.wake(id, run(node, arrivals, end));
        bin.clear();
    }

    /// Returns a time no later than the node's next event.
    Picoseconds run(const Node& node, std::span<Packet> arrivals, Picoseconds end) {
        return node.is_switch ? switches_[node.index].run(arrivals, end, network_)
                              : hosts_[node.index].run(arrivals, end, flows_, network_);
    }

    /// The nodes with short links take one event at a time, in time order among themselves.
    void run_merged(Picoseconds end) {
        Calendar& calendar = network_.calendar;
        while (calendar.current().next() < end) {
            Event event = calendar.current().pop();
            Node& node = nodes_[event.node];
            if (event.is_wake && event.time != node.wake) continue;
            if (event.is_wake) node.wake = never;
            event.packet.set_offset(
                static_cast<std::uint32_t>((event.time - calendar.start()).count()));
            const std::span<Packet> arrivals(&event.packet, event.is_wake ? 0 : 1);
            wake_merged(event.node,
                        run(node, arrivals, event.time + Picoseconds(event.is_wake ? 1 : 0)));
            --budget_;
        }
    }

    void wake_merged(NodeId id, Picoseconds next) {
        Calendar& calendar = network_.calendar;
        Node& node = nodes_[id];
        if (next >= calendar.end()) {
            calendar.wake(id, next);
        } else if (next < node.wake) {
            node.wake = next;
            calendar.current().push({next, id, true, 0, {}});
        }
    }

    Flows flows_;
    Network network_;
    std::vector<Node> nodes_;
    std::vector<Host<Models, Controller>> hosts_;
    std::vector<Switch<Models>> switches_;
    PacketList due_;               // of a window that is taken in parts
    bool far_from_cache_ = false;  // whether nodes leave the cache between their visits
    Picoseconds now_{};
    std::int64_t budget_ = 0;
};

}
