#include <rocelab/scenario/servers.hpp>

#include "jobs.hpp"
#include "random_scenario.hpp"

namespace {

void check_on_threads(const Scenario& scenario, int threads) {
    const Result one = simulate(scenario);
    const Result several = simulate(scenario, {.threads = threads});
    CHECK(one.summary == several.summary);
    check_same(one, several);
}

}

// Also built alone, under ThreadSanitizer.
TEST_SUITE("threads") {
    TEST_CASE("a busy fabric gives one result on any number of threads") {
        Job job = job_of(
            {.operation = Operation::alltoall, .size = 64_KiB, .group_size = 8, .group_stride = 4});
        job.steps.push_back({Collective{.size = 32_KiB, .algorithm = Algorithm::halving_doubling}});
        Scenario scenario{.topology = build(LeafSpine{4, 8, 4, {.loss = 1e-3}}),
                          .traffic = {Permutation{.size = 100_KB}, job},
                          .nic = {.mtu = 1024_B, .timeout = 100_us},
                          .faults = {LinkFlap{32, 36, 3_us, 4_us}},
                          .telemetry = {.hosts = {0, 31}}};
        scenario.switches.reroute_delay = 1.5_us;
        scenario.switches.buffer.static_threshold = 40_KB;
        scenario.switches.ecn = {.kmin = 5_KB, .kmax = 50_KB};
        check_on_threads(scenario, 2);

        scenario.switches.ecn.fast_cnp = true;
        scenario.switches.balancing.mode = Balancing::adaptive;
        check_on_threads(scenario, 3);

        scenario.switches.ecn.fast_cnp = false;
        scenario.switches.balancing.mode = Balancing::spray;
        scenario.use(Hpcc::Params{});
        check_on_threads(scenario, 7);
        CHECK_REFUSED(simulate(scenario, {.threads = 0}), "threads is 0");

        scenario.wire = {};
        scenario.nic = {.transport = TransportKind::uet, .uet = {UetControl::nscc_and_rccc}};
        scenario.switches = {.reroute_delay = 1.5_us, .trimming = true, .uet = {.data = 0.05}};
        check_on_threads(scenario, 4);
    }

    TEST_CASE("a model's step has one account on any number of threads, and as fluid") {
        const Llm llm{.model = {.layers = 2,
                                .hidden = 64,
                                .heads = 2,
                                .vocabulary = 64,
                                .experts = 4,
                                .active_experts = 2},
                      .tensor = 2,
                      .pipeline = 2,
                      .data = 4,
                      .expert = 4,
                      .sequence = 256,
                      .batch = 8,
                      .expert_skew = 1.5};
        Scenario scenario{.topology = in_servers(build(LeafSpine{2, 8, 4}), {2, 2}),
                          .traffic = {Job{.iterations = 2, .jitter = 0.1, .llm = llm}},
                          .gpu = Gpu::named("H100")};
        scenario.devices.push_back({.nodes = {1}, .nic = NicConfig{.cc = NoControl::Params{}}});
        check_on_threads(scenario, 3);
        const Result packets = simulate(scenario, {.threads = 2});
        double share = 0;
        for (const BreakdownRow& row : packets.breakdown) share += row.share;
        CHECK(share == doctest::Approx(1));
#ifdef ROCELAB_COMPILED
        CHECK(seconds(simulate_fluid(scenario).summary.step_time.value_or(never)) ==
              doctest::Approx(seconds(packets.summary.step_time.value_or(never)))
                  .epsilon(0.02)
                  .scale(0));
#endif
    }

    TEST_CASE("so do servers whose hosts lie in different shards") {
        Job job = job_of({.operation = Operation::alltoall, .size = 1_MiB});
        job.steps.push_back({Collective{.size = 2_MiB}});
        job.iterations = 2;
        const Scenario scenario{.topology = in_servers(build(LeafSpine{3, 6, 2}), {6, 12}),
                                .traffic = {job},
                                .gpu = Gpu::named("H100"),
                                .nccl = {{"NCCL_IB_QPS_PER_CONNECTION", "2"}}};
        CHECK(simulate(scenario).summary.status == Status::completed);
        check_on_threads(scenario, 4);
    }

    TEST_CASE("so does a fabric that is large enough to be prefetched") {
        Scenario scenario{.topology = build(LeafSpine{16, 16, 16}),
                          .traffic = {Permutation{.size = 60_KB}}};
        scenario.switches.buffer.static_threshold = 10_KB;
        scenario.switches.ecn = {.kmin = 5_KB, .kmax = 50_KB};
        const Result result = simulate(scenario, {.threads = 2});
        CHECK(result.summary.pfc_pause_events > 0);
        // No node is prefetched in the longest window, since all run in plain time order.
        check_same(result, simulate(scenario, {}, 4us));
    }

    TEST_CASE("so do awkward ones") {
        for (std::uint64_t seed = 100; seed < 100 + trials / 4; ++seed) {
            CAPTURE(seed);
            check_on_threads(RandomScenario(seed).eventful(), 2 + static_cast<int>(seed % 3));
        }
    }
}
