#pragma once

#include <cstdint>
#include <rocelab/buffer/pfc.hpp>
#include <rocelab/core/detail/prefetch.hpp>
#include <rocelab/core/detail/ring.hpp>

namespace rocelab::inline v1::packet::detail {

using rocelab::detail::prefetch_line;
using rocelab::detail::prefetch_lines;
using rocelab::detail::Ring;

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
          flow_word_(static_cast<std::uint64_t>(psn) << psn_at | route) {}

    static Packet pause(PauseFrame frame, std::int64_t bytes) {
        return {Kind::pause, 0, bytes, frame.enabled.bits(), frame.paused.bits()};
    }
    [[nodiscard]] PauseFrame pause_frame() const {
        return {Priorities::from_bits(static_cast<std::uint32_t>(flow_word_)),
                Priorities::from_bits(handle())};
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

    [[nodiscard]] bool requests_ack() const { return field(request_at, priority_at) != 0; }

    void mark(bool marked) { word_ |= static_cast<std::uint64_t>(marked) << mark_at; }
    void request_ack(bool request) { word_ |= static_cast<std::uint64_t>(request) << request_at; }

    /// A grant travels as a NAK that has the bit of a request set.
    [[nodiscard]] bool is_grant() const { return requests_ack(); }
    void set_grant(bool grant) { request_ack(grant); }

    /// On its way to the receiver, a NAK is a trimmed packet, an ACK a request, and a CNP the
    /// answer to a clear-to-send. A trimmed packet has the bit of a request set if the last hop cut
    /// it.
    [[nodiscard]] bool is_from_last_hop() const { return requests_ack(); }
    void set_last_hop(bool is_last) { request_ack(is_last); }

    /// A clear-to-send travels as a CNP without its mark. Its sequence number counts messages.
    [[nodiscard]] bool is_clear_to_send() const { return kind() == Kind::cnp && !marked(); }

    /// The place of its next step in `Routes::steps`.
    [[nodiscard]] std::uint32_t step() const { return static_cast<std::uint32_t>(flow_word_); }
    void skip_steps(std::uint32_t count) { flow_word_ += count; }

    /// It carries the low bits of its sequence number; `near` supplies the rest.
    [[nodiscard]] std::int64_t psn(std::int64_t near) const {
        const std::uint64_t ahead = flow_word_ - (static_cast<std::uint64_t>(near) << psn_at);
        return near + (static_cast<std::int64_t>(ahead) >> psn_at);
    }

    [[nodiscard]] bool resent() const { return (flow_word_ >> resent_at & 1) != 0; }
    void set_resent(bool resent) { flow_word_ |= static_cast<std::uint64_t>(resent) << resent_at; }

    /// Whether it has the handle of a `Trace` in place of its sequence number.
    [[nodiscard]] bool traced() const { return (flow_word_ >> traced_at & 1) != 0; }
    [[nodiscard]] std::uint32_t handle() const {
        return static_cast<std::uint32_t>(flow_word_ >> psn_at);
    }
    void attach(std::uint32_t handle) {
        flow_word_ = (flow_word_ & ((1ULL << psn_at) - 1)) | 1ULL << traced_at |
                     std::uint64_t{handle} << psn_at;
    }

    /// Sets the bits of its size, priority and kind in which these two differ.
    void gather_differences(Packet a, Packet b) { word_ |= a.word_ ^ b.word_; }

    /// Clears the offset too.
    void set_port(std::uint32_t port) {
        word_ = (word_ & ((1U << port_at) - 1)) | std::uint64_t{port} << port_at;
    }
    void add_offset(std::uint32_t offset) { word_ += std::uint64_t{offset} << offset_at; }

private:
    static constexpr int mark_at = 14;
    static constexpr int request_at = 15;
    static constexpr int priority_at = 16;
    static constexpr int kind_at = 19;
    static constexpr int port_at = 22;
    static constexpr int offset_at = 64 - offset_bits;
    static constexpr int resent_at = 32;
    static constexpr int traced_at = 33;
    static constexpr int psn_at = 34;

    [[nodiscard]] std::uint32_t field(int from, int to) const {
        return static_cast<std::uint32_t>(word_ >> from) & ((1U << (to - from)) - 1);
    }

    std::uint64_t word_ = 0;
    std::uint64_t flow_word_ = 0;  // sequence number, two flags, and place on the route
};

static_assert(sizeof(Packet) == 16);

}
