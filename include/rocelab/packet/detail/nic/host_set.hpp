#pragma once

#include <rocelab/core/detail/poll.hpp>
#include <rocelab/packet/detail/engine/node_set.hpp>
#include <rocelab/packet/detail/nic/host.hpp>
#include <vector>

namespace rocelab::inline v1::packet::detail {

/// `Models` is a `HostModels`.
template <class Models>
class HostSet final : public Hosts {
public:
    HostSet(const Plan& plan, const Routes& routes, const Models& models)
        : flows_(plan, models.controller, models.controller_like, models.transport),
          places_(plan.fabric().topology().nodes()),
          errors_(models.errors),
          controller_like_(models.controller_like) {
        const FabricPlan& fabric = plan.fabric();
        hosts_.reserve(fabric.topology().hosts().size());
        for (const NodeId node : fabric.topology().hosts()) {
            rocelab::detail::PollScope::poll();
            places_[node] = static_cast<std::uint32_t>(hosts_.size());
            hosts_.emplace_back(fabric, node, models);
        }
        while (flows_.senders.size() < routes.flows.size()) {
            rocelab::detail::PollScope::poll();
            take_on(plan, routes);
        }
        fabric.for_each_storm(
            [&](const PauseStorm& storm, std::size_t) { at(storm.host).schedule(storm, fabric); });
    }

    [[nodiscard]] std::unique_ptr<Hosts> clone() const override {
        return std::make_unique<HostSet>(*this);
    }

    Picoseconds run(NodeId node, std::span<Packet> arrivals, Picoseconds end,
                    Network& network) override {
        return at(node).run(arrivals, end, flows_, network);
    }

    void prefetch_node(NodeId node) const override { prefetch_line(&at(node)); }
    void prefetch_tables(NodeId node, Network& /*network*/) const override {
        at(node).prefetch_ports();
    }
    void prefetch_state(NodeId /*node*/, std::span<const Packet> arrivals,
                        Network& network) const override {
        for (const Packet packet : arrivals.first(std::min<std::size_t>(arrivals.size(), 4))) {
            if (packet.kind() != Kind::pause) prefetch_line(network.steps() + packet.step());
        }
    }
    void prefetch_packets(NodeId node, std::span<const Packet> arrivals,
                          Network& network) const override {
        at(node).prefetch_flows(arrivals, flows_, network);
        for (const Packet packet : arrivals.first(std::min<std::size_t>(arrivals.size(), 16))) {
            if (packet.traced()) prefetch_line(&network.trace_of(packet));
            if (!packet.marked()) continue;
            const std::uint32_t flow = Routes::flow_of(network.steps()[packet.step()]);
            prefetch_line(&flows_.receiver_records[flow].nic);
            prefetch_line(&flows_.receiver_records[flow].cnps);
        }
    }

    void set_down(const PortEnd& end, bool down) override {
        at(end.node).link(end.port).set_down(down);
    }

    void change_link(const FabricPlan& fabric, Picoseconds now, const PortInfo& port) override {
        at(port.node)
            .link(port.port - 1)
            .change(now, port.link.speed, fabric.wire().whole_nanoseconds, errors_(port));
    }

    void change_control(Picoseconds now, std::span<const NicConfig> nics) override {
        flows_.change_control(now, nics, controller_like_);
    }

    [[nodiscard]] std::string controller_name() const override {
        const auto& controller = flows_.shaper().controller;
        if constexpr (!Flows::sprays) return rocelab::detail::controller_name(controller);
        const std::string name = rocelab::detail::controller_name(controller);
        const std::string_view own = rocelab::detail::name_of(flows_.nic.uet.control);
        if (!flows_.nic.runs_roce()) return std::string(own);
        return fmt::format("{}, {}", own, flows_.nic.notification() ? name : NoControl::name);
    }
    [[nodiscard]] bool wants_stamps() const override { return flows_.stamps; }

    void add(const Plan& plan, const Routes& routes) override { take_on(plan, routes); }

    bool post(Picoseconds now, std::uint32_t flow, Bytes size, std::int64_t count) override {
        auto& sender = flows_.senders[flow];
        const bool was_idle = sender.phase == Phase::running && has_ended(flow);
        flows_.append(flow, sender, size, count);
        at(flows_.sender_records[flow].host).set_timer(now, HostTimer::post, flow);
        return was_idle;
    }

    void set_job_timer(NodeId host, Picoseconds time, std::uint32_t tag) override {
        at(host).set_timer(time, HostTimer::job, tag);
    }

    void reroute(const Plan& plan, const Routes& routes, Picoseconds now,
                 std::uint32_t flow) override {
        const std::uint32_t old_port = flows_.senders[flow].port;
        flows_.follow_routes(plan, routes, flow);
        at(flows_.sender_records[flow].host).reroute(now, flow, old_port, flows_);
    }

    [[nodiscard]] Picoseconds next_event(NodeId host) const override {
        return at(host).next_event();
    }

    [[nodiscard]] bool may_give_notice(NodeId host, std::span<const Packet> arrivals,
                                       Picoseconds end, const Routes& routes) const override {
        if (!Flows::is_trusted || at(host).next_timer() < end) return true;
        return std::ranges::any_of(arrivals, [&](Packet packet) {
            if (packet.kind() == Kind::pause || packet.kind() == Kind::cnp) return false;
            const std::uint32_t flow = Routes::flow_of(routes.steps[packet.step()]);
            return flows_.may_give_notice(flow, flows_.senders[flow], packet.kind() == Kind::data);
        });
    }

    [[nodiscard]] bool have_plans() const override {
        return std::ranges::any_of(hosts_, &Host<Models>::has_plans);
    }
    [[nodiscard]] bool fall_silent() const override { return Flows::is_trusted; }
    [[nodiscard]] bool has_stuck_receiver() const override {
        return std::ranges::any_of(hosts_, &Host<Models>::is_stuck);
    }

    [[nodiscard]] std::int64_t frames_sent() const override {
        std::int64_t total = 0;
        for (const auto& host : hosts_) total += host.frames_sent();
        return total;
    }

    [[nodiscard]] bool has_ended(std::uint32_t flow) const override {
        return flows_.has_ended(flow, flows_.senders[flow]);
    }

    [[nodiscard]] rocelab::detail::FlowPoint sample(std::uint32_t flow,
                                                    Picoseconds now) const override {
        const auto& sender = flows_.senders[flow];
        auto copy = sender.shaped;
        const bool sends = sender.phase == Phase::running && !has_ended(flow);
        // NOLINTNEXTLINE(misc-const-correctness): UET changes it
        BitsPerSecond rate = sends ? flows_.shaper(sender.nic).rate(copy, sender.line, now) : 0;
        std::int64_t delivered = flows_.bytes_delivered(flow, flows_.receivers[flow]);
        if constexpr (Flows::sprays) {
            if (sender.is_sprayed) delivered = flows_.receivers[flow].sprayed.bytes;
            if (sends && sender.is_sprayed)
                rate = flows_.transport.rate(sender.transport, sender.line);
        }
        return {.rate = rate,
                .delivered = delivered,
                .sent = flows_.bytes_sent(flow, sender),
                .marked_packets = flows_.receiver_records[flow].marked,
                .cnps_sent = flows_.receiver_records[flow].cnps,
                .cnps = flows_.sender_records[flow].cnps};
    }

    Picoseconds report_flow(std::uint32_t flow, FlowResult& row) const override {
        row.status = status_of(flow);
        row.bytes_delivered = flows_.bytes_delivered(flow, flows_.receivers[flow]);
        return flows_.report(flow, row);
    }

    void report(NodeId node, Picoseconds end, std::span<PortResult> rows,
                Result& result) const override {
        at(node).report(end, rows, result);
    }

private:
    using Flows = Host<Models>::Flows;

    Host<Models>& at(NodeId node) { return hosts_[places_[node]]; }
    [[nodiscard]] const Host<Models>& at(NodeId node) const { return hosts_[places_[node]]; }

    void take_on(const Plan& plan, const Routes& routes) {
        flows_.add(plan, routes);
        const SenderRecord& record = flows_.sender_records.back();
        const auto flow = static_cast<std::uint32_t>(flows_.senders.size() - 1);
        at(record.host)
            .set_timer(flows_.injected_cnps.next(record.host, record.started),
                       HostTimer::injected_cnp, flow);
        if (flows_.senders.back().use == QpUse::flow)
            at(record.host).set_timer(record.started, HostTimer::post, flow);
    }

    [[nodiscard]] FlowStatus status_of(std::uint32_t flow) const {
        const auto& sender = flows_.senders[flow];
        const SenderRecord& record = flows_.sender_records[flow];
        if (sender.phase == Phase::not_started) return FlowStatus::not_started;
        if (sender.phase == Phase::failed) return FlowStatus::retries_exhausted;
        if (has_ended(flow)) return FlowStatus::completed;
        if (sender.acknowledged == record.posted)
            return sender.use == QpUse::job ? FlowStatus::awaiting_job : FlowStatus::sending;
        if (!sender.competing || !flows_.transport.has_unsent(sender.transport))
            return FlowStatus::awaiting_ack;
        return at(record.host).is_paused(sender) ? FlowStatus::paused : FlowStatus::sending;
    }

    Flows flows_;
    std::vector<std::uint32_t> places_;  // by node
    std::vector<Host<Models>> hosts_;
    rocelab::detail::MakeErrors<typename Models::Errors> errors_;
    std::function<typename Models::Controller(const NicConfig&)> controller_like_;
};

template <class ControllerType, class TransportType, class SchedulerType, class ErrorsType>
struct HostModels {
    using Controller = ControllerType;
    using Transport = TransportType;
    using Scheduler = SchedulerType;
    using Errors = ErrorsType;

    Controller controller;
    std::function<Controller(const NicConfig&)> controller_like;
    Transport transport;
    rocelab::detail::MakeScheduler<Scheduler> scheduler;
    rocelab::detail::MakeErrors<Errors> errors;
};

template <class Models>
std::unique_ptr<Hosts> make_hosts(const Plan& plan, const Routes& routes, const Models& models) {
    return std::make_unique<HostSet<Models>>(plan, routes, models);
}

}
