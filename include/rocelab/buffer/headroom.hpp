#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <rocelab/core/clock.hpp>
#include <rocelab/link/wire_format.hpp>

namespace rocelab::inline v1 {

/// The longest that a port may take to obey a pause frame, by IEEE 802.3 clause 31B.3.7. A speed
/// between the table's rows takes the quanta of the next faster one; above 400G the time of 400G
/// holds, which is the cautious reading for 800G.
inline Time pause_response(Rate speed) {
    struct Row {
        Rate speed;
        double quanta;
    };
    constexpr auto table = std::to_array<Row>({{100_Mbps, 1},
                                               {1_Gbps, 2},
                                               {10_Gbps, 67},
                                               {25_Gbps, 80},
                                               {40_Gbps, 118},
                                               {50_Gbps, 147},
                                               {100_Gbps, 394},
                                               {200_Gbps, 453},
                                               {400_Gbps, 905}});
    for (const Row& row : table) {
        if (speed <= row.speed) return row.quanta * 512_bit / speed;
    }
    return table.back().quanta * 512_bit / table.back().speed;
}

namespace detail {

/// The most buffer that a byte of link time can fill, over all frame sizes in the range.
inline double worst_cell_occupancy(Bytes cell, Bytes smallest, Bytes largest, Bytes gap) {
    const auto occupancy = [&](Bytes frame) {
        return std::ceil(frame.value() / cell.value()) * cell.value() / (frame + gap).value();
    };
    // Occupancy jumps one byte past each cell boundary, and those peaks are monotonic.
    const Bytes first_peak = std::ceil(smallest.value() / cell.value()) * cell + 1_B;
    const Bytes last_peak = std::floor((largest - 1_B).value() / cell.value()) * cell + 1_B;
    if (first_peak > largest) return occupancy(smallest);
    return std::max({occupancy(smallest), occupancy(first_peak), occupancy(last_peak)});
}

/// Room for the frame that crosses the threshold, and for all that can arrive until the pause takes
/// hold: a frame ahead of the pause frame, `loop` (flight both ways and reaction), and a last
/// frame.
inline Bytes worst_case_headroom(Rate speed, Time loop, Bytes frame, Bytes cell,
                                 const WireFormat& wire) {
    const Bytes in_flight = 2.0 * (frame + wire.gap) + wire.pause + wire.gap + Bytes(speed * loop);
    const Bytes smallest = std::min(wire.ack, wire.data_frame(1_B, false));
    const Bytes needed = frame + worst_cell_occupancy(cell, smallest, frame, wire.gap) * in_flight;
    return (std::ceil(needed.value() / cell.value()) + 1) * cell;
}

}
}
