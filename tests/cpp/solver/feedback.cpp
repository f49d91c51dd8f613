#include "simulate.hpp"

namespace {

Scenario incast_under(const CongestionControl& cc) {
    Scenario scenario{.topology = build(Star{5, {100_Gbps}}), .traffic = {Incast{.size = 6_MB}}};
    scenario.use(cc);
    scenario.sampling.interval = 20_us;
    return scenario;
}

/// Over the middle of the run.
auto steady_state(const Result& result) {
    struct {
        double goodput = 0;
        double queue = 0;
    } mean;
    const auto middle = std::span(result.fabric_series).subspan(40, 30);
    for (const FabricSample& sample : middle) {
        mean.goodput += sample.goodput_bps / 30;
        mean.queue += static_cast<double>(sample.queued_bytes) / 30;
    }
    return mean;
}

}

TEST_CASE("HPCC holds a link at its target with no queue") {
    const Result result = simulate(incast_under(Hpcc::Params{.target = 0.8, .rai = 10_Mbps}));
    CHECK(result.summary.controller == "hpcc");
    CHECK(steady_state(result).goodput == near(0.8 * 100e9 * 4096 / (4178 + 42), 0.05));
    CHECK(steady_state(result).queue < 2 * 4200);
    CHECK_REFUSED(simulate_fluid(incast_under(Hpcc::Params{})), "use the packet solver");
}

TEST_CASE("DCTCP fills a link with a queue near its threshold") {
    Scenario scenario = incast_under(Dctcp::Params{});
    scenario.switches.ecn = {.kmin = 60_KB, .kmax = 60_KB};
    const Result result = simulate(scenario);
    CHECK(steady_state(result).goodput == near(100e9 * 4096 / 4178, 0.01));
    CHECK(steady_state(result).queue == near(60e3, 0.25));
    CHECK(result.summary.cnps == 0);
}

TEST_CASE("TIMELY moves against the slope of the RTT") {
    const Timely timely({.alpha = 1});
    Timely::State state = Timely::start(100'000'000'000);
    std::int64_t packets = 0;
    const auto rate_after = [&](Picoseconds rtt) {
        ++packets;
        timely.on_ack(state, {}, {.acknowledged = packets, .sent = packets, .rtt = rtt});
        return static_cast<double>(state.rate);
    };
    CHECK(rate_after(100us) == 100e9);
    CHECK(rate_after(105us) == near(100e9 * (1 - 0.8 * 5 / 20), 1e-9));
    CHECK(rate_after(104us) == near(80.1e9, 1e-9));
    CHECK(rate_after(1ms) == near(80.1e9 * (1 - 0.8 / 2), 1e-9));
    CHECK(rate_after(10us) == near(48.16e9, 1e-9));
}

TEST_CASE("a Fast CNP is heard sooner by the way on from the switch and back") {
    Topology topology = build(Star{3});
    topology.change_link(2, 3, {.delay = 10_us});
    Scenario scenario{.topology = topology, .traffic = {Incast{.size = 4_MB}}};
    scenario.switches.ecn = {.kmin = 100_KB, .kmax = 100_KB};
    const Summary usual = simulate(scenario).summary;
    scenario.switches.ecn.fast_cnp = true;
    const Result fast = simulate(scenario);
    // Until the senders hear, the queue grows at line rate.
    CHECK(static_cast<double>(usual.peak_queue_bytes - fast.summary.peak_queue_bytes) ==
          near(20e-6 * 400e9 / 8, 0.1));
    CHECK(fast.summary.cnps > 0);
    CHECK(fast.flows[0].marked_packets == 0);

    scenario.nic.cc = NoControl::Params{};
    CHECK_REFUSED(simulate(scenario), "fast_cnp needs");
}

TEST_CASE("telemetry gives a packet's path and waits, and changes nothing") {
    Scenario scenario =
        uncontrolled(build(LeafSpine{2, 2, 1}), {Flow{0, 2, 400_KB}, Flow{1, 3, 400_KB}});
    const Result plain = simulate(scenario);
    scenario.telemetry = {.flows = {1}, .packets = 10};
    const Result result = simulate(scenario);
    CHECK(result.flows == plain.flows);
    CHECK(result.ports == plain.ports);
    REQUIRE(result.telemetry.size() == 30);
    constexpr double frame = 4178 * 8 / 400e9;
    for (const TelemetryHop& hop : std::span(result.telemetry).subspan(3)) {
        CHECK(hop.flow == 1);
        CHECK(hop.node == std::array{4U, 6U, 5U}[hop.hop - 1]);
        CHECK(seconds(hop.latency - hop.queueing) == near(1e-6 + frame, 1e-5));
        // Two come for each one that leaves the first leaf.
        const double ahead = hop.hop == 1 ? static_cast<double>(hop.packet) + 1 : 0;
        CHECK(std::abs(seconds(hop.queueing) - ahead * frame) < frame / 10);
    }
}

TEST_CASE("packet latency runs from the idle path's to that behind the whole queue") {
    constexpr double frame = 4178 * 8 / 400e9;
    const Summary idle = simulate(uncontrolled(build(Star{}), {Flow{0, 1, 1_MB}})).summary;
    CHECK(seconds(idle.packet_latency_p99.value_or(never)) == near(2e-6 + 2 * frame, 0.002));

    const Summary busy =
        simulate(uncontrolled(build(Star{3}), {Incast{.size = 4096.0 * 1000_B}})).summary;
    CHECK(seconds(busy.packet_latency_p50.value_or(never)) == near(2e-6 + 502 * frame, 0.05));
    CHECK(seconds(busy.packet_latency_mean.value_or(never)) == near(2e-6 + 502 * frame, 0.05));
    CHECK(seconds(busy.packet_latency_max.value_or(never)) == near(2e-6 + 1002 * frame, 0.03));
}
