#pragma once

#include <algorithm>
#include <cstdint>
#include <rocelab/link/serialiser.hpp>
#include <rocelab/packet/detail/engine/network.hpp>

namespace rocelab::inline v1::packet::detail {

/// One direction of a link.
template <LinkErrors Errors>
class Transmitter {
public:
    Transmitter(const FabricPlan& fabric, const PortEnd& end, Errors errors)
        : serialiser_(fabric.link(end).speed, fabric.wire().whole_nanoseconds),
          latency_(flight(fabric, end, fabric.of(end).latency)),
          peer_(end.peer),
          peer_port_(end.peer_port),
          gap_(static_cast<std::int32_t>(whole(fabric.wire().gap))),
          may_lose_(!is_lossless(errors)),
          // By port and not by node, because a switch does not serve its ports in time order.
          random_(fabric.random(rocelab::detail::Stream::ports)
                      .stream(fabric.ports().index(end.node, end.port))),
          errors_(std::move(errors)),
          speed_(whole(fabric.link(end).speed)),
          pause_latency_(flight(fabric, end, fabric.of(end).pause_latency)),
          pause_bytes_(whole(fabric.wire().pause)),
          timed_pauses_(fabric.switches().pfc.timing.timed) {}

    [[nodiscard]] Picoseconds free_at() const { return free_at_; }
    [[nodiscard]] std::int64_t frames() const { return frames_; }
    [[nodiscard]] std::int64_t bytes() const { return bytes_; }
    [[nodiscard]] std::int64_t wire_bytes(Packet packet) const { return packet.bytes() + gap_; }
    /// Of link time, for all but pause frames.
    [[nodiscard]] std::int64_t wire_bytes_sent() const { return bytes_ + frames_ * gap_; }
    /// When the last frame sent reaches the peer.
    [[nodiscard]] Picoseconds arrival() const { return free_at_ + latency_; }
    [[nodiscard]] BitsPerSecond speed() const { return speed_; }
    [[nodiscard]] NodeId peer() const { return peer_; }
    void prefetch() const {
        prefetch_line(this);
        prefetch_line(&data_packets_);
    }
    void prefetch(Prefetcher& prefetcher) const {
        prefetcher.add(&data_packets_);
        prefetcher.add(this);
    }
    Random& random() { return random_; }

    /// Sends frames as `send` does, with the link's state in registers until it is `close`d.
    class Burst {
    public:
        Burst(Transmitter& link, Network& network)
            : link_(&link),
              network_(&network),
              feed_(network.calendar, link.peer_),
              free_at_(link.free_at_),
              serialiser_(link.serialiser_) {}

        [[nodiscard]] Picoseconds free_at() const { return free_at_; }
        [[nodiscard]] std::int64_t bytes() const { return bytes_; }

        void send(Picoseconds now, Packet packet) {
            free_at_ = now + serialiser_.send(packet.bytes() + link_->gap_);
            bytes_ += packet.bytes();
            data_packets_ += packet.kind() == Kind::data ? 1 : 0;
            if (link_->may_lose_ && link_->loses(now, packet, *network_)) [[unlikely]]
                return;
            packet.set_port(link_->peer_port_);
            feed_.post(free_at_ + link_->latency_, packet);
        }

        /// Sends packets of the visit as they arrive or the link falls free, for as long as that
        /// takes no more than the plainest case. It stops before one that would not have left by
        /// `end`, and one for which `is_special(packet, free)` holds, where `free` counts from the
        /// window's start. Returns how many it has sent.
        std::size_t send_plain(std::span<const Packet> packets, Picoseconds end, auto is_special) {
            if (link_->may_lose_ || feed_.bin() == nullptr) return 0;
            const Picoseconds start = network_->calendar.start();
            const Picoseconds limit = std::min(end, feed_.closes() - link_->latency_) - start;
            const Picoseconds to_bin = start + link_->latency_ - feed_.opens();
            const std::span<Packet> room = feed_.bin()->room();
            const std::int64_t gap = link_->gap_;
            const std::uint32_t port = link_->peer_port_;
            Picoseconds free = free_at_ - start;
            Packet* sent = room.data();  // NOLINT(misc-const-correctness): it is written through
            for (const Packet& next : packets.first(std::min(packets.size(), room.size()))) {
                if (is_special(next, free)) break;
                Packet packet = next;
                Serialiser after = serialiser_;
                const Picoseconds done =
                    std::max(free, Picoseconds(packet.offset())) + after.send(packet.bytes() + gap);
                if (done >= limit) break;
                free = done;
                serialiser_ = after;
                bytes_ += packet.bytes();
                data_packets_ += packet.kind() == Kind::data ? 1 : 0;
                packet.set_port(port);
                packet.add_offset(static_cast<std::uint32_t>((done + to_bin).count()));
                *sent++ = packet;
            }
            free_at_ = start + free;
            feed_.bin()->keep(sent);
            return static_cast<std::size_t>(sent - room.data());
        }

        void close(std::int64_t frames) {
            link_->free_at_ = free_at_;
            link_->serialiser_ = serialiser_;
            link_->frames_ += frames;
            link_->bytes_ += bytes_;
            link_->data_packets_ += data_packets_;
        }

    private:
        Transmitter* link_;
        Network* network_;
        Calendar::Feed feed_;
        Picoseconds free_at_;
        Serialiser serialiser_;
        std::int64_t bytes_ = 0;
        std::int64_t data_packets_ = 0;
    };

    /// For frames that start from `now` on.
    void change(Picoseconds now, Rate speed, bool whole_nanoseconds, Errors errors) {
        if constexpr (rocelab::detail::CountsCodewords<Errors>)
            rocelab::detail::hand_over(errors_, errors, now, earlier_);
        serialiser_ = Serialiser(speed, whole_nanoseconds);
        speed_ = whole(speed);
        errors_ = std::move(errors);
        may_lose_ = true;
    }

    void set_down(bool down) {
        down_ = down;
        may_lose_ |= down;
    }

    void send(Picoseconds now, Packet packet, Network& network) {
        send(now, packet, network, network.calendar);
    }

    void send(Picoseconds now, Packet packet, Network& network, Calendar& calendar) {
        free_at_ = now + serialiser_.send(wire_bytes(packet));
        ++frames_;
        bytes_ += packet.bytes();
        data_packets_ += packet.kind() == Kind::data ? 1 : 0;
        if (may_lose_ && loses(now, packet, network)) [[unlikely]]
            return;
        packet.set_port(peer_port_);
        calendar.post(peer_, free_at_ + latency_, packet);
    }

    void send_pause(Picoseconds now, PauseFrame frame, Calendar& calendar) {
        free_at_ = now + serialiser_.send(pause_bytes_ + gap_);
        if (!frame.paused.empty()) ++pause_frames_;
        // Without expiry, one lost XON would stop the link for good.
        if (timed_pauses_ && (down_ || errors_.loses(now, pause_bytes_, random_))) {
            ++lost_pause_frames_;
            return;
        }
        Packet packet = Packet::pause(frame, pause_bytes_);
        packet.set_port(peer_port_);
        calendar.post(peer_, free_at_ + pause_latency_, packet);
    }

    /// Codewords are left in this end's row, for the caller to move to the end that counts them.
    void report(Picoseconds end, PortResult& row) const {
        if constexpr (rocelab::detail::CountsCodewords<Errors>) {
            row.corrected_codewords = earlier_.corrected + errors_.counts(end).corrected;
            row.uncorrectable_codewords =
                earlier_.uncorrectable + errors_.counts(end).uncorrectable;
        }
        row.lost_pause_frames = lost_pause_frames_;
        row.tx_frames = frames_;
        row.tx_bytes = bytes_;
        row.tx_data_packets = data_packets_;
        row.lost_frames = lost_frames_;
        row.lost_bytes = lost_bytes_;
        row.pause_frames_sent = pause_frames_;
    }

private:
    static bool is_lossless(const Errors& errors) {
        if constexpr (std::same_as<Errors, PhyLoss>)
            return errors.next_change({}) == never && errors.loss_ratio({}, 1_B) == 0;
        return false;
    }

    bool loses(Picoseconds now, Packet packet, Network& network) {
        if (!down_ && !errors_.loses(now, packet.bytes(), random_)) [[likely]]
            return false;
        network.discard(packet);
        ++lost_frames_;
        lost_bytes_ += packet.bytes();
        return true;
    }

    // Cause must come before effect, even where a frame on a link of no length rounds to no time.
    static Picoseconds flight(const FabricPlan& fabric, const PortEnd& end, Time latency) {
        const WireFormat& wire = fabric.wire();
        const Time shortest = Bits(1_B + wire.gap) / fabric.link(end).speed;
        const bool instant = wire.whole_nanoseconds || shortest < 2_ps;
        return std::max(to_picoseconds(latency), Picoseconds(instant ? 1 : 0));
    }

    Picoseconds free_at_{-1};
    Serialiser serialiser_;
    Picoseconds latency_;
    NodeId peer_;
    std::uint32_t peer_port_;
    std::int32_t gap_;
    bool may_lose_;  // false keeps `errors_` out of the cache
    bool down_ = false;
    std::int64_t frames_ = 0;
    std::int64_t bytes_ = 0;
    std::int64_t data_packets_ = 0;
    Random random_;
    Errors errors_;
    std::int64_t lost_pause_frames_ = 0;
    std::int64_t lost_frames_ = 0;
    std::int64_t lost_bytes_ = 0;
    std::int64_t pause_frames_ = 0;
    BitsPerSecond speed_;
    Picoseconds pause_latency_;
    std::int64_t pause_bytes_;
    bool timed_pauses_;
    CodewordCounts earlier_;  // what `errors_` misses, if it took over mid-run
};

}
