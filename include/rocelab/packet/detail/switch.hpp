#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <rocelab/packet/detail/fifo.hpp>
#include <rocelab/packet/detail/pause_gate.hpp>
#include <rocelab/packet/detail/timer_heap.hpp>
#include <rocelab/packet/detail/transmitter.hpp>
#include <rocelab/scenario/detail/summarise.hpp>
#include <vector>

namespace rocelab::inline v1::packet::detail {

/// An output-queued, store-and-forward switch. Within one instant it takes arrivals first, by port,
/// then timers, then departures.
///
/// Ports touch each other only through the buffer. While that is far from its thresholds, they need
/// not be kept in step: a port catches up on its departures when a packet next comes for it. Late
/// releases can only overstate the buffer's use, so a packet that is routine even then is truly so.
/// The first that is not puts the switch in strict time order for the rest of the window.
template <class Models>
class Switch {
public:
    Switch(const Plan& plan, NodeId node, const Models& models, bool always_in_order)
        : buffer_(make_buffer(plan, node, models)),
          in_order_(always_in_order),
          always_in_order_(always_in_order),
          node_(node),
          lossless_(plan.lossless()) {
        const auto ends = plan.ports().of(node);
        port_count_ = ends.size();
        queues_.resize(port_count_ * priority_count);
        ports_.reserve(port_count_);
        controls_.reserve(port_count_);
        for (const PortEnd& end : ends) {
            const PortInfo info = port_info(plan, end);
            ports_.push_back({.link = {plan, end, models.errors(info)},
                              .marker = models.marker(info, plan.red(end)),
                              .scheduler = models.scheduler(info, strict_priorities(plan))});
            controls_.push_back({PauseSender(pause_timing(plan, end)), PauseGate(plan, end)});
        }
    }

    void receive(Picoseconds now, Packet packet, Network& network) {
        if (in_order_ || timers_.next() < now) [[unlikely]] run_in_order(now, network);
        if (packet.kind() == Kind::pause) [[unlikely]] {
            on_pause_frame(now, packet, network);
            return;
        }
        const std::uint32_t egress = network.steps[packet.take_step()];
        drain(egress, now, network);
        Port& port = ports_[egress];
        Fifo& queue = queue_of(egress, packet.priority());

        if (!is_routine(packet, queue)) [[unlikely]] {
            if (!admit_in_order(now, packet, egress, network)) return;
        } else if (port.link.free_at() < now && !port.paused.contains(packet.priority())) {
            // It would leave the buffer in the instant that it entered.
            mark(port, packet, 0);
            port.link.send(now, packet, network.calendar);
            return;
        } else {
            buffer_.admit(buffered(packet), queue.bytes());
        }
        if (port.marker.point() == MarkPoint::enqueue) mark(port, packet, queue.bytes());
        queue.push(packet);
        port.backlog.insert(packet.priority());
        start(egress, now, network);
        port.peak_queue = std::max(port.peak_queue, queue.bytes());
    }

    /// Does all that is due before `until`, and returns a time no later than the next thing due.
    Picoseconds advance(Picoseconds until, Network& network) {
        if (in_order_ || timers_.next() < until) {
            run_in_order(until, network);
            if (always_in_order_ || held_ > 0) return next_event();
            while (!departures_.empty()) busy_.push_back(departures_.pop().id);
            in_order_ = false;
        }
        Picoseconds next = timers_.next();
        std::size_t kept = 0;
        for (const std::uint32_t index : busy_) {
            drain(index, until, network);
            Port& port = ports_[index];
            port.listed = port.has_work();
            busy_[kept] = index;
            kept += port.listed ? 1 : 0;
            next = std::min(next, port.listed ? port.link.free_at() : never);
        }
        busy_.resize(kept);
        return next;
    }

    /// Only for a switch that is in strict order.
    [[nodiscard]] Picoseconds next_event() const { return std::min(timers_.next(), departures_.next()); }

    [[nodiscard]] NodeId node() const { return node_; }
    [[nodiscard]] std::size_t ports() const { return port_count_; }
    [[nodiscard]] bool is_paused(std::uint32_t port) const { return !ports_[port].paused.empty(); }
    [[nodiscard]] bool may_hold_packets() const { return !busy_.empty() || !departures_.empty() || paused_ports_ > 0; }

    [[nodiscard]] std::int64_t queue_bytes(std::uint32_t port) const {
        std::int64_t total = 0;
        for (const int priority : ports_[port].backlog) total += queues_[queue_index(port, priority)].bytes();
        return total;
    }

    [[nodiscard]] std::int64_t frames_sent() const {
        std::int64_t total = 0;
        for (const Port& port : ports_) total += port.link.frames();
        return total;
    }

    /// `rows` are this switch's ports.
    void report(Picoseconds end, std::span<PortResult> rows, Result& result) const {
        for (std::size_t index = 0; index < port_count_; ++index) {
            ports_[index].link.report(rows[index]);
            controls_[index].gate.report(end, rows[index]);
            rows[index].marks = ports_[index].marks;
            rows[index].peak_queue_bytes = ports_[index].peak_queue;
        }
        for (const auto& [place, row] : drops_) {
            rows[row.port - 1].drops += row.frames;
            result.drops.push_back(row);
        }
        if constexpr (requires { buffer_.least_margin_bytes(); buffer_.least_headroom_bytes(); }) {
            rocelab::detail::keep_least(result.summary.pfc_margin_bytes, buffer_.least_margin_bytes());
            rocelab::detail::keep_least(result.summary.headroom_margin_bytes, buffer_.least_headroom_bytes());
        }
    }

private:
    using Buffer = typename Roles<Models>::Buffer;

    struct Port {
        Priorities backlog{};
        Priorities paused{};
        bool owes_pause_frame = false;
        bool listed = false;  // in `busy_` or `departures_`; always so while it has work
        std::int64_t peak_queue = 0;
        Transmitter<typename Roles<Models>::Errors> link;
        typename Roles<Models>::Marker marker;
        typename Roles<Models>::Scheduler scheduler;
        std::int64_t marks = 0;

        [[nodiscard]] bool has_work() const { return !(backlog - paused).empty() || owes_pause_frame; }
    };

    /// Kept apart from `Port`, since most packets never need it.
    struct FlowControl {
        PauseSender sender;
        PauseGate gate;
    };

    // A timer's id is twice its port, plus this.
    enum TimerKind : std::uint8_t { expiry, refresh };

    static Buffer make_buffer(const Plan& plan, NodeId node, const Models& models) {
        const Plan::Buffer buffer = plan.buffer(node);
        return rocelab::detail::at_place(plan.topology().name(node), [&] {
            return models.buffer(node, buffer.params, buffer.ports);
        });
    }

    static BufferedFrame buffered(Packet packet) { return {packet.port(), packet.priority(), packet.bytes()}; }

    [[nodiscard]] std::size_t queue_index(std::uint32_t port, int priority) const {
        return static_cast<std::size_t>(priority) * port_count_ + port;
    }
    Fifo& queue_of(std::uint32_t port, int priority) { return queues_[queue_index(port, priority)]; }

    [[nodiscard]] bool is_routine(Packet packet, const Fifo& queue) const {
        if constexpr (requires { buffer_.is_routine(buffered(packet), queue.bytes()); }) {
            return buffer_.is_routine(buffered(packet), queue.bytes());
        } else {
            return false;
        }
    }

    static void mark(Port& port, Packet& packet, std::int64_t queue_bytes) {
        if (packet.kind() != Kind::data || !port.marker.marks(queue_bytes, port.link.random())) return;
        packet.mark(true);
        ++port.marks;
    }

    void drain(std::uint32_t index, Picoseconds until, Network& network) {
        const Port& port = ports_[index];
        while (port.link.free_at() < until && port.has_work()) depart(index, port.link.free_at(), network);
    }

    /// Brings all ports up to `until`, and keeps them in step from there on.
    [[gnu::noinline]] void run_in_order(Picoseconds until, Network& network) {
        in_order_ = true;
        for (const std::uint32_t index : busy_) departures_.push({ports_[index].link.free_at(), index});
        busy_.clear();
        while (next_event() < until) {
            if (timers_.next() <= departures_.next()) {
                fire(timers_.pop(), network);
                continue;
            }
            const Timer due = departures_.pop();
            Port& port = ports_[due.id];
            if (port.has_work() && port.link.free_at() == due.time) depart(due.id, due.time, network);
            port.listed = port.has_work();
            if (port.listed) departures_.push({port.link.free_at(), due.id});
        }
    }

    /// Call when a port that is caught up may have gained work.
    void start(std::uint32_t index, Picoseconds now, Network& network) {
        Port& port = ports_[index];
        if (port.link.free_at() < now && port.has_work()) [[unlikely]] depart_at_once(index, now, network);
        if (port.listed || !port.has_work()) return;
        port.listed = true;
        if (in_order_) {
            departures_.push({port.link.free_at(), index});
        } else {
            busy_.push_back(index);
        }
    }

    [[gnu::noinline]] void depart_at_once(std::uint32_t index, Picoseconds now, Network& network) {
        depart(index, now, network);
    }

    void depart(std::uint32_t index, Picoseconds now, Network& network) {
        Port& port = ports_[index];
        if (port.owes_pause_frame) [[unlikely]] {
            send_pause_frame(index, now, network);
            return;
        }
        const Priorities ready = port.backlog - port.paused;
        const int priority = ready.several() ? port.scheduler.select(ready) : ready.lowest();
        Fifo& queue = queue_of(index, priority);
        Packet packet = queue.pop();
        port.backlog = port.backlog - Priorities::from_bits((queue.empty() ? 1U : 0U) << priority);
        if (ready.several()) port.scheduler.charge(priority, packet.bytes());
        if (port.marker.point() == MarkPoint::dequeue) mark(port, packet, queue.bytes());
        port.link.send(now, packet, network.calendar);
        if (buffer_.release(buffered(packet))) [[unlikely]] signal(now, packet, false, network);
    }

    [[gnu::noinline]] bool admit_in_order(Picoseconds now, Packet packet, std::uint32_t egress, Network& network) {
        run_in_order(now, network);
        const int priority = packet.priority();
        const Admission admission = buffer_.admit(buffered(packet), queue_of(egress, priority).bytes());
        if (admission == Admission::accept_and_pause) signal(now, packet, true, network);
        if (admission != Admission::drop) return true;

        const bool lossless = lossless_.contains(priority);
        const std::uint32_t port = (lossless ? packet.port() : egress) + 1;
        DropResult& row = drops_.try_emplace({port, priority}, DropResult{node_, port, priority, lossless}).first->second;
        ++row.frames;
        row.bytes += packet.bytes();
        return false;
    }

    /// Pauses or resumes the port and priority that `cause` came in by.
    [[gnu::noinline]] void signal(Picoseconds now, Packet cause, bool pause, Network& network) {
        PauseSender& sender = controls_[cause.port()].sender;
        if (pause) {
            sender.xoff(cause.priority());
        } else {
            sender.xon(cause.priority());
        }
        held_ += pause ? 1 : -1;
        ports_[cause.port()].owes_pause_frame = true;
        start(cause.port(), now, network);
    }

    [[gnu::noinline]] void send_pause_frame(std::uint32_t index, Picoseconds now, Network& network) {
        PauseSender& sender = controls_[index].sender;
        const Picoseconds planned = sender.next_deadline();
        ports_[index].owes_pause_frame = false;
        ports_[index].link.send_pause(now, sender.take_frame(now), network.calendar);
        if (sender.next_deadline() != planned) timers_.push({sender.next_deadline(), 2 * index + refresh});
    }

    [[gnu::noinline]] void on_pause_frame(Picoseconds now, Packet packet, Network& network) {
        drain(packet.port(), now, network);
        obey(packet.port(), now, controls_[packet.port()].gate.on_frame(now, packet.pause_frame(), network), network);
    }

    void obey(std::uint32_t index, Picoseconds now, Picoseconds timer, Network& network) {
        if (timer != never) timers_.push({timer, 2 * index + expiry});
        paused_ports_ -= is_paused(index) ? 1 : 0;
        ports_[index].paused = controls_[index].gate.paused();
        paused_ports_ += is_paused(index) ? 1 : 0;
        start(index, now, network);
    }

    void fire(Timer timer, Network& network) {
        const std::uint32_t index = timer.id / 2;
        FlowControl& control = controls_[index];
        if (timer.id % 2 == expiry) {
            obey(index, timer.time, control.gate.on_timer(timer.time, network), network);
        } else {
            control.sender.advance(timer.time);
            ports_[index].owes_pause_frame = control.sender.has_frame();
            start(index, timer.time, network);
        }
    }

    std::vector<Port> ports_;
    std::vector<Fifo> queues_;  // priority-major, so that unused priorities stay out of the cache
    std::size_t port_count_ = 0;
    TimerHeap<> timers_;
    Buffer buffer_;
    bool in_order_;
    bool always_in_order_;
    std::vector<std::uint32_t> busy_;  // the ports with work, while they may lag
    TimerHeap<> departures_;           // the same, while they are in order
    std::int64_t held_ = 0;            // ingress priorities under XOFF
    std::int64_t paused_ports_ = 0;
    NodeId node_;
    Priorities lossless_;
    std::vector<FlowControl> controls_;
    std::map<std::pair<std::uint32_t, int>, DropResult> drops_;
};

}
