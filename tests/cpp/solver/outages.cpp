#include "jobs.hpp"

namespace {

/// Host 0 on leaf 2 sends to host 1 on leaf 3, by spine 4 or 5.
struct OneFlow {
    Scenario scenario = uncontrolled(build(LeafSpine{2, 1, 2}),
                                     {Flow{.src = 0, .dst = 1, .size = 10_MB, .source_port = 1}});
    NodeId spine = 0;
    double alone = 0;

    OneFlow() {
        scenario.switches.reroute_delay = 50_us;
        scenario.nic.timeout = 1_ms;
        const Result result = simulate(scenario);
        alone = fct(result.flows[0]);
        for (const PortResult& port : result.ports) {
            if (port.node == 2 && port.tx_data_packets > 0) spine = port.peer;
        }
    }
};

}

TEST_CASE_FIXTURE(OneFlow, "a failed link costs the rerouting delay and a round trip") {
    for (const Fault& fault :
         {Fault(LinkDown{spine, 3, 20_us}), Fault(SwitchRestart{spine, 20_us, 1_s})}) {
        for (const Balancing mode : {Balancing::ecmp, Balancing::spray}) {
            scenario.faults = {fault};
            scenario.switches.balancing.mode = mode;
            scenario.nic.reorder_wait =
                mode == Balancing::spray ? std::optional(60_us) : std::nullopt;
            const Result result = simulate(scenario);
            CHECK(result.summary.status == Status::completed);
            CHECK(result.summary.timeouts == 0);
            // Spraying loses every other packet, and resends only those.
            const double cost = fct(result.flows[0]) - alone;
            CHECK(cost == near(mode == Balancing::ecmp ? 50e-6 + 10e-6 : 25e-6, 0.1));
        }
    }
}

TEST_CASE_FIXTURE(OneFlow, "selective repeat asks again for what it loses twice") {
    scenario.faults = {LinkDown{spine, 3, 20_us}};
    scenario.switches.balancing.mode = Balancing::spray;
    scenario.nic.reorder_wait = 5_us;
    const Result result = simulate(scenario);
    CHECK(result.summary.timeouts == 0);
    CHECK(result.summary.retransmitted_packets > 0);
    for (const PortResult& port : result.ports) {
        if (port.peer == 1) CHECK_MESSAGE(port.tx_data_packets == 2442, "none arrives twice");
    }
}

TEST_CASE_FIXTURE(OneFlow, "a flap that takes the last packets costs a timeout") {
    scenario.faults = {LinkFlap{0, 2, 190_us, 100_us, 300_us, 2}};
    const Result result = simulate(scenario);
    CHECK(result.summary.timeouts == 1);
    CHECK(fct(result.flows[0]) == near(alone + 1e-3, 0.02));
    REQUIRE(result.outages.size() == 2);
    CHECK(result.outages[1].start == 590us);
}

TEST_CASE_FIXTURE(OneFlow,
                  "a fault that cuts the fabric ends the run, and names the stranded flows") {
    scenario.traffic = {Flow{0, 1, 1_KB}, Flow{0, 1, 10_MB}, Flow{1, 0, 1_KB, 1_s}};
    scenario.faults = {LinkDown{2, 4, 20_us}, SwitchRestart{5, 30_us}};
    const Result result = simulate(scenario);
    CHECK(result.summary.status == Status::partitioned);
    CHECK(result.summary.duration == 80us);
    CHECK(result.flows[0].status == FlowStatus::completed);
    CHECK(result.flows[1].status == FlowStatus::stranded);
    CHECK(result.flows[2].status == FlowStatus::stranded);

    scenario.faults = {LinkDown{4, 5}};
    CHECK_REFUSED(simulate(scenario), "faults[0]: no link joins nodes 4 and 5");
}

TEST_CASE_FIXTURE(OneFlow, "a link that is down from the start, or up again, loses nothing") {
    scenario.traffic = {Flow{0, 1, 1_MB, 20_us}};
    for (const LinkDown& fault : {LinkDown{2, spine}, LinkDown{1, 3, 0_us, 10_us}}) {
        for (const Balancing mode : {Balancing::ecmp, Balancing::adaptive}) {
            scenario.faults = {fault};
            scenario.switches.balancing.mode = mode;
            CHECK(simulate(scenario).summary.slowdown_mean.value_or(0) == near(1, 1e-5));
        }
    }
}

TEST_CASE_FIXTURE(OneFlow, "a stepped run hears of a stranded flow, and is then over") {
    scenario.faults = {LinkDown{0, 2, 10_us}};
    Simulation simulation = start(false, scenario);
    CHECK(simulation.advance_to_completion() == Completion{0, 60us, FlowStatus::stranded});
    CHECK_REFUSED(simulation.start_flow(1, 0, 1_KB), "a fault has cut the fabric");
}

TEST_CASE_FIXTURE(OneFlow, "a fault takes all parallel links, or the one that its port picks") {
    scenario.topology.connect(2, 4);
    scenario.faults = {LinkDown{2, 4}};
    CHECK(simulate(scenario).outages.size() == 2);
    scenario.faults = {LinkDown{.a = 2, .b = 4, .port = 4}};
    CHECK(simulate(scenario).outages.size() == 1);
}

TEST_CASE("a host with two ports fails over to the other") {
    Topology topology = build(Star{});
    const NodeId second = topology.add_switch();
    for (const NodeId host : {0U, 1U}) topology.connect(host, second);
    for (const NodeId failing : {NodeId{2}, second}) {
        Scenario scenario = uncontrolled(topology, {std::vector(6, Flow{0, 1, 1_MB})});
        scenario.switches.reroute_delay = 5_us;
        scenario.faults = {SwitchRestart{failing, 10_us}};
        const Result result = simulate(scenario);
        CHECK(result.summary.status == Status::completed);
        CHECK(result.summary.link_losses > 0);
        CHECK(result.summary.timeouts == 0);
    }
}

TEST_CASE("a job whose QP runs out of retries ends the run") {
    Scenario scenario = uncontrolled(build(Star{4}), {job_of({.size = 4_MB})});
    scenario.nic.timeout = 50_us;
    scenario.faults = {LinkDown{0, 4, 30_us, 1_s}};
    const Result result = simulate(scenario);
    CHECK(result.summary.status == Status::retries_exhausted);
    CHECK(!result.summary.jct);
    CHECK(result.flows[1].status == FlowStatus::awaiting_job);
}
