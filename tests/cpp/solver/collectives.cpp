#include <set>

#include "jobs.hpp"

namespace {

// On a 400G star with 1 us links. A host that sends also acknowledges what it receives.
constexpr double byte_time = (4178 + 86) / 4096.0 * 8 / 400e9;
constexpr double hop_time = 2e-6 + 4178 * 8 / 400e9;

Result run_job(bool as_fluid, std::int64_t hosts, Job job) {
    const Scenario scenario = uncontrolled(build(Star{hosts}), {std::move(job)});
    return as_fluid ? simulate_fluid(scenario) : simulate(scenario);
}

Job training(Time compute, Bytes size, std::int64_t iterations, double overlap = 0) {
    return {.steps = {{Compute{compute, overlap}}, {Collective{.size = size}}},
            .iterations = iterations};
}

std::set<NodeId> senders_of(const Result& result, std::int64_t job) {
    std::set<NodeId> hosts;
    for (const FlowResult& flow : result.flows) {
        if (flow.job == job) hosts.insert(flow.src);
    }
    return hosts;
}

}

TEST_CASE("uncongested collectives take what their closed forms say") {
    using enum Operation;
    using enum Algorithm;
    constexpr double n = 8;
    constexpr double size = 8 << 20;
    constexpr double chunk = 128 << 10;
    const double whole = size * byte_time;
    const double ring_round = hop_time + whole / n;
    struct Case {
        Operation operation;
        Algorithm algorithm;
        double time;
        double bytes;  // that all ranks send
    };
    for (const bool as_fluid : {false, true}) {
        for (const Case& expected : {
                 Case{allreduce, ring, 2 * (n - 1) * ring_round, 2 * (n - 1) * size},
                 Case{allgather, ring, (n - 1) * ring_round, (n - 1) * size},
                 Case{reducescatter, ring, (n - 1) * ring_round, (n - 1) * size},
                 Case{allreduce, halving_doubling, 6 * hop_time + 2 * (n - 1) / n * whole,
                      2 * (n - 1) * size},
                 Case{allgather, halving_doubling, 3 * hop_time + (n - 1) / n * whole,
                      (n - 1) * size},
                 Case{reducescatter, halving_doubling, 3 * hop_time + (n - 1) / n * whole,
                      (n - 1) * size},
                 Case{broadcast, ring, (n - 1) * hop_time + (n - 2) * chunk * byte_time + whole,
                      (n - 1) * size},
                 Case{alltoall, direct, hop_time + (n - 1) / n * whole, (n - 1) * size},
             }) {
            CAPTURE(as_fluid);
            CAPTURE(to_string(expected.operation));
            CAPTURE(to_string(expected.algorithm));
            const Result result =
                run_job(as_fluid, 8, job_of({expected.operation, size * 1_B, expected.algorithm}));
            // The last ACK has its own way back.
            CHECK(jct(result) == near(expected.time + 2e-6, 0.02));
            CHECK(result.summary.bytes_delivered == expected.bytes);
            CHECK(result.summary.algbw_gbytes_per_s.value_or(0) ==
                  near(size / jct(result) / 1e9, 1e-9));
            CHECK(result.summary.busbw_gbytes_per_s.value_or(0) ==
                  near(size / jct(result) / 1e9 * bus_factor(expected.operation, 8), 1e-9));
        }
    }
}

TEST_CASE("two trees keep the busiest rank's link full") {
    for (const bool as_fluid : {false, true}) {
        CAPTURE(as_fluid);
        constexpr double size = 16 << 20;
        const auto tree = [&](Operation operation) {
            return jct(run_job(as_fluid, 8, job_of({operation, size * 1_B, Algorithm::tree})));
        };
        // And the first chunk has three levels to cross, each way.
        const double levels = 3 * (hop_time + (128 << 10) * byte_time);
        CHECK(tree(Operation::allreduce) == near(2 * (size * byte_time + levels), 0.02));
        CHECK(tree(Operation::broadcast) == near(size * byte_time + levels, 0.02));
    }
}

TEST_CASE("every algorithm ends on any number of ranks, and sends what it must") {
    for (std::int64_t ranks = 2; ranks <= 13; ++ranks) {
        CAPTURE(ranks);
        const Bytes size = 2.0 * 720720 / 40 * 1_B;
        for (const Algorithm algorithm :
             {Algorithm::ring, Algorithm::tree, Algorithm::halving_doubling}) {
            Job job = job_of({.size = size, .algorithm = algorithm, .qps_per_peer = 1 + ranks % 2});
            job.iterations = 2;
            const Result result = run_job(false, ranks, job);
            REQUIRE(result.summary.status == Status::completed);
            CHECK(static_cast<double>(result.summary.bytes_delivered) ==
                  near(4 * static_cast<double>(ranks - 1) * size.value(), 1e-3));
        }
        const Result result = run_job(false, ranks,
                                      job_of({.operation = Operation::broadcast,
                                              .size = size,
                                              .algorithm = Algorithm::tree,
                                              .root = 1}));
        std::vector<double> received(static_cast<std::size_t>(ranks));
        for (const FlowResult& flow : result.flows)
            received[flow.dst] += static_cast<double>(flow.bytes_delivered);
        CHECK(received[1] == 0);
        CHECK(std::ranges::count(received, size.value()) == ranks - 1);
    }
}

TEST_CASE("chunks hide a ring's latency") {
    const Result result = run_job(false, 4, job_of({.size = 2_MiB, .chunk = 64_KiB}));
    CHECK(jct(result) == near(1.5 * (2 << 20) * byte_time + 2 * hop_time, 0.01));
}

TEST_CASE("a training job adds compute and communication, less their overlap") {
    for (const bool as_fluid : {false, true}) {
        CAPTURE(as_fluid);
        const double talk = jct(run_job(as_fluid, 4, job_of({.size = 1_MiB})));
        const Result serial = run_job(as_fluid, 4, training(1_ms, 1_MiB, 3));
        CHECK(jct(serial) == near(3 * (1e-3 + talk), 1e-3));
        CHECK(serial.summary.gpu_utilisation.value_or(0) == near(1e-3 / (1e-3 + talk), 1e-3));
        CHECK(serial.summary.jct_variation.value_or(1) < 1e-3);
        CHECK(serial.iterations.size() == 3);
        CHECK(serial.collectives.size() == 3);
        CHECK(jct(run_job(as_fluid, 4, training(1_ms, 1_MiB, 3, 0.02))) ==
              near(3 * (0.98e-3 + talk), 1e-3));
        CHECK(jct(run_job(as_fluid, 4, training(1_ms, 1_MiB, 3, 0.5))) == near(3e-3));

        Job slow = training(1_ms, 1_MiB, 3);
        slow.stragglers = {{.rank = 2, .slowdown = 1.5}};
        CHECK(jct(run_job(as_fluid, 4, slow)) == near(3 * (1.5e-3 + talk), 0.005));

        // The second compute step needs the GPU, and not the collective.
        const Job branched{.steps = {{Compute{1_ms}, "backward"},
                                     {Collective{.size = 1_MiB}},
                                     {Compute{2_ms}, "", {{"backward"}}}}};
        CHECK(jct(run_job(as_fluid, 4, branched)) == near(3e-3));
    }
}

TEST_CASE("jitter keeps the mean compute time, and the slowest rank sets the pace") {
    Job job = training(1_ms, 1_KiB, 200);
    job.jitter = 0.1;
    const Result result = run_job(false, 2, job);
    CHECK(result.summary.gpu_utilisation.value_or(0) * jct(result) == near(0.2, 0.015));
    // The larger of two normal draws lies 0.564 deviations up, and has 0.826 of their spread.
    CHECK(jct(result) == near(200 * (1.0564e-3 + 6e-6), 0.015));
    CHECK(result.summary.jct_variation.value_or(0) == near(0.0826 / 1.06, 0.15));
}

TEST_CASE("groups and jobs run side by side on their own ranks") {
    const double alone = jct(run_job(false, 4, job_of({.size = 256_KiB})));
    const Result strided =
        run_job(false, 8, job_of({.size = 256_KiB, .group_size = 4, .group_stride = 2}));
    CHECK(jct(strided) == near(alone));
    CHECK(strided.collectives.size() == 2);
    for (const FlowResult& flow : strided.flows) CHECK(flow.dst == (flow.src + 2) % 8);

    Job job = job_of({.size = 256_KiB});
    job.ranks = 4;
    Job spread = job;
    spread.placement = Placement::spread;
    const Result two = simulate(uncontrolled(build(LeafSpine{4, 4, 4}), {spread, job}));
    CHECK(senders_of(two, 0) == std::set<NodeId>{0, 4, 8, 12});
    CHECK(senders_of(two, 1) == std::set<NodeId>{1, 2, 3, 5});
    CHECK(two.summary.jct == std::max(two.jobs[0].jct, two.jobs[1].jct));
}

TEST_CASE("on rails, the channels of a ring use every NIC and no spine") {
    const Topology rails =
        build(Clos{.gpus = 16, .radix = 8, .gpus_per_server = 4, .rail_optimised = true});
    const Result result = simulate(uncontrolled(rails, {job_of({.size = 4_MiB, .chunk = 16_KiB})}));
    std::set<std::int64_t> nic_packets;
    for (const PortResult& port : result.ports) {
        if (port.is_switch && rails.is_switch(port.peer)) CHECK(port.tx_frames == 0);
        if (!port.is_switch && !rails.is_scale_up(port.peer))
            nic_packets.insert(port.tx_data_packets);
    }
    CHECK_MESSAGE(nic_packets == std::set<std::int64_t>{480}, "30 rounds of 16 packets");
    CHECK(result.summary.busbw_gbytes_per_s.value_or(0) > 2 * 50);
}

TEST_CASE("a ring keeps to its rails over an odd number of servers, beside a job in part of one") {
    Job small = job_of({.size = 1_KB});
    small.ranks = 2;
    Job large = job_of({.size = 1_KB});
    large.ranks = 12;
    const Result result = simulate(uncontrolled(
        build(Clos{.gpus = 16, .gpus_per_server = 4, .rail_optimised = true}), {small, large}));
    std::set<NodeId> exits;
    for (const FlowResult& flow : result.flows) {
        if (flow.src / 4 == flow.dst / 4) continue;
        CHECK(flow.src % 4 == flow.dst % 4);
        exits.insert(flow.src);
    }
    CHECK(exits.size() == 12);
    CHECK(*exits.begin() == 4);
}

TEST_CASE("a job that cannot be run is refused with the cause") {
    const auto refusal = [](auto change) {
        Job job = training(1_ms, 1_MiB, 1);
        change(job, std::get<Collective>(job.steps[1].work));
        return complaint([&] { run_job(false, 6, job); });
    };
    CHECK(mentions(refusal([](Job& job, Collective&) { job.ranks = 7; }),
                   "ranks is 7, but the fabric has 6"));
    CHECK(mentions(refusal([](Job& job, Collective&) { job.ranks = std::vector<NodeId>{0, 6}; }),
                   "a rank is 6, which is a switch"));
    CHECK(mentions(refusal([](Job&, Collective& call) { call.groups = {{0, 9}}; }),
                   "steps[1]: a group has rank 9"));
    CHECK(mentions(refusal([](Job&, Collective& call) { call.group_size = 4; }),
                   "6 ranks do not fall into groups of 4"));
    CHECK(mentions(refusal([](Job&, Collective& call) { call.algorithm = Algorithm::direct; }),
                   "allreduce has no direct algorithm"));
    CHECK(mentions(refusal([](Job& job, Collective&) { job.steps[1].after = {{"nothing"}}; }),
                   "no step has that name"));
    CHECK(mentions(
        refusal([](Job& job, Collective&) { job.steps[0].after = {{job.steps[1].name = "sync"}}; }),
        "cycle: steps[0] is after 'sync' is after steps[0]"));
    CHECK_REFUSED(run_job(false, 4000, job_of({Operation::alltoall, 1_GiB})),
                  "QPs are more than the limit");
}
