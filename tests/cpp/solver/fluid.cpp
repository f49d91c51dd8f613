#include "random_scenario.hpp"

namespace {

/// The mean over seeds of the fluid solver's figure, over the packet solver's.
double fluid_over_packet(const Scenario& scenario, auto figure, std::uint64_t seeds = 1) {
    double fluid = 0;
    double packet = 0;
    for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
        fluid += figure(simulate_fluid(scenario, {.seed = seed}));
        packet += figure(simulate(scenario, {.seed = seed}));
    }
    return fluid / packet;
}

double mean_fct(const Result& result) { return seconds(result.summary.fct_mean.value_or(never)); }

std::int64_t progress_reports(const Scenario& scenario) {
    std::int64_t reports = 0;
    simulate_fluid(scenario, {.progress = [&](const Progress&) { return ++reports > 0; }});
    return reports;
}

}

TEST_CASE("fluid: a lone flow takes its closed-form time, whatever its size and path") {
    for (const Bytes& size : {1_B, 4096_B, 4097_B, 1_MB, 100_GB}) {
        for (const Rate& uplink : {100_Gbps, 400_Gbps, 800_Gbps}) {
            const Result result = simulate_fluid(uncontrolled(
                build(LeafSpine{2, 2, 1, {}, LinkSpec{uplink}}), {Flow{0, 3, size, 17_us}}));
            CHECK(fct(result.flows[0]) == near(seconds(result.flows[0].ideal_fct), 1e-3));
            CHECK(result.flows[0].bytes_delivered == detail::whole(size));
        }
    }
}

TEST_CASE("fluid: the work does not grow with the size of steady flows") {
    CHECK(progress_reports(uncontrolled(build(Star{.hosts = 9}), {Incast{.size = 1000_GB}})) == 0);
    CHECK(progress_reports({.topology = build(Star{.hosts = 16}),
                            .traffic = {Permutation{.size = 1000_GB}}}) == 0);
}

TEST_CASE("fluid: back-pressure across several tiers settles, and steps grow") {
    CHECK(progress_reports(uncontrolled(build(FatTree{.k = 4}), {Permutation{.size = 1000_GB}})) ==
          0);
}

TEST_CASE("fluid: one-packet messages leave a NIC one after another") {
    const Scenario scenario =
        uncontrolled(build(Star{}), {Incast{.size = 1_KB, .flows_per_sender = 5000}});
    CHECK(fluid_over_packet(scenario, mean_fct) == near(1, 0.1));
}

TEST_CASE("fluid: PFC holds an incast at the dynamic threshold, and keeps the link busy") {
    const Scenario scenario = uncontrolled(build(Star{.hosts = 9}), {Incast{.size = 30_MB}});
    const auto peak = [](const Result& result) {
        return static_cast<double>(result.summary.peak_queue_bytes);
    };
    const auto paused = [](const Result& result) { return seconds(result.ports[0].paused); };
    const auto pauses = [](const Result& result) {
        return static_cast<double>(result.summary.pfc_pause_events);
    };
    CHECK(makespan(simulate_fluid(scenario)) == near(8 * 30e6 * 4178 / 4096 / 50e9, 0.002));
    CHECK(fluid_over_packet(scenario, peak) == near(1, 0.1));
    CHECK(fluid_over_packet(scenario, paused) == near(1, 0.05));
    CHECK(fluid_over_packet(scenario, pauses) == near(1, 0.4));
}

TEST_CASE("fluid: back-pressure makes a victim of a flow that shares only an uplink") {
    const Scenario scenario =
        uncontrolled(build(LeafSpine{2, 6, 1, {}, LinkSpec{800_Gbps}}),
                     {Incast{.senders = std::vector<NodeId>{0, 6, 7, 8, 9}, .size = 50_MB},
                      Flow{1, 10, 20_MB, 500_us}});
    const auto victim = [](const Result& result) {
        return result.flows.back().slowdown().value_or(0);
    };
    CHECK(victim(simulate_fluid(scenario)) > 2);
    CHECK(fluid_over_packet(scenario, victim) == near(1, 0.1));
}

TEST_CASE("fluid: each rate machine slows an incast as it does packet by packet") {
    for (const CongestionControl& cc : {CongestionControl(ConnectxDcqcn::Params{}),
                                        {Ns3Dcqcn::Params{}},
                                        {PaperDcqcn::Params{}}}) {
        CAPTURE(cc.index());
        const Scenario scenario{.topology = build(Star{.hosts = 9}),
                                .traffic = {Incast{.size = 10_MB}},
                                .nic = {.cc = cc}};
        CHECK(fluid_over_packet(scenario, mean_fct, 4) == near(1, 0.1));
    }
}

TEST_CASE("fluid: ETS shares hold on switch and NIC ports, and what is spare is reused") {
    for (const NodeId spread : {0U, 1U}) {
        Scenario scenario = uncontrolled(
            build(Star{.hosts = 4}), {Flow{0, 3, 10_GB, 0_s, {1}}, Flow{spread, 3, 10_GB, 0_s, {2}},
                                      Flow{2 * spread, 3, 10_GB, 0_s, {3}}});
        scenario.switches.qos.ets = {.shares = {0, 10, 30, 60}};
        scenario.stop = 100_ms;
        const auto percent = [&](std::size_t flow) {
            return static_cast<double>(simulate_fluid(scenario).flows[flow].bytes_delivered) *
                   4178 / 4096 / 50e6;
        };
        CHECK(percent(0) == near(10, 1e-3));
        CHECK(percent(2) == near(60, 1e-3));
        CHECK(simulate_fluid(scenario).summary.status == Status::stop_time);
        scenario.traffic.pop_back();
        CHECK(percent(1) == near(75, 1e-3));
        scenario.switches.qos.ets = {.strict = {1}, .shares = {0, 0, 100}};
        CHECK(percent(0) == near(100, 1e-3));
    }
}

TEST_CASE("fluid: link loss costs what go-back-N does, and heavy loss is refused") {
    Scenario scenario = uncontrolled(build(Star{2, {.loss = 1e-3}}), {Flow{0, 1, 200_MB}});
    scenario.nic.timeout = 50_us;
    CHECK(simulate_fluid(scenario).flows[0].slowdown() > 1.08);
    CHECK(fluid_over_packet(scenario, mean_fct, 3) == near(1, 0.03));

    const Phy failing({.fec = FecCode::rs544(2), .ber_over_time = {{1_ms, 1e-6}, {1_ms, 5e-3}}});
    scenario.topology = build(Star{2, {.phy = failing}});
    CHECK_REFUSED(simulate_fluid(scenario), "of its packets from 1ms");
}

TEST_CASE("fluid: a storm holds its victims, for a while or for good") {
    Scenario scenario =
        uncontrolled(build(LeafSpine{.spines = 1}), {Flow{0, 2, 50_MB}, Flow{0, 3, 1_MB, 1_ms}});
    scenario.faults = {PauseStorm{.host = 2, .start = 100_us, .duration = 5_ms}};
    CHECK(fluid_over_packet(scenario, mean_fct) == near(1, 0.02));

    scenario.faults = {PauseStorm{.host = 2, .start = 100_us}};
    const Result stuck = simulate_fluid(scenario);
    CHECK(stuck.summary.status == Status::pause_storm);
    CHECK(stuck.flows[1].status == FlowStatus::paused);
    scenario.switches.pfc.watchdog.emplace();
    CHECK_REFUSED(simulate_fluid(scenario), "no PFC watchdog");
}

TEST_CASE("fluid: ACKs wait behind pauses and strict queues, and so does a window") {
    const auto last = [](const Result& result) { return fct(result.flows.back()); };
    Scenario stormy =
        uncontrolled(build(Star{.hosts = 4}), {Flow{0, 1, 100_MB}, Flow{2, 0, 1_MB, 1_ms}});
    stormy.faults = {PauseStorm{.host = 1, .duration = 5_ms}};
    CHECK(fluid_over_packet(stormy, last) == near(1, 0.05));

    Scenario strict = uncontrolled(build(Star{.hosts = 4}),
                                   {Flow{0, 2, 50_MB, 0_s, {5}}, Flow{2, 3, 1_MB, 100_us}});
    strict.switches.qos.ets = {.strict = {5}, .shares = {0, 0, 0, 100}};
    CHECK(fluid_over_packet(strict, last) == near(1, 0.05));

    Scenario windowed =
        uncontrolled(build(Star{.hosts = 5}),
                     {Incast{.senders = std::vector<NodeId>{2, 3, 4}, .dst = 0, .size = 50_MB},
                      Flow{0, 1, 20_MB}});
    windowed.nic.window = Window::path_bdp;
    CHECK(fluid_over_packet(windowed, last) == near(1, 0.15));
}

TEST_CASE("fluid: under loss most short flows are spared, and a few time out") {
    const Scenario scenario = uncontrolled(
        build(Star{8, {.loss = 1e-3}}),
        {Poisson{.load = 0.2, .sizes = SizeDistribution({{20_KB, 1}}), .flows = 5000}});
    const Summary summary = simulate_fluid(scenario).summary;
    CHECK(seconds(summary.fct_p50.value_or(never)) < 6e-6);
    CHECK(static_cast<double>(summary.timeouts) == near(5000 * 4e-3, 0.5));
    Scenario hasty = scenario;
    hasty.nic.timeout = 2_us;
    CHECK(mentions(simulate_fluid(hasty).warnings.back(), "may run out of retries"));
}

TEST_CASE("fluid: the work of a crowded link grows no faster than its flows") {
    const auto reports = [](std::int64_t each) {
        return progress_reports({.topology = build(Star{.hosts = 5}),
                                 .traffic = {Incast{.size = 50_KB, .flows_per_sender = each}}});
    };
    CHECK(reports(2000) <= 6 * reports(500));
}

TEST_CASE("fluid: it says so where packets would fare worse") {
    Scenario scenario = uncontrolled(build(Star{.hosts = 9}), {Incast{.size = 30_MB}});
    CHECK(simulate_fluid(scenario).warnings.empty());
    scenario.switches.buffer.headroom = 10_KB;
    CHECK(mentions(simulate_fluid(scenario).warnings.at(0), "switch 9 may run out of headroom"));
    scenario.switches.pfc.priorities = Priorities{};
    CHECK(mentions(simulate_fluid(scenario).warnings.at(0), "switch 9 port 9 would overflow"));
    scenario.switches = {.buffer = {.static_threshold = 20_KB}};
    CHECK(mentions(simulate_fluid(scenario).warnings.at(0), "paused at less than its link holds"));
    scenario.switches = {};
    scenario.nic.timeout = 100_us;
    CHECK(mentions(simulate_fluid(scenario).warnings.at(0), "outlasts nic.timeout"));
}

TEST_SUITE("properties") {
    TEST_CASE(
        "fluid: every flow arrives whole, near when its packets would, whatever the sampling") {
        double error = 0;
        for (std::uint64_t seed = 0; seed < trials; ++seed) {
            CAPTURE(seed);
            Scenario scenario = RandomScenario(seed).lossless();
            const Result result = simulate_fluid(scenario);
            const Result packets = simulate(scenario);
            REQUIRE(result.summary.status == Status::completed);
            CHECK(result.summary.bytes_delivered == packets.summary.bytes_delivered);
            CHECK(result.summary.packet_hops == packets.summary.packet_hops);
            for (const FlowResult& flow : result.flows)
                CHECK(fct(flow) >= seconds(flow.ideal_fct) - 1e-10);
            error += std::abs(std::log(mean_fct(result) / mean_fct(packets))) / trials;
            scenario.sampling.interval = 333_ns;
            CHECK(simulate_fluid(scenario).flows == result.flows);
        }
        CHECK(error < 0.2);
    }
}
