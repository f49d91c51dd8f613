#pragma once

#include <algorithm>

namespace rocelab::inline v1::fluid::detail {

/// What random loss costs a go-back-N flow on average.
struct GoBackN {
    double data_loss = 0;  ///< over the whole path
    double ack_loss = 0;

    /// Losses for each packet that gets through.
    [[nodiscard]] double losses() const { return data_loss / (1 - data_loss); }
    /// The chance that nothing tells the sender of a loss: the NAK, or the packet sent again, is
    /// lost too. It is also the chance that the last packet or its ACK is.
    [[nodiscard]] double unnoticed() const { return data_loss + ack_loss; }

    /// Packets sent for each one that counts. A loss wastes all that are in flight.
    [[nodiscard]] double sends(double in_flight) const {
        return 1 + losses() * std::max(in_flight, 1.0);
    }

    /// The share of the time that is not spent waiting `stall` seconds for a timeout.
    [[nodiscard]] double duty(double seconds_per_useful_packet, double stall) const {
        return 1 / (1 + losses() * unnoticed() * stall / seconds_per_useful_packet);
    }
};

}
