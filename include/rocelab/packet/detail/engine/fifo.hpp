#pragma once

#include <cstdint>
#include <rocelab/core/detail/ring.hpp>
#include <rocelab/packet/detail/engine/packet.hpp>
#include <rocelab/packet/detail/engine/prefetcher.hpp>

namespace rocelab::inline v1::packet::detail {

/// A queue of packets that counts its bytes.
class Fifo {
public:
    [[nodiscard]] bool empty() const { return packets_.empty(); }
    [[nodiscard]] std::int64_t bytes() const { return bytes_; }

    void push(Packet packet) {
        packets_.push(packet);
        bytes_ += packet.bytes();
    }

    Packet pop() {
        const Packet packet = packets_.pop();
        bytes_ -= packet.bytes();
        return packet;
    }

    Packet last() { return packets_.back(); }

    void pop_last() {
        bytes_ -= last().bytes();
        packets_.pop_back();
    }

    void reserve(std::uint32_t packets) { packets_.reserve(packets); }
    void prefetch() const { packets_.for_each_next_line(prefetch_line); }
    void prefetch(Prefetcher& prefetcher) const {
        packets_.for_each_next_line([&](const void* line) { prefetcher.add(line); });
    }
    void for_each(auto visit) const { packets_.for_each(visit); }

private:
    std::int64_t bytes_ = 0;
    Ring<Packet> packets_;
};

/// A port's queues. Nearly all traffic is in one, so the others stay out of the cache.
class Fifos {
public:
    explicit Fifos(int usual) : usual_number_(usual) {}

    Fifo& operator[](int queue) {
        if (queue == usual_number_) [[likely]]
            return usual_;
        if (others_.empty()) [[unlikely]]
            add_others();
        return others_[static_cast<std::size_t>(queue)];
    }

    /// Only for a queue that has been used.
    const Fifo& operator[](int queue) const {
        return queue == usual_number_ ? usual_ : others_[static_cast<std::size_t>(queue)];
    }

    Fifo& usual() { return usual_; }
    [[nodiscard]] const Fifo& usual() const { return usual_; }

private:
    [[gnu::noinline]] void add_others() { others_.resize(priority_count); }

    int usual_number_;
    Fifo usual_;
    std::vector<Fifo> others_;
};

}
