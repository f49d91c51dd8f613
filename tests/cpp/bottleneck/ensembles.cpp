#include <rocelab/fluid/ensemble.hpp>

#include "support.hpp"

namespace {

const fluid::Bottleneck swept{.initial_rates = {40_Gbps, 30_Gbps}};
const std::array sample_times{0_us, 30_us, 200_us, 600_us};

/// More members than lanes, with delays both shorter and longer than the steps.
std::vector<fluid::Sweep> delays_and_thresholds() {
    std::vector<fluid::Sweep> sweeps{{fluid::Parameter::delay, {}}, {fluid::Parameter::kmax, {}}};
    for (int member = 0; member < 19; ++member) {
        sweeps[0].values.push_back(1e-6 * (1 + member * 7 % 40));
        sweeps[1].values.push_back(20e3 * (1 + member));
    }
    return sweeps;
}

void check_against_solve(const std::vector<fluid::Trajectory>& found) {
    const auto sweeps = delays_and_thresholds();
    REQUIRE(found.size() == sweeps[0].values.size());
    for (std::size_t member = 0; member < found.size(); ++member) {
        fluid::Bottleneck model = swept;
        model.delay = sweeps[0].values[member] * 1_s;
        model.red.kmax = sweeps[1].values[member] * 1_B;
        const auto alone = solve(model, sample_times);
        CHECK(found[member].queue_bytes.isApprox(alone.queue_bytes, 1e-4));
        CHECK(found[member].rate_bps.isApprox(alone.rate_bps, 1e-4));
        CHECK(found[member].cnps.isApprox(alone.cnps, 1e-4));
    }
}

}

TEST_CASE("each member of an ensemble is the solution of its model") {
    check_against_solve(ensemble(swept, delays_and_thresholds(), sample_times, {.threads = 2}));
}

TEST_CASE("an ensemble names its bad member, and ends when its poll throws") {
    const std::array<fluid::Sweep, 1> bad{{{fluid::Parameter::g, {0.5, 2}}}};
    CHECK_REFUSED(ensemble(swept, bad, sample_times), "member 1: g is 2");
    CHECK_REFUSED(ensemble(swept, std::array{bad[0], bad[0]}, sample_times), "g is given twice");
    const fluid::EnsembleOptions impatient{.tolerance = 1e-12,
                                           .poll = [] { throw InputError("enough"); }};
    CHECK_REFUSED(ensemble(swept, delays_and_thresholds(), std::array{1000_s}, impatient),
                  "enough");
}

#if defined(__GNUC__) && defined(__x86_64__)

TEST_CASE("the lanes of AVX-512 give the same, compiled for any processor") {
    using namespace fluid::detail;
    const auto members = members_of(swept, delays_and_thresholds(), sample_times, {});
    std::vector<fluid::Trajectory> found(members.size());
    EnsembleJob job{
        &swept, members, sample_times, 1e-6,
        [&](std::size_t member, fluid::Trajectory course) { found[member] = std::move(course); }};
    work_on<Lanes512, Baseline>(job);
    check_against_solve(found);
}

TEST_CASE("the lanes' elementary functions agree with the C library's") {
    using fluid::detail::Lanes256;
    for (int step = -400; step <= 57; ++step) {
        const double x = std::exp(0.1 * step);
        CHECK(lane_of(exp(Lanes256(-x)), 5) == near(std::exp(-x), 1e-13));
        CHECK(lane_of(expm1(Lanes256(-x)), 5) == near(std::expm1(-x), 1e-13));
        const double p = x / (1 + x);
        CHECK(lane_of(log1p(Lanes256(-p)), 5) == near(std::log1p(-p), 1e-13));
    }
}

#endif
