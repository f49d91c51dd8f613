#pragma once

#include <algorithm>
#include <cstdint>
#include <rocelab/packet/detail/engine/fifo.hpp>
#include <rocelab/packet/detail/engine/pause_gate.hpp>
#include <rocelab/packet/detail/engine/transmitter.hpp>
#include <rocelab/packet/detail/nic/qp_state.hpp>

namespace rocelab::inline v1::packet::detail {

/// The sending side of one NIC port. Pause frames, ACKs, NAKs and CNPs go first; then the scheduler
/// picks a queue, and the arbiter one of its QPs.
template <class Scheduler, class Errors>
class alignas(64) NicPort {
public:
    [[gnu::noinline]] NicPort(const FabricPlan& fabric, const PortEnd& end, const auto& models)
        : usual_queue_(
              static_cast<std::uint8_t>(fabric.of(end).ets.queues.queue(fabric.usual_priority()))),
          replies_(usual_queue_),
          link_(fabric, end, models.errors(port_info(fabric, end))),
          scheduler_(models.scheduler(port_info(fabric, end), fabric.of(end).ets)),
          gate_(fabric, end),
          pauser_(pause_timing(fabric, end)) {}

    /// When it will next try to send; never before the link is free.
    [[nodiscard]] Picoseconds next_attempt() const { return next_attempt_; }
    [[nodiscard]] Queues paused() const { return paused_; }
    [[nodiscard]] std::int64_t frames_sent() const { return link_.frames(); }

    auto& link() { return link_; }
    /// Of the CNPs that all its QPs have sent.
    CnpGenerator::State& notified() { return notified_; }

    void prefetch() const {
        prefetch_line(this);
        link_.prefetch();
        arbiter_.prefetch(usual_queue_);
    }

    void prefetch_packets(const Calendar& calendar) const {
        arbiter_.prefetch_slots();
        replies_.usual().prefetch();
        calendar.prefetch_bins(link_.peer());
    }

    void join(std::uint32_t flow, SenderState& sender) {
        sender.slot = arbiter_.join(flow, QpArbiter::queue_of(sender.slot));
    }

    /// A sender that is still competing gives up its slot at its next turn.
    void close(SenderState& sender) {
        if (!sender.competing) arbiter_.leave(sender.slot);
    }

    /// For a running sender that moves to another port.
    void evict(SenderState& sender) {
        arbiter_.evict(sender.slot);
        sender.competing = false;
    }

    /// Call when the sender may have something to send again.
    void compete(Picoseconds now, SenderState& sender) {
        if (sender.competing) return;
        sender.competing = true;
        arbiter_.make_ready(sender.slot);
        retry(now);
    }

    /// Call when a competing sender's gap may end sooner than it would have.
    void rouse(Picoseconds now, const SenderState& sender, Picoseconds wake_time) {
        if (arbiter_.rouse(sender.slot, wake_time)) retry(now);
    }

    void reply(Picoseconds now, int queue, Packet packet, Network& network) {
        if (link_.free_at() < now && !replies_paused_.contains(queue) && replies_waiting_.empty()) {
            link_.send(now, packet, network);
            next_attempt_ = std::max(next_attempt_, link_.free_at());
            return;
        }
        replies_[queue].push(packet);
        replies_waiting_.insert(queue);
        retry(now);
    }

    /// Both return when to call `on_pause_timer`, or `never`.
    [[gnu::noinline]] Picoseconds on_pause_frame(Picoseconds now, PauseFrame frame,
                                                 const NicConfig& nic, Network& network) {
        return obey(now, gate_.on_frame(now, frame, network), nic);
    }
    Picoseconds on_pause_timer(Picoseconds now, const NicConfig& nic, Network& network) {
        return obey(now, gate_.on_timer(now, network), nic);
    }

    /// Pauses or resumes the peer.
    void signal(Picoseconds now, int priority, bool pause) {
        pause ? pauser_.xoff(priority) : pauser_.xon(priority);
        pause_frame_due_ = now;
        retry(now);
    }

    /// Whether it has more to send than pause frames.
    [[nodiscard]] bool has_plans() const { return has_work() || arbiter_.next_wake() != never; }

    /// Call at `next_attempt`. `host` is the host's outlet, which has the QPs.
    void attempt(const auto& host) {
        const Picoseconds now = host.now;
        if (now >= pause_frame_due_) [[unlikely]] {
            send_pause_frame(now, host.network->calendar);
            return;
        }
        const Queues replies = replies_waiting_ - replies_paused_;
        if (!replies.empty()) {
            send_reply(now, replies.highest(), *host.network);
            plan_next_attempt();
            return;
        }
        arbiter_.wake(now);
        for (Queues ready; !(ready = arbiter_.ready() - paused_).empty();) {
            const bool scheduled = ready.several() && !host.flows->nic.share_by_qp;
            const auto slot =
                scheduled ? arbiter_.next_in(scheduler_.select(ready)) : arbiter_.next_among(ready);
            const std::uint32_t flow = arbiter_.flow(slot);
            if (!can_use_turn(host, flow)) continue;
            auto& sender = host.flows->senders[flow];
            const auto& shaper = host.flows->shaper(sender.nic);
            const BitsPerSecond rate =
                sender.is_unpaced ? sender.line : shaper.take_turn(sender.shaped, sender.line, now);
            if (!sender.shaped.is_due(now)) {
                arbiter_.sleep(slot, shaper.wake_time(sender.shaped, now));
                continue;
            }
            const Packet packet = send_data(host, flow, rate);
            if (scheduled) scheduler_.charge(QpArbiter::queue_of(slot), link_.wire_bytes(packet));
            break;
        }
        plan_next_attempt();
    }

    void report(Picoseconds end, PortResult& row) const {
        link_.report(end, row);
        gate_.report(end, row);
    }

private:
    void retry(Picoseconds now) {
        next_attempt_ = std::min(next_attempt_, std::max(now, link_.free_at()));
    }

    [[nodiscard]] bool has_work() const {
        return !((replies_waiting_ - replies_paused_) | (arbiter_.ready() - paused_)).empty();
    }

    void plan_next_attempt() {
        next_attempt_ = has_work() ? link_.free_at()
                                   : std::max(link_.free_at(),
                                              std::min(arbiter_.next_wake(), pause_frame_due_));
    }

    [[gnu::noinline]] void send_pause_frame(Picoseconds now, Calendar& calendar) {
        pauser_.advance(now);
        link_.send_pause(now, pauser_.take_frame(now), calendar);
        pause_frame_due_ = pauser_.next_deadline();
        plan_next_attempt();
    }

    Picoseconds obey(Picoseconds now, Picoseconds timer, const NicConfig& nic) {
        paused_ = gate_.paused_queues();
        if (nic.pause_acks) replies_paused_ = paused_;
        retry(now);
        return timer;
    }

    void send_reply(Picoseconds now, int queue, Network& network) {
        Fifo& waiting = replies_[queue];
        link_.send(now, waiting.pop(), network);
        if (waiting.empty()) replies_waiting_.erase(queue);
    }

    /// A sender that cannot use its turn stops being ready.
    bool can_use_turn(const auto& host, std::uint32_t flow) {
        if (host.can_send(flow)) [[likely]]
            return true;
        SenderState& sender = host.flows->senders[flow];
        arbiter_.set_aside(sender.slot);
        sender.competing = false;
        if (sender.phase != Phase::running) close(sender);
        return false;
    }

    Packet send_data(const auto& host, std::uint32_t flow, BitsPerSecond rate) {
        auto& flows = *host.flows;
        auto& sender = flows.senders[flow];
        const Packet packet = host.next_packet(flow);
        link_.send(host.now, packet, *host.network);
        if (flows.stamps && packet.traced())
            host.network->stamps_of(packet).arrives = link_.arrival();
        arbiter_.served(sender.slot);
        if (sender.is_unpaced ||
            !flows.shaper(sender.nic)
                 .on_sent(sender.shaped, sender.line, host.now, packet.bytes(), rate))
            return packet;
        sender.shaped.limit_lag(host.now, flows.max_lag);
        // Among others, it will often be due again by its next turn, and never need to sleep.
        if (arbiter_.is_alone(sender.slot) && sender.shaped.pacer.next > link_.free_at())
            arbiter_.sleep(sender.slot,
                           flows.shaper(sender.nic).wake_time(sender.shaped, host.now));
        return packet;
    }

    Picoseconds next_attempt_ = never;
    Picoseconds pause_frame_due_ = never;
    Queues paused_;
    Queues replies_paused_;
    Queues replies_waiting_;
    std::uint8_t usual_queue_;
    Fifos replies_;
    Transmitter<Errors> link_;
    QpArbiter arbiter_;
    Scheduler scheduler_;
    PauseGate gate_;
    PauseSender pauser_;
    CnpGenerator::State notified_;
};

}
