#include "random_scenario.hpp"

namespace {

/// What reaches a switch leaves it or is dropped, and a flow's packets are sent once, plus resends.
void check_conservation(const Scenario& scenario, const Result& result) {
    std::vector<std::int64_t> balance(scenario.topology.nodes());
    std::int64_t packets = 0;
    for (const PortResult& port : result.ports) {
        balance[port.peer] += port.tx_bytes - port.lost_bytes;
        balance[port.node] -= port.tx_bytes;
        if (!port.is_switch) packets += port.tx_data_packets;
    }
    for (const DropResult& drop : result.drops) balance[drop.node] -= drop.bytes;
    for (NodeId node = 0; node < scenario.topology.nodes(); ++node) {
        if (scenario.topology.is_switch(node)) CHECK(balance[node] == 0);
    }
    for (std::size_t index = 0; const FlowResult& flow : result.flows) {
        const Service service = std::get<Flow>(scenario.traffic[index++]).service;
        const std::int64_t mtu = detail::whole(service.mtu.value_or(scenario.nic.mtu));
        CHECK(flow.bytes_delivered == flow.bytes);
        CHECK(fct(flow) >= seconds(flow.ideal_fct) - 1e-10);
        packets -= (flow.bytes + mtu - 1) / mtu + flow.retransmitted_packets;
    }
    CHECK(packets == 0);
}

Scenario any_scenario(std::uint64_t seed) {
    return seed % 2 == 0 ? RandomScenario(seed).lossless() : RandomScenario(seed).lossy();
}

}

TEST_SUITE("properties") {
    TEST_CASE("a lossless class with its headroom never drops, and conserves bytes") {
        std::int64_t runs_with_pauses = 0;
        for (std::uint64_t seed = 0; seed < trials; ++seed) {
            CAPTURE(seed);
            const Scenario scenario = RandomScenario(seed).lossless();
            const Result result = simulate(scenario, {.seed = seed});
            REQUIRE(result.summary.status == Status::completed);
            CHECK(result.summary.drops == 0);
            CHECK(result.summary.retransmitted_packets == 0);
            check_conservation(scenario, result);
            runs_with_pauses += result.summary.pfc_pause_events > 0 ? 1 : 0;
        }
        CHECK(runs_with_pauses > trials / 3);
    }

    TEST_CASE("under loss every byte still arrives, and bytes are conserved") {
        std::int64_t runs_with_drops = 0;
        for (std::uint64_t seed = 0; seed < trials; ++seed) {
            CAPTURE(seed);
            const Scenario scenario = RandomScenario(seed).lossy();
            const Result result = simulate(scenario, {.seed = seed});
            REQUIRE(result.summary.status == Status::completed);
            check_conservation(scenario, result);
            runs_with_drops += result.summary.drops > 0 ? 1 : 0;
        }
        CHECK(runs_with_drops > trials / 4);
    }

    TEST_CASE("one seed gives one result, also with another run inside it") {
        for (std::uint64_t seed = 0; seed < trials / 5; ++seed) {
            CAPTURE(seed);
            const Result first = simulate(any_scenario(seed), {.seed = seed});
            const Result second = simulate(any_scenario(seed), {.seed = seed});
            check_same(first, second);
            CHECK(first.summary == second.summary);
        }
        const Scenario outer{.topology = build(Star{.hosts = 5}),
                             .traffic = {Incast{.size = 100_MB}}};
        int inner_runs = 0;
        const auto interleave = [&](const Progress&) {
            return ++inner_runs > 0 && !simulate(any_scenario(1)).flows.empty();
        };
        const Result alone = simulate(outer);
        check_same(alone, simulate(outer, {.progress = interleave}));
        CHECK(inner_runs > 0);
        CHECK(alone.flows != simulate(outer, {.seed = 2}).flows);
    }

    TEST_CASE("jobs end through balancing, outages and loss, the same in any window or slices") {
        for (std::uint64_t seed = 0; seed < trials / 2; ++seed) {
            CAPTURE(seed);
            const Scenario scenario = RandomScenario(seed).eventful();
            const Result usual = simulate(scenario);
            REQUIRE(usual.summary.status == Status::completed);
            for (const FlowResult& flow : usual.flows) CHECK(flow.bytes_delivered == flow.bytes);
            check_same(usual, simulate(scenario, {}, seed % 2 == 0 ? 4us : Picoseconds(77ns)));

            Simulation first = start(false, scenario, {.threads = 3});
            first.advance_to(9us);
            Simulation copy = first;
            copy.run();
            CHECK(copy.result().flows == usual.flows);
            CHECK(copy.result().jobs == usual.jobs);
            CHECK(copy.result().summary.pfc_margin_bytes == usual.summary.pfc_margin_bytes);
        }
    }

    // With the longest window nearly every node runs in plain time order, as in a one-heap
    // simulator.
    TEST_CASE("neither the window nor the sampling changes the result") {
        for (std::uint64_t seed = 0; seed < trials / 2; ++seed) {
            CAPTURE(seed);
            Scenario scenario = any_scenario(seed);
            const Result usual = simulate(scenario);
            check_same(usual, simulate(scenario, {}, 4us));
            check_same(usual, simulate(scenario, {}, 77ns));
            scenario.sampling.interval = 333_ns;
            check_same(usual, simulate(scenario));
        }
    }
}
