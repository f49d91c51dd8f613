#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <rocelab/core/detail/prefetch.hpp>
#include <span>

namespace rocelab::inline v1::packet::detail {

/// Cache lines that the next nodes will need, loaded a few at a time while this one runs. A
/// processor takes only some twenty misses at once, and stalls on a longer burst of prefetches.
class Prefetcher {
public:
    /// The address need not be valid.
    void add(const void* address) { add_if(true, address); }
    void add_if(bool is_wanted, const void* address) {
        lines_[size_] = address;
        size_ = std::min(size_ + (is_wanted ? 1 : 0), capacity);
    }

    /// Only the start of a long one, whose rest the processor sees coming.
    template <class T>
    void add_all(std::span<T> items) {
        const std::span<const std::byte> bytes = std::as_bytes(items);
        const std::size_t size = std::min(bytes.size(), most_of_span);
        if (size == 0) return;
        for (std::size_t at = 0; at < size; at += 64) add(&bytes[at]);
        add(&bytes[size - 1]);  // it need not start on a line
    }

    /// Starts the next few. Past the end it repeats old ones, which costs less than a count would.
    void step() {
        if (next_ >= size_) return;
        for (const void* address : std::span(lines_).subspan(next_).first<stride>())
            rocelab::detail::prefetch_line(address);
        next_ += stride;
    }

    void finish() {
        while (next_ < size_) step();
        next_ = size_ = 0;
    }

private:
    static constexpr std::uint32_t capacity = 2048;
    static constexpr std::size_t most_of_span = 2048;
    static constexpr std::uint32_t stride = 4;

    std::uint32_t next_ = 0;
    std::uint32_t size_ = 0;
    std::array<const void*, capacity + stride> lines_{};
};

}
