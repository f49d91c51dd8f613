#include "simulate.hpp"

TEST_CASE("a lone flow takes its closed form") {
    for (const Rate& speed : {25_Gbps, 400_Gbps, 1.6_Tbps}) {
        const double byte = 8 / speed.value();
        const auto time_for = [&](Bytes size) {
            const Result result = simulate(
                {.topology = build(Star{2, {speed, 1_us}}), .traffic = {Flow{0, 1, size}}});
            CHECK(std::abs(result.flows[0].ideal_fct.count() -
                           result.flows[0].fct.value_or(never).count()) < 100);
            return fct(result.flows[0]);
        };
        // Two links each way; the ACK is 86 B on the wire, a full packet 4178 B, the first 16 B
        // more.
        const double fixed = 4e-6 + 2 * 86 * byte;
        CHECK(time_for(1_B) == near(fixed + 2 * 102 * byte, 1e-6));
        CHECK(time_for(4096_B) == near(fixed + 2 * 4194 * byte, 1e-6));
        CHECK(time_for(4097_B) == near(fixed + (2 * 4194 + 86) * byte, 1e-6));
        CHECK(time_for(4096_KB) == near(fixed + (2 * 4194 + 999 * 4178) * byte, 1e-6));
    }
}

TEST_CASE("a lone flow over mixed speeds and a pipeline takes its ideal time") {
    Scenario scenario =
        uncontrolled(build(LeafSpine{.link = {100_Gbps, 500_ns}, .uplink = {{40_Gbps, 3_us}}}),
                     {Flow{0, 3, 1_MB}});
    scenario.switches.latency = 600_ns;
    const Result result = simulate(scenario);
    CHECK(fct(result.flows[0]) == near(seconds(result.flows[0].ideal_fct), 1e-6));
    CHECK(result.summary.packet_hops == 245 * 4);
}

TEST_CASE("ACK coalescing applies throughout, and a ragged tail completes") {
    Scenario scenario = uncontrolled(build(Star{}), {Flow{0, 1, 103.0 * 4096_B}});
    scenario.nic.ack_every = 10;
    const Result result = simulate(scenario);
    CHECK(result.summary.status == Status::completed);
    CHECK(result.ports[1].tx_frames == 11);
}

TEST_CASE("the QPs of a NIC take turns") {
    const Result result =
        simulate(uncontrolled(build(Star{}), {Incast{.size = 409600_B, .flows_per_sender = 200}}));
    const double all = 200 * (100 * 4178 + 16) / 50e9;
    for (const FlowResult& flow : result.flows) CHECK(fct(flow) == near(all, 0.012));
}

TEST_CASE("a window caps a flow at one window a round trip") {
    Scenario scenario =
        uncontrolled(build(Star{2, {100_Gbps, 10_us}}), {Flow{0, 1, 20_MB}, Flow{1, 0, 20_MB}});
    const double open = makespan(simulate(scenario));
    scenario.nic.window = Window::path_bdp;
    CHECK(makespan(simulate(scenario)) == near(open, 0.03));
    scenario.nic.ack_every = 1000;  // one ACK a window, so each also waits a round trip
    CHECK(makespan(simulate(scenario)) == near(2 * open, 0.05));
}

TEST_CASE("idle time is skipped") {
    const Result result =
        simulate(uncontrolled(build(Star{}), {Flow{0, 1, 1_B}, Flow{0, 1, 1_B, 1e5_s}}));
    CHECK(result.flows[0].fct == result.flows[1].fct);
    CHECK(result.summary.status == Status::completed);
}
