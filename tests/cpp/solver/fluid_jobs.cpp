#include "jobs.hpp"
#include "random_scenario.hpp"

namespace {

/// The mean JCT, or else makespan, of the fluid solver over that of the packet solver.
double time_over_packets(const Scenario& scenario, std::uint64_t seeds = 1) {
    const auto time = [](const Result& result) {
        return result.summary.jobs > 0 ? jct(result) : makespan(result);
    };
    double fluid = 0;
    double packet = 0;
    for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
        fluid += time(simulate_fluid(scenario, {.seed = seed}));
        packet += time(simulate(scenario, {.seed = seed}));
    }
    return fluid / packet;
}

/// Counts the solver's turns of work, each of a fixed number of events and QP steps.
std::int64_t turns_of_work(const Scenario& scenario) {
    std::int64_t turns = 0;
    const Result result =
        simulate_fluid(scenario, {.progress = [&](const Progress&) { return ++turns > 0; }});
    CHECK(result.summary.status == Status::completed);
    return turns;
}

Job scattered(Collective collective) {
    Job job = job_of(std::move(collective));
    job.placement = Placement::random;
    return job;
}

/// Leaves 8 and 9, and spines 10 and 11.
Scenario with_faults(std::vector<Traffic> traffic, std::vector<Fault> faults) {
    Scenario scenario = uncontrolled(build(LeafSpine{2, 4, 2}), std::move(traffic));
    scenario.faults = std::move(faults);
    scenario.nic.timeout = 500_us;
    scenario.switches.reroute_delay = 50_us;
    return scenario;
}

/// A training job beside a flow, with a flapping uplink.
Scenario random_training(std::uint64_t seed) {
    Random random(seed);
    const auto pick = [&](const auto&... choices) {
        return std::array{choices...}[random.below(sizeof...(choices))];
    };
    const auto up_to = [&](const Time& most) { return random.uniform() * most; };
    const auto call = [&] {
        Collective collective =
            pick(Collective{}, Collective{.algorithm = Algorithm::tree},
                 Collective{.algorithm = Algorithm::halving_doubling},
                 Collective{Operation::alltoall}, Collective{Operation::broadcast});
        collective.size = std::ceil(pick(100.0, 1e5, 3e6) * (0.5 + random.uniform())) * 1_B;
        collective.qps_per_peer = pick(1, 1, 3);
        return collective;
    };
    const Job job{.steps = {{Compute{up_to(50_us) + 1_us, random.uniform()}, "first"},
                            {call()},
                            {call(), "", {{"first"}}}},
                  .placement = pick(Placement::packed, Placement::random),
                  .iterations = 2,
                  .jitter = 0.2};
    Scenario scenario =
        with_faults({job, Flow{1, 6, 2_MB, up_to(100_us)}},
                    {LinkFlap{8, pick(10U, 11U), up_to(200_us), up_to(100_us) + 1_us, 300_us, 2}});
    if (pick(true, false)) scenario.nic.cc = ConnectxDcqcn::Params{};
    scenario.switches.ecn.kmin = 100_KB;
    scenario.nic.window = pick(Window::none, Window::none, Window::path_bdp);
    scenario.nic.recovery = pick(Recovery::go_back_n, Recovery::selective_repeat);
    return scenario;
}

}

TEST_CASE("fluid: collisions slow a collective as they do packet by packet") {
    for (const Collective& collective : {Collective{.size = 2_MiB},
                                         {.size = 2_MiB, .algorithm = Algorithm::tree},
                                         {.size = 2_MiB, .algorithm = Algorithm::halving_doubling},
                                         {Operation::alltoall, 4_MiB}}) {
        CAPTURE(to_string(detail::Schedule::algorithm_of(collective)));
        const Scenario scenario = uncontrolled(build(LeafSpine{2, 4, 1}), {scattered(collective)});
        CHECK(time_over_packets(scenario) == near(1, 0.06));
    }
    const Scenario marked{.topology = build(LeafSpine{2, 4, 1}),
                          .traffic = {job_of({Operation::alltoall, 16_MiB})}};
    CHECK(simulate_fluid(marked).summary.cnps > 100);
    CHECK(time_over_packets(marked, 2) == near(1, 0.1));
}

TEST_CASE("fluid: channels share a scale-up link, and leave by their own rails") {
    const Topology rails =
        build(Clos{.gpus = 16, .radix = 16, .gpus_per_server = 8, .rail_optimised = true});
    for (const Operation operation : {Operation::allreduce, Operation::alltoall})
        CHECK(time_over_packets(uncontrolled(rails, {job_of({operation, 2_MiB})})) ==
              near(1, 0.03));
}

TEST_CASE("fluid: a job on free paths costs no more for larger messages or longer compute") {
    const Job job{.steps = {{Compute{10_s}}, {Collective{.size = 1_GiB}}}, .iterations = 20};
    const Scenario scenario{.topology = build(LeafSpine{2, 4, 2}), .traffic = {job}};
    CHECK(turns_of_work(scenario) == 0);
    const Result result = simulate_fluid(scenario);
    CHECK(result.fabric_series.size() > 10);
    for (const FabricSample& sample : result.fabric_series) CHECK(sample.goodput_bps >= 0);
}

TEST_CASE("fluid: a flow that crosses a coasting message slows it, and is slowed") {
    const Scenario scenario =
        uncontrolled(build(Star{4}), {job_of({.size = 8_MiB}), Flow{0, 2, 4_MB, 60_us}});
    CHECK(simulate_fluid(scenario).flows[0].slowdown() > 1.5);
    CHECK(time_over_packets(scenario) == near(1, 0.03));
}

TEST_CASE("fluid: a sender that owes no ACKs outruns a link that carries some") {
    const Scenario scenario{.topology = build(Star{3}),
                            .traffic = {job_of({Operation::broadcast, 40_MiB})}};
    const auto peak = static_cast<double>(simulate_fluid(scenario).summary.peak_queue_bytes);
    CHECK(peak == near(static_cast<double>(simulate(scenario).summary.peak_queue_bytes), 0.2));
}

TEST_CASE("fluid: an unfinished job's QPs say what they wait for") {
    Job job{.steps = {{Compute{10_us}}, {Collective{.size = 4_MiB}}}, .stragglers = {{0, 100}}};
    Scenario scenario = uncontrolled(build(Star{4}), {job});
    scenario.stop = 40_us;
    const Result result = simulate_fluid(scenario);
    CHECK(result.summary.status == Status::stop_time);
    CHECK(result.flows[0].status == FlowStatus::not_started);
    CHECK(result.flows[1].status == FlowStatus::awaiting_job);
    CHECK(result.flows[1].start == 10us);
    CHECK(result.flows[1].bytes_delivered == 1 << 20);
    CHECK(result.flows[2].status == FlowStatus::sending);
}

TEST_CASE("fluid: an outage costs a NAK while there is more to send, and else a timeout") {
    for (const Recovery recovery : {Recovery::go_back_n, Recovery::selective_repeat}) {
        for (const Bytes& size : {2_MB, 10_MB}) {
            // Both spines, so that routes have nowhere to go.
            Scenario scenario = with_faults({Flow{0, 4, size}}, {LinkDown{8, 10, 20_us, 80_us},
                                                                 SwitchRestart{11, 20_us, 80_us}});
            scenario.nic.recovery = recovery;
            CHECK(simulate_fluid(scenario).summary.timeouts == (size == 2_MB ? 1 : 0));
            CHECK(time_over_packets(scenario) == near(1, 0.03));
        }
    }
}

TEST_CASE("fluid: a job moves off a failed link") {
    for (const NodeId spine : {10U, 11U}) {
        const Scenario scenario =
            with_faults({job_of({.size = 8_MiB, .chunk = 256_KiB})}, {LinkDown{8, spine, 30_us}});
        CHECK(time_over_packets(scenario) == near(1, 0.05));
    }
}

TEST_CASE("fluid: a cut strands flows, and a long outage uses up their retries") {
    Scenario scenario = with_faults({job_of({.size = 8_MiB})}, {LinkDown{0, 8, 30_us}});
    const Result cut = simulate_fluid(scenario);
    CHECK(cut.summary.status == Status::partitioned);
    CHECK(std::ranges::count(cut.flows, FlowStatus::stranded, &FlowResult::status) == 2);

    scenario.faults = {LinkDown{0, 8, 30_us, 1_s}};
    const Result failed = simulate_fluid(scenario);
    CHECK(failed.summary.status == Status::retries_exhausted);
    CHECK(failed.flows[0].status == FlowStatus::retries_exhausted);
    CHECK(failed.flows[0].timeouts == scenario.nic.retries + 1);
    CHECK(failed.summary.duration < 5ms);
}

TEST_CASE("fluid: selective repeat resends one packet for each that is lost") {
    Scenario scenario = uncontrolled(build(Star{2, {.loss = 1e-3}}), {Flow{0, 1, 409.6_MB}});
    scenario.nic.timeout = 50_us;
    scenario.nic.recovery = Recovery::selective_repeat;
    const FlowResult flow = simulate_fluid(scenario).flows[0];
    CHECK(static_cast<double>(flow.retransmitted_packets) == near(200, 0.02));
    CHECK(flow.slowdown() < 1.005);
}

TEST_CASE("fluid: Fast CNP marks nothing, and lowers the peak queue as it does for packets") {
    Scenario scenario{.topology = build(Star{9}), .traffic = {Incast{.size = 4_MB}}};
    const Summary marked = simulate_fluid(scenario).summary;
    scenario.switches.ecn.fast_cnp = true;
    const Summary fast = simulate_fluid(scenario).summary;
    CHECK(fast.ecn_marks == 0);
    CHECK(fast.peak_queue_bytes < marked.peak_queue_bytes * 3 / 4);
    CHECK(static_cast<double>(fast.peak_queue_bytes) ==
          near(static_cast<double>(simulate(scenario).summary.peak_queue_bytes), 0.15));
}

TEST_CASE("fluid: it sends users to the packet solver for telemetry and balancing") {
    Scenario scenario = with_faults({Flow{0, 4, 1_MB}}, {});
    scenario.telemetry.flows = {0};
    CHECK(mentions(simulate_fluid(scenario).warnings.at(0), "telemetry"));
    scenario.switches.balancing.mode = Balancing::flowlet;
    CHECK_REFUSED(simulate_fluid(scenario), "use the packet solver");
}

TEST_SUITE("properties") {
    TEST_CASE("fluid: a job ends whole through outages, whatever the slices, copies and sampling") {
        for (std::uint64_t seed = 0; seed < trials / 5; ++seed) {
            CAPTURE(seed);
            Scenario scenario = random_training(seed);
            const Result whole = simulate_fluid(scenario);
            REQUIRE(whole.summary.status == Status::completed);
            for (const FlowResult& flow : whole.flows) CHECK(flow.bytes_delivered == flow.bytes);

            scenario.sampling.interval = 7_us;
            Simulation sliced = start(true, scenario);
            for (Picoseconds time = 1ns; time < 400us; time += time / 3) sliced.advance_to(time);
            Simulation copy = sliced;
            copy.run();
            sliced.run();
            CHECK(copy.result().flows == whole.flows);
            CHECK(sliced.result().jobs == whole.jobs);
        }
    }
}
