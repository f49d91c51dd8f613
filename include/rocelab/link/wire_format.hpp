#pragma once

#include <cmath>
#include <rocelab/core/clock.hpp>

namespace rocelab::inline v1 {

/// How many bytes each kind of frame takes. The defaults are RDMA WRITE over RoCEv2 on untagged
/// IPv4. Frame sizes include the FCS; `gap` uses the link but no buffer.
struct WireFormat {
    Bytes header = 62_B;        ///< Ethernet 14, IPv4 20, UDP 8, BTH 12, ICRC 4, FCS 4
    Bytes first_header = 16_B;  ///< RETH, on the first packet of a message only
    Bytes alignment = 4_B;      ///< the payload is padded to a multiple of this
    Bytes ack = 66_B;           ///< ACK and NAK
    Bytes cnp = 78_B;
    Bytes pause = 64_B;
    Bytes gap = 20_B;  ///< preamble and inter-frame gap
    /// Cuts each frame's time down to whole nanoseconds, as ns-3 does. Links then run fast.
    bool whole_nanoseconds = false;
    Bytes telemetry = 0_B;  ///< the part of `header` and `ack` that is there for the controller

    static WireFormat rocev2(bool vlan = false, bool ipv6 = false) {
        const Bytes extra = (vlan ? 4_B : 0_B) + (ipv6 ? 20_B : 0_B);
        WireFormat format;
        format.header += extra;
        format.ack += extra;
        format.cnp += extra;
        return format;
    }

    /// The frames of the ns-3 RDMA simulator.
    static WireFormat ns3() {
        return {.header = 48_B,
                .first_header = 0_B,
                .alignment = 1_B,
                .ack = 60_B,
                .cnp = 60_B,
                .pause = 43_B,
                .gap = 0_B,
                .whole_nanoseconds = true};
    }

    void check() const {
        detail::require_whole_bytes("header", header, 1_B, 256_B);
        detail::require_whole_bytes("first_header", first_header, 0_B, 256_B);
        detail::require_whole_bytes("alignment", alignment, 1_B, 64_B);
        detail::require_whole_bytes("ack", ack, 1_B, 256_B);
        detail::require_whole_bytes("cnp", cnp, 1_B, 256_B);
        detail::require_whole_bytes("pause", pause, 1_B, 256_B);
        detail::require_whole_bytes("gap", gap, 0_B, 256_B);
    }

    [[nodiscard]] Bytes data_frame(Bytes payload, bool first) const {
        const Bytes padded = std::ceil(payload.value() / alignment.value()) * alignment;
        return padded + header + (first ? first_header : 0_B);
    }

    /// The link time, in bytes, that a message takes when cut into payloads of `mtu`.
    [[nodiscard]] Bytes message_bytes(Bytes message, Bytes mtu) const {
        const double full = std::ceil(message.value() / mtu.value()) - 1;
        return full * (data_frame(mtu, false) + gap) + data_frame(message - full * mtu, true) + gap;
    }
};

}
