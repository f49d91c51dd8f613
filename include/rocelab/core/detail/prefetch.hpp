#pragma once

#include <cstddef>
#include <span>

namespace rocelab::inline v1::detail {

/// Starts loading a cache line. The address need not be valid.
inline void prefetch_line([[maybe_unused]] const void* address) {
#ifdef __GNUC__
    __builtin_prefetch(address);
    // Without a side effect, GCC drops calls to a function that only prefetches.
    asm volatile("");
#endif
}

template <class T>
void prefetch_lines(std::span<T> items) {
    const std::span<const std::byte> bytes = std::as_bytes(items);
    for (std::size_t at = 0; at < bytes.size(); at += 64) prefetch_line(&bytes[at]);
}

}
