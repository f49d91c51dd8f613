#include <rocelab/buffer/budget.hpp>
#include <rocelab/buffer/sonic_headroom.hpp>

#include "support.hpp"

TEST_CASE("the delay value of the annex's 10GBASE-T example") {
    const Time bit = 0.1_ns;
    const IeeeHeadroom port{.speed = 10_Gbps,
                            .cable = fibre_length(5556.0 * bit),
                            .mtu = 2000_B,
                            .response = (37888.0 + 6144) * bit,
                            .interface_delay = 37888.0 * bit};
    CHECK(Bits(port.delay_value()).value() == near(126024));
}

TEST_CASE("the worst case is the most wasteful frame size, wherever that lies") {
    for (const double cell : {1, 96, 144, 192, 254}) {
        double worst = 0;
        for (int frame = 64; frame <= 9100; ++frame)
            worst = std::max(worst, std::ceil(frame / cell) * cell / (frame + 20));
        CHECK(IeeeHeadroom{.cell = cell * 1_B}.cell_occupancy() == near(worst));
    }
    CHECK(IeeeHeadroom{.lossless_mtu = 1024_B, .small_packets = 50}.cell_occupancy() ==
          near(1280.0 / 1128));
}

TEST_CASE("800G and faster keep the response time of 400G, with a warning") {
    CHECK((pause_response(800_Gbps) * 800_Gbps).value() == near(1810 * 512));
    CHECK(pause_response(1.6_Tbps) == pause_response(400_Gbps));
    CHECK(mentions(headroom(IeeeHeadroom{.speed = 800_Gbps}).warnings.at(0), "1810 quanta"));
    CHECK(headroom(IeeeHeadroom{.speed = 400_Gbps}).warnings.empty());
}

TEST_CASE("SONiC's results for Spectrum-4 at 400G over 100 m") {
    const Headroom all_small = headroom(SonicHeadroom{.small_packets = 100});
    CHECK(all_small.xon == 19456_B);
    CHECK(all_small.xoff == 374784_B);
    CHECK(all_small.size == 394240_B);
    CHECK(all_small.warnings.empty());
    const Headroom shipped = headroom(SonicHeadroom{});
    CHECK(shipped.xoff == 157696_B);
    CHECK(mentions(shipped.warnings.at(0), "below the worst case"));
    CHECK(mentions(headroom(SonicHeadroom{.speed = 1.6_Tbps}).warnings.at(0),
                   "falls back to 3891 bytes"));
    CHECK_REFUSED(Asic::named("trident"), "asic is 'trident'");
}

TEST_CASE_TEMPLATE("terms add up, and the longest cable is the inverse of headroom", Model,
                   IeeeHeadroom, SonicHeadroom) {
    for (const double metres : {0, 3, 100, 2000, 80000}) {
        Model port{.cable = metres * 1_m};
        const Headroom needed = headroom(port);
        CHECK(detail::total_of(needed.terms).value() == near(needed.xoff.value()));
        port.cable = longest_cable(port, needed.xoff).value_or(-1_m);
        CHECK(port.cable >= metres * 1_m);
        port.cable += 1_m;
        CHECK(headroom(port).xoff > needed.xoff);
    }
    CHECK_FALSE(longest_cable(Model{}, 50_KB).has_value());
}

TEST_CASE("the ECN bound of the DCQCN paper") {
    const std::vector<SharedBuffer::Port> ports(32, {.headroom = 22.4_KB, .alpha = 1});
    SharedBuffer::Params params{.size = 12_MB, .reserve = 0_B, .lossless = Priorities::all()};
    CHECK(budget(params, ports).shared == 6265600_B);
    CHECK(budget(params, ports).highest_ecn_threshold.value() == near(21755.6, 1e-5));
    params.static_threshold = 24475_B;
    CHECK(budget(params, ports).highest_ecn_threshold.value() == near(765, 1e-3));
}

TEST_CASE("a shared headroom pool is set aside once, and can run out") {
    const std::vector<SharedBuffer::Port> ports(4, {.headroom = 3_KB});
    const SharedBuffer::Params params{.size = 1_MB,
                                      .cell = 1_B,
                                      .reserve = 1_KB,
                                      .static_threshold = 0_B,
                                      .shared_headroom = 3_KB};
    CHECK(budget(params, ports).shared == 993_KB);
    CHECK(budget(params, ports).headroom_wanted == 12_KB);
    SharedBuffer buffer(params, ports);
    for (int count = 0; count < 4; ++count) buffer.admit({0, 3, 1000});
    CHECK(buffer.admit({1, 3, 1000}) == Admission::accept);
    CHECK(buffer.admit({1, 3, 1000}) == Admission::drop_and_pause);
    buffer.release({0, 3, 1000});
    CHECK(buffer.admit({1, 3, 1000}) == Admission::accept);
}
