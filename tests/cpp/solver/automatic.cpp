#include <rocelab/automatic/solver.hpp>

#include "jobs.hpp"

namespace {

/// As if packets were a thousand times dearer, so that small runs show every choice.
Result run_auto(const Scenario& scenario, const RunOptions& options = {}) {
    return automatic::detail::choose_and_run(scenario, options,
                                             automatic::detail::solvers_of<Models>(), 16e3);
}

Levels levels_of(const Result& result) { return result.summary.levels.value_or(Levels{}); }

Topology two_small_leaves(Rate speed) {
    return build(
        LeafSpine{.leaves = 2, .hosts_per_leaf = 2, .spines = 1, .link = {.speed = speed}});
}

bool warns_of_error(const Result& result) {
    return std::ranges::any_of(result.warnings, [](const std::string& text) {
        return text.starts_with("the completion time may be off");
    });
}

TEST_CASE("auto gives a small run the packet solver's own result") {
    const Scenario scenario{.topology = two_small_leaves(100_Gbps),
                            .traffic = {Incast{.size = 500_KB}}};
    Result result = automatic::simulate(scenario, {.seed = 3});
    const Result packets = simulate(scenario, {.seed = 3});
    CHECK(result.summary.solver == "auto");
    CHECK(levels_of(result) == Levels{.packets = 1});
    CHECK(result.flows == packets.flows);
    CHECK(result.ports == packets.ports);
    CHECK_FALSE(packets.summary.levels);
}

TEST_CASE("auto runs a lone flow as fluid, in its ideal time") {
    const Result result = run_auto({.topology = two_small_leaves(100_Gbps),
                                    .traffic = {Flow{.src = 0, .dst = 3, .size = 1_GB}}});
    CHECK(levels_of(result).fluid == 1);
    CHECK(levels_of(result).error <= 0.01);
    CHECK(fct(result.flows[0]) ==
          doctest::Approx(seconds(result.flows[0].ideal_fct)).epsilon(1e-3));
}

TEST_CASE("a fault keeps a run on packets while that is affordable") {
    const Scenario scenario{
        .topology = two_small_leaves(100_Gbps),
        .traffic = {Flow{.src = 0, .dst = 3, .size = 8_MB}},
        .faults = {LinkDown{.a = 4, .b = 6, .start = 100_us, .duration = 5_us}}};
    CHECK(levels_of(run_auto(scenario)).packets == 1);
}

TEST_CASE("where random marks decide, auto goes to packets or says so") {
    const auto incast = [](Bytes size) {
        // Clamped targets never recover, so the link falls idle.
        return Scenario{.topology = build(Star{.hosts = 5, .link = {.speed = 100_Gbps}}),
                        .traffic = {Incast{.size = size}},
                        .nic = {.cc = ConnectxDcqcn::Params{.clamp_tgt_rate = true}}};
    };
    const Result small = run_auto(incast(16_MB));
    CHECK(levels_of(small).packets == 1);
    CHECK_FALSE(warns_of_error(small));
    const Result large = run_auto(incast(400_MB));
    CHECK(levels_of(large).fluid == 1);
    CHECK(levels_of(large).error > 0.05);
    CHECK(warns_of_error(large));
}

TEST_CASE("skipping the steady middle keeps the bytes, and the busiest link's time") {
    Scenario scenario{.topology = two_small_leaves(25_Gbps),
                      .traffic = {Flow{.src = 0, .dst = 2, .size = 1_GB, .start = 1_ms},
                                  Flow{.src = 1, .dst = 3, .size = 1_GB, .start = 1_ms}}};
    scenario.nic.transport = TransportKind::uet;
    scenario.switches.trimming = true;
    const Result result = run_auto(scenario);
    const Levels levels = levels_of(result);
    REQUIRE(levels.skipped > 0.9);
    CHECK(levels.packets + levels.skipped == 1);
    CHECK(result.summary.status == Status::completed);
    CHECK(result.summary.bytes_delivered == 2'000'000'000);
    CHECK(result.flows[1].start == to_picoseconds(1_ms));
    // Headers add under 4%.
    CHECK(makespan(result) == doctest::Approx(1.025 * 2 * 8e9 / 25e9).epsilon(0.025).scale(0));
    CHECK(static_cast<double>(result.summary.data_packets) ==
          doctest::Approx(2e9 / 4096).epsilon(0.03));
    CHECK(run_auto(scenario, {.threads = 2}).summary == result.summary);
}

TEST_CASE("a skipped tree has the figures of its real size") {
    const Scenario scenario{.topology = build(Star{.hosts = 4, .link = {.speed = 100_Gbps}}),
                            .traffic = {job_of({.size = 256_MiB, .algorithm = Algorithm::tree})},
                            .nic = {.cc = NoControl::Params{}}};
    const Result result = run_auto(scenario);
    const Result fluid = simulate_fluid(scenario);
    REQUIRE(levels_of(result).skipped > 0.5);
    CHECK(jct(result) == doctest::Approx(jct(fluid)).epsilon(0.02).scale(0));
    CHECK(result.summary.bytes_delivered == fluid.summary.bytes_delivered);
    CHECK(result.collectives[0].bytes == fluid.collectives[0].bytes);
    CHECK(result.summary.busbw_gbytes_per_s.value_or(0) ==
          doctest::Approx(fluid.summary.busbw_gbytes_per_s.value_or(0)).epsilon(0.02));
    for (std::size_t flow = 0; flow < fluid.flows.size(); ++flow) {
        CHECK(result.flows[flow].messages == fluid.flows[flow].messages);
        CHECK(fct(result.flows[flow]) ==
              doctest::Approx(fct(fluid.flows[flow])).epsilon(0.05).scale(0));
    }
}

TEST_CASE("a skipped call keeps its own time beside long compute, and a late one is not skipped") {
    const Collective ring{.size = 40_MiB};
    Scenario scenario{.topology = build(Star{.hosts = 4, .link = {.speed = 100_Gbps}}),
                      .traffic = {job_of(ring)}};
    scenario.nic.transport = TransportKind::uet;
    scenario.switches.trimming = true;
    const double alone = jct(simulate(scenario));
    scenario.traffic = {Job{.steps = {{Compute{.time = 1_s}}, {ring}}}};
    const Result result = run_auto(scenario);
    REQUIRE(levels_of(result).skipped > 0.5);
    CHECK(seconds(result.collectives[0].start) == doctest::Approx(1).epsilon(1e-3));
    CHECK(seconds(result.collectives[0].time) == doctest::Approx(alone).epsilon(0.04).scale(0));

    scenario.traffic = {job_of(ring), Job{.steps = {{ring}}, .start = 1_s}};
    CHECK(levels_of(run_auto(scenario)).skipped == 0);
}

TEST_CASE("idle time before a late start does not hide what marks decide") {
    const Result result =
        run_auto({.topology = build(Star{.hosts = 5, .link = {.speed = 100_Gbps}}),
                  .traffic = {Flow{.src = 0, .dst = 1, .size = 1_KB},
                              Incast{.size = 400_MB, .start = 100_s}},
                  .nic = {.cc = ConnectxDcqcn::Params{.clamp_tgt_rate = true}}});
    CHECK(warns_of_error(result));
}

TEST_CASE("an interruption ends auto at whichever level it has reached") {
    int calls = 0;
    const Scenario scenario{.topology = build(Star{.hosts = 256}),
                            .traffic = {job_of({.size = 16_GiB, .algorithm = Algorithm::tree})}};
    const Result result = run_auto(scenario, {.progress = [&](const Progress&) {
                                       ++calls;
                                       return false;
                                   }});
    CHECK(calls == 1);
    CHECK(result.summary.status == Status::interrupted);
}

}
