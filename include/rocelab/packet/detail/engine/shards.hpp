#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <rocelab/packet/detail/engine/network.hpp>
#include <rocelab/packet/detail/engine/partition.hpp>
#include <rocelab/result/detail/summarise.hpp>
#include <vector>

namespace rocelab::inline v1::packet::detail {

/// The fabric cut up for threads. Each shard posts into a calendar of its own, whatever node a
/// packet is for, and in the next window that node's shard collects it. So no two ever write to one
/// place, and they meet only as a window ends.
class Shards {
public:
    /// Merged nodes all belong to the first.
    Shards(const FabricPlan& fabric, std::span<const Flow> flows, const Routes& routes,
           const Windows& windows, int count)
        : owners_(partition(fabric, flows, routes, count)), feeders_(owners_.size()) {
        networks_.reserve(static_cast<std::size_t>(count));
        while (std::ssize(networks_) < count) {
            networks_.push_back(
                {.calendar = Calendar(fabric.topology().nodes(), windows.length, windows.slots),
                 .sorter =
                     ArrivalSorter(windows.sides[0].empty() ? windows.length : 2 * windows.length),
                 .shard = static_cast<std::uint32_t>(networks_.size()),
                 .far_from_cache = fabric.ports().all().size() > 1000});
        }
        for (NodeId node = 0; node < owners_.size(); ++node) {
            if (windows.merged[node]) owners_[node] = 0;
        }
        for (const PortEnd& end : fabric.ports().all())
            feeders_[end.node] |= std::uint64_t{1} << owners_[end.peer];
    }

    std::span<Network> all() { return networks_; }
    [[nodiscard]] std::span<const Network> all() const { return networks_; }
    Network& of(NodeId node) { return networks_[owners_[node]]; }
    /// The first. All are at the same window.
    Calendar& calendar() { return networks_.front().calendar; }
    [[nodiscard]] const Calendar& calendar() const { return networks_.front().calendar; }

    [[nodiscard]] std::int64_t total(std::int64_t Network::* count) const {
        std::int64_t sum = 0;
        for (const Network& network : networks_) sum += network.*count;
        return sum;
    }

    [[nodiscard]] Picoseconds next_work() const {
        Picoseconds first = never;
        for (const Network& network : networks_)
            first = std::min(first, network.calendar.next_work());
        return first;
    }

    /// As `Calendar::take_busy`, for one or two windows.
    std::span<const NodeId> take_busy(std::uint32_t windows = 1,
                                      std::span<const std::uint64_t> among = {}) {
        for (Network& other : all().subspan(1)) calendar().take_over_busy(other.calendar);
        return calendar().take_busy(windows, among);
    }

    /// A node's arrivals from all shards, in the next one or two windows.
    PacketList& collect(NodeId node, std::uint32_t windows = 1) {
        PacketList& bin = of(node).calendar.bin(node);
        const auto window = static_cast<std::uint32_t>(calendar().window().count());
        for_each_bin(node, windows, [&](PacketList& other, std::uint32_t ahead) {
            if (&other != &bin) bin.take_all(other, ahead * window);
        });
        return bin;
    }

    void prefetch_bins(NodeId node) {
        for_each_bin(node, 1, [](PacketList& bin, std::uint32_t) { prefetch_line(&bin); });
    }
    void prefetch_arrivals(NodeId node, std::uint32_t windows, Prefetcher& prefetcher) {
        PacketList& own = of(node).calendar.bin(node);
        std::size_t to_collect = 0;
        for_each_bin(node, windows, [&](PacketList& bin, std::uint32_t) {
            prefetcher.add_all(bin.packets());
            to_collect += &bin == &own ? 0 : bin.packets().size();
        });
        prefetcher.add_all(own.room().first(std::min(to_collect, own.room().size())));
    }

    void move_to(Picoseconds time) {
        std::size_t logged = 0;
        for (const Network& network : networks_) logged += network.pause_log.size();
        for (Network& network : networks_) {
            network.calendar.move_to(time);
            network.logs_pauses = logged < rocelab::detail::pause_log_limit;
            network.commons->traces.give_back(network.spent_traces);
        }
    }

private:
    void for_each_bin(NodeId node, std::uint32_t windows, auto visit) {
        for (std::uint64_t feeders = feeders_[node]; feeders != 0; feeders &= feeders - 1) {
            Calendar& calendar =
                networks_[static_cast<std::size_t>(std::countr_zero(feeders))].calendar;
            for (std::uint32_t ahead = 0; ahead < windows; ++ahead)
                visit(calendar.bin(node, ahead), ahead);
        }
    }

    std::vector<Network> networks_;
    std::vector<std::uint8_t> owners_;
    std::vector<std::uint64_t> feeders_;  // by node, the shards that send to it
};

}
