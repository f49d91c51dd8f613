#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <rocelab/packet/detail/engine/packet.hpp>
#include <span>
#include <utility>

namespace rocelab::inline v1::packet::detail {

/// A vector of packets whose growth stays out of the loops that append to it. It takes 16 bytes,
/// so that a node's four bins share a cache line.
class PacketList {
public:
    PacketList() = default;
    PacketList(const PacketList& other) {
        for (const Packet packet : std::span(other.storage_.get(), other.size_)) push(packet);
    }
    PacketList(PacketList&& other) noexcept { swap(other); }
    PacketList& operator=(const PacketList& other) { return *this = PacketList(other); }
    PacketList& operator=(PacketList&& other) noexcept {
        swap(other);
        return *this;
    }
    ~PacketList() = default;

    [[nodiscard]] bool empty() const { return size_ == 0; }
    std::span<Packet> packets() { return {storage_.get(), size_}; }

    void push(Packet packet) {
        if (size_ == capacity_) [[unlikely]]
            grow();
        storage_[size_++] = packet;
    }

    [[nodiscard]] const Packet* end() const { return storage_.get() + size_; }
    /// Where packets may be written without growing it. `keep` then adds those before `last`.
    std::span<Packet> room() { return {storage_.get() + size_, capacity_ - size_}; }
    void keep(const Packet* last) { size_ = static_cast<std::uint32_t>(last - storage_.get()); }
    void clear() { size_ = 0; }

    /// `other` is of a window that starts `later`.
    void take_all(PacketList& other, std::uint32_t later) {
        while (size_ + other.size_ > capacity_) grow();
        std::ranges::transform(other.packets(), storage_.get() + size_, [later](Packet packet) {
            packet.add_offset(later);
            return packet;
        });
        size_ += std::exchange(other.size_, 0);
    }

    /// Both lists keep their order.
    void move_earlier_than(std::uint32_t offset, PacketList& target) {
        const std::span<Packet> all = packets();
        clear();
        for (const Packet packet : all) (packet.offset() < offset ? target : *this).push(packet);
    }

private:
    using Array = Packet[];  // NOLINT(*-c-arrays)

    void swap(PacketList& other) noexcept {
        std::swap(size_, other.size_);
        std::swap(capacity_, other.capacity_);
        storage_.swap(other.storage_);
    }

    [[gnu::noinline]] void grow() {
        const std::uint32_t capacity = std::max(16U, 2 * capacity_);
        auto larger = std::make_unique<Array>(capacity);
        std::ranges::copy(packets(), larger.get());
        storage_ = std::move(larger);
        capacity_ = capacity;
    }

    std::uint32_t size_ = 0;
    std::uint32_t capacity_ = 0;
    std::unique_ptr<Array> storage_;
};

}
