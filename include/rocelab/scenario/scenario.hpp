#pragma once

#include <cstdint>
#include <optional>
#include <rocelab/link/wire_format.hpp>
#include <rocelab/scenario/fabrics.hpp>
#include <rocelab/scenario/faults.hpp>
#include <rocelab/scenario/nic.hpp>
#include <rocelab/scenario/switch.hpp>
#include <rocelab/scenario/traffic.hpp>
#include <vector>

namespace rocelab::inline v1 {

/// Whose conventions a scenario follows. The other settings carry the differences in behaviour;
/// this one labels the result and picks the definition of a flow's ideal completion time.
enum class Profile : std::uint8_t { rocev2, ns3 };

/// What the time series hold. When `samples` is reached, every other sample is dropped and the
/// interval doubles, so that memory is bounded however long the run.
struct Sampling {
    std::optional<Time> interval{};  ///< at the start; left out, it suits the traffic
    std::int64_t samples = 1000;     ///< 0 turns the series off
    std::int64_t flows = 32;         ///< how many to follow, spread evenly over all flows
    std::int64_t ports = 32;         ///< how many to follow: those with the longest queues

    void check() const {
        if (interval) detail::require_within("interval", *interval, 1_ns, 1e4_s);
        if (samples != 0) detail::require_within("samples", samples, 4, 1'000'000);
        detail::require_within("flows", flows, 0, 100'000);
        detail::require_within("ports", ports, 0, 100'000);
        detail::require(samples * (flows + ports) <= 50'000'000,
                        "{} samples of {} flows and ports are more than the limit of 50 million",
                        samples, flows + ports);
    }
};

/// In-band telemetry: packets of these flows record their way.
struct Telemetry {
    std::vector<std::uint32_t> flows{};  ///< by their place in the result
    std::vector<NodeId> hosts{};         ///< and all flows that these send
    std::int64_t packets = 1000;         ///< the most of each flow, spread evenly over it

    [[nodiscard]] bool enabled() const { return !flows.empty() || !hosts.empty(); }
};

struct Scenario {
    Topology topology{};
    std::vector<Traffic> traffic{};
    NicConfig nic{};
    SwitchConfig switches{};
    std::vector<Fault> faults{};
    WireFormat wire{};
    Time stop = limits::time;  ///< the run ends here at the latest
    Sampling sampling{};
    Telemetry telemetry{};
    Profile profile = Profile::rocev2;

    /// Sets `nic.cc` and what goes with it: HPCC's header, and a window for it and DCTCP
    /// unless there is one or the profile leaves that to its config.
    void use(const CongestionControl& cc) {
        const bool hpcc = std::holds_alternative<Hpcc::Params>(cc);
        const bool ns3 = profile == Profile::ns3;
        const Bytes timestamp = ns3 && std::holds_alternative<Timely::Params>(cc) ? 8_B : 0_B;
        const Bytes before = std::exchange(wire.telemetry, hpcc ? Hpcc::header : timestamp);
        wire.header += wire.telemetry - before;
        // That simulator's ACK has 46 B of its own, and is padded to 60.
        wire.ack = ns3 ? std::max(46_B + wire.telemetry, 60_B) : wire.ack + wire.telemetry - before;
        nic.cc = cc;
        const bool wants_window = hpcc || std::holds_alternative<Dctcp::Params>(cc);
        if (!wants_window || ns3 || nic.window != Window::none) return;
        nic.window = Window::largest_bdp;
        nic.scale_window = true;
    }
};

}
