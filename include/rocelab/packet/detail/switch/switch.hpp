#pragma once

#include <algorithm>
#include <cstdint>
#include <rocelab/packet/detail/engine/drop_log.hpp>
#include <rocelab/packet/detail/switch/egress_port.hpp>
#include <rocelab/packet/detail/switch/steering.hpp>
#include <rocelab/packet/detail/switch/switch_pfc.hpp>
#include <rocelab/packet/detail/switch/tournament.hpp>
#include <rocelab/result/detail/summarise.hpp>
#include <vector>

namespace rocelab::inline v1::packet::detail {

/// The most buffer that frames from one port can fill when they arrive within `span`.
inline Bytes burst(const FabricPlan& fabric, const PortEnd& ingress, Time span) {
    IeeeHeadroom port = fabric.of(ingress).headroom_model;
    port.lossless_mtu.reset();
    const bool rounded = fabric.wire().whole_nanoseconds;
    // Frames that round down to whole nanoseconds may come at any rate.
    if (rounded && Bits(port.smallest_frame + port.gap) / port.speed < 2_ns)
        return SharedBuffer::largest;
    return port.cell_occupancy() *
               ((rounded ? 2.0 : 1.0) * Bytes(port.speed * span) + port.mtu + port.gap) +
           1_B;
}

/// Whether a queue of the switch may hold both lossless and lossy frames.
inline bool has_mixed_queues(const FabricPlan& fabric, NodeId node) {
    Priorities lossless;
    Priorities lossy;
    for (const PortEnd& end : fabric.ports().of(node)) {
        lossless = lossless | fabric.of(end).pfc;
        lossy = lossy | (Priorities::all() - fabric.of(end).pfc);
    }
    return std::ranges::any_of(fabric.ports().of(node), [&](const PortEnd& end) {
        const QueueMap& map = fabric.of(end).ets.queues;
        return !(map.queues(lossless) & map.queues(lossy)).empty();
    });
}

/// An output-queued, store-and-forward switch. Within one instant it takes arrivals first, by port,
/// then timers, then departures, by port.
///
/// Its ports touch each other only through the buffer. When that could take all of a window's
/// arrivals without a pause or a drop, each port runs through the window by itself. Otherwise all
/// events go in time order. The result is the same.
template <class Models>
class Switch {
public:
    Switch(const FabricPlan& fabric, NodeId node, const Models& models, const Windows& windows,
           bool stamps)
        : buffer_(rocelab::detail::make_buffer(fabric, node, models.buffer)),
          pfc_(fabric, node),
          departures_(fabric.ports().of(node).size()),
          states_(fabric.ports().of(node).size()),
          busy_(states_.size() + 1),
          usual_priority_(fabric.usual_priority()),
          mixed_queues_(has_mixed_queues(fabric, node)),
          side_(windows.side_of(node)),
          node_(node) {
        ports_.reserve(states_.size());
        for (const PortEnd& end : fabric.ports().of(node)) {
            ports_.emplace_back(fabric, end, models, stamps);
            states_[end.port].lossless = fabric.of(end).pfc;
            burst_bytes_ =
                std::max(burst_bytes_, whole(burst(fabric, end, to_time(windows.length))));
        }
        for (auto& port : ports_) port.reserve();
        if (NextHops::are_needed(fabric)) steering_.emplace_back(fabric, node, models);
        survey();
    }

    /// Takes these arrivals of the window, and does all else that is due before `end`. Returns a
    /// time no later than the next thing due.
    Picoseconds run(std::span<Packet> arrivals, Picoseconds end, Network& network) {
        // Only as its pair of windows opens, so that how they are visited changes nothing.
        const std::int64_t pair = (network.calendar.index() + side_) / 2;
        if (std::exchange(pair_, pair) != pair && unsurveyed_ >= 4 * ports()) survey();
        unsurveyed_ += arrivals.size();
        if (!steering_.empty() && steering_.front().sprays()) network.prefetch_traces(arrivals);
        if constexpr (has_standard_buffer) {
            if (may_be_calm(arrivals.size(), end)) {
                const Batch batch(arrivals);
                if (can_absorb(arrivals, batch, end > network.calendar.end() ? 2 : 1))
                    return run_port_by_port(arrivals, batch, end, network);
            }
        }
        return run_in_order(arrivals, end, network);
    }

    void prefetch_tables(Prefetcher& prefetcher) const {
        if (ports() > 128) return;
        prefetcher.add_all(std::span(states_));
        prefetcher.add_all(std::span(busy_));
    }

    void prefetch_ports(std::span<const Packet> arrivals, Network& network) const {
        Prefetcher& prefetcher = network.prefetcher;
        for_ports_in_use(arrivals, network, [&](const auto& port) { port.prefetch(prefetcher); });
        if (4 * (arrivals.size() + busy_count_) < ports()) return;
        std::uint32_t before = ~0U;
        for (const Packet packet : arrivals) {
            const std::uint32_t step = packet.kind() == Kind::pause ? 0 : packet.step();
            prefetcher.add_if(std::exchange(before, step) != step, network.steps() + step);
        }
        if constexpr (has_standard_buffer)
            prefetcher.add_all(Lookahead::memory(buffer_, usual_priority_));
        if (in_order_) prefetcher.add_all(departures_.memory());
    }

    void prefetch_packets(std::span<const Packet> arrivals, Network& network) const {
        for_ports_in_use(arrivals, network,
                         [&](const auto& port) { port.prefetch_packets(network); });
    }

    [[nodiscard]] NodeId node() const { return node_; }
    [[nodiscard]] std::size_t ports() const { return states_.size(); }
    [[nodiscard]] const EgressPort<Models>& port(std::uint32_t index) const {
        return ports_[index];
    }

    EgressPort<Models>& port(std::uint32_t index) { return ports_[index]; }

    void change_control(const NicConfig& nic) {
        if (sends_cnps()) steering_.front().notify_like(nic);
    }

    [[nodiscard]] const SwitchPfc& pfc() const { return pfc_; }

    /// `rows` are this switch's ports.
    void report(Picoseconds end, std::span<PortResult> rows, Result& result) const {
        for (std::uint32_t index = 0; index < ports(); ++index) {
            ports_[index].report(end, rows[index]);
            pfc_.gate(index).report(end, rows[index]);
        }
        drops_.report(rows, result);
        rocelab::detail::keep_least(result.summary.pfc_margin_bytes, least_margin_);
        if constexpr (has_standard_buffer) {
            rocelab::detail::keep_least(result.summary.headroom_margin_bytes,
                                        buffer_.least_headroom_bytes());
        }
    }

private:
    using Buffer = typename Models::Buffer;
    using Lookahead = rocelab::detail::BufferLookahead;
    static constexpr bool has_standard_buffer = std::same_as<Buffer, SharedBuffer>;

    struct PortState {
        bool listed = false;  // in `busy_`; always so while it has work
        bool owes_pause_frame = false;
        Priorities lossless;
    };

    [[nodiscard]] bool sends_cnps() const {
        return !steering_.empty() && steering_.front().sends_cnps();
    }

    void survey() {
        unsurveyed_ = 0;
        if constexpr (has_standard_buffer)
            rocelab::detail::keep_least(least_margin_, buffer_.margin_bytes());
    }

    [[nodiscard]] bool may_be_calm(std::size_t arrivals, Picoseconds end) const {
        // The full test costs time in the port count, which a few packets would not repay.
        return arrivals >= 2 + ports() / 8 && pfc_.next_timer() >= end && owed_pause_frames_ == 0 &&
               !Lookahead::is_pausing(buffer_) && !pfc_.has_storm() &&
               (steering_.empty() || steering_.front().is_blind());
    }

    [[nodiscard]] bool can_absorb(std::span<const Packet> arrivals, const Batch& batch,
                                  int windows) const {
        return !batch.has_pause_frame &&
               Lookahead::can_absorb(buffer_, std::ssize(arrivals), batch.bytes,
                                     windows * burst_bytes_, mixed_queues_);
    }

    /// For prefetching, so it may repeat a port or guess wrong.
    void for_ports_in_use(std::span<const Packet> arrivals, const Network& network,
                          auto visit) const {
        if (ports() <= 64 && 4 * arrivals.size() >= ports()) {
            for (std::uint64_t left = recent_; left != 0; left &= left - 1)
                visit(ports_[static_cast<std::size_t>(std::countr_zero(left))]);
            return;
        }
        if (arrivals.size() + busy_count_ >= ports()) {
            for (const auto& port : ports_) visit(port);
            return;
        }
        for (const std::uint32_t index : busy()) visit(ports_[index]);
        for (const Packet packet : arrivals) {
            const std::uint32_t step =
                packet.kind() == Kind::pause ? packet.port() : network.steps()[packet.step()];
            if (step < Routes::arrival) visit(ports_[step]);
        }
    }

    void note_use(std::uint32_t index) { recent_ |= std::uint64_t{1} << (index % 64); }

    void list(std::uint32_t index) {
        busy_[busy_count_] = index;
        busy_count_ += std::exchange(states_[index].listed, true) ? 0U : 1U;
    }
    [[nodiscard]] std::span<const std::uint32_t> busy() const {
        return {busy_.data(), busy_count_};
    }

    void unlist_idle() {
        std::uint32_t kept = 0;
        for (const std::uint32_t index : busy()) {
            busy_[kept] = index;
            kept += (states_[index].listed = departures_.has_time(index)) ? 1U : 0U;
        }
        busy_count_ = kept;
    }

    [[gnu::noinline, gnu::flatten]] Picoseconds run_port_by_port(std::span<Packet> arrivals,
                                                                 const Batch& batch,
                                                                 Picoseconds end,
                                                                 Network& network) {
        if (std::exchange(in_order_, false)) {
            for (const std::uint32_t index : busy()) departures_.set(index, never);
        }
        const auto egress = [&, steps = network.steps()](Packet& packet) {
            const auto now = [&] {
                return network.calendar.start() + Picoseconds(packet.offset());
            };
            return egress_of(now, packet, steps, network);
        };
        for (const std::uint32_t index : network.sorter.split(
                 arrivals, ports(), !steering_.empty() && steering_.front().balances(), egress))
            list(index);
        Picoseconds next = pfc_.next_timer();
        std::uint32_t kept = 0;
        recent_ = 0;
        for (const std::uint32_t index : busy()) {
            note_use(index);
            EgressPort<Models>& port = ports_[index];
            PacketList& lane = network.sorter.lane(index);
            network.prefetcher.step();
            port.run(ArrivalSorter::settle(lane.packets()), batch, end, buffer_, drops_, network);
            network.prefetcher.step();
            lane.clear();
            const bool waiting = states_[index].listed = port.has_packet_ready();
            busy_[kept] = index;
            kept += waiting ? 1 : 0;
            next = std::min(next, waiting ? port.free_at() : never);
        }
        busy_count_ = kept;
        return next;
    }

    [[gnu::noinline]] Picoseconds run_in_order(std::span<Packet> arrivals, Picoseconds end,
                                               Network& network) {
        if (!std::exchange(in_order_, true)) {
            for (const std::uint32_t index : busy()) plan_departure(index);
        }
        if (network.far_from_cache && arrivals.size() > 1) {
            recent_ = 0;
            for (const std::uint32_t index : busy()) note_use(index);
        }
        for (const Packet packet : network.sorter.sort(arrivals)) {
            const Picoseconds now = network.calendar.start() + Picoseconds(packet.offset());
            network.prefetcher.step();
            if (next_event() < now) catch_up(now, network);
            if (receive(now, packet, network)) [[unlikely]]
                notify(now, packet, network);
        }
        catch_up(end, network);
        if (network.far_from_cache && arrivals.size() > 1) unlist_idle();
        return next_event();
    }

    [[nodiscard]] Picoseconds next_event() const {
        return std::min(pfc_.next_timer(), departures_.first().time);
    }

    [[gnu::noinline, gnu::flatten]] void catch_up(Picoseconds until, Network& network) {
        while (next_event() < until) {
            const Timer due = departures_.first();
            if (pfc_.next_timer() <= due.time) [[unlikely]] {
                fire(pfc_.next_timer(), network);
            } else {
                depart(due.id, due.time, network);
            }
        }
    }

    /// A route that has come to its last step before the host is for the switches to find.
    /// `now()` is the time, which only they need.
    std::uint32_t egress_of(auto now, Packet& packet, const std::uint32_t* steps,
                            const Network& network) {
        const std::uint32_t step = steps[packet.step()];
        if (step >= Routes::arrival) [[unlikely]]
            return steer(now(), packet, step, network);
        packet.skip_steps(1);
        return step;
    }

    [[gnu::noinline]] std::uint32_t steer(Picoseconds now, Packet packet, std::uint32_t last_step,
                                          const Network& network) {
        return steering_.front().egress(now, packet, last_step, network, [&](std::uint32_t index) {
            return ports_[index].backlog_ahead(now, ports_[index].queue_for(packet));
        });
    }

    /// Returns whether the packet has met congestion that calls for a Fast CNP.
    [[gnu::flatten]] bool receive(Picoseconds now, Packet packet, Network& network) {
        if (packet.kind() == Kind::pause) [[unlikely]] {
            on_pause_frame(now, packet, network);
            return false;
        }
        const std::uint32_t egress =
            egress_of([now] { return now; }, packet, network.steps(), network);
        note_use(egress);
        EgressPort<Models>& port = ports_[egress];
        const int queue = port.queue_for(packet);
        if (pfc_.has_storm() && discards(packet, egress, network)) [[unlikely]]
            return false;
        if (port.limits(packet)) [[unlikely]] {
            offer(now, packet, egress, network);
            return sends_cnps() && port.signals_congestion(packet, port.queue_bytes(queue));
        }
        const Admission admission =
            buffer_.admit(buffered(packet, egress), port.queue_bytes(queue));
        if (admission != Admission::accept && !overflow(now, packet, egress, admission, network))
            [[unlikely]]
            return false;
        const bool congested =
            sends_cnps() && port.signals_congestion(packet, port.queue_bytes(queue));
        if (port.is_idle(now, queue)) {
            port.forward(now, queue, packet, network);
            release(now, packet, egress, network);
        } else {
            const bool planned = port.has_packet_ready();
            port.enqueue(queue, packet);
            if (!planned) plan_departure(egress);
        }
        return congested;
    }

    [[gnu::noinline]] void offer(Picoseconds now, Packet packet, std::uint32_t egress,
                                 Network& network) {
        const bool planned = ports_[egress].has_packet_ready();
        ports_[egress].offer(now, packet, buffer_, drops_, network);
        if (planned != ports_[egress].has_packet_ready()) plan_departure(egress);
    }

    [[gnu::noinline]] void notify(Picoseconds now, Packet cause, Network& network) {
        if (const auto cnp = steering_.front().cnp_for(now, cause, network.commons->routes))
            receive(now, *cnp, network);
    }

    [[nodiscard]] bool has_work(std::uint32_t index) const {
        return ports_[index].has_packet_ready() || states_[index].owes_pause_frame;
    }

    void plan_departure(std::uint32_t index) {
        list(index);
        departures_.set(index, has_work(index) ? ports_[index].free_at() : never);
    }

    void depart(std::uint32_t index, Picoseconds now, Network& network) {
        if (states_[index].owes_pause_frame) [[unlikely]] {
            send_pause_frame(index, now, network);
            return;
        }
        const Packet packet = ports_[index].dequeue(now, network);
        plan_departure(index);
        release(now, packet, index, network);
    }

    void release(Picoseconds now, Packet packet, std::uint32_t egress, Network& network) {
        if (buffer_.release(buffered(packet, egress))) [[unlikely]]
            signal(now, packet, false, network);
    }

    /// Whether a watchdog drops the packet, at its ingress or its egress.
    [[gnu::noinline]] bool discards(Packet packet, std::uint32_t egress, Network& network) {
        const auto drops = [&](std::uint32_t index) {
            return pfc_.dropping(index).contains(ports_[index].queue_for(packet));
        };
        const std::uint32_t index = drops(packet.port()) ? packet.port() : egress;
        if (drops(index)) drops_.add(index, packet, DropCause::watchdog, network);
        return drops(index);
    }

    /// Pauses, drops or both. Returns whether the packet stays.
    [[gnu::noinline]] bool overflow(Picoseconds now, Packet packet, std::uint32_t egress,
                                    Admission admission, Network& network) {
        if (admission != Admission::drop) signal(now, packet, true, network);
        if (admission == Admission::accept_and_pause) return true;
        if (states_[packet.port()].lossless.contains(packet.priority())) {
            drops_.add(packet.port(), packet, DropCause::no_headroom, network);
            least_margin_ = 0;
        } else {
            drops_.add(egress, packet, DropCause::queue_full, network);
        }
        return false;
    }

    /// Pauses or resumes the port and priority that `cause` came in by.
    [[gnu::noinline]] void signal(Picoseconds now, Packet cause, bool pause, Network& network) {
        pfc_.signal(cause.port(), cause.priority(), pause);
        least_margin_ = 0;
        owe_pause_frame(cause.port(), now, network);
    }

    void owe_pause_frame(std::uint32_t index, Picoseconds now, Network& network) {
        if (!std::exchange(states_[index].owes_pause_frame, true)) ++owed_pause_frames_;
        if (ports_[index].free_at() < now) {
            send_pause_frame(index, now, network);
        } else {
            plan_departure(index);
        }
    }

    [[gnu::noinline]] void send_pause_frame(std::uint32_t index, Picoseconds now,
                                            Network& network) {
        states_[index].owes_pause_frame = false;
        --owed_pause_frames_;
        ports_[index].send_pause(now, pfc_.take_frame(index, now), network.calendar);
        plan_departure(index);
    }

    [[gnu::noinline]] void on_pause_frame(Picoseconds now, Packet packet, Network& network) {
        pfc_.on_frame(packet.port(), now, packet.pause_frame(), network);
        obey(packet.port(), now, network);
    }

    [[gnu::noinline]] void fire(Picoseconds now, Network& network) {
        const std::uint32_t index = pfc_.fire(ports_, network);
        if (pfc_.owes_frame(index)) owe_pause_frame(index, now, network);
        for (const int queue : pfc_.dropping(index) & ports_[index].backlog()) {
            ports_[index].flush(queue).for_each([&](Packet packet) {
                drops_.add(index, packet, DropCause::watchdog, network);
                release(now, packet, index, network);
            });
        }
        if (pfc_.held(index) != ports_[index].paused() || pfc_.has_storm())
            obey(index, now, network);
    }

    /// Call when PFC may have given a port work, or taken it away.
    [[gnu::noinline, gnu::flatten]] void obey(std::uint32_t index, Picoseconds now,
                                              Network& network) {
        ports_[index].set_paused(pfc_.held(index));
        if (ports_[index].free_at() < now && has_work(index)) {
            depart(index, now, network);
        } else {
            plan_departure(index);
        }
    }

    std::vector<EgressPort<Models>> ports_;
    Buffer buffer_;
    SwitchPfc pfc_;
    Tournament departures_;  // kept up only while `in_order_`
    std::vector<PortState> states_;
    std::vector<std::uint32_t> busy_;
    std::uint32_t busy_count_ = 0;
    std::uint64_t recent_ = 0;  // the ports of the last visit, which the next will mostly use
    int usual_priority_;        // to prefetch
    bool in_order_ = false;
    bool mixed_queues_;
    std::int32_t owed_pause_frames_ = 0;
    std::int64_t burst_bytes_ = 0;  // the most that one port can bring in a window
    std::int64_t pair_ = 0;
    std::size_t unsurveyed_ = 0;  // arrivals since the margin was last looked at
    std::optional<std::int64_t> least_margin_;
    std::vector<Steering<Models>> steering_;  // one, if routes are not all fixed ahead
    int side_;
    NodeId node_;
    DropLog drops_;
};

}
