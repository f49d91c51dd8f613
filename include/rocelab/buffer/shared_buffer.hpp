#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <rocelab/buffer/detail/slices.hpp>
#include <rocelab/core/clock.hpp>
#include <rocelab/core/detail/fields.hpp>
#include <rocelab/core/detail/saved.hpp>
#include <rocelab/core/priority.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rocelab::inline v1 {

/// A frame as a switch buffer sees it.
struct BufferedFrame {
    std::uint32_t ingress = 0;  ///< the port that it came in by, from 0
    int priority = 0;
    std::int64_t bytes = 0;    ///< at most 65,535
    std::uint32_t egress = 0;  ///< the port that it leaves by, from 0
};

enum class Admission : std::uint8_t { accept, accept_and_pause, drop, drop_and_pause };

/// Accounts for one switch's memory. `queue_bytes` is the egress queue that the frame would join.
/// `release` returns true when the frame's ingress should be resumed.
template <class T>
concept BufferPolicy =
    std::copyable<T> && requires(T buffer, BufferedFrame frame, std::int64_t queue_bytes) {
        { buffer.admit(frame, queue_bytes) } -> std::same_as<Admission>;
        { buffer.release(frame) } -> std::same_as<bool>;
    };

namespace detail {

struct BufferLookahead;

/// How many reserves, and private headrooms, are set aside for a port.
double buffer_shares(const auto& params, const auto& port) {
    return params.budget_per_port ? 1 : port.lossless.value_or(params.lossless).size();
}

}

namespace detail {

inline constexpr Range<double> alpha_range{1.0 / 1024, 128};

}

/// A shared-memory switch buffer. A lossless priority is counted per ingress port: it fills its
/// reserve, then the shared pool up to a threshold, and then pauses the sender and takes what is
/// still in flight into its headroom. A lossy priority is dropped by its egress queue's length.
/// A split buffer has a pool, and any shared headroom, in each slice, and a frame can use only the
/// slice that its ports are wired to.
class SharedBuffer {
public:
    struct Params {
        Bytes size = 32_MiB;
        Bytes cell = 256_B;
        Bytes reserve = 4096_B;
        Bytes xon_offset = 8192_B;
        std::optional<Bytes> static_threshold{};
        double lossy_alpha = 1;
        Priorities lossless = {3};
        std::optional<Bytes> shared_headroom{};
        bool budget_per_port = false;
        int slices = 1;

        void check() const;
    };

    struct Port {
        Bytes headroom = 0_B;
        double alpha = 0.125;
        std::optional<Priorities> lossless{};

        void check() const;
    };

    static constexpr Bytes largest = 128_GiB;

    /// What reserves and headroom take out of the buffer; the rest is the shared pool.
    static Bytes set_aside(const Params& params, std::span<const Port> ports) {
        Bytes total = params.shared_headroom.value_or(0_B);
        for (const Port& port : ports) {
            total += detail::buffer_shares(params, port) *
                     (params.reserve + (params.shared_headroom ? 0_B : port.headroom));
        }
        return total;
    }

    SharedBuffer(const Params& params, std::span<const Port> ports)
        : ports_(ports.size() * detail::egress_sides(params.slices)),
          first_egress_side_(detail::egress_sides(params.slices) > 1
                                 ? detail::first_egress_side(params.slices, ports.size())
                                 : std::numeric_limits<std::size_t>::max()),
          slices_(params.slices) {
        params.check();
        for (const Port& port : ports) port.check();
        const std::int64_t needed = detail::whole(set_aside(params, ports));
        pool_ = detail::whole(params.size) - needed;
        detail::require(pool_ >= 0,
                        "the buffer of {} is {} bytes short: headroom and reserves for its {} "
                        "ports take {} bytes",
                        params.size, -pool_, ports.size(), needed);

        cell_ = detail::whole(params.cell);
        cell_reciprocal_ = (std::int64_t{1} << 32) / cell_ + 1;
        reserve_ = detail::whole(params.reserve);
        xon_offset_ = detail::whole(params.xon_offset);
        lossy_alpha_ = fixed_point(params.lossy_alpha);
        if (params.static_threshold) static_threshold_ = detail::whole(*params.static_threshold);
        slice_pool_ = pool_ / slices_;
        free_.fill(slice_pool_);
        free_headroom_.fill(
            params.shared_headroom ? detail::whole(*params.shared_headroom) / slices_ : unlimited);
        groups_.resize(ports_ * priority_count);
        for (std::size_t index = 0; index < groups_.size(); ++index) {
            const Port& port = ports[index % ports.size()];
            groups_[index].slice = static_cast<std::uint8_t>(
                detail::ingress_side(slices_, index % ports.size(), ports.size()) +
                2 * (index % ports_ / ports.size()));
            const Priorities lossless = port.lossless.value_or(params.lossless);
            lossless_ = lossless_ | lossless;
            groups_[index].lossless = lossless.contains(static_cast<int>(index / ports_));
            groups_[index].headroom_size = detail::whole(port.headroom);
            groups_[index].alpha =
                fixed_point(params.static_threshold ? detail::alpha_range.high : port.alpha);
        }
    }

    Admission admit(BufferedFrame frame, std::int64_t queue_bytes = 0) {
        const std::int64_t bytes = in_cells(frame.bytes);
        Group& group = groups_[index_of(frame)];
        std::int64_t& free = free_[group.slice];
        if (!group.lossless) {
            if (!lossy_fits(bytes, queue_bytes, free)) return Admission::drop;
            free -= bytes;
            lossy_bytes_ += bytes;
            return Admission::accept;
        }
        in_use_.insert(frame.priority);
        const std::int64_t shared = past_reserve(group.held + bytes);
        const std::int64_t growth = shared - past_reserve(group.held);
        if (shared <= threshold(group, free) && growth <= free) [[likely]] {
            group.held += bytes;
            free -= growth;
            if (shared < threshold(group, free) || shared == 0) [[likely]]
                return Admission::accept;
        } else if (!take_headroom(group, bytes)) {
            // With nothing held, no release would ever resume the sender.
            return group.held > 0 && start_pausing(group, frame) ? Admission::drop_and_pause
                                                                 : Admission::drop;
        }
        return start_pausing(group, frame) ? Admission::accept_and_pause : Admission::accept;
    }

    bool release(BufferedFrame frame) {
        std::int64_t bytes = in_cells(frame.bytes);
        Group& group = groups_[index_of(frame)];
        std::int64_t& free = free_[group.slice];
        if (!group.lossless) {
            free += bytes;
            lossy_bytes_ -= bytes;
            return false;
        }
        if (group.pausing) [[unlikely]] {
            // Headroom empties first, so that all of it is there for the next pause.
            const std::int64_t from_headroom = std::min(group.headroom, bytes);
            group.headroom -= from_headroom;
            free_headroom_[group.slice] += from_headroom;
            bytes -= from_headroom;
        }
        free += std::min(bytes, past_reserve(group.held));
        group.held -= bytes;
        if (!group.pausing || group.headroom > 0) [[likely]]
            return false;
        const std::int64_t shared = past_reserve(group.held);
        if (shared > 0 && shared + xon_offset_ > threshold(group, free)) return false;
        group.pausing = false;
        --pausing_;
        return !other_slice_pauses(frame);
    }

    /// The fluid face: what an ingress may hold while `shared_bytes` of its slice are in use.
    [[nodiscard]] double pause_threshold(std::uint32_t ingress, int priority,
                                         double shared_bytes) const {
        return static_cast<double>(
            reserve_ + threshold(groups_[index_of({ingress, priority})], free_at(shared_bytes)));
    }
    /// And what a lossy egress queue may hold.
    [[nodiscard]] double drop_threshold(double shared_bytes) const {
        return static_cast<double>((free_at(shared_bytes) * lossy_alpha_) >> alpha_bits);
    }

    [[nodiscard]] std::int64_t pool_bytes() const { return pool_; }
    /// The part of the pool that is in each slice.
    [[nodiscard]] std::int64_t slice_bytes() const { return slice_pool_; }
    [[nodiscard]] std::int64_t shared_bytes() const {
        std::int64_t used = 0;
        for (const std::int64_t free : free_) used += slice_pool_ - free;
        return used;
    }
    /// How far the fullest ingress is from its pause threshold, and at most what is free in its
    /// slice. Takes time in the port count.
    [[nodiscard]] std::optional<std::int64_t> margin_bytes() const {
        if (lossless_.empty() || ports_ == 0) return std::nullopt;
        const auto margin = [&](const Group& group) {
            const std::int64_t free = free_[group.slice];
            const std::int64_t shared = past_reserve(group.held);
            const std::int64_t to_threshold = threshold(group, free) - shared;
            if (group.alpha <= 1 << alpha_bits) return to_threshold;
            // Such a threshold can lie beyond the memory, but falls as the free part is taken.
            return std::min(to_threshold, free - (shared << alpha_bits) / group.alpha);
        };
        return std::max<std::int64_t>(least_of_groups(margin), 0);
    }
    /// The least headroom that was left, if any was used.
    [[nodiscard]] std::optional<std::int64_t> least_headroom_bytes() const {
        return least_headroom_ == unlimited ? std::nullopt : std::optional(least_headroom_);
    }

private:
    friend struct detail::BufferLookahead;

    /// One priority of one ingress port, which is a priority group, in one slice.
    struct Group {
        std::int64_t held = 0;  ///< in the reserve and the shared pool
        std::int64_t headroom = 0;
        std::int64_t headroom_size = 0;
        std::int32_t alpha = 0;
        bool pausing = false;
        bool lossless = false;
        std::uint8_t slice = 0;
    };

    using BySlice = std::array<std::int64_t, detail::most_slices>;

    static constexpr int alpha_bits = 16;
    static constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

    static std::int32_t fixed_point(double alpha) {
        return static_cast<std::int32_t>(std::lround(std::ldexp(alpha, alpha_bits)));
    }

    /// Whether these frames could all come in, with none leaving, and meet neither a pause nor a
    /// drop. No port brings more than `port_limit` bytes of cells. Takes time in the port count.
    /// With `mixed_queues`, a lossy frame may be dropped for the lossless ones ahead of it.
    [[nodiscard]] bool can_absorb(std::int64_t frames, std::int64_t bytes, std::int64_t port_limit,
                                  bool mixed_queues) const {
        const std::int64_t growth = bytes + frames * (cell_ - 1);
        const std::int64_t free = std::ranges::min(free_);
        const std::int64_t queued =
            mixed_queues ? shared_bytes() + std::ssize(groups_) * reserve_ : lossy_bytes_;
        const auto margin_after = [&](const Group& group) {
            return threshold(group, free_[group.slice] - growth) -
                   past_reserve(group.held + std::min(growth, port_limit));
        };
        return pausing_ == 0 && growth < free && lossy_fits(growth, queued, free - growth) &&
               least_of_groups(margin_after) > 0;
    }

    [[nodiscard]] std::int64_t free_at(double shared_bytes) const {
        return static_cast<std::int64_t>(
            std::max(static_cast<double>(slice_pool_) - shared_bytes, 0.0));
    }

    bool take_headroom(Group& group, std::int64_t bytes) {
        const std::int64_t left =
            std::min(group.headroom_size - group.headroom, free_headroom_[group.slice]) - bytes;
        least_headroom_ = std::clamp<std::int64_t>(left, 0, least_headroom_);
        if (left < 0) return false;
        group.headroom += bytes;
        free_headroom_[group.slice] -= bytes;
        return true;
    }

    /// False if the sender is paused already.
    bool start_pausing(Group& group, BufferedFrame frame) {
        if (std::exchange(group.pausing, true)) return false;
        ++pausing_;
        return !other_slice_pauses(frame);
    }

    /// An ingress that feeds two slices is paused for as long as either asks for it.
    [[nodiscard]] bool other_slice_pauses(BufferedFrame frame) const {
        if (detail::egress_sides(slices_) == 1) return false;
        frame.egress =
            frame.egress < first_egress_side_ ? static_cast<std::uint32_t>(first_egress_side_) : 0;
        return groups_[index_of(frame)].pausing;
    }

    // Priority-major, so that priorities out of use stay out of the cache.
    [[nodiscard]] std::size_t index_of(BufferedFrame frame) const {
        return static_cast<std::size_t>(frame.priority) * ports_ + frame.ingress +
               (frame.egress < first_egress_side_ ? 0 : ports_ / 2);
    }
    [[nodiscard]] std::int64_t in_cells(std::int64_t bytes) const {
        return (((bytes + cell_ - 1) * cell_reciprocal_) >> 32) * cell_;
    }
    [[nodiscard]] std::int64_t past_reserve(std::int64_t held) const {
        return std::max<std::int64_t>(held - reserve_, 0);
    }
    [[nodiscard]] std::int64_t threshold(const Group& group, std::int64_t free) const {
        return std::min((free * group.alpha) >> alpha_bits, static_threshold_);
    }
    [[nodiscard]] bool lossy_fits(std::int64_t bytes, std::int64_t queue_bytes,
                                  std::int64_t free) const {
        return bytes <= free && queue_bytes + bytes <= (free * lossy_alpha_) >> alpha_bits;
    }

    [[nodiscard]] std::int64_t least_of_groups(const auto& room) const {
        std::int64_t least = unlimited;
        // An unused priority has no less room than a used one.
        for (const int priority : in_use_.empty() ? lossless_ : in_use_) {
            for (const Group& group : std::span(groups_).subspan(index_of({0, priority}), ports_))
                least = std::min(least, room(group));
        }
        return least;
    }

    std::vector<Group> groups_;
    std::size_t ports_;  // twice as many, if each feeds two slices
    std::size_t first_egress_side_;
    BySlice free_{};  // those that the buffer lacks stay empty
    std::int64_t cell_ = 1;
    std::int64_t cell_reciprocal_ = 0;
    std::int64_t reserve_ = 0;
    std::int64_t static_threshold_ = unlimited;
    std::int32_t pausing_ = 0;
    Priorities lossless_;  // on any port
    Priorities in_use_;
    std::int64_t lossy_alpha_ = 0;
    std::int64_t xon_offset_ = 0;
    std::int64_t pool_ = 0;
    std::int64_t lossy_bytes_ = 0;
    std::int64_t slice_pool_ = 0;
    int slices_;
    BySlice free_headroom_{};
    std::int64_t least_headroom_ = unlimited;

    friend struct detail::Saved;
};

namespace detail {

void list_fields(const SharedBuffer::Params& params, auto& row) {
    row("size", params.size, "The switch has this much buffer memory.")
        .within({1_B, SharedBuffer::largest});
    row("cell", params.cell, "A frame takes whole cells of this size.").within(cell_range);
    row("reserve", params.reserve, "This much is reserved for each port and lossless priority.")
        .within({0_B, SharedBuffer::largest});
    row("xon_offset", params.xon_offset,
        "An ingress is resumed when its use falls this far under the threshold.")
        .within({0_B, SharedBuffer::largest});
    row("static_threshold", params.static_threshold,
        "If given, this fixed threshold replaces the dynamic one.")
        .within({0_B, SharedBuffer::largest});
    row("shared_headroom", params.shared_headroom,
        "If given, all headroom comes from one pool of this size. A port's `headroom` then caps "
        "what a priority draws from it.")
        .within({0_B, SharedBuffer::largest});
    row("lossy_alpha", params.lossy_alpha,
        "A lossy queue may grow to this multiple of the free pool.")
        .within(alpha_range);
    row("lossless", params.lossless, "These priorities are lossless, unless a port has its own.");
    row("budget_per_port", params.budget_per_port,
        "If true, reserve and headroom are set aside once for each port, though every lossless "
        "priority may use as much. This is ns-3's rule, and it can overcommit the memory.");
    row("slices", params.slices,
        "The pool and any shared headroom are split evenly into 1, 2 or 4 slices.")
        .within(slices_range);
}

void list_fields(const SharedBuffer::Port& port, auto& row) {
    row("headroom", port.headroom, "Each lossless priority has this much headroom.")
        .within({0_B, SharedBuffer::largest});
    row("alpha", port.alpha, "The dynamic threshold is this multiple of the free pool.")
        .within(alpha_range);
    row("lossless", port.lossless,
        "If given, these priorities are lossless in place of the switch's.");
}

}

inline void SharedBuffer::Params::check() const {
    detail::check_ranges(*this);
    detail::check_slices(slices);
}

inline void SharedBuffer::Port::check() const { detail::check_ranges(*this); }

/// The packet solver's shortcuts through a `SharedBuffer`.
struct detail::BufferLookahead {
    static bool can_absorb(const SharedBuffer& buffer, std::int64_t frames, std::int64_t bytes,
                           std::int64_t port_limit, bool mixed_queues) {
        return buffer.can_absorb(frames, bytes, port_limit, mixed_queues);
    }
    static bool is_pausing(const SharedBuffer& buffer) { return buffer.pausing_ > 0; }
    /// What frames of this priority touch.
    static auto memory(const SharedBuffer& buffer, int priority) {
        return std::span(buffer.groups_).subspan(buffer.index_of({0, priority}), buffer.ports_);
    }
};

}
