#include <set>

#include "jobs.hpp"

namespace {

/// Each host of one leaf sends to its opposite on the other.
Scenario across_leaves(Balancing mode, Bytes size = 2_MB) {
    Scenario scenario = uncontrolled(build(LeafSpine{2, 8, 8}), {});
    for (NodeId host = 0; host < 8; ++host)
        scenario.traffic.emplace_back(Flow{host, host + 8, size});
    scenario.switches.balancing.mode = mode;
    return scenario;
}

std::vector<std::int64_t> uplink_packets(const Result& result) {
    std::vector<std::int64_t> packets;
    for (const PortResult& port : result.ports) {
        if (port.node == 16 && port.peer > 17) packets.push_back(port.tx_data_packets);
    }
    return packets;
}

/// One flow, sprayed over a short way and one that is 20 us longer.
Scenario uneven_ways() {
    Topology topology = build(LeafSpine{2, 1, 2});
    topology.change_link(2, 4, {.delay = 21_us});
    Scenario scenario = uncontrolled(topology, {Flow{0, 1, 1_MB}});
    scenario.switches.balancing.mode = Balancing::spray;
    return scenario;
}

}

TEST_CASE("ECMP's busiest link sets the pace, and packet by packet there is none") {
    const Result hashed = simulate(across_leaves(Balancing::ecmp));
    const double alone = seconds(hashed.flows[0].ideal_fct);
    const auto sharing = static_cast<double>(std::ranges::max(uplink_packets(hashed))) / 489;
    REQUIRE(sharing >= 2);
    CHECK(makespan(hashed) == near(sharing * (alone - 8e-6) + 8e-6, 0.02));
    for (const Balancing mode : {Balancing::spray, Balancing::adaptive, Balancing::flowlet}) {
        const Result result = simulate(across_leaves(mode));
        CHECK(makespan(result) == near(alone, 0.03));
        CHECK(result.summary.retransmitted_packets == 0);
        for (const std::int64_t packets : uplink_packets(result))
            CHECK(static_cast<double>(packets) == near(489, 0.02));
    }
}

TEST_CASE("adaptive routing spares a slow link, and spraying does not") {
    const auto slow_share = [](Balancing mode) {
        Scenario scenario = across_leaves(mode, 500_KB);
        scenario.topology.change_link(16, 18, {.speed = 100_Gbps});
        return static_cast<double>(uplink_packets(simulate(scenario)).front()) / (8 * 123);
    };
    CHECK(slow_share(Balancing::spray) == near(1 / 8.0, 0.01));
    CHECK(slow_share(Balancing::adaptive) < 0.06);
}

TEST_CASE("a flowlet keeps its way until its flow pauses") {
    const auto ways_used = [](Time gap) {
        Scenario scenario = uncontrolled(
            build(LeafSpine{2, 1, 4}),
            {Job{.steps = {{Compute{100_us}}, {Collective{.size = 64_KiB}}}, .iterations = 8}});
        scenario.switches.balancing = {Balancing::flowlet, gap};
        const Result result = simulate(scenario);
        CHECK(result.summary.reordered_packets == 0);
        return std::ranges::count_if(result.ports, [](const PortResult& port) {
            return port.node == 2 && port.peer > 3 && port.tx_data_packets > 0;
        });
    };
    CHECK(ways_used(1_ms) == 1);
    CHECK(ways_used(50_us) == 4);
}

TEST_CASE("selective repeat takes reordering that go-back-N resends") {
    Scenario scenario = uneven_ways();
    const Summary patient = simulate(scenario).summary;
    CHECK(static_cast<double>(patient.reordered_packets) == near(245 / 2.0, 0.01));
    CHECK(patient.late_packets == 0);
    CHECK(patient.retransmitted_packets == 0);

    scenario.nic.reorder_wait = 10_us;
    const Summary hasty = simulate(scenario).summary;
    CHECK(hasty.status == Status::completed);
    CHECK(hasty.late_packets > 50);
    CHECK(hasty.retransmitted_packets > 50);

    scenario.nic = {.cc = NoControl::Params{}, .timeout = 100_us, .recovery = Recovery::go_back_n};
    scenario.traffic = {Flow{0, 1, 100_KB}};
    const Summary strict = simulate(scenario).summary;
    CHECK(strict.status == Status::completed);
    CHECK(strict.late_packets == strict.reordered_packets);
    CHECK(strict.retransmission_ratio > 0.5);
}

TEST_CASE("selective repeat resends only what was lost") {
    Topology topology = build(Star{});
    topology.change_link(0, 2, {.loss = 0.005});
    Scenario scenario = uncontrolled(topology, {Flow{0, 1, 10_MB}});
    scenario.nic.recovery = Recovery::selective_repeat;
    const Result result = simulate(scenario);
    REQUIRE(result.summary.timeouts == 0);
    CHECK(result.summary.retransmitted_packets > 5);
    CHECK(result.summary.retransmitted_packets == result.ports[0].lost_frames);
    CHECK(result.summary.reordered_packets == 0);
}
