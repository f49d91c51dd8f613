#include "simulate.hpp"

namespace {

/// Two hosts on one cable.
Scenario back_to_back(const LinkSpec& link, Bytes size) {
    Scenario scenario = uncontrolled({}, {Flow{0, 1, size}});
    scenario.topology.add_host();
    scenario.topology.add_host();
    scenario.topology.connect(0, 1, link);
    scenario.nic.timeout = 15_us;
    return scenario;
}

}

TEST_CASE("a run loses data and ACKs by their size, and its goodput is go-back-N's") {
    const Phy::Params phy{.fec = FecCode::rs544(2), .errors = {1.05e-3}};
    const Result result = simulate(back_to_back({400_Gbps, 2_us, 0, Phy(phy)}, 8_GB));
    const auto lost = [&](std::size_t port) {
        return static_cast<double>(result.ports[port].lost_frames) /
               static_cast<double>(result.ports[port].tx_frames);
    };
    const double loss = frame_loss_ratio(phy.fec, phy.errors, 4158_B);
    CHECK(lost(1) == near(frame_loss_ratio(phy.fec, phy.errors, 66_B), 0.1));
    CHECK(lost(0) == near(loss, 0.05));

    // A failed block can take two frames, and the pair costs one rewind.
    const double rewinds = -std::expm1(
        8 * 4178.0 / 5120 * std::log1p(-codeword_errors(phy.fec, phy.errors).uncorrectable));
    const double frame_time = 4178 / 50e9;
    const double sent_per_loss = std::ceil(4e-6 / frame_time) + 2 + (loss / rewinds - 1);
    const double efficiency = (1 - rewinds) / (1 - rewinds + sent_per_loss * rewinds);
    CHECK(8e9 / 4096 * frame_time / makespan(result) == near(efficiency, 0.005));
    CHECK(efficiency < 0.95);

    const double failures =
        codeword_errors(phy.fec, phy.errors).uncorrectable * makespan(result) * 400e9 / 5120;
    CHECK(static_cast<double>(result.ports[1].uncorrectable_codewords) == near(failures, 0.05));
    CHECK(result.ports[1].corrected_codewords > 1000 * result.ports[1].uncorrectable_codewords);
}

TEST_CASE("64 KiB writes at MTU 4096 reach the 98.01% of line rate that hardware does") {
    Scenario scenario = back_to_back({100_Gbps, 0_s}, 1_B);
    scenario.nic.timeout = 1_s;
    scenario.traffic = {Incast{.size = 64_KiB, .flows_per_sender = 5000}};
    CHECK(5000.0 * 65536 * 8 / makespan(simulate(scenario)) / 1e9 == near(98.01, 5e-5));
}

TEST_CASE("FEC latency joins the delay and the headroom") {
    const Phy phy({.fec = FecCode::rs544(2), .latency = 3_us});
    const Scenario with = uncontrolled(build(Star{9, {400_Gbps, 1_us, 0, phy}}),
                                       {Incast{.size = 5_MB, .service = {.mtu = 196_B}}});
    Scenario longer = with;
    longer.topology = build(Star{9, {400_Gbps, 4_us}});
    const Summary summary = simulate(with).summary;
    CHECK(summary.headroom_margin_bytes.has_value());
    CHECK(summary == simulate(longer).summary);
}

TEST_CASE("a lost pause frame overruns the headroom") {
    Scenario scenario = uncontrolled(build(Star{.hosts = 5}), {Incast{.size = 40_MB}});
    scenario.topology.change_link(0, 5, {.loss = 0.1});
    scenario.switches.buffer.cell = 1_B;
    scenario.nic.timeout = 300_us;
    scenario.stop = 20_ms;
    scenario.switches.buffer.static_threshold = 20_KB;
    const Result result = simulate(scenario);
    CHECK(result.ports[5].lost_pause_frames > 0);
    CHECK(result.drops.at(0).port == 1);
}
