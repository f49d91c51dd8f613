#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <rocelab/packet/detail/engine/drop_log.hpp>
#include <rocelab/packet/detail/engine/fifo.hpp>
#include <rocelab/packet/detail/engine/transmitter.hpp>
#include <rocelab/packet/detail/switch/batch.hpp>
#include <rocelab/packet/detail/switch/queue_limits.hpp>
#include <span>

namespace rocelab::inline v1::packet::detail {

inline BufferedFrame buffered(Packet packet, std::uint32_t egress) {
    return {packet.port(), packet.priority(), packet.bytes(), egress};
}

/// The sending side of a switch port: its queues, marker and scheduler.
template <class Models>
class alignas(64) EgressPort {
public:
    EgressPort(const FabricPlan& fabric, const PortEnd& end, const Models& models, bool stamps)
        : stamps_(stamps),
          map_(fabric.of(end).ets.queues),
          port_(end.port),
          queues_(map_.queue(fabric.usual_priority())),
          link_(fabric, end, models.errors(port_info(fabric, end))),
          marker_(models.marker(port_info(fabric, end), fabric.of(end).ecn)),
          marked_(fabric.config_of(end).ecn.priorities),
          fast_cnp_(fabric.switch_at(end.node).ecn.fast_cnp),
          node_(end.node),
          scheduler_(models.scheduler(port_info(fabric, end), fabric.of(end).ets)) {
        for (const auto& [priority, limit] : fabric.of(end).queue_limits) limited_.insert(priority);
        if (!limited_.empty()) limits_.emplace_back(fabric, end);
        if (const auto& ecn = fabric.of(end).uet_ecn; ecn && fabric.uet())
            beside_.push_back({Red(*ecn), fabric.uet()->data});
        mark_by(marker_, marked_);
    }

    void mark_by(typename Models::Marker marker, Priorities priorities) {
        marker_ = std::move(marker);
        marked_ = priorities;
        marks_at_enqueue_ = marker_.point() == MarkPoint::enqueue;
        if constexpr (std::same_as<decltype(marker_), Red>) unmarked_up_to_ = marker_.kmin_bytes();
        for (const OtherMarker& other : beside_)
            unmarked_up_to_ = std::min(unmarked_up_to_, other.marker.kmin_bytes());
    }

    auto& link() { return link_; }

    [[nodiscard]] Picoseconds free_at() const { return link_.free_at(); }
    [[nodiscard]] bool has_packet_ready() const { return !(backlog_ - paused_).empty(); }
    [[nodiscard]] NodeId peer() const { return link_.peer(); }
    [[nodiscard]] Queues paused() const { return paused_; }
    [[nodiscard]] Queues backlog() const { return backlog_; }
    [[nodiscard]] std::int64_t frames_sent() const { return link_.frames(); }
    [[nodiscard]] int queue_for(Packet packet) const { return map_.queue(packet.priority()); }
    [[nodiscard]] std::int64_t queue_bytes(int queue) const {
        return backlog_.contains(queue) ? queues_[queue].bytes() : 0;
    }

    [[nodiscard]] std::int64_t queue_bytes() const {
        std::int64_t total = 0;
        for (const int queue : backlog_) total += queue_bytes(queue);
        return total;
    }

    /// Calls `visit(queue, packet)`.
    void for_each_queued(auto visit) const {
        for (const int queue : backlog_)
            queues_[queue].for_each([&](Packet packet) { visit(queue, packet); });
    }

    /// Allocated side by side, the short queues of a switch share their pages.
    void reserve() { queues_.usual().reserve(16); }

    void prefetch(Prefetcher& prefetcher) const {
        prefetcher.add(this);
        link_.prefetch(prefetcher);
    }

    /// The second step, once the port itself is in the cache.
    void prefetch_packets(Network& network) const {
        if (!backlog_.empty()) queues_.usual().prefetch(network.prefetcher);
        network.calendar.prefetch_bin_ends(link_.peer(), network.prefetcher);
        if (queues_.usual().bytes() <= unmarked_up_to_) return;
        network.prefetcher.add(&marker_);
        network.prefetcher.add(&beside_);
    }

    void set_paused(Queues paused) { paused_ = paused; }
    /// The queues that have sent since this was last called.
    Queues take_sent() { return std::exchange(sent_, {}); }

    /// Empties a queue, and returns what it held.
    Fifo flush(int queue) {
        backlog_.erase(queue);
        return std::exchange(queues_[queue], {});
    }

    /// Whether a packet could leave in the instant that it came. The port is caught up to `now`.
    [[nodiscard]] bool is_idle(Picoseconds now, int queue) const {
        return free_at() < now && !paused_.contains(queue);
    }

    /// For a load balancer. A frame on its way out counts for one byte.
    [[nodiscard]] std::int64_t backlog_ahead(Picoseconds now, int queue) const {
        return queue_bytes(queue) + (free_at() > now ? 1 : 0) +
               (paused_.contains(queue) ? 1LL << 40 : 0);
    }

    /// Draws whether the marker picks this packet.
    bool signals_congestion(Packet packet, std::int64_t queue_bytes) {
        if (packet.kind() != Kind::data || !marked_.contains(packet.priority())) return false;
        const bool is_other =
            !beside_.empty() && beside_.front().priorities.contains(packet.priority());
        const bool marked = is_other ? beside_.front().marker.marks(queue_bytes, link_.random())
                                     : marker_.marks(queue_bytes, link_.random());
        marks_ += marked ? 1 : 0;
        return marked;
    }

    void forward(Picoseconds now, int queue, Packet packet, Network& network) {
        mark(packet, 0);
        sent_.insert(queue);
        send(now, packet, 0, network);
    }

    void enqueue(int queue, Packet packet) {
        Fifo& waiting = queues_[queue];
        if (marks_at_enqueue_) mark(packet, waiting.bytes());
        waiting.push(packet);
        backlog_.insert(queue);
        peak_queue_ = std::max(peak_queue_, waiting.bytes());
    }

    /// Whether the packet is for `offer`.
    [[nodiscard]] bool limits(Packet packet) const { return limited_.contains(packet.priority()); }

    /// Sends, queues, trims or drops a lossy packet.
    void offer(Picoseconds now, Packet packet, auto& buffer, DropLog& drops, Network& network) {
        if (!takes(now, packet, buffer, network)) [[unlikely]]
            overflow(now, packet, buffer, drops, network);
    }

    /// Sends the next packet at `now`, and returns it.
    Packet dequeue(Picoseconds now, Network& network) {
        const Queues ready = backlog_ - paused_;
        const int queue = ready.several() ? scheduler_.select(ready) : ready.lowest();
        Fifo& waiting = queues_[queue];
        Packet packet = waiting.pop();
        backlog_ = backlog_ - Queues::from_bits((waiting.empty() ? 1U : 0U) << queue);
        sent_.insert(queue);
        if (ready.several()) scheduler_.charge(queue, link_.wire_bytes(packet));
        if (!marks_at_enqueue_) mark(packet, waiting.bytes());
        send(now, packet, waiting.bytes(), network);
        return packet;
    }

    void send_pause(Picoseconds now, PauseFrame frame, Calendar& calendar) {
        link_.send_pause(now, frame, calendar);
    }

    /// Takes its sorted part of a batch and runs up to `end`, on its own. The buffer must have room
    /// for all.
    void run(std::span<const Packet> arrivals, const Batch& batch, Picoseconds end,
             SharedBuffer& buffer, DropLog& drops, Network& network) {
        Queues present = backlog_;
        if (batch.has_other_priorities) {
            for (const Packet packet : arrivals) present.insert(queue_for(packet));
        } else if (!arrivals.empty()) {
            present.insert(map_.queue(batch.priority));
        }
        if (present.several() || !paused_.empty() || marks_at_enqueue_ || stamps_ ||
            (!limited_.empty() && may_overflow(arrivals))) [[unlikely]] {
            run_any(arrivals, end, buffer, drops, network);
        } else if (!present.empty()) {
            run_fifo(present.lowest(), arrivals, batch.frame_limit, end, buffer, network);
        }
    }

    [[nodiscard]] std::int64_t bytes_sent() const { return link_.bytes(); }
    [[nodiscard]] std::int64_t marks() const { return marks_; }

    void report(Picoseconds end, PortResult& row) const {
        link_.report(end, row);
        row.marks = marks_;
        row.trims = limits_.empty() ? 0 : limits_.front().trims();
        row.peak_queue_bytes = peak_queue_;
    }

private:
    using Link = Transmitter<typename Models::Errors>;
    static constexpr bool has_red = std::same_as<typename Models::Marker, Red>;

    /// UET's, where it shares the port with RoCE.
    struct OtherMarker {
        Red marker;
        Priorities priorities;
    };

    bool takes(Picoseconds now, Packet packet, auto& buffer, Network& network) {
        const int queue = queue_for(packet);
        const bool passes = is_idle(now, queue);
        if (!passes && !limits_.front().fits(packet, queue_bytes(queue))) return false;
        if (buffer.admit(buffered(packet, port_), queue_bytes(queue)) != Admission::accept)
            return false;
        if (passes) {
            forward(now, queue, packet, network);
            buffer.release(buffered(packet, port_));
        } else {
            enqueue(queue, packet);
        }
        return true;
    }

    /// A coin picks the packet or the last in its queue. Otherwise senders that keep in step with
    /// the link, as only simulated ones do, would lock the others out.
    [[gnu::noinline]] void overflow(Picoseconds now, Packet packet, auto& buffer, DropLog& drops,
                                    Network& network) {
        const auto reject = [&](Packet victim) {
            const std::optional<Packet> rest = limits_.front().trim(victim, network);
            if (!rest || !takes(now, *rest, buffer, network))
                drops.add(port_, rest.value_or(victim), DropCause::queue_full, network);
        };
        const int queue = queue_for(packet);
        Fifo& waiting = queues_[queue];
        if (!waiting.empty() && waiting.last().priority() == packet.priority() &&
            waiting.last().bytes() >= packet.bytes() && link_.random().below(2) == 0) {
            const Packet victim = waiting.last();
            waiting.pop_last();
            if (waiting.empty()) backlog_.erase(queue);
            buffer.release(buffered(victim, port_));
            const bool is_taken = takes(now, packet, buffer, network);
            reject(victim);
            if (is_taken) return;
        }
        reject(packet);
    }

    void mark(Packet& packet, std::int64_t queue_bytes) {
        if (queue_bytes > unmarked_up_to_ && !fast_cnp_)
            packet.mark(signals_congestion(packet, queue_bytes));
    }

    void send(Picoseconds now, Packet packet, std::int64_t queue_bytes, Network& network) {
        link_.send(now, packet, network);
        if (stamps_ && packet.traced() && packet.kind() == Kind::data) [[unlikely]]
            stamp(now, packet, queue_bytes, network);
    }

    [[gnu::noinline]] void stamp(Picoseconds now, Packet packet, std::int64_t queue_bytes,
                                 const Network& network) const {
        Stamps& stamps = network.stamps_of(packet);
        stamps.hops.push_back(
            {node_, port_ + 1, now, queue_bytes, link_.wire_bytes_sent(), link_.speed()});
        if (network.trace_of(packet).logged)
            stamps.waits.push_back(now - std::exchange(stamps.arrives, link_.arrival()));
    }

    [[nodiscard]] bool may_overflow(std::span<const Packet> arrivals) const {
        std::int64_t bytes = queue_bytes();
        for (const Packet packet : arrivals) bytes += packet.bytes();
        return bytes > limits_.front().least();
    }

    [[gnu::noinline, gnu::flatten]] void run_any(std::span<const Packet> arrivals, Picoseconds end,
                                                 SharedBuffer& buffer, DropLog& drops,
                                                 Network& network) {
        const auto drain = [&](Picoseconds until) {
            while (free_at() < until && has_packet_ready())
                buffer.release(buffered(dequeue(free_at(), network), port_));
        };
        for (const Packet packet : arrivals) {
            const Picoseconds now = network.calendar.start() + Picoseconds(packet.offset());
            drain(now);
            if (is_idle(now, queue_for(packet))) {
                forward(now, queue_for(packet), packet, network);
            } else if (limits(packet)) {
                offer(now, packet, buffer, drops, network);
            } else {
                buffer.admit(buffered(packet, port_));
                enqueue(queue_for(packet), packet);
            }
        }
        drain(end);
    }

    /// What `run_any` does, for one unpaused queue. Each packet then leaves when it has arrived and
    /// the one before has gone, and one that comes and goes in this window never needs storing.
    void run_fifo(int number, std::span<const Packet> arrivals, std::int64_t frame_limit,
                  Picoseconds end, SharedBuffer& buffer, Network& network) {
        Fifo& queue = queues_[number];
        if (free_at() < end) sent_.insert(number);
        typename Link::Burst link(link_, network);
        const Picoseconds start = network.calendar.start();
        const auto time_of = [start](Packet packet) {
            return start + Picoseconds(packet.offset());
        };

        // The queue's length is worked out only while it could cause a mark or be a new peak.
        const std::int64_t of_interest = std::min(peak_queue_, unmarked_up_to_);
        auto coming = arrivals.begin();
        std::int64_t arrived = queue.bytes();  // before `coming`
        const auto leave_queue = [&](Packet& packet) {
            for (; coming != arrivals.end() && time_of(*coming) <= link.free_at(); ++coming)
                arrived += coming->bytes();
            peak_queue_ = std::max(peak_queue_, arrived - link.bytes());
            mark(packet, arrived - link.bytes() - packet.bytes());
        };

        std::int64_t dequeued = 0;
        const std::int64_t short_queue = of_interest - std::ssize(arrivals) * frame_limit;
        for (; !queue.empty() && link.free_at() < end; ++dequeued) {
            const bool is_long = queue.bytes() > short_queue;
            Packet packet = queue.pop();
            if (is_long) leave_queue(packet);
            buffer.release(buffered(packet, port_));
            link.send(link.free_at(), packet);
        }
        // It is of no interest unless over so many frames have come and not left.
        const std::int64_t few = of_interest >= std::ssize(arrivals) * frame_limit
                                     ? std::ssize(arrivals)
                                     : std::max<std::int64_t>(of_interest, 0) / frame_limit;
        const Packet* const last_few = std::to_address(arrivals.end() - few);
        const auto has_crowd = [=](const Packet& packet, Picoseconds free) {
            return &packet < last_few && Picoseconds((&packet)[few].offset()) <= free;
        };
        auto next = arrivals.begin();
        while (next != arrivals.end() && link.free_at() < end) {
            Packet packet = *next;
            const bool is_crowded = has_crowd(*next, link.free_at() - start);
            if (is_crowded) {
                if (coming < next) std::tie(coming, arrived) = std::pair(next, link.bytes());
                leave_queue(packet);
            } else if constexpr (!has_red) {
                mark(packet, 0);
            }
            link.send(std::max(link.free_at(), time_of(packet)), packet);
            if (arrivals.end() - ++next >= 4 && !is_crowded && has_red)
                next += std::ptrdiff_t(link.send_plain({next, arrivals.end()}, end, has_crowd));
        }
        link.close(dequeued + (next - arrivals.begin()));
        for (; next != arrivals.end(); ++next) {
            buffer.admit(buffered(*next, port_));
            queue.push(*next);
        }
        peak_queue_ = std::max(peak_queue_, queue.bytes());
        backlog_ = Queues::from_bits((queue.empty() ? 0U : 1U) << number);
    }

    Queues backlog_;
    Queues paused_;
    Queues sent_;
    bool marks_at_enqueue_ = false;
    bool stamps_;
    Priorities limited_;
    QueueMap map_;
    std::uint32_t port_;
    std::int64_t peak_queue_ = 0;
    std::int64_t unmarked_up_to_ = -1;
    Fifos queues_;
    Link link_;
    typename Models::Marker marker_;
    std::int64_t marks_ = 0;
    Priorities marked_;
    bool fast_cnp_;
    NodeId node_;
    std::vector<OtherMarker> beside_;  // one or none, as is the next
    std::vector<QueueLimits> limits_;
    typename Models::Scheduler scheduler_;
};

}
