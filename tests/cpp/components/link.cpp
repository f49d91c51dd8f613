#include <rocelab/link/loss.hpp>
#include <rocelab/link/serialiser.hpp>
#include <rocelab/link/wire_format.hpp>

#include "support.hpp"

TEST_CASE("N frames take N x size / rate at every speed") {
    constexpr int frames = 100'000;
    for (const Rate& speed : {1_Gbps, 25_Gbps, 56_Gbps, 400_Gbps, 800_Gbps, 1.6_Tbps, 3.3_Tbps}) {
        for (const std::int64_t bytes : {84, 1049, 4178}) {
            Serialiser link(speed);
            Picoseconds total{};
            for (int count = 0; count < frames; ++count) total += link.send(bytes);
            CHECK(seconds(total) ==
                  near(8.0 * frames * static_cast<double>(bytes) / speed.value(), 1e-7));
        }
    }
}

TEST_CASE("the ns-3 profile cuts frame times to nanoseconds") {
    CHECK(Serialiser(400_Gbps, true).send(1048) == 20ns);  // of 20.96
    CHECK(Serialiser(100_Gbps, true).send(1048) == 83ns);
}

TEST_CASE("RoCEv2 frames have their real sizes") {
    const WireFormat wire = WireFormat::rocev2();
    CHECK(wire.data_frame(4096_B, false) == 4158_B);
    CHECK(wire.data_frame(1_B, true) == 82_B);
    CHECK(WireFormat::rocev2(true, true).data_frame(4096_B, false) == 4182_B);
    CHECK(wire.message_bytes(4097_B, 4096_B) == 4194_B + 86_B);
}

TEST_CASE("random loss has its probability") {
    Random random(1);
    const RandomLoss link(0.01);
    double lost = 0;
    for (int count = 0; count < 200'000; ++count) lost += link.loses({}, 64, random) ? 1 : 0;
    CHECK(lost == near(2000, 0.1));
    CHECK_REFUSED(RandomLoss(1.5), "loss is 1.5");
}
