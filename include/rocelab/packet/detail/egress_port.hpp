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
        : link_(plan, end, models.errors(port_info(plan, end))),
          marker_(models.marker(port_info(plan, end), plan.red(end))),
          scheduler_(models.scheduler(port_info(plan, end), strict_priorities(plan))) {
        if constexpr (std::same_as<decltype(marker_), Red>) unmarked_up_to_ = marker_.kmin_bytes();
    }

    [[nodiscard]] Picoseconds free_at() const { return link_.free_at(); }
    [[nodiscard]] bool has_packet_ready() const { return !(backlog_ - paused_).empty(); }
    [[nodiscard]] Priorities paused() const { return paused_; }
    [[nodiscard]] std::int64_t frames_sent() const { return link_.frames(); }
    [[nodiscard]] std::int64_t queue_bytes(int priority) const {
        return queue_of(priority).bytes();
    }

    [[nodiscard]] std::int64_t queue_bytes() const {
        std::int64_t total = 0;
        for (const int priority : backlog_) total += queue_bytes(priority);
        return total;
    }

    /// In a large fabric, a port has left the cache since its last window.
    void prefetch(int priority) const {
        __builtin_prefetch(this);
        __builtin_prefetch(&marker_);
        __builtin_prefetch(&queue_of(priority));
        link_.prefetch();
    }

    void set_paused(Priorities paused) { paused_ = paused; }

    /// Whether a packet could leave in the instant that it came. The port is caught up to `now`.
    [[nodiscard]] bool is_idle(Picoseconds now, int priority) const {
        return free_at() < now && !paused_.contains(priority);
    }

    void forward(Picoseconds now, Packet packet, Calendar& calendar) {
        mark(packet, 0);
        link_.send(now, packet, calendar);
    }

    void enqueue(Packet packet) {
        Fifo& queue = queue_of(packet.priority());
        if (marker_.point() == MarkPoint::enqueue) mark(packet, queue.bytes());
        queue.push(packet);
        backlog_.insert(packet.priority());
        peak_queue_ = std::max(peak_queue_, queue.bytes());
    }

    /// Sends the next packet at `now`, and returns it.
    Packet dequeue(Picoseconds now, Calendar& calendar) {
        const Priorities ready = backlog_ - paused_;
        const int priority = ready.several() ? scheduler_.select(ready) : ready.lowest();
        Fifo& queue = queue_of(priority);
        Packet packet = queue.pop();
        backlog_ = backlog_ - Priorities::from_bits((queue.empty() ? 1U : 0U) << priority);
        if (ready.several()) scheduler_.charge(priority, packet.bytes());
        if (marker_.point() == MarkPoint::dequeue) mark(packet, queue.bytes());
        link_.send(now, packet, calendar);
        return packet;
    }

    void send_pause(Picoseconds now, PauseFrame frame, Calendar& calendar) {
        link_.send_pause(now, frame, calendar);
    }

    /// Takes sorted arrivals and runs up to `end`, on its own. The buffer must have room for all.
    void run(std::span<const Packet> arrivals, Picoseconds end, SharedBuffer& buffer,
             Calendar& calendar) {
        Priorities present = backlog_;
        std::int64_t bytes = 0;
        for (const Packet packet : arrivals) {
            present.insert(packet.priority());
            bytes += packet.bytes();
        }
        if (present.several() || !paused_.empty() || marker_.point() == MarkPoint::enqueue)
            [[unlikely]] {
            run_any(arrivals, end, buffer, calendar);
        } else if (!present.empty()) {
            run_fifo(present.lowest(), arrivals, bytes, end, buffer, calendar);
        }
    }

    void report(PortResult& row) const {
        link_.report(row);
        row.marks = marks_;
        row.peak_queue_bytes = peak_queue_;
    }

private:
    Fifo& queue_of(int priority) { return queues_[static_cast<std::size_t>(priority)]; }
    [[nodiscard]] const Fifo& queue_of(int priority) const {
        return queues_[static_cast<std::size_t>(priority)];
    }

    void mark(Packet& packet, std::int64_t queue_bytes) {
        if (queue_bytes <= unmarked_up_to_ || packet.kind() != Kind::data) return;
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
            if (is_idle(now, packet.priority())) {
                forward(now, packet, calendar);
            } else {
                buffer.admit(buffered(packet));
                enqueue(packet);
            }
        }
        drain(end);
    }

    /// What `run_any` does, for one unpaused queue. Each packet then leaves when it has arrived and
    /// the one before has gone, and one that comes and goes in this window never needs storing.
    void run_fifo(int priority, std::span<const Packet> arrivals, std::int64_t arriving,
                  Picoseconds end, SharedBuffer& buffer, Calendar& calendar) {
        Fifo& queue = queue_of(priority);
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
        backlog_ = Priorities::from_bits((unsent > 0 ? 1U : 0U) << priority);
    }

    Priorities backlog_;
    Priorities paused_;
    std::int64_t peak_queue_ = 0;
    std::int64_t unmarked_up_to_ = -1;
    Transmitter<typename Roles<Models>::Errors> link_;
    typename Roles<Models>::Marker marker_;
    std::int64_t marks_ = 0;
    std::array<Fifo, priority_count> queues_;
    typename Roles<Models>::Scheduler scheduler_;
};

}
