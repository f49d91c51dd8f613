#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <rocelab/packet/detail/packet.hpp>
#include <span>
#include <vector>

namespace rocelab::inline v1::packet::detail {

/// Sorts one window's arrivals at a node, stably, in about linear time.
class ArrivalSorter {
public:
    explicit ArrivalSorter(Picoseconds window)
        : window_bits_(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(window.count())))) {}

    /// The result is `packets` itself or scratch space, and holds until the next call.
    std::span<const Packet> sort(std::span<Packet> packets) {
        if (packets.size() <= few) return settle(packets);

        // Deal them into buckets by time, with a few buckets for each packet.
        const int bucket_bits = std::min(static_cast<int>(std::bit_width(packets.size())) + 1, window_bits_);
        const int shift = window_bits_ - bucket_bits;
        starts_.assign(std::size_t{1} << bucket_bits, 0);
        for (const Packet& packet : packets) ++starts_[packet.offset() >> shift];
        std::uint32_t total = 0;
        for (std::uint32_t& start : starts_) total += std::exchange(start, total);
        if (sorted_.size() < packets.size()) sorted_.resize(2 * packets.size());
        for (const Packet& packet : packets) sorted_[starts_[packet.offset() >> shift]++] = packet;
        return settle({sorted_.data(), packets.size()});
    }

    /// For packets that are nearly in order already, as those from one link are.
    static std::span<const Packet> settle(std::span<Packet> packets) {
        std::size_t moves = 0;
        for (std::size_t next = 1; next < packets.size(); ++next) {
            const Packet packet = packets[next];
            std::size_t place = next;
            for (; place > 0 && packet.arrival_order() < packets[place - 1].arrival_order(); --place) {
                packets[place] = packets[place - 1];
            }
            if (place == next) continue;
            packets[place] = packet;
            moves += next - place;
            // Insertion would turn quadratic on a burst from thousands of ports at one instant.
            if (moves > few * packets.size()) {
                std::ranges::stable_sort(packets, {}, &Packet::arrival_order);
                break;
            }
        }
        return packets;
    }

private:
    static constexpr std::size_t few = 8;

    int window_bits_;
    std::vector<std::uint32_t> starts_;
    std::vector<Packet> sorted_;
};

}
