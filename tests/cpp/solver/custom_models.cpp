#include <rocelab/packet/solver.hpp>
#include <set>

#include "simulate.hpp"

namespace {

struct HalfRate : NoControl {
    static constexpr std::string_view name = "half-rate";
    static BitsPerSecond rate(State& state, Picoseconds /*now*/) { return state.line / 2; }
};

struct MarkAll {
    static MarkPoint point() { return MarkPoint::dequeue; }
    static bool marks(std::int64_t /*queue_bytes*/, Random& /*random*/) { return true; }
};

struct EndlessBuffer {
    static Admission admit(BufferedFrame /*frame*/, std::int64_t /*queue_bytes*/) {
        return Admission::accept;
    }
    static bool release(BufferedFrame /*frame*/) { return false; }
};

struct FirstPath {
    static std::uint32_t choose(NodeId /*node*/, FlowKey /*key*/, std::uint32_t /*count*/) {
        return 0;
    }
};

struct LoseListed {
    std::set<int> doomed;
    int count = 0;
    bool loses(Picoseconds /*now*/, std::int64_t /*bytes*/, Random& /*random*/) {
        return doomed.contains(count++);
    }
};

struct OwnModels : Models {
    std::map<NodeId, std::set<int>> losses;  // the frames that a node loses, counted from 0

    static HalfRate controller(const NicConfig& /*nic*/) { return {}; }
    static MarkAll marker(const PortInfo& /*port*/, const Red::Params& /*params*/) { return {}; }
    static EndlessBuffer buffer(NodeId /*node*/, const auto& /*params*/, const auto& /*ports*/) {
        return {};
    }
    static FirstPath balancer() { return {}; }
    [[nodiscard]] LoseListed errors(const PortInfo& port) const {
        return {losses.contains(port.node) ? losses.at(port.node) : std::set<int>{}};
    }
};

/// Ten packets from host 0 to host 1.
FlowResult after_losing(std::set<int> packets, std::set<int> replies) {
    Scenario scenario = uncontrolled(build(Star{}), {Flow{0, 1, 40960_B}});
    scenario.nic.timeout = 1_ms;
    OwnModels models;
    models.losses = {{0, std::move(packets)}, {1, std::move(replies)}};
    return packet::simulate(scenario, {}, models).flows[0];
}

}

TEST_CASE("a user's types take the solver's roles") {
    Scenario scenario =
        uncontrolled(build(LeafSpine{.hosts_per_leaf = 4}), {Permutation{.size = 4096_KB}});
    const Result result = packet::simulate(scenario, {}, OwnModels{});
    CHECK(result.summary.controller == "half-rate");
    CHECK(result.flows[0].marked_packets == 1000);
    CHECK(result.flows[0].slowdown() > 1.9);
    CHECK(std::ranges::count(result.ports, 0, &PortResult::tx_frames) ==
          4);  // to and from one spine

    scenario.traffic = {Incast{.size = 40_MB}};
    CHECK(packet::simulate(scenario, {}, OwnModels{}).summary.pfc_pause_events == 0);
}

TEST_CASE("a lost packet is repaired by a NAK, going back N") {
    const FlowResult flow = after_losing({4}, {});
    CHECK(flow.timeouts == 0);
    CHECK(flow.retransmitted_packets == 6);
    CHECK(fct(flow) < 20e-6);
}

TEST_CASE("losing the last packet, the last ACK or a NAK recovers by timeout") {
    for (const FlowResult& flow :
         {after_losing({9}, {}), after_losing({}, {9}), after_losing({8}, {8})}) {
        CHECK(flow.timeouts == 1);
        CHECK(fct(flow) == near(1.01e-3, 0.01));
        CHECK(flow.bytes_delivered == 40960);
    }
    CHECK(after_losing({}, {3}).retransmitted_packets == 0);
}
