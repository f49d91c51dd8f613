#pragma once

#include <algorithm>
#include <cmath>
#include <rocelab/core/detail/bisect.hpp>
#include <rocelab/link/detail/burst_chain.hpp>
#include <vector>

// From errors before FEC to frame loss. Miscorrection and descrambler multiplication are left out.
namespace rocelab::inline v1 {

struct CodewordErrors {
    std::vector<double> histogram;  ///< the share of codewords with 0 to t wrong symbols
    double uncorrectable = 0;       ///< the codeword error ratio
    double post_fec_ber = 0;
};

namespace detail {

inline CodewordErrors independent_errors(const FecCode& code, double ber) {
    CodewordErrors result{
        .histogram = std::vector<double>(static_cast<std::size_t>(code.correctable()) + 1)};
    result.histogram[0] = 1;
    if (ber == 0) return result;
    const double log_right = code.symbol_bits * std::log1p(-ber);
    const double wrong = -std::expm1(log_right);
    const double log_odds = std::log(wrong) - log_right;
    // The tail is summed itself: one minus the rest would be lost to rounding below 1e-16.
    double log_term = code.n * log_right;
    for (int count = 0; count <= code.n; ++count) {
        const double term = std::exp(log_term);
        if (count <= code.correctable()) {
            result.histogram[static_cast<std::size_t>(count)] = term;
        } else {
            result.uncorrectable += term;
            result.post_fec_ber += ber / wrong * count / code.n * term;
            if (count > code.n * wrong && term <= 1e-18 * result.uncorrectable) break;
        }
        log_term += std::log((code.n - count) / (count + 1.0)) + log_odds;
    }
    return result;
}

inline CodewordErrors burst_errors(const FecCode& code, const BitErrors& errors) {
    const auto counts = BurstChain::counts(code, errors);
    CodewordErrors result{
        {}, counts.back().probability, counts.back().wrong_bits / (code.n * code.symbol_bits)};
    for (std::size_t count = 0; count + 1 < counts.size(); ++count)
        result.histogram.push_back(counts[count].probability);
    return result;
}

/// `frame_loss_ratio`, for a caller that already has the codeword error ratio.
inline double frame_loss_given(const FecCode& code, const BitErrors& errors, Bytes frame,
                               double uncorrectable) {
    require_within("frame", frame, 1_B, 65535_B);
    if (!code.enabled()) return -std::expm1(-Bits(frame).value() * errors.hazard());
    return -std::expm1(code.codewords_touched(frame) * std::log1p(-uncorrectable));
}

}

/// Without FEC there are no codewords, and only `post_fec_ber` is set.
inline CodewordErrors codeword_errors(const FecCode& code, const BitErrors& errors) {
    code.check();
    errors.check();
    if (!code.enabled())
        return {{}, 0, errors.ber * (errors.precoding ? 2 * (1 - errors.burst.value_or(0)) : 1)};
    CodewordErrors result = errors.burst ? detail::burst_errors(code, errors)
                                         : detail::independent_errors(code, errors.ber);
    result.uncorrectable = std::min(result.uncorrectable, 1.0);
    return result;
}

/// `frame` includes the FCS. With FEC, a frame is lost with any codeword of the blocks that it or
/// its 20 B gap touch; the codewords of a block are taken to fail independently.
inline double frame_loss_ratio(const FecCode& code, const BitErrors& errors, Bytes frame) {
    const double uncorrectable = codeword_errors(code, errors).uncorrectable;
    return detail::frame_loss_given(code, errors, frame, uncorrectable);
}

/// The highest BER that keeps the frame loss ratio to `target`. `errors` supplies the bursts.
inline double ber_for_frame_loss(const FecCode& code, BitErrors errors, Bytes frame,
                                 double target) {
    detail::require_within("the loss target", target, 1e-200, 1);
    const auto ber_at = [&](double exponent) {
        return std::min(std::exp(exponent), errors.highest_ber());
    };
    const auto meets = [&](double exponent) {
        errors.ber = ber_at(exponent);
        return frame_loss_ratio(code, errors, frame) <= target;
    };
    return ber_at(detail::last_that(meets, -600, 0));
}

}
