#pragma once

#include <algorithm>
#include <bit>
#include <boost/align/aligned_allocator.hpp>
#include <cstdint>
#include <rocelab/packet/detail/engine/packet_list.hpp>
#include <rocelab/packet/detail/engine/prefetcher.hpp>
#include <rocelab/packet/detail/engine/timer_heap.hpp>
#include <rocelab/scenario/topology.hpp>
#include <utility>
#include <vector>

namespace rocelab::inline v1::packet::detail {

/// An arrival or a wake-up that is kept in exact time order, and not in a bin.
struct Event {
    Picoseconds time;
    NodeId node;
    bool is_wake;
    std::uint64_t sequence;
    Packet packet;

    // Nodes cannot affect each other within one instant, so their order in it is free.
    friend bool operator>(const Event& a, const Event& b) {
        if (a.time != b.time) return a.time > b.time;
        return std::tuple(a.is_wake, a.packet.arrival_order(), a.sequence) >
               std::tuple(b.is_wake, b.packet.arrival_order(), b.sequence);
    }
};

/// Holds the packets in flight and knows which nodes have work in which window.
///
/// Time is cut into equal windows. The next few each have a slot on a wheel, and in it an unsorted
/// bin for each node. Anything later waits in a heap. So does anything that falls in the window
/// under way, which happens only on links shorter than a window.
class Calendar {
public:
    /// `slots` is a power of two from 4 to 512.
    Calendar(NodeId nodes, Picoseconds window, std::uint32_t slots)
        : window_(static_cast<std::uint32_t>(window.count())),
          slot_mask_(slots - 1),
          horizon_(std::uint64_t{window_} * slots),
          slots_(slots),
          words_((nodes + 63) / 64),
          bins_(nodes * slots_),
          busy_(words_ * slots),
          alarms_(nodes, never) {}

    [[nodiscard]] Picoseconds window() const { return Picoseconds(window_); }
    [[nodiscard]] std::int64_t index() const { return index_; }
    [[nodiscard]] Picoseconds start() const { return start_; }
    [[nodiscard]] Picoseconds end() const { return start_ + window(); }

    /// `packet` has its port set.
    void post(NodeId node, Picoseconds time, Packet packet) {
        const auto ahead = static_cast<std::uint64_t>((time - start_).count());
        if (ahead >= window_ && ahead < horizon_) [[likely]] {
            drop_in_bin(node, static_cast<std::uint32_t>(ahead), packet);
        } else {
            post_to_heap(node, time, packet);
        }
    }

    /// Posts a run of packets to one node, at times that never go back. It remembers the bin.
    class Feed {
    public:
        Feed(Calendar& calendar, NodeId node) : calendar_(&calendar), node_(node) {}

        void post(Picoseconds time, Packet packet) {
            if (time >= closes_ && !open(time)) [[unlikely]] {
                calendar_->post_to_heap(node_, time, packet);
                return;
            }
            packet.add_offset(static_cast<std::uint32_t>((time - opens_).count()));
            bin_->push(packet);
        }

        /// The last that a packet went in, if any, and the times that it is for.
        [[nodiscard]] PacketList* bin() const { return bin_; }
        [[nodiscard]] Picoseconds opens() const { return opens_; }
        [[nodiscard]] Picoseconds closes() const { return closes_; }

    private:
        bool open(Picoseconds time) {
            Calendar& calendar = *calendar_;
            const auto ahead = static_cast<std::uint64_t>((time - calendar.start_).count());
            if (ahead < calendar.window_ || ahead >= calendar.horizon_) return false;
            bin_ = &calendar.open_bin(node_, static_cast<std::uint32_t>(ahead));
            opens_ = time - Picoseconds(static_cast<std::uint32_t>(ahead) % calendar.window_);
            closes_ = opens_ + calendar.window();
            return true;
        }

        Calendar* calendar_;
        NodeId node_;
        PacketList* bin_ = nullptr;
        Picoseconds opens_{};
        Picoseconds closes_{};
    };

    /// Has the node visited in the window that holds `time`.
    void wake(NodeId node, Picoseconds time) {
        const auto ahead = static_cast<std::uint64_t>((time - start_).count());
        if (ahead < horizon_) {
            mark_busy(slot_at(static_cast<std::uint32_t>(ahead)), node);
        } else if (time < alarms_[node]) {
            alarms_[node] = time;
            later_.push({time, node, true, 0, {}});
        }
    }

    /// For this window and the next.
    void take_over_busy(Calendar& other) {
        for (const std::uint32_t ahead : {0U, 1U}) {
            const std::size_t first = slot_in(ahead) * words_;
            for (std::size_t word = first; word < first + words_; ++word)
                busy_[word] |= std::exchange(other.busy_[word], 0);
        }
    }

    /// The nodes with work in the next so many windows, of all or `among` some. They are not listed
    /// again until they get more.
    std::span<const NodeId> take_busy(std::uint32_t windows, std::span<const std::uint64_t> among) {
        visits_.clear();
        for (std::size_t word = 0; word < words_; ++word) {
            const std::uint64_t wanted = among.empty() ? ~std::uint64_t{0} : among[word];
            std::uint64_t bits = 0;
            for (std::uint32_t ahead = 0; ahead < windows; ++ahead) {
                std::uint64_t& busy = busy_[slot_in(ahead) * words_ + word];
                bits |= std::exchange(busy, busy & ~wanted) & wanted;
            }
            for (; bits != 0; bits &= bits - 1) {
                visits_.push_back(static_cast<NodeId>(64 * word) +
                                  static_cast<NodeId>(std::countr_zero(bits)));
            }
        }
        return visits_;
    }

    /// A node's arrivals in this window, or in one so many `ahead`.
    PacketList& bin(NodeId node, std::uint32_t ahead = 0) {
        return bins_[node * slots_ + slot_in(ahead)];
    }

    /// Those that most packets sent now will land in.
    void prefetch_bins(NodeId node) const { prefetch_line(&bins_[node * slots_ + slot_in(1)]); }

    /// And then where in them the next will lie.
    void prefetch_bin_ends(NodeId node, Prefetcher& prefetcher) const {
        for (const std::uint32_t ahead : {1U, 2U, 3U})
            prefetcher.add(bins_[node * slots_ + slot_in(ahead)].end());
    }

    /// The events of this window at nodes that have a short link.
    TimerHeap<Event>& current() { return current_; }
    [[nodiscard]] Picoseconds next_current() const { return current_.next(); }
    void add_current(NodeId node, Picoseconds time, Packet packet) {
        packet.set_port(packet.port());
        current_.push({time, node, false, ++sequence_, packet});
    }

    /// No later than the next thing to happen; `never` if nothing will.
    [[nodiscard]] Picoseconds next_work() const {
        if (!current_.empty()) return start_;
        for (std::uint32_t ahead = 0; ahead <= slot_mask_; ++ahead) {
            const auto slot =
                std::span(busy_).subspan(((slot_ + ahead) & slot_mask_) * words_, words_);
            if (std::ranges::any_of(slot, [](std::uint64_t bits) { return bits != 0; })) {
                return std::min(start_ + ahead * window(), later_.next());
            }
        }
        return later_.next();
    }

    /// Moves on to the window that holds `time`. The windows before it must have no work left.
    void move_to(Picoseconds time) {
        index_ = time / window();
        start_ = index_ * window();
        slot_ = static_cast<std::uint32_t>(index_) & slot_mask_;
        while (later_.next() < end() + window()) {
            const Event event = later_.pop();
            const auto ahead = static_cast<std::uint32_t>((event.time - start_).count());
            if (!event.is_wake) {
                drop_in_bin(event.node, ahead, event.packet);
            } else if (event.time == alarms_[event.node]) {
                alarms_[event.node] = never;
                mark_busy(slot_at(ahead), event.node);
            }
        }
    }

private:
    [[nodiscard]] std::size_t slot_in(std::uint32_t windows) const {
        return (slot_ + windows) & slot_mask_;
    }
    [[nodiscard]] std::size_t slot_at(std::uint32_t ahead) const {
        return slot_in(ahead / window_);
    }

    void mark_busy(std::size_t slot, NodeId node) {
        busy_[slot * words_ + node / 64] |= std::uint64_t{1} << (node % 64);
    }

    PacketList& open_bin(NodeId node, std::uint32_t ahead) {
        const std::size_t slot = slot_at(ahead);
        mark_busy(slot, node);
        return bins_[node * slots_ + slot];
    }

    void drop_in_bin(NodeId node, std::uint32_t ahead, Packet packet) {
        packet.add_offset(ahead % window_);
        open_bin(node, ahead).push(packet);
    }

    [[gnu::noinline]] void post_to_heap(NodeId node, Picoseconds time, Packet packet) {
        (time < end() ? current_ : later_).push({time, node, false, ++sequence_, packet});
    }

    Picoseconds start_{};
    std::int64_t index_ = 0;
    std::uint32_t window_;
    std::uint32_t slot_ = 0;
    std::uint32_t slot_mask_;
    std::uint64_t horizon_;
    std::size_t slots_;
    std::size_t words_;
    // By node, then slot.
    std::vector<PacketList, boost::alignment::aligned_allocator<PacketList, 64>> bins_;
    std::vector<std::uint64_t> busy_;  // by slot, a bit for each node
    std::vector<Picoseconds> alarms_;  // each node's earliest wake-up in `later_`
    std::vector<NodeId> visits_;
    TimerHeap<Event> later_;
    TimerHeap<Event> current_;
    std::uint64_t sequence_ = 0;
};

}
