#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <rocelab/packet/detail/go_back_n.hpp>
#include <rocelab/packet/detail/network.hpp>
#include <rocelab/packet/detail/qp_arbiter.hpp>
#include <rocelab/scenario/detail/solver.hpp>
#include <vector>

namespace rocelab::inline v1::packet::detail {

enum class Phase : std::uint8_t { not_started, running, completed, failed };

/// Both ends of every flow, and the NIC settings that they follow.
template <RateController Controller>
struct Connections {
    struct Sender {
        Requester requester;
        Phase phase = Phase::not_started;
        bool competing = false;  ///< ready or asleep in its port's arbiter
        bool timer_set = false;
        std::uint8_t priority = 0;  ///< as switches class it
        std::uint32_t route = 0;
        typename Controller::State control;
        Pacer::State pacing{};
        BitsPerSecond line = 0;
        std::int64_t window_bytes = 0;
        std::uint16_t first_frame = 0;
        std::uint16_t full_frame = 0;
        std::uint16_t last_frame = 0;
        std::uint16_t mtu = 0;
        std::uint32_t port = 0;
        QpArbiter::Seat seat = 0;  ///< until it starts, only its queue
        std::int64_t cnps = 0;
        std::int64_t timeouts = 0;
        Picoseconds ended{};
    };

    struct Receiver {
        Responder responder{};
        std::int64_t bytes_left = 0;
        std::uint32_t route = 0;
        std::uint32_t port = 0;
        std::int32_t mtu = 0;
        int queue = 0;  ///< of its ACKs
        CnpGenerator::State notification{};
        std::int64_t marked = 0;
    };

    Connections(const Plan& plan, const rocelab::detail::Routes& routes, Controller rate_controller)
        : controller(std::move(rate_controller)),
          nic(plan.scenario().nic),
          pacer(nic.pacer),
          ack_frame(whole(plan.scenario().wire.ack)),
          cnp_frame(whole(plan.scenario().wire.cnp)),
          gap(whole(plan.scenario().wire.gap)),
          timeout(to_picoseconds(nic.timeout)),
          nak_interval(nic.nak_interval ? to_picoseconds(*nic.nak_interval) : never) {
        if (const auto params = nic.notification()) notifier.emplace(*params);
        senders.reserve(routes.flows.size());
        receivers.reserve(routes.flows.size());
        for (std::size_t index = 0; index < routes.flows.size(); ++index) add(plan, routes, index);
    }

    void add(const Plan& plan, const rocelab::detail::Routes& routes, std::size_t index) {
        add(plan, plan.flows()[index], routes.flows[index], routes.steps);
    }

    /// Timers that were due by `now` run by the old parameters.
    void change_control(Picoseconds now, const NicConfig& changed, Controller rate_controller) {
        for (Sender& sender : senders) {
            if (sender.phase == Phase::running) controller.rate(sender.control, now);
        }
        controller = std::move(rate_controller);
        nic = changed;
        if (const auto params = nic.notification()) notifier.emplace(*params);
    }

    [[nodiscard]] std::int64_t frame_bytes(const Sender& sender, std::int64_t psn) const {
        if (psn == sender.requester.packets() - 1) [[unlikely]]
            return sender.last_frame;
        return psn == 0 ? sender.first_frame : sender.full_frame;
    }

    /// Whether `packets` in flight fill the sender's window at this rate.
    [[nodiscard]] bool fills_window(const Sender& sender, std::int64_t packets,
                                    BitsPerSecond rate) const {
        if (nic.window == Window::none) [[likely]]
            return false;
        const double share =
            nic.scale_window ? static_cast<double>(rate) / static_cast<double>(sender.line) : 1;
        return packets * sender.mtu >=
               static_cast<std::int64_t>(share * static_cast<double>(sender.window_bytes));
    }

    /// The rate that a flow may send at, without touching its state.
    [[nodiscard]] BitsPerSecond peek_rate(std::uint32_t flow, Picoseconds now) const {
        auto state = senders[flow].control;
        return senders[flow].phase == Phase::running ? controller.rate(state, now) : 0;
    }

    Controller controller;
    NicConfig nic;
    Pacer pacer;
    std::optional<CnpGenerator> notifier;
    std::int64_t ack_frame;
    std::int64_t cnp_frame;
    std::int64_t gap;
    Picoseconds timeout;
    Picoseconds nak_interval;
    std::vector<Sender> senders;
    std::vector<Receiver> receivers;
    std::int64_t flows_ended = 0;
    std::int64_t bytes_delivered = 0;
    bool listening = false;
    std::vector<rocelab::detail::Ending> endings;  ///< kept only while `listening`

private:
    void add(const Plan& plan, const Flow& flow, const rocelab::detail::Routes::OfFlow& route,
             std::span<const std::uint32_t> steps) {
        const WireFormat& wire = plan.scenario().wire;
        const auto size = [](Bytes frame) { return static_cast<std::uint16_t>(whole(frame)); };
        const auto queue_at = [&](NodeId host) {
            return plan.qos().of_host(host).ets.queues.queue(plan.priority_at(host, flow));
        };
        const std::uint16_t mtu = size(plan.mtu(flow));
        const std::int64_t bytes = whole(flow.size);
        const std::int64_t packets = (bytes + mtu - 1) / mtu;
        const Bytes tail = rocelab::detail::as_bytes(bytes - (packets - 1) * mtu);
        const std::uint32_t port = steps[route.data];
        const BitsPerSecond line = whole(plan.link(plan.ports().of(flow.src)[port]).speed);
        senders.push_back({.requester = Requester(packets),
                           .priority = static_cast<std::uint8_t>(flow.service.priority),
                           .route = route.data + 1,
                           .control = controller.start(line),
                           .line = line,
                           .window_bytes = route.window_bytes,
                           .first_frame = size(wire.data_frame(plan.mtu(flow), true)),
                           .full_frame = size(wire.data_frame(plan.mtu(flow), false)),
                           .last_frame = size(wire.data_frame(tail, packets == 1)),
                           .mtu = mtu,
                           .port = port,
                           .seat = static_cast<QpArbiter::Seat>(queue_at(flow.src))});
        receivers.push_back({.bytes_left = bytes,
                             .route = route.acks + 1,
                             .port = steps[route.acks],
                             .mtu = mtu,
                             .queue = queue_at(flow.dst)});
    }
};

}
