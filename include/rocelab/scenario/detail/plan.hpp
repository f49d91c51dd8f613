#pragma once

#include <algorithm>
#include <cstdint>
#include <rocelab/buffer/headroom.hpp>
#include <rocelab/scenario/detail/flow_generator.hpp>
#include <rocelab/scenario/detail/port_map.hpp>
#include <rocelab/scenario/scenario.hpp>
#include <vector>

namespace rocelab::inline v1::detail {

/// The random streams that a seed gives.
enum class Stream : std::uint8_t { traffic, ports };

/// A checked scenario with its flows drawn and its defaults worked out: all that a solver needs.
/// The scenario must outlive it.
class Plan {
public:
    struct Buffer {
        SharedBuffer::Params params;
        std::vector<SharedBuffer::Port> ports;
    };

    Plan(const Scenario& scenario, std::uint64_t seed)
        : scenario_(&scenario), seed_(seed), ports_(scenario.topology) {
        check_settings();
        flows_ = FlowGenerator::generate(topology(), scenario.traffic, random(Stream::traffic));
        require(!flows_.empty(), "the scenario has no flows");
        double packets = 0;
        for (const Flow& flow : flows_) {
            used_.insert(flow.priority);
            packets += flow.size.value() / scenario.nic.mtu.value();
        }
        require(packets <= limits::packets,
                "the traffic has {:.3g} packets, more than the limit of {:.3g}", packets,
                limits::packets);
        lossless_ = scenario.switches.pfc.priorities.value_or(used_);
    }

    [[nodiscard]] const Scenario& scenario() const { return *scenario_; }
    [[nodiscard]] const Topology& topology() const { return scenario_->topology; }
    [[nodiscard]] const PortMap& ports() const { return ports_; }
    [[nodiscard]] std::span<const Flow> flows() const { return flows_; }
    [[nodiscard]] std::uint64_t seed() const { return seed_; }
    [[nodiscard]] Priorities lossless() const { return lossless_; }
    [[nodiscard]] const Link& link(const PortEnd& end) const {
        return topology().links()[end.link];
    }

    [[nodiscard]] Random random(Stream stream) const {
        return Random(seed_).stream(static_cast<std::uint64_t>(stream));
    }

    [[nodiscard]] Bytes largest_frame() const {
        const WireFormat& wire = scenario_->wire;
        return std::max(
            {wire.data_frame(scenario_->nic.mtu, true), wire.ack, wire.cnp, wire.pause});
    }

    /// From the last bit leaving `end` until the peer has the frame.
    [[nodiscard]] Time latency(const PortEnd& end) const {
        const bool pipeline = topology().is_switch(end.peer);
        return link(end).delay + (pipeline ? scenario_->switches.latency : 0_s);
    }

    /// From the last bit of a pause frame leaving `end` until the peer obeys it.
    [[nodiscard]] Time pause_latency(const PortEnd& end) const {
        const Link& wire = link(end);
        return wire.delay + scenario_->switches.pfc.response.value_or(pause_response(wire.speed));
    }

    /// The most buffer that frames from one port can fill when they arrive within `span`.
    [[nodiscard]] Bytes burst(const PortEnd& ingress, Time span) const {
        const WireFormat& wire = scenario_->wire;
        const Bytes smallest = std::min({wire.ack, wire.cnp, wire.data_frame(1_B, false)});
        // Frames that round down to whole nanoseconds may come at any rate.
        if (wire.whole_nanoseconds && Bits(smallest + wire.gap) / link(ingress).speed < 2_ns)
            return SharedBuffer::largest;
        const Bytes sent =
            (wire.whole_nanoseconds ? 2.0 : 1.0) * Bytes(link(ingress).speed * span) +
            largest_frame() + wire.gap;
        return worst_cell_occupancy(scenario_->switches.buffer.cell, smallest, largest_frame(),
                                    wire.gap) *
                   sent +
               1_B;
    }

    [[nodiscard]] Red::Params red(const PortEnd& end) const {
        try {
            return scenario_->switches.ecn.for_speed(link(end).speed);
        } catch (const InputError& error) {
            fail("switch.ecn: the {} link from {} to {}: {}", link(end).speed,
                 topology().name(end.node), topology().name(end.peer), error.what());
        }
    }

    [[nodiscard]] Buffer buffer(NodeId node) const {
        const BufferConfig& config = scenario_->switches.buffer;
        Buffer buffer{.params = buffer_params(), .ports = {}};
        Rate capacity;
        for (const PortEnd& end : ports_.of(node)) {
            const auto alpha = config.alpha_by_speed.find(link(end).speed);
            buffer.ports.push_back({headroom(end), alpha != config.alpha_by_speed.end()
                                                       ? alpha->second
                                                       : config.alpha});
            capacity += link(end).speed;
        }
        const double ports = std::max(1.0, static_cast<double>(buffer.ports.size()));
        const Bytes pool = std::max(Bytes(std::max(1.0, 32 / ports) * capacity * 25_us), 1_MiB);
        const Bytes enough = SharedBuffer::set_aside(buffer.params, buffer.ports) + pool;
        buffer.params.size = config.size.value_or(std::min(enough, SharedBuffer::largest));
        return buffer;
    }

private:
    void check_settings() const {
        const SwitchConfig& switches = scenario_->switches;
        at_place("nic", [&] { scenario_->nic.check(); });
        at_place("wire", [&] { scenario_->wire.check(); });
        at_place("sampling", [&] { scenario_->sampling.check(); });
        require_within("stop", scenario_->stop, 1_ps, limits::time);
        require_within("switch.latency", switches.latency, 0_s, 1_s);
        at_place("switch.buffer", [&] { buffer_params().check(); });
        at_place("switch.pfc", [&] {
            switches.pfc.timing.check();
            require_within("response", switches.pfc.response.value_or(0_s), 0_s, 1_s);
        });
    }

    [[nodiscard]] SharedBuffer::Params buffer_params() const {
        const BufferConfig& config = scenario_->switches.buffer;
        return {.size = config.size.value_or(SharedBuffer::largest),
                .cell = config.cell,
                .reserve = config.reserve,
                .xon_offset = config.xon_offset.value_or(2.0 * largest_frame()),
                .static_threshold = config.static_threshold,
                .lossy_alpha = config.lossy_alpha,
                .lossless = lossless_,
                .budget_per_port = config.budget_per_port};
    }

    [[nodiscard]] Bytes headroom(const PortEnd& ingress) const {
        const BufferConfig& config = scenario_->switches.buffer;
        const Link& wire = link(ingress);
        if (const auto* fixed = std::get_if<Bytes>(&config.headroom)) return *fixed;
        if (std::holds_alternative<Ns3Headroom>(config.headroom)) {
            const auto picoseconds = static_cast<double>(to_picoseconds(wire.delay).count());
            return 3 * std::floor(wire.speed.value() * picoseconds / 8e12) * 1_B;
        }
        const Time loop = pause_latency(ingress) + latency(ports_.far_end(ingress));
        return worst_case_headroom(wire.speed, loop, largest_frame(), config.cell, scenario_->wire);
    }

    const Scenario* scenario_;
    std::uint64_t seed_;
    PortMap ports_;
    std::vector<Flow> flows_;
    Priorities used_;
    Priorities lossless_;
};

}
