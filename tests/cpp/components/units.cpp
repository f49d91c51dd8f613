#include <rocelab/core/parse.hpp>

#include "support.hpp"

static_assert((1_KB).value() == 1000 && (1_KiB).value() == 1024 && (1_GiB).value() == 1 << 30);
static_assert(Bits(1_B).value() == 8);
static_assert(std::is_same_v<decltype(Bits(1_KB) / 1_Gbps), Time>);
static_assert(!std::is_convertible_v<Bytes, Bits> && !std::is_convertible_v<Bits, Bytes>);
static_assert(!std::is_convertible_v<double, Time> && !std::is_convertible_v<Rate, Time>);

TEST_CASE("quantities are read as engineers type them") {
    for (const char* text :
         {"400G", "400Gbps", "400 Gb/s", "400g", "400GbE", "50GB/s", "4e11bps", " 0.4Tbit/s "}) {
        CHECK(parse<Rate>(text) == 400_Gbps);
    }
    CHECK(parse<Time>("55us") == 55_us);
    CHECK(parse<Time>("55 µs") == 55_us);
    CHECK(parse<Time>("0") == 0_s);
    CHECK(parse<Time>("4h").value() == near(14400));
    CHECK(parse<Bytes>("5KB") == 5000_B);
    CHECK(parse<Bytes>("5 kB") == 5000_B);
    CHECK(parse<Bytes>("32MiB") == 33554432_B);
    CHECK(parse<Length>("2km") == 2000_m);
}

TEST_CASE("a wrong or missing unit is named") {
    CHECK_REFUSED(parse<Time>("55"), "'55' has no unit");
    CHECK_REFUSED(parse<Time>("100m"), "'100m' is not a time");
    CHECK_REFUSED(parse<Bytes>("5Mb"), "a small b would mean bits");
    CHECK_REFUSED(parse<Rate>("400GB"), "is not a rate");
    for (const char* text : {"", "G", "nanG", "infG", "1e999G", "1e308G"})
        CHECK_REFUSED(parse<Rate>(text), "a rate");
}

TEST_CASE("quantities print in the unit that suits them") {
    CHECK(fmt::format("{} {} {} {}", 400_Gbps, 55_us, 100_m, 5_KB) == "400Gbps 55us 100m 5KB");
    CHECK(fmt::format("{} {:.3}", 32_MiB, 1234.5_ns) == "32MiB 1.23us");
    for (const Time& time : {1_ps, 999_ns, 1.5_us, 3600_s}) {
        CHECK(parse<Time>(fmt::format("{}", time)).value() == near(time.value()));
    }
}
