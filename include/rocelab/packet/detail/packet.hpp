#pragma once

#include <cstdint>
#include <rocelab/buffer/pfc.hpp>
#include <rocelab/core/detail/prefetch.hpp>

namespace rocelab::inline v1::packet::detail {

using rocelab::detail::prefetch_line;
using rocelab::detail::prefetch_lines;

enum class Kind : std::uint8_t { data, ack, nak, cnp, pause };

/// A frame, as a 16-byte value. The bit fields are laid out by hand so that the leading ones are
/// the key that a node sorts its arrivals by: time, then port, then data before a pause frame.
class Packet {
public:
    static constexpr int offset_bits = 22;

    Packet() = default;
    Packet(Kind kind, int priority, std::int64_t bytes, std::uint32_t route, std::int64_t psn)
        : word_(static_cast<std::uint64_t>(kind) << kind_at |
                static_cast<std::uint64_t>(priority) << priority_at |
                static_cast<std::uint64_t>(bytes)),
          flow_word_(static_cast<std::uint64_t>(psn) << 32 | route) {}

    static Packet pause(PauseFrame frame, std::int64_t bytes) {
        return {Kind::pause, 0, bytes, frame.enabled.bits(), frame.paused.bits()};
    }
    [[nodiscard]] PauseFrame pause_frame() const {
        return {Priorities::from_bits(static_cast<std::uint32_t>(flow_word_)),
                Priorities::from_bits(low_psn())};
    }

    [[nodiscard]] Kind kind() const { return static_cast<Kind>(field(kind_at, port_at)); }
    [[nodiscard]] int priority() const { return static_cast<int>(field(priority_at, kind_at)); }
    [[nodiscard]] std::int64_t bytes() const { return field(0, mark_at); }
    /// The port that it arrives by.
    [[nodiscard]] std::uint32_t port() const { return field(port_at, offset_at); }
    /// When it arrives, in picoseconds from the start of that window.
    [[nodiscard]] std::uint32_t offset() const {
        return static_cast<std::uint32_t>(word_ >> offset_at);
    }
    [[nodiscard]] std::uint64_t arrival_order() const { return word_ >> (port_at - 1); }

    /// Not zero for a pause frame. Unlike `kind`, it can be gathered by OR.
    [[nodiscard]] std::uint64_t pause_bit() const { return word_ & (1U << (port_at - 1)); }

    /// ECN on data, and its echo on an ACK or NAK.
    [[nodiscard]] bool marked() const { return field(mark_at, request_at) != 0; }
    /// On a reply the same bit says that the receiver has the whole message.
    [[nodiscard]] bool requests_ack() const { return field(request_at, priority_at) != 0; }
    [[nodiscard]] bool ends_flow() const { return requests_ack() && kind() != Kind::data; }
    void mark(bool marked) { word_ |= static_cast<std::uint64_t>(marked) << mark_at; }
    void request_ack(bool request) { word_ |= static_cast<std::uint64_t>(request) << request_at; }

    /// The place of its next step in `Routes::steps`; moves on to the one after.
    std::uint32_t take_step() { return static_cast<std::uint32_t>(flow_word_++); }

    /// It carries the low half of its sequence number; `near` supplies the rest.
    [[nodiscard]] std::int64_t psn(std::int64_t near) const {
        return near + static_cast<std::int32_t>(low_psn() - static_cast<std::uint32_t>(near));
    }

    /// Clears the offset too.
    void set_port(std::uint32_t port) {
        word_ = (word_ & ((1U << port_at) - 1)) | std::uint64_t{port} << port_at;
    }
    /// Once, after `set_port`.
    void set_offset(std::uint32_t offset) { word_ |= std::uint64_t{offset} << offset_at; }

private:
    static constexpr int mark_at = 14;
    static constexpr int request_at = 15;
    static constexpr int priority_at = 16;
    static constexpr int kind_at = 19;
    static constexpr int port_at = 22;
    static constexpr int offset_at = 64 - offset_bits;

    [[nodiscard]] std::uint32_t field(int from, int to) const {
        return static_cast<std::uint32_t>(word_ >> from) & ((1U << (to - from)) - 1);
    }

    [[nodiscard]] std::uint32_t low_psn() const {
        return static_cast<std::uint32_t>(flow_word_ >> 32);
    }

    std::uint64_t word_ = 0;
    std::uint64_t flow_word_ = 0;  // sequence number, and place on the route
};

static_assert(sizeof(Packet) == 16);

}
