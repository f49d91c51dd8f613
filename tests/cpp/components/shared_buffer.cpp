#include <rocelab/buffer/shared_buffer.hpp>

#include "support.hpp"

static_assert(BufferPolicy<SharedBuffer> && !BufferPolicy<int>);

namespace {

/// How many frames are accepted without a pause.
int fill(SharedBuffer& buffer, BufferedFrame frame) {
    int count = 0;
    while (buffer.admit(frame) == Admission::accept) ++count;
    return count;
}

}

TEST_CASE("n congested ports settle at alpha B / (1 + n alpha)") {
    for (const std::uint32_t congested : {1U, 4U, 16U}) {
        const std::vector<SharedBuffer::Port> ports(16, {.headroom = 100_KB, .alpha = 0.5});
        SharedBuffer buffer({.size = 11.6_MB, .cell = 1_B, .reserve = 0_B}, ports);
        for (std::uint32_t turn = 0;
             buffer.admit({turn % congested, 3, 1000}) == Admission::accept;)
            ++turn;
        const double each = static_cast<double>(buffer.shared_bytes()) / congested;
        CHECK(each == near(0.5 * 10e6 / (1 + congested * 0.5), 0.002));
    }
}

TEST_CASE("a group fills its reserve, its threshold and its headroom, in whole cells") {
    const std::vector<SharedBuffer::Port> ports(2, {.headroom = 1024_B});
    SharedBuffer buffer(
        {.cell = 256_B, .reserve = 1024_B, .xon_offset = 1024_B, .static_threshold = 4096_B},
        ports);
    const BufferedFrame frame{.ingress = 1, .priority = 3, .bytes = 257};
    CHECK(fill(buffer, frame) == 9);
    CHECK(buffer.margin_bytes() == 0);
    CHECK(fill(buffer, frame) == 2);
    CHECK(buffer.admit(frame) == Admission::drop);
    CHECK(buffer.admit({0, 3, 257}) == Admission::accept);

    for (int count = 0; count < 3; ++count) CHECK_FALSE(buffer.release(frame));
    CHECK(buffer.release(frame));
    for (int count = 0; count < 8; ++count) CHECK_FALSE(buffer.release(frame));
    CHECK(buffer.shared_bytes() == 0);
}

TEST_CASE("a lossy priority is dropped by its queue's length, and never pauses") {
    const std::vector<SharedBuffer::Port> ports(1);
    SharedBuffer buffer({.size = 1_MB, .cell = 1_B, .reserve = 0_B, .lossy_alpha = 0.25}, ports);
    std::int64_t queue = 0;
    while (buffer.admit({0, 1, 1000}, queue) == Admission::accept) queue += 1000;
    CHECK(buffer.admit({0, 1, 1000}, queue) == Admission::drop);
    CHECK(queue == 200'000);
}

TEST_CASE("a buffer smaller than its headroom is refused with the shortfall") {
    const std::vector<SharedBuffer::Port> ports(10, {.headroom = 100_KB});
    CHECK_REFUSED(SharedBuffer({.size = 900_KB, .reserve = 0_B}, ports), "100000 bytes short");
}
