#include <rocelab/automatic/detail/calls/rate_cuts.hpp>
#include <rocelab/automatic/detail/calls/simulate_calls.hpp>
#include <rocelab/scenario/servers.hpp>
#include <rocelab/workload/detail/trace/rehearsal.hpp>

#include "jobs.hpp"

namespace {

using automatic::detail::CallsOutcome;
using automatic::detail::RateCuts;
using automatic::detail::simulate_calls;

CallsOutcome as_calls(const Scenario& scenario, const RunOptions& options = {}) {
    return simulate_calls(scenario, options).value_or(CallsOutcome{});
}

struct OneSend {
    std::size_t from;
    std::size_t to;
    Bytes size;
};

/// A trace whose sends all start at once.
Scenario with_sends(Topology topology, const std::vector<OneSend>& sends) {
    using detail::Program;
    detail::Graph graph{{"send"}, {}, {}, {}, {}, {}};
    for (std::uint32_t rank = 0; rank < topology.hosts().size(); ++rank) {
        graph.ranks.push_back({rank, {}});
        graph.programs.emplace_back().add({}, {});
    }
    for (const auto& [from, to, size] : sends) {
        for (const std::size_t rank : {from, to}) {
            std::vector<std::uint32_t>& groups = graph.ranks[rank].groups;
            graph.programs[rank].add(
                {.kind = rank == from ? Program::Kind::send : Program::Kind::receive,
                 .slot = static_cast<std::uint32_t>(groups.size()),
                 .amount = size.value()},
                {});
            groups.push_back(static_cast<std::uint32_t>(graph.groups.size()));
        }
        graph.groups.push_back({Parallelism::pipeline,
                                {static_cast<std::int64_t>(from), static_cast<std::int64_t>(to)}});
    }
    return {.topology = std::move(topology),
            .traffic = {Job{.detail_trace = detail::checked_trace(std::move(graph))}},
            .gpu = Gpu::named("H100")};
}

/// Of 100 MB, on a link of 100 Gb/s, which is slower than a GPU can send.
constexpr double send_seconds = 1e8 * (4096 + 82) / 4096 * 8 / 100e9;

/// On 16 GPUs, in servers of two.
Scenario small_model(std::int64_t spines) {
    const Llm llm{.model = {.layers = 2, .hidden = 512, .heads = 8, .vocabulary = 512},
                  .tensor = 2,
                  .pipeline = 2,
                  .data = 4,
                  .sequence = 1024,
                  .batch = 8,
                  .efficiency = 0.01};
    Scenario scenario{
        .topology = in_servers(build(LeafSpine{4, 4, spines}), {.gpus = 2, .nics = 2}),
        .traffic = {Job{.iterations = 2, .llm = llm}},
        .gpu = Gpu::named("H100")};
    scenario.switches.balancing.mode = Balancing::adaptive;
    scenario.sampling.ranks = 3;
    return scenario;
}

}

TEST_CASE("whole calls share a NIC evenly, and lose nothing by that") {
    const auto [result, error] =
        as_calls(with_sends(build(Star{3, {100_Gbps}}), {{0, 1, 100_MB}, {0, 2, 200_MB}}));
    REQUIRE(result.collectives.size() == 2);
    CHECK(seconds(result.collectives[0].time) == near(2 * send_seconds, 0.005));
    CHECK(seconds(result.collectives[1].time) == near(3 * send_seconds, 0.005));
    CHECK(result.summary.fabric_loss.value_or(never) < 1us);
    CHECK(error < 0.05);
}

TEST_CASE("whole calls that meet at a switch lose to rate cuts, and the error says so") {
    Scenario scenario =
        with_sends(build(LeafSpine{2, 2, 1, {100_Gbps}}), {{0, 2, 100_MB}, {1, 3, 200_MB}});
    const auto [result, error] = as_calls(scenario);
    const double shared = 2 * send_seconds / RateCuts::expected(false).efficiency;
    CHECK(jct(result) == near(shared + send_seconds, 0.005));
    CHECK(seconds(result.summary.fabric_loss.value_or(0s)) == near(shared - send_seconds, 0.005));
    CHECK(result.critical_links.size() == 4);
    CHECK(std::abs(jct(simulate_fluid(scenario)) / jct(result) - 1) < error);

    scenario.switches.pfc.priorities = Priorities{};
    CHECK(as_calls(scenario).error > 2 * error);
}

TEST_CASE("sprayed whole calls load a trunk's links evenly") {
    Scenario scenario = with_sends(build(LeafSpine{2, 4, 2, {100_Gbps}}),
                                   {{0, 4, 100_MB}, {1, 5, 100_MB}, {2, 6, 100_MB}});
    scenario.switches.balancing.mode = Balancing::adaptive;
    const Result result = as_calls(scenario).result;
    CHECK(jct(result) == near(1.5 * send_seconds / RateCuts::expected(true).efficiency, 0.005));
    for (const PortResult& port : result.ports) {
        if (port.node == 8 && port.peer > 9)
            CHECK(static_cast<double>(port.tx_data_packets) == near(1.5e8 / 4096, 1e-3));
    }
}

TEST_CASE("an uncongested model takes as long in whole calls as in fluid, and sends as much") {
    const Scenario scenario = small_model(4);
    const auto [calls, error] = as_calls(scenario);
    const Result fluid = simulate_fluid(scenario);
    REQUIRE(calls.summary.status == Status::completed);
    CHECK(jct(calls) == near(jct(fluid), error));
    CHECK(error < 0.02);
    CHECK(calls.summary.controller == fluid.summary.controller);
    CHECK(calls.summary.bytes_delivered == fluid.summary.bytes_delivered);
    CHECK(calls.collectives.size() == fluid.collectives.size());
    CHECK(calls.spans.size() == fluid.spans.size());
    for (std::size_t port = 0; port < fluid.ports.size(); ++port) {
        CHECK(static_cast<double>(calls.ports[port].tx_bytes + 1) ==
              near(static_cast<double>(fluid.ports[port].tx_bytes + 1), 0.01));
    }
    double sampled = 0;
    for (std::size_t index = 1; index < calls.fabric_series.size(); ++index) {
        const FabricSample& sample = calls.fabric_series[index];
        sampled +=
            sample.goodput_bps / 8 * seconds(sample.time - calls.fabric_series[index - 1].time);
    }
    CHECK(sampled == near(static_cast<double>(calls.summary.bytes_delivered), 1e-6));
}

TEST_CASE("one rank of a tensor group stands for the others") {
    Scenario scenario = small_model(1);
    const Result folded = as_calls(scenario).result;
    std::get<Job>(scenario.traffic[0]).jitter = 1e-9;  // each rank then runs for itself
    const Result each = as_calls(scenario).result;
    CHECK(jct(folded) == near(jct(each), 1e-6));
    REQUIRE(folded.collectives.size() == each.collectives.size());
    for (std::size_t row = 0; row < each.collectives.size(); ++row)
        CHECK(seconds(folded.collectives[row].time) ==
              near(seconds(each.collectives[row].time), 1e-4));
    for (std::size_t row = 0; row < each.breakdown.size(); ++row)
        CHECK(std::abs(folded.breakdown[row].share - each.breakdown[row].share) < 1e-6);
    CHECK(folded.summary.gpu_utilisation.value_or(0) ==
          near(each.summary.gpu_utilisation.value_or(1), 1e-6));
}

TEST_CASE("a run of whole calls ends at its stop time, or on request") {
    Scenario scenario = with_sends(build(Star{2, {100_Gbps}}), {{0, 1, 100_MB}});
    scenario.stop = send_seconds / 2 * 1_s;
    const Summary half = as_calls(scenario).result.summary;
    CHECK(half.status == Status::stop_time);
    CHECK(static_cast<double>(half.bytes_delivered) == near(5e7, 0.005));

    scenario = small_model(4);
    std::get<Job>(scenario.traffic[0]).iterations = 10'000;
    const auto stop_at_once = [](const Progress& /*progress*/) { return false; };
    CHECK(as_calls(scenario, {.progress = stop_at_once}).result.summary.status ==
          Status::interrupted);
}

TEST_CASE("whole calls decline what they have no model of") {
    const auto declines = [](auto change) {
        Scenario scenario = small_model(4);
        change(scenario);
        return !simulate_calls(scenario, {});
    };
    CHECK(declines(
        [](Scenario& own) { own.traffic.emplace_back(Flow{.src = 0, .dst = 5, .size = 1_MB}); }));
    CHECK(declines([](Scenario& own) { own.faults.emplace_back(PauseStorm{}); }));
    CHECK(declines([](Scenario& own) { own.switches.balancing.mode = Balancing::flowlet; }));
    CHECK(declines([](Scenario& own) { own.topology.connect(16, 20, LinkSpec{}); }));
    CHECK(declines([](Scenario& own) {
        own.topology.connect(16, 20, LinkSpec{.loss = 1e-6});
        own.switches.balancing = {};
    }));
}
