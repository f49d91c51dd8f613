#include <rocelab/core/random.hpp>
#include <rocelab/qos/dcbx.hpp>

#include "support.hpp"

static_assert(Scheduler<Ets> && !Scheduler<Ets::Params>);

namespace {

/// Each queue's percentage of the bytes. Queue n has frames of up to `largest[n]` bytes.
std::array<double, 8> percentages(Ets& ets, Queues ready, std::array<std::uint64_t, 8> largest,
                                  double bytes = 2e7) {
    Random random(1);
    std::array<double, 8> sent{};
    for (double total = 0; total < bytes;) {
        const int queue = ets.select(ready);
        const auto index = static_cast<std::size_t>(queue);
        const auto frame =
            static_cast<std::int64_t>(largest[index] - random.below(largest[index] / 2));
        ets.charge(queue, frame);
        sent[index] += 100 * static_cast<double>(frame) / bytes;
        total += static_cast<double>(frame);
    }
    return sent;
}

}

TEST_CASE("ETS shares bytes whatever the frame sizes, and passes on what is spare") {
    Ets ets({.shares = {1, 9, 30, 60}});
    const std::array<std::uint64_t, 8> frames{9000, 128, 4200, 300, 1000, 2000};
    const auto all = percentages(ets, {0, 1, 2, 3, 4}, frames, 2e8);
    CHECK(all[0] == near(1, 0.005));
    CHECK(all[1] == near(9, 0.005));
    CHECK(all[3] == near(60, 0.005));
    CHECK(all[4] == 0);
    CHECK(percentages(ets, {0, 1}, frames)[1] == near(90, 0.005));
    CHECK(percentages(ets, {4, 5}, frames)[4] == near(50, 0.005));
}

TEST_CASE("strict queues go first, the highest first") {
    Ets ets(Ets::Params::equal({2, 6}));
    CHECK(ets.select({2, 6, 7}) == 6);
    CHECK(ets.select({2, 7}) == 2);
}

TEST_CASE("shares do not depend on idle history") {
    const std::array<std::uint64_t, 8> frames{1000, 1000};
    for (const int alone : {0, 1}) {
        Ets ets({.shares = {25, 75}});
        percentages(ets, {alone}, frames);
        for (int count = 0; count < 1000; ++count) ets.charge(alone, 9000);
        CHECK(percentages(ets, {0, 1}, frames, 5e5)[0] == near(25, 0.1));
    }
}

TEST_CASE("WRR shares frames") {
    Ets wrr({.shares = {25, 75}, .by_frames = true});
    CHECK(percentages(wrr, {0, 1}, {3000, 1000})[0] == near(50, 0.02));
}

TEST_CASE("shares that do not total 100 are named") {
    CHECK_REFUSED(Ets({.shares = {50, 40}}), "(50, 40, 0, 0, 0, 0, 0, 0) total 90");
    CHECK_REFUSED(Ets({.strict = {0}, .shares = {50, 50}}),
                  "queue 0 is strict, but has a share of 50");
    CHECK_REFUSED(dcbx::to_params({.classes = {15}}), "priority 0 is in class 15");
}

TEST_CASE("DCBX TLVs have their bits where the standard puts them") {
    using Octets = std::vector<std::uint8_t>;
    CHECK(dcbx::encode(dcbx::PfcConfiguration{.enabled = {3, 4}, .willing = true}) ==
          Octets{0xfe, 6, 0, 0x80, 0xc2, 11, 0x88, 0x18});
    CHECK(dcbx::encode(dcbx::ApplicationPriorities{{{3, 3, 4791}}}) ==
          Octets{0xfe, 8, 0, 0x80, 0xc2, 12, 0, 0x63, 0x12, 0xb7});
    const Octets ets =
        dcbx::encode(dcbx::EtsConfiguration{.tables = {.classes = {1, 2}}, .willing = true});
    CHECK(Octets(ets.begin() + 5, ets.begin() + 8) == Octets{9, 0x80, 0x12});
}

TEST_CASE("a damaged TLV is refused, or decodes to one that round-trips") {
    Random random(3);
    const auto whole = dcbx::encode(dcbx::EtsConfiguration{});
    int refused = 0;
    for (int trial = 0; trial < 2000; ++trial) {
        auto octets = whole;
        octets[random.below(8)] =
            static_cast<std::uint8_t>(random.below(trial % 2 == 0 ? 256 : 16));
        octets.resize(octets.size() - (trial % 3 == 0 ? random.below(whole.size()) : 0));
        const std::string message = complaint([&] {
            for (const dcbx::Tlv& tlv : dcbx::decode(octets))
                CHECK((dcbx::decode(dcbx::encode(tlv)).at(0) == tlv));
        });
        refused += mentions(message, "byte ") ? 1 : 0;
    }
    CHECK((refused > 500 && refused < 1500));
}

TEST_CASE("DCBX settles PFC by the willing bits, and ETS by the recommendation") {
    const dcbx::EtsTables advice{.shares = {100}, .algorithms = {dcbx::ets}};
    dcbx::End<> nic{.pfc = {4}, .address = 1};
    dcbx::End<> port{.recommendation = advice, .pfc = {3}, .address = 2};
    CHECK(resolve(nic, port) == nic);
    nic.pfc_willing = nic.ets_willing = port.ets_willing = true;
    CHECK(resolve(nic, port).pfc == Priorities{3});
    CHECK(resolve(nic, port).ets == advice);
    CHECK(resolve(port, nic) == port);
    port.pfc_willing = true;
    CHECK((resolve(nic, port).pfc & resolve(port, nic).pfc) == Priorities{3});
    CHECK(resolve(port, nic, dcbx::Winner::lower_address).pfc == Priorities{4});
}
