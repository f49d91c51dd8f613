#pragma once

#include <cmath>
#include <optional>
#include <rocelab/core/error.hpp>

namespace rocelab::inline v1 {

/// The errors that a link makes before FEC.
struct BitErrors {
    double ber = 0;  ///< before precoding
    /// Left out, bits err independently. Otherwise PAM4 symbols follow a two-state Markov chain, as
    /// behind a decision-feedback equaliser, and this is the chance that an error follows an error.
    std::optional<double> burst{};
    bool precoding = false;  ///< 1/(1+D): a burst leaves two errors, at its entry and its exit

    void check() const {
        detail::require_within("ber", ber, 0, 0.5);
        detail::require(burst || !precoding,
                        "precoding acts on bursts, so it needs a burst probability");
        if (!burst) return;
        detail::require_within("burst", *burst, 0, 0.999);
        detail::require(ber <= highest_ber(), "ber is {}, but bursts of {} allow at most {:.4}",
                        ber, *burst, highest_ber());
    }

    [[nodiscard]] double highest_ber() const { return burst ? 1 / (4 - 2 * *burst) : 0.5; }

    /// The chance that a burst starts after a good symbol. A wrong symbol has one wrong bit of two.
    [[nodiscard]] double onset() const {
        return std::min(2 * ber * (1 - burst.value_or(0)) / (1 - 2 * ber), 1.0);
    }

    /// Minus the log of the chance that a run of good bits goes on for one more.
    [[nodiscard]] double hazard() const {
        return burst ? -std::log1p(-onset()) / 2 : -std::log1p(-ber);
    }
};

}
