#include "simulate.hpp"

TEST_CASE("at total loss a flow fails with its retries exhausted") {
    const Result result =
        simulate(uncontrolled(build(Star{.link = {.loss = 1}}), {Flow{0, 1, 10_KB}}));
    CHECK(result.summary.status == Status::retries_exhausted);
    CHECK(result.flows[0].status == FlowStatus::retries_exhausted);
    CHECK(result.flows[0].timeouts == 8);
    CHECK(result.flows[0].retransmitted_packets == 7 * 3);
}

TEST_CASE("the stop time lists what each flow waits for") {
    Scenario scenario = uncontrolled(
        build(Star{.hosts = 4}),
        {Flow{0, 1, 1_KB}, Flow{1, 2, 1_GB}, Flow{2, 3, 1_KB, 9_us}, Flow{3, 0, 1_KB, 1_s}});
    scenario.stop = 10_us;
    const Result result = simulate(scenario);
    CHECK(result.summary.status == Status::stop_time);
    CHECK(result.flows[0].status == FlowStatus::completed);
    CHECK(result.flows[1].status == FlowStatus::sending);
    CHECK(result.flows[2].status == FlowStatus::awaiting_ack);
    CHECK(result.flows[3].status == FlowStatus::not_started);
}

TEST_CASE("the progress callback can end a run") {
    double share = 0;
    const auto stop = [&](const Progress& progress) {
        share = progress.share_delivered;
        return false;
    };
    const Result result =
        simulate(uncontrolled(build(Star{}), {Flow{0, 1, 100_GB}}), {.progress = stop});
    CHECK(result.summary.status == Status::interrupted);
    CHECK(share == near(static_cast<double>(result.summary.bytes_delivered) / 100e9));
}

TEST_CASE("series stay within their bound, and still add up") {
    Scenario scenario = uncontrolled(build(Star{.hosts = 5}), {Incast{.size = 5_MB}});
    scenario.sampling = {.interval = 10_ns, .samples = 50, .flows = 2};
    const Result result = simulate(scenario);
    const auto& series = result.fabric_series;
    REQUIRE((series.size() >= 25 && series.size() <= 50));
    CHECK(result.rate_series.size() == 2 * series.size());
    double bits = 0;
    for (const FabricSample& sample : series)
        bits += sample.goodput_bps * seconds(series[1].time - series[0].time);
    CHECK(bits == near(4 * 40e6, 0.05));
}
