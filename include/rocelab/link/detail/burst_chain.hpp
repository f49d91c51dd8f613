#pragma once

#include <algorithm>
#include <array>
#include <rocelab/link/bit_errors.hpp>
#include <rocelab/link/fec_code.hpp>
#include <vector>

namespace rocelab::inline v1::detail {

/// The exact distribution of wrong symbols in a codeword under Markov bursts. It only adds and
/// multiplies probabilities, so it stays accurate however far into the tail.
class BurstChain {
public:
    /// A probability, and the expected wrong bits on the paths that it sums.
    struct Weight {
        double probability = 0;
        double wrong_bits = 0;

        void add_product(Weight a, Weight b) {
            probability += a.probability * b.probability;
            wrong_bits += a.wrong_bits * b.probability + a.probability * b.wrong_bits;
        }
    };

    /// By the count of wrong symbols; the last is for more than can be corrected.
    static std::vector<Weight> counts(const FecCode& code, const BitErrors& errors) {
        require(code.symbol_bits % 2 == 0,
                "bursts need symbols of whole PAM4 pairs, not of {} bits", code.symbol_bits);
        const Step step = symbol_step(code, errors);
        const auto last = static_cast<std::size_t>(code.correctable()) + 1;
        std::vector<ByState> now(last + 1);
        now[0] = {{{1 - 2 * errors.ber, 0}, {2 * errors.ber, 0}}};
        std::vector<ByState> next(now.size());
        for (int symbol = 0; symbol < code.n; ++symbol) {
            std::ranges::fill(next, ByState{});
            for (std::size_t count = 0; count <= last; ++count) {
                add_product(next[count], now[count], step[0]);
                add_product(next[std::min(count + 1, last)], now[count], step[1]);
            }
            now.swap(next);
        }
        std::vector<Weight> totals;
        totals.reserve(now.size());
        for (const auto& [good, bad] : now)
            totals.push_back(
                {good.probability + bad.probability, good.wrong_bits + bad.wrong_bits});
        return totals;
    }

private:
    using ByState = std::array<Weight, 2>;  // the last PAM4 symbol was good, or bad
    using Matrix = std::array<ByState, 2>;  // from one state to the next
    using Step = std::array<Matrix, 2>;     // that leaves the RS symbol right, or makes it wrong

    static void add_product(ByState& sum, const ByState& from, const Matrix& move) {
        for (std::size_t to = 0; to < 2; ++to) {
            sum[to].add_product(from[0], move[0][to]);
            sum[to].add_product(from[1], move[1][to]);
        }
    }

    static Step followed_by(const Step& first, const Step& second) {
        Step both{};
        for (std::size_t from = 0; from < 2; ++from) {
            add_product(both[0][from], first[0][from], second[0]);
            add_product(both[1][from], first[0][from], second[1]);
            add_product(both[1][from], first[1][from], second[0]);
            add_product(both[1][from], first[1][from], second[1]);
        }
        return both;
    }

    /// One RS symbol of this codeword, and then one of each that is interleaved with it.
    static Step symbol_step(const FecCode& code, const BitErrors& errors) {
        const std::array<double, 2> to_bad{errors.onset(), errors.burst.value_or(0)};
        Step own{};
        Step other{};
        for (std::size_t from = 0; from < 2; ++from) {
            for (std::size_t to = 0; to < 2; ++to) {
                const double probability = to == 1 ? to_bad[from] : 1 - to_bad[from];
                const std::size_t wrong = errors.precoding ? from ^ to : to;
                own[wrong][from][to] = {probability, static_cast<double>(wrong) * probability};
                other[0][from][to] = {probability, 0};
            }
        }
        const int pairs = code.symbol_bits / 2;
        Step step = own;
        for (int pair = 1; pair < pairs * code.interleave; ++pair)
            step = followed_by(step, pair < pairs ? own : other);
        return step;
    }
};

}
