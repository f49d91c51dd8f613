#pragma once

#include <cstdint>
#include <rocelab/packet/detail/packet.hpp>
#include <rocelab/packet/detail/ring.hpp>

namespace rocelab::inline v1::packet::detail {

/// A queue of packets that counts its bytes.
class alignas(64) Fifo {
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

    void prefetch() const { packets_.prefetch(); }
    void for_each(auto visit) const { packets_.for_each(visit); }

private:
    std::int64_t bytes_ = 0;
    Ring<Packet> packets_;
};

}
