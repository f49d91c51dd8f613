#pragma once

#include <cstdint>
#include <optional>
#include <rocelab/cc/cnp.hpp>
#include <rocelab/cc/dcqcn.hpp>
#include <rocelab/cc/dctcp.hpp>
#include <rocelab/cc/hpcc.hpp>
#include <rocelab/cc/pacer.hpp>
#include <rocelab/cc/timely.hpp>
#include <rocelab/core/priority.hpp>
#include <rocelab/qos/ets.hpp>
#include <rocelab/scenario/limits.hpp>
#include <rocelab/scenario/topology.hpp>
#include <variant>
#include <vector>

namespace rocelab::inline v1 {

using CongestionControl =
    std::variant<ConnectxDcqcn::Params, PaperDcqcn::Params, Ns3Dcqcn::Params, NoControl::Params,
                 Hpcc::Params, Timely::Params, Dctcp::Params>;

/// What a receiver does with a packet that comes past a gap: drop it, or keep it.
enum class Recovery : std::uint8_t { go_back_n, selective_repeat };

/// Caps a QP's unacknowledged payload at a bandwidth-delay product. RoCE NICs have no such cap;
/// ns-3 studies often add one.
enum class Window : std::uint8_t { none, path_bdp, largest_bdp };

/// The QoS settings of some hosts. What is left out is as on the switches.
struct HostQos {
    std::vector<NodeId> hosts{};      ///< all if empty
    bool willing = false;             ///< whether DCBX may replace these settings with the switch's
    std::optional<Priorities> pfc{};  ///< the priorities whose pauses it obeys
    std::optional<Ets::Params> ets{};
    std::optional<DscpMap> dscp{};
};

/// The settings that all hosts share.
struct NicConfig {
    Bytes mtu = 4096_B;  ///< payload
    CongestionControl cc{};
    Time cnp_delay = 0_us;
    int cnp_priority = 6;
    int ack_every = 1;  ///< packets; the last of a message is always acknowledged
    Time timeout = 16384.0 * 4.096_us;
    int retries = 7;  ///< timeouts in a row that a QP survives
    /// Left out: selective repeat if switches balance by more than ECMP, else go-back-N.
    std::optional<Recovery> recovery{};
    /// How long selective repeat waits for a gap to fill before it asks for the packet. Left out:
    /// not at all under ECMP, else 250 us.
    std::optional<Time> reorder_wait{};
    Window window = Window::none;
    bool scale_window = false;   ///< by the QP's rate over the line rate
    std::vector<HostQos> qos{};  ///< a host follows the last that lists it

    // The rest stands in for habits of the ns-3 RDMA simulator.
    bool cnp_on_ack = false;   ///< a flag on the ACK replaces the CNP
    bool pause_acks = true;    ///< whether PFC holds back the NIC's ACKs
    bool share_by_qp = false;  ///< QPs take turns whatever their priority
    bool pace = true;          ///< false sends at line rate whatever the controller says
    std::optional<Time>
        nak_interval{};  ///< repeats the NAK for a gap; go-back-N sends only one if left out
    Pacer::Params pacer{};

    /// The receiver's half of the congestion control; nothing if it sends no CNPs.
    [[nodiscard]] std::optional<CnpGenerator::Params> notification() const {
        if (const auto* paper = std::get_if<PaperDcqcn::Params>(&cc)) {
            return {{.interval = paper->cnp_interval, .delay = cnp_delay, .remember_marks = true}};
        }
        const auto* connectx = std::get_if<ConnectxDcqcn::Params>(&cc);
        if (connectx == nullptr && !std::holds_alternative<Ns3Dcqcn::Params>(cc))
            return std::nullopt;
        const Time interval = connectx != nullptr ? connectx->min_time_between_cnps : 0_us;
        return {{.interval = interval, .delay = cnp_delay, .remember_marks = false}};
    }

    [[nodiscard]] bool sends_cnps() const { return !cnp_on_ack && notification(); }

    void check() const {
        detail::require_whole_bytes("mtu", mtu, 1_B, limits::mtu);
        detail::at_place(notification() ? "dcqcn" : "cc",
                         [&] { std::visit([](const auto& c) { c.check(); }, cc); });
        detail::require_within("cnp_delay", cnp_delay, 0_s, 1_s);
        detail::require(!cnp_on_ack || cnp_delay == 0_s,
                        "cnp_delay is {}, but with cnp_on_ack there are no CNPs to delay",
                        cnp_delay);
        detail::require_priority("cnp_priority", cnp_priority);
        detail::require_within("ack_every", ack_every, 1, 1'000'000);
        detail::require_within("timeout", timeout, 1_us, 1e4_s);
        detail::require_within("retries", retries, 0, 1000);
        detail::require(!scale_window || window != Window::none, "scale_window needs a window");
        detail::require(window != Window::none || !std::holds_alternative<Hpcc::Params>(cc),
                        "HPCC needs a window, which gives it its base RTT");
        detail::require_within("reorder_wait", reorder_wait.value_or(0_s), 0_s, 1e4_s);
        if (nak_interval) detail::require_within("nak_interval", *nak_interval, 1_us, 1e4_s);
    }
};

namespace detail {

/// A switch's CNPs for one flow are as far apart as a receiver's would be.
inline CnpGenerator::Params fast_cnp_params(const NicConfig& nic) {
    return {.interval = nic.notification().value_or(CnpGenerator::Params{}).interval,
            .remember_marks = false};
}

}

}
