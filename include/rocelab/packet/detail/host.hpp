#pragma once

#include <algorithm>
#include <cstdint>
#include <rocelab/packet/detail/nic_port.hpp>
#include <rocelab/packet/detail/stuck_receiver.hpp>
#include <vector>

namespace rocelab::inline v1::packet::detail {

/// A host: runs the transport and the rate control of its flows over its NIC ports. Within one
/// instant it takes arrivals first, then timers, then departures.
template <class Models, RateController Controller>
class Host {
public:
    using Flows = Connections<Controller>;

    Host(const Plan& plan, NodeId node, const Models& models)
        : cnp_queue_(plan.qos().of_host(node).ets.queues.queue(plan.scenario().nic.cnp_priority)),
          pfc_(plan.qos().of_host(node).pfc) {
        ports_.reserve(plan.ports().of(node).size());
        for (const PortEnd& end : plan.ports().of(node)) ports_.emplace_back(plan, end, models);
    }

    void schedule(std::uint32_t flow, Picoseconds start) { set_timer(start, flow_start, flow); }

    void schedule(const PauseStorm& storm, const Plan& plan) {
        if (stuck_receiver_.empty()) stuck_receiver_.emplace_back(plan, storm.host);
        const auto priority = static_cast<std::uint32_t>(storm.priority);
        set_timer(to_picoseconds(storm.start), storm_start, priority);
        if (storm.duration)
            set_timer(to_picoseconds(storm.start) + to_picoseconds(*storm.duration), storm_end,
                      priority);
    }

    /// Takes these arrivals of the window, and does all else that is due before `end`. Returns a
    /// time no later than the next thing due.
    [[gnu::noinline, gnu::flatten]] Picoseconds run(std::span<Packet> arrivals, Picoseconds end,
                                                    Flows& flows, Network& network) {
        const Picoseconds start = network.calendar.start();
        // One link delivers in order, but for pause frames.
        for (const Packet packet :
             ports_.size() == 1 ? ArrivalSorter::settle(arrivals) : network.sorter.sort(arrivals)) {
            receive(start + Picoseconds(packet.offset()), packet, flows, network);
        }
        return advance(end, flows, network);
    }

    void prefetch() const {
        for (const Port& port : ports_) port.prefetch();
    }

    [[nodiscard]] Picoseconds next_event() const { return next_event_; }

    /// Whether one of its flows could end before `end`, given these arrivals.
    [[nodiscard]] bool may_end_flow(std::span<const Packet> arrivals, Picoseconds end) const {
        return timers_.next() < end || std::ranges::any_of(arrivals, &Packet::ends_flow);
    }

    auto& link(std::uint32_t port) { return ports_[port].link(); }

    /// Whether it may yet send something without first hearing from the fabric.
    [[nodiscard]] bool has_plans() const {
        return flow_timers_ > 0 || std::ranges::any_of(ports_, &Port::has_plans);
    }

    [[nodiscard]] bool is_stuck() const { return !stuck_.empty(); }
    [[nodiscard]] bool is_paused(const typename Flows::Sender& sender) const {
        return ports_[sender.port].paused().contains(QpArbiter::queue_of(sender.seat));
    }

    [[nodiscard]] std::int64_t frames_sent() const {
        std::int64_t total = 0;
        for (const Port& port : ports_) total += port.frames_sent();
        return total;
    }

    /// `rows` are this host's ports.
    void report(Picoseconds end, std::span<PortResult> rows, Result& result) const {
        for (const StuckReceiver& receiver : stuck_receiver_) receiver.drops().report(rows, result);
        for (std::size_t index = 0; index < ports_.size(); ++index)
            ports_[index].report(end, rows[index]);
    }

private:
    using Port = NicPort<Models, Controller>;
    using Sender = typename Flows::Sender;

    // A timer's id is eight times its flow, port or priority, plus this.
    enum TimerKind : std::uint8_t {
        flow_start,
        cnp_due,
        ack_timeout,
        pause_expiry,
        storm_start,
        storm_end
    };

    void receive(Picoseconds now, Packet packet, Flows& flows, Network& network) {
        if (next_event_ < now) advance(now, flows, network);
        if (packet.kind() == Kind::pause) [[unlikely]] {
            Port& port = ports_[packet.port()];
            set_timer(port.on_pause_frame(now, packet.pause_frame(), flows, network), pause_expiry,
                      packet.port());
            note(port);
        } else if (stuck_.contains(packet.priority())) [[unlikely]] {
            stuck_receiver_.front().hold(packet);
        } else {
            deliver(now, packet, flows, network);
        }
    }

    void deliver(Picoseconds now, Packet packet, Flows& flows, Network& network) {
        const std::uint32_t flow =
            rocelab::detail::Routes::flow_of(network.routes.steps[packet.take_step()]);
        if (packet.kind() == Kind::data) {
            on_data(now, packet, flow, flows, network);
        } else {
            on_reply(now, packet, flow, flows);
        }
    }

    Picoseconds advance(Picoseconds until, Flows& flows, Network& network) {
        for (;;) {
            Port* first = ports_.data();
            if (ports_.size() != 1) [[unlikely]] {
                if (ports_.empty()) return never;
                first = &*std::ranges::min_element(ports_, {}, &Port::next_attempt);
            }
            next_event_ = std::min(timers_.next(), first->next_attempt());
            if (next_event_ >= until) return next_event_;
            if (timers_.next() == next_event_) [[unlikely]] {
                fire(timers_.pop(), flows, network);
                continue;
            }
            first->attempt(flows, network.calendar, [&](std::uint32_t flow, Sender& sender) {
                await_ack(flow, sender, flows);
            });
        }
    }

    void note(const Port& port) { next_event_ = std::min(next_event_, port.next_attempt()); }

    void set_timer(Picoseconds time, TimerKind kind, std::uint32_t subject) {
        if (time == never) return;
        timers_.push({time, 8 * subject + kind});
        flow_timers_ += kind == pause_expiry ? 0 : 1;
        next_event_ = std::min(next_event_, time);
    }

    void on_data(Picoseconds now, Packet packet, std::uint32_t flow, Flows& flows,
                 Network& network) {
        auto& receiver = flows.receivers[flow];
        bool echo = false;
        if (packet.marked()) {
            ++receiver.marked;
            const Picoseconds due =
                flows.notifier ? flows.notifier->on_mark(receiver.notification, now) : never;
            echo = flows.nic.cnp_on_ack && due == now;
            if (!echo) set_timer(due, cnp_due, flow);
        }

        Responder& responder = receiver.responder;
        const std::int64_t psn = packet.psn(responder.expected());
        Kind answer = Kind::ack;
        if (psn == responder.expected()) [[likely]] {
            responder.accept();
            const std::int64_t payload = std::min<std::int64_t>(receiver.mtu, receiver.bytes_left);
            receiver.bytes_left -= payload;
            flows.bytes_delivered += payload;
            if (!packet.requests_ack() && !echo) return;
        } else if (psn > responder.expected()) {
            if (!responder.on_gap(now, flows.nak_interval)) return;
            answer = Kind::nak;
        }
        // A duplicate is acknowledged unasked: the last ACK, or every request for one, may be lost.
        Packet reply(answer, packet.priority(), flows.ack_frame, receiver.route,
                     responder.expected());
        reply.mark(echo);
        reply.request_ack(receiver.bytes_left == 0);
        Port& port = ports_[receiver.port];
        port.reply(now, receiver.queue, reply, network.calendar);
        note(port);
    }

    void on_reply(Picoseconds now, Packet packet, std::uint32_t flow, Flows& flows) {
        Sender& sender = flows.senders[flow];
        if (sender.phase != Phase::running) [[unlikely]]
            return;
        if (packet.marked()) {
            ++sender.cnps;
            flows.controller.on_cnp(sender.control, now);
            if (packet.kind() == Kind::cnp) return;
        }
        Requester& requester = sender.requester;
        requester.on_ack(now, packet.psn(requester.acknowledged()));
        if (packet.kind() == Kind::nak) [[unlikely]]
            requester.rewind();
        if (requester.done()) [[unlikely]] {
            end(now, Phase::completed, flow, sender, flows);
        } else if (!sender.competing && requester.has_unsent()) {
            ports_[sender.port].compete(now, sender);
            note(ports_[sender.port]);
        }
    }

    [[gnu::noinline]] void end(Picoseconds now, Phase phase, std::uint32_t flow, Sender& sender,
                               Flows& flows) {
        sender.phase = phase;
        sender.ended = now;
        ++flows.flows_ended;
        if (flows.listening) flows.endings.push_back({now, flow, phase == Phase::completed});
        ports_[sender.port].close(sender);
    }

    /// The timer is not moved with every ACK: when it fires, it looks up how long the wait really
    /// is.
    void await_ack(std::uint32_t flow, Sender& sender, const Flows& flows) {
        if (sender.timer_set) [[likely]]
            return;
        sender.timer_set = true;
        set_timer(sender.requester.waiting_since() + flows.timeout, ack_timeout, flow);
    }

    void on_ack_timer(Picoseconds now, std::uint32_t flow, Flows& flows) {
        Sender& sender = flows.senders[flow];
        sender.timer_set = false;
        if (sender.phase != Phase::running || !sender.requester.waiting()) return;
        if (now < sender.requester.waiting_since() + flows.timeout) {
            await_ack(flow, sender, flows);
            return;
        }
        ++sender.timeouts;
        if (sender.requester.on_timeout() > flows.nic.retries) {
            end(now, Phase::failed, flow, sender, flows);
        } else {
            ports_[sender.port].compete(now, sender);
        }
    }

    void on_storm(Picoseconds now, int priority, bool starts, Flows& flows, Network& network) {
        StuckReceiver& receiver = stuck_receiver_.front();
        if (!(starts ? receiver.begin(priority) : receiver.end(priority))) return;
        ++network.upsets;
        starts ? stuck_.insert(priority) : stuck_.erase(priority);
        if (pfc_.contains(priority)) {
            for (Port& port : ports_) port.signal(now, priority, starts);
        }
        receiver.take_held(priority).for_each(
            [&](Packet packet) { deliver(now, packet, flows, network); });
    }

    [[gnu::noinline]] void fire(Timer timer, Flows& flows, Network& network) {
        const std::uint32_t subject = timer.id / 8;
        const auto kind = static_cast<TimerKind>(timer.id % 8);
        flow_timers_ -= kind == pause_expiry ? 0 : 1;
        switch (kind) {
            case flow_start: {
                Sender& sender = flows.senders[subject];
                sender.phase = Phase::running;
                ports_[sender.port].open(timer.time, subject, sender);
                break;
            }
            case cnp_due: {
                const auto& receiver = flows.receivers[subject];
                Packet cnp(Kind::cnp, flows.nic.cnp_priority, flows.cnp_frame, receiver.route, 0);
                cnp.mark(true);
                ports_[receiver.port].reply(timer.time, cnp_queue_, cnp, network.calendar);
                break;
            }
            case ack_timeout: on_ack_timer(timer.time, subject, flows); break;
            case storm_start:
            case storm_end:
                on_storm(timer.time, static_cast<int>(subject), kind == storm_start, flows,
                         network);
                break;
            case pause_expiry:
                set_timer(ports_[subject].on_pause_timer(timer.time, flows, network), pause_expiry,
                          subject);
                break;
        }
    }

    Picoseconds next_event_ = never;
    Priorities stuck_;
    std::vector<Port> ports_;
    TimerHeap<> timers_;
    std::int64_t flow_timers_ = 0;
    int cnp_queue_;
    Priorities pfc_;
    std::vector<StuckReceiver> stuck_receiver_;  // one, if it has a storm to come
};

}
