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
///
/// While someone listens for endings, a host on which a flow may end runs that window one event at
/// a time, ahead of the others. So each ending is found before any other host has passed its time.
template <class Models, RateController Controller>
class Engine {
public:
    using Flows = Connections<Controller>;

    Engine(const Plan& plan, rocelab::detail::Routes routes, const Windows& windows,
           const Models& models, Controller controller)
        : flows_(plan, routes, std::move(controller)),
          network_{Calendar(plan.topology().nodes(), windows.length, windows.slots),
                   ArrivalSorter(windows.length), std::move(routes)} {
        const Topology& topology = plan.topology();
        far_from_cache_ = plan.ports().all().size() > 1000;
        // A timeout could then be set and end its flow within one window, unforeseen.
        const bool hasty = flows_.timeout < windows.length;
        hosts_.reserve(topology.hosts().size());
        switches_.reserve(topology.nodes() - topology.hosts().size());
        for (NodeId node = 0; node < topology.nodes(); ++node) {
            const bool is_switch = topology.is_switch(node);
            const auto index =
                static_cast<std::uint32_t>(is_switch ? switches_.size() : hosts_.size());
            nodes_.push_back(
                {index, is_switch, windows.merged[node] || (!is_switch && hasty), never});
            has_short_links_ |= nodes_.back().merged;
            if (is_switch) {
                switches_.emplace_back(plan, node, models, windows.length);
            } else {
                hosts_.emplace_back(plan, node, models);
            }
        }
        for (std::uint32_t index = 0; const Flow& flow : plan.flows()) {
            hosts_[nodes_[flow.src].index].schedule(index++, to_picoseconds(flow.start));
        }
        plan.for_each_storm([&](const PauseStorm& storm, std::size_t) {
            hosts_[nodes_[storm.host].index].schedule(storm, plan);
        });
        for (const NodeId node : topology.hosts())
            network_.calendar.wake(node, host(node).next_event());
    }

    /// All that happens before this time has been simulated.
    [[nodiscard]] Picoseconds now() const { return now_; }

    /// A flow may start at this time or later.
    [[nodiscard]] Picoseconds clock() const { return std::max(now_, merged_clock_); }

    /// No flow ends before this. Holds once `advance` has stopped for its `due`.
    [[nodiscard]] Picoseconds quiet_until() const {
        const Calendar& calendar = network_.calendar;
        return std::min(calendar.next_current(), std::max(calendar.next_work(), calendar.end()));
    }

    /// Runs until `until`, or stops at the end of the window in which it has handled about `budget`
    /// packets. Returns the budget that is left. It stops short, and leaves a flow free to start
    /// then, at `due` and at an ending.
    std::int64_t advance(Picoseconds until, Picoseconds due, std::int64_t budget) {
        Calendar& calendar = network_.calendar;
        budget_ = budget;
        while (now_ < until && budget_ > 0) {
            const Picoseconds end = std::min(until, calendar.end());
            const bool merges = has_short_links_ || flows_.listening || !watched_.empty();
            if (merges ? !run_merged(end, due) : end > due) break;
            const std::span<const NodeId> busy = calendar.take_busy();
            for (std::size_t index = 0; index < busy.size(); ++index) {
                if (far_from_cache_ && index + 2 < busy.size())
                    prefetch(busy[index + 1], busy[index + 2]);
                visit(busy[index], calendar.bin(busy[index]), end);
            }
            now_ =
                !busy.empty() ? end : std::clamp(calendar.next_work(), end, std::min(until, due));
            opened_ = false;
            if (now_ >= calendar.end()) move_on();
        }
        return budget_;
    }

    void listen(bool listening) { flows_.listening = listening; }
    auto take_endings() { return std::exchange(flows_.endings, {}); }

    rocelab::detail::Routes& routes() { return network_.routes; }

    /// Takes on the plan's next flow, which is routed.
    void add(const Plan& plan, std::uint32_t index) {
        const Flow& flow = plan.flows()[index];
        flows_.add(plan, network_.routes, index);
        const Picoseconds start = to_picoseconds(flow.start);
        hosts_[nodes_[flow.src].index].schedule(index, start);
        nodes_[flow.src].merged ? wake_merged(flow.src, start)
                                : network_.calendar.wake(flow.src, start);
    }

    /// These three take effect at `now`.
    void change_link(const Plan& plan, const PortEnd& end, Rate speed,
                     typename Roles<Models>::Errors errors) {
        const Node& node = nodes_[end.node];
        auto& link = node.is_switch ? switches_[node.index].port(end.port).link()
                                    : hosts_[node.index].link(end.port);
        link.change(now_, Serialiser(speed, plan.scenario().wire.whole_nanoseconds),
                    std::move(errors));
    }
    void change_marker(const PortEnd& end, typename Roles<Models>::Marker marker,
                       Priorities marked) {
        switches_[nodes_[end.node].index].port(end.port).mark_by(std::move(marker), marked);
    }
    void change_control(const NicConfig& nic, const Controller& controller) {
        flows_.change_control(now_, nic, controller);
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

    /// Moves the window's arrivals at merged nodes into time order. The others stay busy.
    void open() {
        Calendar& calendar = network_.calendar;
        for (const NodeId id : calendar.take_busy()) {
            Node& node = nodes_[id];
            PacketList& bin = calendar.bin(id);
            if (flows_.listening && !node.merged && !node.is_switch &&
                hosts_[node.index].may_end_flow(bin.packets(), calendar.end())) {
                node.merged = true;
                watched_.push_back(id);
            }
            if (!node.merged) {
                calendar.wake(id, calendar.start());
                continue;
            }
            for (const Packet packet : bin.packets())
                calendar.add_current(id, calendar.start() + Picoseconds(packet.offset()), packet);
            bin.clear();
            wake_merged(id, run(node, {}, now_));
        }
    }

    void move_on() {
        for (const NodeId id : watched_) nodes_[id].merged = false;
        watched_.clear();
        network_.calendar.move_to(now_);
    }

    /// Merged nodes take one event at a time, in time order among themselves. Returns whether the
    /// others may follow them to `end`.
    [[gnu::noinline]] bool run_merged(Picoseconds end, Picoseconds due) {
        Calendar& calendar = network_.calendar;
        if (!std::exchange(opened_, true)) open();
        for (;;) {
            if (!flows_.endings.empty()) due = std::min(due, flows_.endings.front().time);
            if (calendar.current().next() >= end) return end <= due;
            // Within an instant arrivals come first, and a flow starts among what follows.
            if (calendar.current().next() > due ||
                (calendar.current().next() == due && calendar.current().top().is_wake))
                return false;
            Event event = calendar.current().pop();
            merged_clock_ = event.time;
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
    bool has_short_links_ = false;
    bool opened_ = false;
    std::vector<NodeId> watched_;  // hosts that are merged for this window only
    Picoseconds now_{};
    Picoseconds merged_clock_{};
    std::int64_t budget_ = 0;
};

}
