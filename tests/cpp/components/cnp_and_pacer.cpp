#include <rocelab/cc/cnp.hpp>
#include <rocelab/cc/pacer.hpp>

#include "support.hpp"

TEST_CASE("marks inside the interval give one CNP at its end, or none") {
    CnpGenerator::State qp;
    const CnpGenerator remembering({.interval = 50_us, .delay = 2_us});
    CHECK(remembering.on_mark(qp, 0us) == 2us);
    CHECK(remembering.on_mark(qp, 10us) == 52us);
    CHECK(remembering.on_mark(qp, 20us) == never);
    CHECK(remembering.on_mark(qp, 200us) == 202us);

    qp = {};
    const CnpGenerator forgetting({.interval = 4_us, .remember_marks = false});
    CHECK(forgetting.on_mark(qp, 0us) == 0us);
    CHECK(forgetting.on_mark(qp, 3us) == never);
    CHECK(forgetting.on_mark(qp, 4us) == 4us);
}

TEST_CASE("the pacer does not drift") {
    for (const BitsPerSecond rate : {1'000'003LL, 33'333'333'333LL, 1'599'999'999'999LL}) {
        const Pacer pacer;
        Pacer::State qp;
        for (int count = 0; count < 10'000; ++count) pacer.on_sent(qp, qp.next, 4178, rate);
        CHECK(seconds(qp.next) == near(8 * 4178e4 / static_cast<double>(rate), 1e-8));
    }
}

TEST_CASE("a new rate applies to what is left of the gap, unless told not to") {
    for (const bool follow : {true, false}) {
        const Pacer pacer({.follow_rate = follow});
        Pacer::State qp;
        pacer.on_sent(qp, 0us, 1000, 1'000'000'000);
        pacer.set_rate(qp, 4us, 4'000'000'000);
        CHECK(qp.next == (follow ? 5us : 8us));
    }
}
