#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <rocelab/packet/detail/fifo.hpp>
#include <rocelab/packet/detail/transmitter.hpp>
#include <span>

namespace rocelab::inline v1::packet::detail {

inline BufferedFrame buffered(Packet packet) {
    return {packet.port(), packet.priority(), packet.bytes()};
}

/// The sending side of a switch port: its queues, marker and scheduler.
template <class Models>
class alignas(64) EgressPort {
public:
    EgressPort(const Plan& plan, const PortEnd& end, const Models& models)
        : map_(plan.qos().of(end).ets.queues),
          link_(plan, end, models.errors(port_info(plan, end))),
          marker_(models.marker(port_info(plan, end), plan.red(end))),
          marked_(plan.scenario().switches.ecn.priorities),
          scheduler_(models.scheduler(port_info(plan, end), plan.qos().of(end).ets)) {
        mark_by(marker_, marked_);
    }

    void mark_by(typename Roles<Models>::Marker marker, Priorities priorities) {
        marker_ = std::move(marker);
        marked_ = priorities;
        marks_at_enqueue_ = marker_.point() == MarkPoint::enqueue;
        if constexpr (std::same_as<decltype(marker_), Red>) unmarked_up_to_ = marker_.kmin_bytes();
    }

    auto& link() { return link_; }

    [[nodiscard]] Picoseconds free_at() const { return link_.free_at(); }
    [[nodiscard]] bool has_packet_ready() const { return !(backlog_ - paused_).empty(); }
    [[nodiscard]] Queues paused() const { return paused_; }
    [[nodiscard]] Queues backlog() const { return backlog_; }
    [[nodiscard]] std::int64_t frames_sent() const { return link_.frames(); }
    [[nodiscard]] int queue_for(Packet packet) const { return map_.queue(packet.priority()); }
    [[nodiscard]] std::int64_t queue_bytes(int queue) const { return fifo(queue).bytes(); }

    [[nodiscard]] std::int64_t queue_bytes() const {
        std::int64_t total = 0;
        for (const int queue : backlog_) total += queue_bytes(queue);
        return total;
    }

    /// Calls `visit(queue, packet)`.
    void for_each_queued(auto visit) const {
        for (const int queue : backlog_)
            fifo(queue).for_each([&](Packet packet) { visit(queue, packet); });
    }

    /// In a large fabric, a port has left the cache since its last window.
    void prefetch(int queue) const {
        prefetch_line(this);
        prefetch_line(&fifo(queue));
        link_.prefetch();
    }

    /// The second step, once the port itself is in the cache.
    void prefetch_packets(int queue, const Calendar& calendar) const {
        fifo(queue).prefetch();
        calendar.prefetch_bins(link_.peer());
    }

    void set_paused(Queues paused) { paused_ = paused; }
    /// The queues that have sent since this was last called.
    Queues take_sent() { return std::exchange(sent_, {}); }

    /// Empties a queue, and returns what it held.
    Fifo flush(int queue) {
        backlog_.erase(queue);
        return std::exchange(fifo(queue), {});
    }

    /// Whether a packet could leave in the instant that it came. The port is caught up to `now`.
    [[nodiscard]] bool is_idle(Picoseconds now, int queue) const {
        return free_at() < now && !paused_.contains(queue);
    }

    void forward(Picoseconds now, int queue, Packet packet, Calendar& calendar) {
        mark(packet, 0);
        sent_.insert(queue);
        link_.send(now, packet, calendar);
    }

    void enqueue(int queue, Packet packet) {
        Fifo& waiting = fifo(queue);
        if (marks_at_enqueue_) mark(packet, waiting.bytes());
        waiting.push(packet);
        backlog_.insert(queue);
        peak_queue_ = std::max(peak_queue_, waiting.bytes());
    }

    /// Sends the next packet at `now`, and returns it.
    Packet dequeue(Picoseconds now, Calendar& calendar) {
        const Queues ready = backlog_ - paused_;
        const int queue = ready.several() ? scheduler_.select(ready) : ready.lowest();
        Fifo& waiting = fifo(queue);
        Packet packet = waiting.pop();
        backlog_ = backlog_ - Queues::from_bits((waiting.empty() ? 1U : 0U) << queue);
        sent_.insert(queue);
        if (ready.several()) scheduler_.charge(queue, link_.wire_bytes(packet));
        if (!marks_at_enqueue_) mark(packet, waiting.bytes());
        link_.send(now, packet, calendar);
        return packet;
    }

    void send_pause(Picoseconds now, PauseFrame frame, Calendar& calendar) {
        link_.send_pause(now, frame, calendar);
    }

    /// Takes sorted arrivals and runs up to `end`, on its own. The buffer must have room for all.
    void run(std::span<const Packet> arrivals, Picoseconds end, SharedBuffer& buffer,
             Calendar& calendar) {
        Queues present = backlog_;
        std::int64_t bytes = 0;
        for (const Packet packet : arrivals) {
            present.insert(queue_for(packet));
            bytes += packet.bytes();
        }
        if (present.several() || !paused_.empty() || marks_at_enqueue_) [[unlikely]] {
            run_any(arrivals, end, buffer, calendar);
        } else if (!present.empty()) {
            run_fifo(present.lowest(), arrivals, bytes, end, buffer, calendar);
        }
    }

    void report(Picoseconds end, PortResult& row) const {
        link_.report(end, row);
        row.marks = marks_;
        row.peak_queue_bytes = peak_queue_;
    }

private:
    Fifo& fifo(int queue) { return queues_[static_cast<std::size_t>(queue)]; }
    [[nodiscard]] const Fifo& fifo(int queue) const {
        return queues_[static_cast<std::size_t>(queue)];
    }

    void mark(Packet& packet, std::int64_t queue_bytes) {
        if (queue_bytes <= unmarked_up_to_ || packet.kind() != Kind::data ||
            !marked_.contains(packet.priority()))
            return;
        const bool marked = marker_.marks(queue_bytes, link_.random());
        packet.mark(marked);
        marks_ += marked ? 1 : 0;
    }

    [[gnu::noinline]] void run_any(std::span<const Packet> arrivals, Picoseconds end,
                                   SharedBuffer& buffer, Calendar& calendar) {
        const auto drain = [&](Picoseconds until) {
            while (free_at() < until && has_packet_ready())
                buffer.release(buffered(dequeue(free_at(), calendar)));
        };
        for (const Packet packet : arrivals) {
            const Picoseconds now = calendar.start() + Picoseconds(packet.offset());
            drain(now);
            if (is_idle(now, queue_for(packet))) {
                forward(now, queue_for(packet), packet, calendar);
            } else {
                buffer.admit(buffered(packet));
                enqueue(queue_for(packet), packet);
            }
        }
        drain(end);
    }

    /// What `run_any` does, for one unpaused queue. Each packet then leaves when it has arrived and
    /// the one before has gone, and one that comes and goes in this window never needs storing.
    void run_fifo(int number, std::span<const Packet> arrivals, std::int64_t arriving,
                  Picoseconds end, SharedBuffer& buffer, Calendar& calendar) {
        Fifo& queue = fifo(number);
        if (free_at() < end) sent_.insert(number);
        Calendar::Chute chute(calendar, link_.peer());
        const Picoseconds start = calendar.start();
        const auto time_of = [start](Packet packet) {
            return start + Picoseconds(packet.offset());
        };

        // The queue's length is worked out only while it could cause a mark or be a new peak.
        const std::int64_t of_interest = std::min(peak_queue_, unmarked_up_to_);
        std::int64_t unsent = queue.bytes() + arriving;
        auto coming = arrivals.begin();  // `arriving` is the bytes from here on
        const auto leave_queue = [&](Packet& packet, Picoseconds now) {
            for (; coming != arrivals.end() && time_of(*coming) <= now; ++coming)
                arriving -= coming->bytes();
            peak_queue_ = std::max(peak_queue_, unsent - arriving);
            mark(packet, unsent - arriving - packet.bytes());
        };

        while (!queue.empty() && free_at() < end) {
            Packet packet = queue.pop();
            if (unsent > of_interest) leave_queue(packet, free_at());
            unsent -= packet.bytes();
            buffer.release(buffered(packet));
            link_.send(free_at(), packet, chute);
        }
        auto next = arrivals.begin();
        for (; next != arrivals.end() && free_at() < end; ++next) {
            Packet packet = *next;
            if (unsent > of_interest) {
                if (free_at() < time_of(packet)) {
                    mark(packet, 0);
                } else {
                    leave_queue(packet, free_at());
                }
            }
            unsent -= packet.bytes();
            link_.send(std::max(free_at(), time_of(packet)), packet, chute);
        }
        for (; next != arrivals.end(); ++next) {
            buffer.admit(buffered(*next));
            queue.push(*next);
        }
        peak_queue_ = std::max(peak_queue_, unsent);
        backlog_ = Queues::from_bits((unsent > 0 ? 1U : 0U) << number);
    }

    Queues backlog_;
    Queues paused_;
    Queues sent_;
    bool marks_at_enqueue_ = false;
    QueueMap map_;
    std::int64_t peak_queue_ = 0;
    std::int64_t unmarked_up_to_ = -1;
    Transmitter<typename Roles<Models>::Errors> link_;
    typename Roles<Models>::Marker marker_;
    std::int64_t marks_ = 0;
    Priorities marked_;
    std::array<Fifo, priority_count> queues_;
    typename Roles<Models>::Scheduler scheduler_;
};

}
