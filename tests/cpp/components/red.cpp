#include <rocelab/buffer/red.hpp>

#include "support.hpp"

static_assert(Marker<Red> && !Marker<Red::Params>);

TEST_CASE("RED ramps from Kmin to Pmax at Kmax, and then jumps") {
    const Red red({.kmin = 100_KB, .kmax = 400_KB, .pmax = 0.2});
    CHECK(red.probability(100e3) == 0);
    CHECK(red.probability(400e3) == near(0.2));
    CHECK(red.probability(400e3 + 1) == 1);
    Random random(1);
    double marks = 0;
    for (int count = 0; count < 100'000; ++count) marks += red.marks(250'000, random) ? 1 : 0;
    CHECK(marks == near(10'000, 0.04));
}

TEST_CASE("Kmin equal to Kmax is a step, and above it an error") {
    Random random(1);
    const Red step({.kmin = 5_KB, .kmax = 5_KB});
    CHECK_FALSE(step.marks(5000, random));
    CHECK(step.marks(5001, random));
    CHECK_REFUSED(Red({.kmin = 6_KB, .kmax = 5_KB}), "kmin (6KB) is above kmax (5KB)");
}
