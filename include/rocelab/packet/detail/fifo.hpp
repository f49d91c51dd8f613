#pragma once

#include <algorithm>
#include <cstdint>
#include <rocelab/packet/detail/packet.hpp>
#include <vector>

namespace rocelab::inline v1::packet::detail {

/// A queue of packets in a ring that doubles when full.
class alignas(64) Fifo {
public:
    [[nodiscard]] bool empty() const { return head_ == tail_; }
    [[nodiscard]] std::int64_t bytes() const { return bytes_; }

    void push(Packet packet) {
        if (tail_ - head_ == capacity_) [[unlikely]]
            grow();
        ring_[tail_++ & (capacity_ - 1)] = packet;
        bytes_ += packet.bytes();
    }

    Packet pop() {
        const Packet packet = ring_[head_++ & (capacity_ - 1)];
        bytes_ -= packet.bytes();
        // Starting over keeps a short queue in the same cache lines, however large its ring.
        const std::uint32_t keep = empty() ? 0 : ~0U;
        head_ &= keep;
        tail_ &= keep;
        return packet;
    }

    void prefetch() const {
        prefetch_line(ring_.data() + (head_ & (capacity_ - 1)));
        prefetch_line(ring_.data() + (tail_ & (capacity_ - 1)));
    }

    void for_each(auto visit) const {
        for (std::uint32_t place = head_; place != tail_; ++place)
            visit(ring_[place & (capacity_ - 1)]);
    }

private:
    [[gnu::noinline]] void grow() {
        if (capacity_ > 0) std::ranges::rotate(ring_, ring_.begin() + (head_ & (capacity_ - 1)));
        head_ = 0;
        tail_ = capacity_;
        capacity_ = std::max(4U, 2 * capacity_);
        ring_.resize(capacity_);
    }

    std::int64_t bytes_ = 0;
    std::uint32_t head_ = 0;
    std::uint32_t tail_ = 0;
    std::uint32_t capacity_ = 0;
    std::vector<Packet> ring_;
};

}
