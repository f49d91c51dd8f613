#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <rocelab/cc/detail/timing_wheel.hpp>
#include <vector>

namespace bench {

/// The baseline: takes the timing wheel's place in `RateLimiter`, so that all else is equal.
///
/// An entry is one word, with the tick above the QP number. A new tick costs one sift in place and
/// not a pop and a push, children are compared without branches, and an index finds the QP of a
/// CNP.
template <std::size_t arity>
class HeapCalendar {
public:
    explicit HeapCalendar(std::uint32_t qps) : entries_(qps + arity, vacant), places_(qps) {}

    void insert(std::uint32_t qp, std::int64_t tick) noexcept { sift_up(size_++, entry(qp, tick)); }

    void erase(std::uint32_t qp) noexcept {
        const Entry last = entries_[--size_];
        entries_[size_] = vacant;
        if (places_[qp] != size_) replace(places_[qp], last);
    }

    void move(std::uint32_t qp, std::int64_t tick) noexcept {
        replace(places_[qp], entry(qp, tick));
    }

    template <class Prefetch>
    [[nodiscard]] std::uint32_t first(std::int64_t now, Prefetch prefetch) const noexcept {
        // The next to come first is a child of the root.
        if (size_ > 1) prefetch(qp_of(least<arity>(1).entry));
        return next_tick() <= now ? qp_of(entries_[0]) : rocelab::detail::no_qp;
    }

    [[nodiscard]] std::int64_t next_tick() const noexcept {
        return size_ == 0 ? rocelab::detail::no_tick : entries_[0] >> qp_bits;
    }

private:
    using Entry = std::int64_t;
    struct Child {
        Entry entry;
        std::size_t place;
    };

    static constexpr int qp_bits = 20;
    static constexpr Entry vacant = std::numeric_limits<Entry>::max();

    static Entry entry(std::uint32_t qp, std::int64_t tick) noexcept {
        return tick << qp_bits | qp;
    }
    static std::uint32_t qp_of(Entry entry) noexcept {
        return static_cast<std::uint32_t>(entry & ((1 << qp_bits) - 1));
    }

    template <std::size_t count>
    [[nodiscard]] Child least(std::size_t from) const noexcept {
        if constexpr (count == 1) {
            return {entries_[from], from};
        } else {
            const Child left = least<count / 2>(from);
            const Child right = least<count / 2>(from + count / 2);
            const std::size_t mask = -static_cast<std::size_t>(right.entry < left.entry);
            return {std::min(left.entry, right.entry),
                    left.place + ((right.place - left.place) & mask)};
        }
    }

    void put(std::size_t place, Entry entry) noexcept {
        entries_[place] = entry;
        places_[qp_of(entry)] = static_cast<std::uint32_t>(place);
    }

    void replace(std::size_t place, Entry entry) noexcept {
        if (entry < entries_[place]) {
            sift_up(place, entry);
        } else {
            sift_down(place, entry);
        }
    }

    void sift_up(std::size_t place, Entry entry) noexcept {
        for (; place > 0 && entry < entries_[(place - 1) / arity]; place = (place - 1) / arity) {
            put(place, entries_[(place - 1) / arity]);
        }
        put(place, entry);
    }

    void sift_down(std::size_t place, Entry entry) noexcept {
        while (arity * place + 1 < size_) {
            const Child child = least<arity>(arity * place + 1);
            if (entry < child.entry) break;
            put(place, child.entry);
            place = child.place;
        }
        put(place, entry);
    }

    std::vector<Entry> entries_;  // padded, so that every parent has all its children
    std::vector<std::uint32_t> places_;
    std::size_t size_ = 0;
};

}
