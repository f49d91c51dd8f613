#include <rocelab/buffer/watchdog.hpp>

#include "support.hpp"

namespace {

/// A letter for each poll: `S` stalled, `p` a pause at its very end, `x` pauses that the action
/// hides,
/// `.` quiet. Returns `#` for each poll after which there is a storm.
std::string storms(const PfcWatchdog::Params& params, std::string polls) {
    const PfcWatchdog watchdog(params);
    PfcWatchdog::State queue;
    for (char& poll : polls) {
        watchdog.on_poll(queue, {.backlog = poll == 'S' || poll == 'p',
                                 .paused = poll != '.',
                                 .sent = poll != 'S' && poll != 'p',
                                 .xoff_received = poll != '.',
                                 .time_paused = poll == 'S' ? 100ms : 1ms});
        poll = queue.storm ? '#' : '-';
    }
    return polls;
}

}

TEST_CASE("the watchdog needs its detection time of stalled polls in a row") {
    const PfcWatchdog::Params params{
        .detection_time = 300_ms, .restoration_time = 200_ms, .poll_interval = 100_ms};
    CHECK(storms(params, "SS.SSS...") == "-----##--");
    CHECK_REFUSED(PfcWatchdog({.poll_interval = 1_s}), "poll_interval is 1s");
}

TEST_CASE("the watchdog neither fires on one late pause nor flaps in an endless storm") {
    for (const auto detector : {PfcWatchdog::Detector::spectrum, PfcWatchdog::Detector::broadcom}) {
        const PfcWatchdog::Params params{PfcWatchdog::Action::drop, 100_ms, 200_ms, 100_ms,
                                         detector};
        CHECK(storms(params, ".p.p.") == "-----");
        CHECK(storms(params, "pSxxx.xx..") == "-########-");
    }
}

TEST_CASE("an alert ends at the first clean poll") {
    CHECK(storms({PfcWatchdog::Action::alert, 100_ms, 900_ms, 100_ms}, "SSSx") == "###-");
}
