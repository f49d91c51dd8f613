#pragma once

#include <functional>
#include <memory>
#include <rocelab/core/detail/box.hpp>
#include <rocelab/packet/detail/engine/network.hpp>
#include <rocelab/result/detail/sampler.hpp>
#include <rocelab/run/detail/plan.hpp>
#include <span>

// The engine sees hosts and switches only through these interfaces, so it depends on no model. A
// call covers a node's whole window, which makes its cost negligible.
namespace rocelab::inline v1::packet::detail {

using rocelab::detail::Plan;

/// All hosts, or all switches.
class NodeSet : public rocelab::detail::Interface {
public:
    /// Takes these arrivals of the window, and does all else that is due before `end`. Returns a
    /// time no later than the node's next event.
    virtual Picoseconds run(NodeId node, std::span<Packet> arrivals, Picoseconds end,
                            Network& network) = 0;

    /// In a large fabric a node has left the cache since its last window. These four are called
    /// in turn as its visit nears, and each starts loading what the one before has let it find.
    virtual void prefetch_node(NodeId node) const = 0;
    virtual void prefetch_tables(NodeId node, Network& network) const = 0;
    virtual void prefetch_state(NodeId node, std::span<const Packet> arrivals,
                                Network& network) const = 0;
    virtual void prefetch_packets(NodeId node, std::span<const Packet> arrivals,
                                  Network& network) const = 0;

    virtual void set_down(const PortEnd& end, bool down) = 0;
    /// `port` has the link as it is from `now` on.
    virtual void change_link(const FabricPlan& fabric, Picoseconds now, const PortInfo& port) = 0;
    virtual void change_control(Picoseconds now, std::span<const NicConfig> nics) = 0;

    [[nodiscard]] virtual std::int64_t frames_sent() const = 0;
    /// `rows` are the node's ports.
    virtual void report(NodeId node, Picoseconds end, std::span<PortResult> rows,
                        Result& result) const = 0;
};

/// The hosts, and the QPs between them.
class Hosts : public NodeSet {
public:
    [[nodiscard]] virtual std::unique_ptr<Hosts> clone() const = 0;

    [[nodiscard]] virtual std::string controller_name() const = 0;
    /// Whether switches must write telemetry into traces.
    [[nodiscard]] virtual bool wants_stamps() const = 0;

    /// Takes on the plan's next QP.
    virtual void add(const Plan& plan, const Routes& routes) = 0;
    /// For a workload's QP. Returns whether that had been counted as ended.
    virtual bool post(Picoseconds now, std::uint32_t flow, Bytes size, std::int64_t count) = 0;
    virtual void set_job_timer(NodeId host, Picoseconds time, std::uint32_t tag) = 0;
    /// Call when the flow's route has changed.
    virtual void reroute(const Plan& plan, const Routes& routes, Picoseconds now,
                         std::uint32_t flow) = 0;

    [[nodiscard]] virtual Picoseconds next_event(NodeId host) const = 0;
    /// Whether it could give rise to a notice before `end`, given these arrivals.
    [[nodiscard]] virtual bool may_give_notice(NodeId host, std::span<const Packet> arrivals,
                                               Picoseconds end, const Routes& routes) const = 0;
    /// Whether any may yet send something without first hearing from the fabric.
    [[nodiscard]] virtual bool have_plans() const = 0;
    /// Whether they fall silent once all flows have ended. A user's transport need not.
    [[nodiscard]] virtual bool fall_silent() const = 0;
    [[nodiscard]] virtual bool has_stuck_receiver() const = 0;

    [[nodiscard]] virtual bool has_ended(std::uint32_t flow) const = 0;
    [[nodiscard]] virtual rocelab::detail::FlowPoint sample(std::uint32_t flow,
                                                            Picoseconds now) const = 0;
    /// Fills in what has happened to the flow. Returns when it ended, or 0.
    virtual Picoseconds report_flow(std::uint32_t flow, FlowResult& row) const = 0;
};

class Switches : public NodeSet {
public:
    [[nodiscard]] virtual std::unique_ptr<Switches> clone() const = 0;

    virtual void change_ecn(const FabricPlan& fabric, const EcnConfig& ecn) = 0;

    [[nodiscard]] virtual rocelab::detail::QueuePoint sample(NodeId node,
                                                             std::uint32_t port) const = 0;
    /// Calls `visit(node, port, bytes)` for the ports that have a queue.
    virtual void for_each_queue(
        const std::function<void(NodeId, std::uint32_t, std::int64_t)>& visit) const = 0;
    /// Calls `visit(queue, since when)` for the port's queues that are paused and hold packets.
    virtual void for_each_held(const PortEnd& end,
                               const std::function<void(int, Picoseconds)>& visit) const = 0;
    /// Calls `visit(queue, packet)`.
    virtual void for_each_queued(const PortEnd& end,
                                 const std::function<void(int, Packet)>& visit) const = 0;
};

/// All that the solver needs of its models.
struct NodeMakers {
    std::function<std::unique_ptr<Hosts>(const Plan&, const Routes&)> hosts;
    std::function<std::unique_ptr<Switches>(const FabricPlan&, const Windows&, bool stamps)>
        switches;
    rocelab::detail::AnyBalancer balancer;
};

}
