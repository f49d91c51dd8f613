#include <rocelab/link/phy_loss.hpp>
#include <rocelab/link/snr.hpp>

#include "support.hpp"

static_assert(LinkErrors<PhyLoss>);

namespace {

struct Tally {
    double uncorrectable = 0;
    double with_two = 0;
    double residual_ber = 0;
};

/// Draws every PAM4 symbol of interleaved RS(40,34) codewords, with none of the library's algebra.
Tally monte_carlo(const BitErrors& errors, std::size_t ways, int blocks) {
    const double stay = errors.burst.value_or(0);
    const double start = 2 * errors.ber * (1 - stay) / (1 - 2 * errors.ber);
    const double each = 1.0 / blocks / static_cast<double>(ways);
    Random random(5);
    Tally tally;
    bool bad = false;
    for (int block = 0; block < blocks; ++block) {
        std::vector<int> symbols(ways);
        std::vector<int> bits(ways);
        for (std::size_t symbol = 0; symbol < 40 * ways; ++symbol) {
            int wrong = 0;
            for (int pair = 0; pair < 5; ++pair) {
                const bool was = std::exchange(bad, random.uniform() < (bad ? stay : start));
                wrong += static_cast<int>(errors.precoding ? bad != was : bad);
            }
            symbols[symbol % ways] += std::min(wrong, 1);
            bits[symbol % ways] += wrong;
        }
        for (std::size_t word = 0; word < ways; ++word) {
            tally.with_two += symbols[word] == 2 ? each : 0;
            if (symbols[word] <= 3) continue;
            tally.uncorrectable += each;
            tally.residual_ber += each * bits[word] / 400;
        }
    }
    return tally;
}

/// The share lost of frames that go back to back at 400G, from `start` on.
double lost_share(PhyLoss& link, std::int64_t bytes, int frames, Picoseconds start = {}) {
    Random random(9);
    double lost = 0;
    for (int frame = 0; frame < frames; ++frame)
        lost += link.loses(start + frame * (bytes + 20) * Picoseconds(20), bytes, random) ? 1 : 0;
    return lost / frames;
}

}

TEST_CASE("SNR and BER") {
    CHECK(ber_from_snr(17.6551, Modulation::pam4) == near(2.4e-4, 1e-4));
    CHECK(snr_from_ber(1e-6, Modulation::pam4) == near(20.4223, 1e-5));
    CHECK(snr_from_ber(1e-12, Modulation::nrz) == near(20 * std::log10(7.0344838), 1e-7));
}

TEST_CASE("the anchors of the Ethernet standards") {
    CHECK(codeword_errors(FecCode::rs544(), {2.4e-4}).uncorrectable == near(8.152e-13, 1e-4));
    CHECK(codeword_errors(FecCode::rs544(), {2.4e-4}).post_fec_ber == near(2.41e-15, 3e-3));
    CHECK(frame_loss_ratio(FecCode::for_speed(400_Gbps), {2.4e-4}, 64_B) == near(1.737e-12, 3e-4));
    CHECK(frame_loss_ratio(FecCode::for_speed(800_Gbps), {2.4e-4}, 64_B) == near(3.368e-12, 3e-4));
    CHECK(ber_for_frame_loss(FecCode::rs528(), {}, 64_B, 6.2e-10) == near(5.144e-5, 2e-4));
    CHECK(ber_for_frame_loss(FecCode::rs272(), {}, 64_B, 6.2e-10) == near(9.907e-5, 2e-4));
    CHECK(frame_loss_ratio({}, {1e-12}, 64_B) == near(512e-12, 1e-9));
    CHECK(frame_loss_ratio(FecCode::rs544(), {0}, 64_B) == 0);
    CHECK(frame_loss_ratio(FecCode::rs544(), {0.5}, 64_B) == near(1));
}

TEST_CASE("bursts at a BER of 1e-4") {
    const auto ratio = [](int ways, double burst, bool precoding) {
        return codeword_errors(FecCode::rs544(ways), {1e-4, burst, precoding}).uncorrectable;
    };
    CHECK(ratio(1, 0, false) == near(1.34190e-18, 1e-5));
    CHECK(ratio(1, 0.75, false) == near(2.41998e-9, 1e-5));
    CHECK(ratio(2, 0.75, false) == near(1.20124e-15, 1e-5));
    CHECK(ratio(4, 0.75, false) == near(3.97168e-23, 1e-5));
    CHECK(ratio(1, 0.75, true) == near(4.79476e-14, 1e-5));
}

TEST_CASE("the burst model matches a symbol-level Monte Carlo") {
    for (const bool precoding : {false, true}) {
        for (const int ways : {1, 2}) {
            const BitErrors errors{0.012, 0.75, precoding};
            const CodewordErrors model = codeword_errors({40, 34, 10, ways}, errors);
            const Tally drawn = monte_carlo(errors, static_cast<std::size_t>(ways), 40'000 / ways);
            CHECK(drawn.uncorrectable == near(model.uncorrectable, 0.04));
            CHECK(drawn.with_two == near(model.histogram[2], 0.03));
            CHECK(drawn.residual_ber == near(model.post_fec_ber, 0.04));
        }
    }
}

TEST_CASE("impossible links are named") {
    CHECK(FecCode::named("RS(544, 514)") == FecCode::rs544());
    CHECK_REFUSED(FecCode::named("rs(544,514,8)"), "8-bit symbols allow at most 255");
    CHECK_REFUSED(FecCode::named("rs(514,544)"), "k must be from 1 to n - 1");
    CHECK_REFUSED(FecCode::named("ldpc"), "the code is 'ldpc'");
    CHECK_REFUSED(FecCode::for_speed(300_Gbps), "300Gbps is no Ethernet speed");
    CHECK_REFUSED(codeword_errors({}, {0.6}), "ber is 0.6, but must be from 0 to 0.5");
    CHECK_REFUSED(Phy({.ber_over_time = {{2_ms, 0}, {1_ms, 0}}}), "time is 1ms");
}

TEST_CASE("drawn losses have the analytic ratio at each frame size") {
    for (const Phy::Params& params : {Phy::Params{.fec = FecCode::rs544(2), .errors = {1.5e-3}},
                                      Phy::Params{.errors = {2e-5}}}) {
        for (const std::int64_t bytes : {64, 1086, 4174}) {
            PhyLoss link(Phy(params), 400_Gbps);
            const double expected =
                frame_loss_ratio(params.fec, params.errors, detail::as_bytes(bytes));
            CHECK(lost_share(link, bytes, bytes == 64 ? 4'000'000 : 200'000) ==
                  near(expected, 0.04));
        }
    }
}

TEST_CASE("a bad spell loses frames only while it lasts, and codewords count when idle too") {
    const Phy phy({.fec = FecCode::rs544(2),
                   .ber_over_time = {{1_s, 1e-6}, {1_s, 1.5e-3}, {2_s, 1.5e-3}, {2_s, 1e-6}}});
    PhyLoss link(phy, 400_Gbps);
    CHECK(lost_share(link, 4174, 10'000, 999ms) == 0);
    CHECK(lost_share(link, 4174, 10'000, 1500ms) > 0.05);
    CHECK(lost_share(link, 4174, 10'000, 2000ms) == 0);
    const double ratio = codeword_errors(FecCode::rs544(), {1.5e-3}).uncorrectable;
    CHECK(static_cast<double>(link.counts(3s).uncorrectable) == near(ratio * 400e9 / 5120, 1e-3));
    CHECK(static_cast<double>(link.counts(1s).corrected) ==
          near(-std::expm1(-5440e-6) * 400e9 / 5120, 1e-5));
}

TEST_CASE("a drifting BER is geometric between its points") {
    const Phy phy({.fec = FecCode::rs544(), .ber_over_time = {{0_s, 1e-4}, {2_s, 4e-4}}});
    CHECK(PhyLoss(phy, 400_Gbps).loss_ratio(1s, 64_B) ==
          near(frame_loss_ratio(FecCode::rs544(), {2e-4}, 64_B), 0.04));
}
