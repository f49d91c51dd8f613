#include "allocations.hpp"

#include <cstdlib>
#include <new>

namespace {

thread_local std::size_t allocation_count = 0;

}

std::size_t allocations() { return allocation_count; }

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define ROCELAB_CLANG_ASAN
#endif
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(ROCELAB_CLANG_ASAN)

// ASan keeps its own operators, which catch more, and reports each allocation here.
extern "C" void __sanitizer_malloc_hook(const volatile void* /*block*/, std::size_t /*size*/) {
    ++allocation_count;
}

#else

// Not inlined, or GCC takes `free` for a mismatch with `new`.
[[gnu::noinline]] void* operator new(std::size_t size) {
    ++allocation_count;
    if (void* block = std::malloc(size == 0 ? 1 : size)) return block;
    throw std::bad_alloc();
}
[[gnu::noinline]] void* operator new(std::size_t size, std::align_val_t alignment) {
    ++allocation_count;
    const auto step = static_cast<std::size_t>(alignment);
    if (void* block = std::aligned_alloc(step, (size / step + 1) * step)) return block;
    throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
    operator delete(block);
}
void operator delete(void* block, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
    operator delete(block);
}

#endif
