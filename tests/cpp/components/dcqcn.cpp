#include <rocelab/cc/dcqcn.hpp>
#include <rocelab/core/random.hpp>

#include "support.hpp"

static_assert(RateController<PaperDcqcn> && RateController<ConnectxDcqcn>);
static_assert(RateController<Ns3Dcqcn> && RateController<NoControl>);
static_assert(!RateController<int> && !RateController<PaperDcqcn::Params>);

namespace {

constexpr BitsPerSecond giga = 1'000'000'000;
constexpr BitsPerSecond mega = 1'000'000;

}

TEST_CASE("the paper's machine halves its rate, recovers fast five times and then adds Rai") {
    const PaperDcqcn dcqcn({});
    auto qp = PaperDcqcn::start(40 * giga);
    CHECK(PaperDcqcn::next_deadline(qp) == never);
    dcqcn.on_cnp(qp, 0us);
    dcqcn.on_cnp(qp, 10us);
    CHECK(qp.target == 20 * giga);
    for (int step = 0; step <= 5; ++step) {
        CHECK(dcqcn.rate(qp, 10us + step * 55us) == 20 * giga - (10 * giga >> step));
    }
    dcqcn.rate(qp, 10us + 6 * 55us);
    CHECK(qp.target == 20 * giga + 40 * mega);
    CHECK(dcqcn.alpha(qp, 10us + 6 * 55us) == near(std::pow(255.0 / 256, 6)));
    CHECK(dcqcn.rate(qp, 1s) == 40 * giga);
    CHECK(PaperDcqcn::next_deadline(qp) == never);
}

TEST_CASE("the paper's hyper increase needs both the timer and the byte counter") {
    const PaperDcqcn dcqcn({.byte_counter = 1_KB, .fast_recovery_steps = 1});
    auto qp = PaperDcqcn::start(40 * giga);
    dcqcn.on_cnp(qp, 0us);
    dcqcn.on_cnp(qp, 0us);
    dcqcn.on_sent(qp, 1us, 2000);
    CHECK(qp.target == 20 * giga + 40 * mega);
    dcqcn.rate(qp, 110us);
    CHECK(qp.target == 20 * giga + (40 + 40 + 200) * mega);
}

TEST_CASE("ConnectX starts from its table, and cuts once a monitor period by an integer alpha") {
    const ConnectxDcqcn dcqcn({});
    auto qp = ConnectxDcqcn::start(400 * giga);
    dcqcn.on_cnp(qp, 0us);
    CHECK(dcqcn.rate(qp, 0us) == 340 * giga);
    dcqcn.on_cnp(qp, 500ns);
    dcqcn.on_cnp(qp, 600ns);
    CHECK(dcqcn.rate(qp, 3999ns) == 340 * giga);
    // Alpha goes 1023, 1023 (it saw a CNP), 1018, 1013, 1008.
    CHECK(dcqcn.alpha(qp, 4us) == 1008.0 / 1024);
    CHECK(dcqcn.rate(qp, 4us) == 340 * giga - 340 * giga * 1008 / 2048);
    CHECK(qp.target == 340 * giga);
    CHECK(ConnectxDcqcn::next_deadline(qp) == 304us);
    CHECK(dcqcn.rate(qp, 10s) == 400 * giga);
    CHECK(ConnectxDcqcn::next_deadline(qp) == never);
}

TEST_CASE("ConnectX keeps rpg_min_dec_fac of its rate, and its floor") {
    const ConnectxDcqcn dcqcn({.rate_to_set_on_first_cnp = 100_Gbps,
                               .rpg_gd = 10,
                               .rpg_min_dec_fac = 80,
                               .rpg_min_rate = 70_Gbps});
    auto qp = ConnectxDcqcn::start(400 * giga);
    dcqcn.on_cnp(qp, 0us);
    dcqcn.on_cnp(qp, 1us);
    CHECK(dcqcn.rate(qp, 4us) == 80 * giga);
    dcqcn.on_cnp(qp, 5us);
    CHECK(dcqcn.rate(qp, 8us) == 70 * giga);
}

TEST_CASE("ns-3's machine cuts at its next check, and not at the CNP") {
    const Ns3Dcqcn dcqcn({});
    auto qp = Ns3Dcqcn::start(100 * giga);
    dcqcn.on_cnp(qp, 0us);
    CHECK(dcqcn.rate(qp, 4us) == 100 * giga);
    const double cut = 1e11 * (1 - std::pow(255.0 / 256, 4) / 2);
    CHECK(static_cast<double>(dcqcn.rate(qp, 4001ns)) == near(cut, 1e-9));
    CHECK(static_cast<double>(dcqcn.rate(qp, 304001ns)) == near((cut + 1e11) / 2, 1e-9));
}

TEST_CASE_TEMPLATE("a rate machine answers the same however often it is asked", Machine, PaperDcqcn,
                   ConnectxDcqcn, Ns3Dcqcn) {
    const Machine dcqcn({});
    auto lazy = Machine::start(100 * giga);
    auto ticked = lazy;
    Random random(7);
    Picoseconds now{};
    for (int event = 0; event < 500; ++event) {
        const Picoseconds next =
            now + Picoseconds(random.below(event % 10 == 0 ? 2'000'000'000 : 20'000'000));
        while (Machine::next_deadline(ticked) <= next)
            dcqcn.rate(ticked, Machine::next_deadline(ticked));
        now = next;
        dcqcn.on_cnp(lazy, now);
        dcqcn.on_cnp(ticked, now);
        REQUIRE(lazy.current == ticked.current);
        REQUIRE((lazy.current > 0 && lazy.current <= lazy.target && lazy.target <= lazy.line));
    }
}

TEST_CASE("a knob out of range is refused by its own name") {
    CHECK_REFUSED(ConnectxDcqcn({.dce_tcp_g = 1024}),
                  "dce_tcp_g is 1024, but must be from 0 to 1023");
    CHECK_REFUSED(PaperDcqcn({.timer = 0_us}), "timer is 0");
    CHECK_REFUSED(Ns3Dcqcn({.ewma_gain = std::nan("")}), "ewma_gain is nan");
}
