#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <rocelab/core/detail/sort.hpp>
#include <rocelab/packet/detail/engine/packet_list.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rocelab::inline v1::packet::detail {

/// Sorts one window's arrivals at a node, stably, in about linear time. All nodes share its scratch
/// space, which therefore stays in cache.
class ArrivalSorter {
public:
    explicit ArrivalSorter(Picoseconds window)
        : window_bits_(
              static_cast<int>(std::bit_width(static_cast<std::uint64_t>(window.count())))) {}

    /// The result holds until the next call.
    std::span<const Packet> sort(std::span<Packet> packets) { return settle(deal(packets, 1)); }

    /// Splits the packets by `egress(packet)`, in nearly their order, and returns the ports that
    /// got any. The caller empties each one's `lane`. If `in_order`, `egress` sees them in their
    /// order.
    std::span<const std::uint32_t> split(std::span<Packet> packets, std::size_t ports,
                                         bool in_order, auto egress) {
        if (lanes_.size() < ports) grow(ports);
        PacketList* const lanes = lanes_.data();
        std::uint32_t* const used = used_.data();
        std::size_t count = 0;
        const bool are_many = packets.size() >= 4 * ports;
        // Few buckets will do, or none, since packets that share one mostly part ways here.
        if (in_order || are_many) packets = deal(packets, in_order ? 1 : -1);
        if (in_order) settle(packets);
        if (are_many) {
            for (Packet packet : packets) {
                PacketList& lane = lanes[egress(packet)];
                lane.push(packet);
            }
            for (std::uint32_t port = 0; port < ports; ++port) {
                used[count] = port;
                count += lanes[port].empty() ? 0U : 1U;
            }
        } else {
            for (Packet packet : packets) {
                const std::uint32_t port = used[count] = egress(packet);
                count += lanes[port].empty() ? 1U : 0U;
                lanes[port].push(packet);
            }
        }
        return {used, count};
    }

    PacketList& lane(std::uint32_t port) { return lanes_[port]; }

    /// Finishes sorting packets that are nearly in order.
    static std::span<const Packet> settle(std::span<Packet> packets) {
        std::size_t moves = 0;
        std::uint64_t latest = 0;
        for (Packet& next : packets) {
            if (next.arrival_order() >= latest) [[likely]] {
                latest = next.arrival_order();
                continue;
            }
            const Packet packet = next;
            Packet* place = &next;
            for (; place != packets.data() && packet.arrival_order() < place[-1].arrival_order();
                 --place, ++moves) {
                *place = place[-1];
            }
            *place = packet;
            // Insertion would turn quadratic on a burst from thousands of ports at one instant.
            if (moves > few * packets.size()) [[unlikely]]
                return sort_in_full(packets);
        }
        return packets;
    }

private:
    static constexpr std::size_t few = 8;

    [[gnu::noinline]] void grow(std::size_t ports) {
        lanes_.resize(ports);
        used_.resize(ports + 1);
    }

    [[gnu::noinline]] static std::span<const Packet> sort_in_full(std::span<Packet> packets) {
        rocelab::detail::sort_stably(packets, &Packet::arrival_order);
        return packets;
    }

    /// Deals the packets into buckets by time, about 2^`fineness` buckets for each.
    [[gnu::noinline]] std::span<Packet> deal(std::span<Packet> packets, int fineness) {
        if (packets.size() <= few) return packets;
        const int bits =
            std::min(static_cast<int>(std::bit_width(packets.size())) + fineness, window_bits_);
        const int shift = window_bits_ - bits;
        starts_.assign(std::size_t{1} << bits, 0);
        if (dealt_.size() < packets.size()) dealt_.resize(2 * packets.size());
        std::uint32_t* const starts = starts_.data();
        Packet* const dealt = dealt_.data();
        for (const Packet& packet : packets) ++starts[packet.offset() >> shift];
        std::uint32_t total = 0;
        for (std::uint32_t& start : starts_) total += std::exchange(start, total);
        for (const Packet packet : packets) dealt[starts[packet.offset() >> shift]++] = packet;
        return {dealt, packets.size()};
    }

    int window_bits_;
    std::vector<std::uint32_t> starts_;
    std::vector<Packet> dealt_;
    std::vector<PacketList> lanes_;
    std::vector<std::uint32_t> used_;
};

}
