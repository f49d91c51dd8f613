#include <rocelab/buffer/pfc.hpp>

#include "support.hpp"

TEST_CASE("a pause lasts its quanta, and each priority has its own") {
    PauseReceiver port(PauseTiming({.quanta = 1000}, 100_Gbps));
    port.on_frame(0ns, {.enabled = {3}, .paused = {3}});
    port.on_frame(1000ns, {.enabled = {4, 5}, .paused = {4, 5}});
    port.on_frame(2000ns, {.enabled = {5}, .paused = {}});
    CHECK(port.paused() == Priorities{3, 4});
    CHECK(port.next_deadline() == 5120ns);
    port.advance(5120ns);
    CHECK(port.paused() == Priorities{4});
    CHECK(port.next_deadline() == 6120ns);
}

TEST_CASE("a held pause is refreshed before it runs out, and XON ends that") {
    PauseSender port(PauseTiming({.quanta = 1000}, 100_Gbps));
    port.xoff(3);
    CHECK(port.take_frame(0ns) == PauseFrame{.enabled = {3}, .paused = {3}});
    CHECK_FALSE(port.has_frame());
    CHECK(port.next_deadline() == 2560ns);
    port.advance(2560ns);
    CHECK(port.take_frame(2560ns).paused == Priorities{3});
    port.xon(3);
    CHECK(port.take_frame(3000ns) == PauseFrame{.enabled = {3}, .paused = {}});
    CHECK(port.next_deadline() == never);
}
