#include <rocelab/packet/detail/switch/tournament.hpp>

#include "support.hpp"

TEST_CASE("a switch's next departure is the earliest, at the lowest port, however long it runs") {
    for (const std::uint32_t ports : {1U, 5U, 300U}) {
        packet::detail::Tournament departures(ports);
        std::vector<Picoseconds> times(ports, never);
        Random random(ports);
        // The span that a key can hold is passed many times over, with departures pending.
        const Picoseconds stride((std::int64_t{1} << 62) / 4000);
        Picoseconds now{};
        for (int step = 0; step < 2000; ++step) {
            const auto port = static_cast<std::uint32_t>(random.below(ports));
            const auto ahead = static_cast<std::int64_t>(random.below(4));
            departures.set(port, times[port] = ahead == 3 ? never : now + ahead * stride);
            const auto first = std::ranges::min_element(times);
            CHECK(departures.has_time(port) == (ahead != 3));
            CHECK(departures.first().time == *first);
            if (*first == never) continue;
            CHECK(departures.first().id == first - times.begin());
            if (random.below(2) == 0) continue;
            now = std::exchange(*first, never);
            departures.set(departures.first().id, never);
        }
    }
}
