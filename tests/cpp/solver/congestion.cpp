#include "simulate.hpp"

namespace {

Scenario incast(std::int64_t senders, Bytes size) {
    return uncontrolled(build(Star{.hosts = senders + 1}), {Incast{.size = size}});
}

}

TEST_CASE("PFC keeps an incast lossless and its bottleneck busy") {
    const Result result = simulate(incast(16, 8_MB));
    CHECK(result.summary.pfc_pause_events > 0);
    CHECK(result.summary.drops == 0);
    CHECK(makespan(result) == near(16 * 8e6 * 4178 / 4096 / 50e9, 0.003));
}

TEST_CASE("1,000 short flows into one host need their headroom, and no more") {
    Scenario scenario = incast(50, 64_KB);
    scenario.traffic = {Incast{.size = 64_KB, .flows_per_sender = 20}};
    scenario.switches.buffer.static_threshold = 20_KB;
    CHECK(simulate(scenario).summary.drops == 0);

    scenario.switches.buffer.headroom = 20_KB;
    const Result starved = simulate(scenario);
    CHECK(starved.summary.status == Status::completed);
    REQUIRE(starved.drops.size() == 50);
    CHECK(starved.drops[7].node == 51);
    CHECK(starved.drops[7].port == 8);
    CHECK(starved.drops[7].priority == 3);
    CHECK(starved.drops[7].cause == DropCause::no_headroom);
}

TEST_CASE("a pause holds its own priority only") {
    Scenario scenario = incast(8, 10_MB);
    scenario.switches.buffer.static_threshold = 100_KB;
    const auto bystander = [&](int priority) {
        Scenario with = scenario;
        with.traffic.emplace_back(Flow{0, 1, 5_MB, 0_s, {priority}});
        return simulate(with).flows.back().slowdown().value_or(0);
    };
    CHECK(bystander(3) > 5);
    CHECK(bystander(4) < 1.5);
}

TEST_CASE("each DCQCN variant shortens the queue, and says that it ran") {
    Scenario scenario = incast(4, 40_MB);
    scenario.switches.ecn = {.kmin = 100_KB, .kmax = 400_KB};
    const Summary without = simulate(scenario).summary;
    CHECK(without.cnps == 0);
    const std::vector<std::pair<CongestionControl, std::string>> variants{
        {PaperDcqcn::Params{}, "dcqcn-paper"},
        {ConnectxDcqcn::Params{}, "dcqcn-connectx"},
        {Ns3Dcqcn::Params{}, "dcqcn-ns3"}};
    for (const auto& variant : variants) {
        scenario.nic.cc = variant.first;
        const Summary with = simulate(scenario).summary;
        CHECK(with.controller == variant.second);
        CHECK(with.status == Status::completed);
        CHECK(with.cnps > 0);
        CHECK(with.pfc_pause_events == 0);
        CHECK(with.peak_queue_bytes < without.peak_queue_bytes / 2);
    }
}

TEST_CASE("a later CNP raises the peak queue until PFC fires") {
    Scenario scenario = incast(4, 20_MB);
    scenario.nic.cc = ConnectxDcqcn::Params{};
    scenario.switches.ecn = {.kmin = 100_KB, .kmax = 400_KB};
    Summary before;
    for (const Time& delay : {0_us, 10_us, 30_us, 90_us}) {
        CHECK(before.pfc_pause_events == 0);
        scenario.nic.cnp_delay = delay;
        const Summary summary = simulate(scenario).summary;
        CHECK(summary.peak_queue_bytes > before.peak_queue_bytes);
        before = summary;
    }
    CHECK(before.pfc_pause_events > 0);
}

TEST_CASE("marking at enqueue reacts later than at dequeue") {
    Scenario scenario = incast(4, 20_MB);
    scenario.nic.cc = ConnectxDcqcn::Params{};
    const auto at_dequeue = simulate(scenario).summary.peak_queue_bytes;
    scenario.switches.ecn.point = MarkPoint::enqueue;
    CHECK(simulate(scenario).summary.peak_queue_bytes > at_dequeue);
}

TEST_CASE("a quiet run says how far it was from each threshold") {
    const Summary summary = simulate(incast(2, 400_KB)).summary;
    CHECK(summary.ecn_marks == 0);
    CHECK(summary.ecn_margin_bytes == 1'600'000 - summary.peak_queue_bytes);
    CHECK(summary.pfc_margin_bytes > 1'000'000);
    CHECK_FALSE(summary.headroom_margin_bytes.has_value());
}

TEST_CASE("impossible switches are refused by name") {
    Scenario scenario = incast(4, 1_MB);
    scenario.switches.buffer = {.size = 400_KB, .reserve = 0_B, .headroom = 100_KB};
    CHECK_REFUSED(simulate(scenario), "switch 5: the buffer of 400KB is 100000 bytes short");
    scenario.switches = {.ecn = {.by_speed = {{100_Gbps, {}}}}};
    CHECK_REFUSED(simulate(scenario),
                  "link from switch 5 to host 0: the ECN table has no entry for 400Gbps");
}
