#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace rocelab::inline v1::detail {

/// Which slots of a ring are in use. A summary bit for each word makes empty stretches cheap.
class SlotBitmap {
public:
    /// `slots` is a power of two, and at least 4096.
    explicit SlotBitmap(std::size_t slots) : words_(slots / 64), summary_(slots / 4096) {}

    void set(std::size_t slot) noexcept {
        words_[slot / 64] |= bit(slot);
        summary_[slot / 4096] |= bit(slot / 64);
    }

    void clear(std::size_t slot) noexcept { keep(slot, ~bit(slot)); }

    /// Of the word that `slot` is in, clears all but `bits`.
    void keep(std::size_t slot, std::uint64_t bits) noexcept {
        words_[slot / 64] &= bits;
        if (words_[slot / 64] == 0) summary_[slot / 4096] &= ~bit(slot / 64);
    }

    /// The slots in use from `slot` to the end of its word, with `slot` as bit 0.
    [[nodiscard]] std::uint64_t word_from(std::size_t slot) const noexcept {
        return words_[slot / 64] >> (slot % 64);
    }

    /// How far round the ring from `slot` the first one in use is; -1 if none is.
    [[nodiscard]] std::int64_t distance_from(std::size_t slot) const noexcept {
        if (const std::uint64_t near = word_from(slot); near != 0) return std::countr_zero(near);
        std::size_t word = slot / 64 + 1;
        for (std::size_t step = 0; step <= summary_.size(); ++step) {
            word &= words_.size() - 1;
            if (const std::uint64_t used = summary_[word / 64] >> (word % 64); used != 0) {
                word += lowest(used);
                const std::size_t found = 64 * word + lowest(words_[word]);
                return static_cast<std::int64_t>((found - slot) & (64 * words_.size() - 1));
            }
            word = (word | 63) + 1;
        }
        return -1;
    }

private:
    static std::uint64_t bit(std::size_t index) noexcept {
        return std::uint64_t{1} << (index % 64);
    }
    static std::size_t lowest(std::uint64_t bits) noexcept {
        return static_cast<std::size_t>(std::countr_zero(bits));
    }

    std::vector<std::uint64_t> words_;
    std::vector<std::uint64_t> summary_;
};

}
