#include <climits>
#include <cstdint>
#include <cstdlib>

#include "calls.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

namespace {

/// The ports of a large fabric lie on more small pages than the processor has translations for.
/// This grows the heap by a gigabyte of addresses, and asks that they get huge pages once they are
/// used. It changes `malloc` for the whole process, so it is only for the `rocelab` command.
void prefer_huge_pages() {
#if defined(__GLIBC__) && defined(MADV_HUGEPAGE)
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
        rlimit limit{};
        if (getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY) return;
    }
    constexpr int largest_in_heap = 32 << 20;
    constexpr int usual_pad = 128 << 10;
    // NOLINTBEGIN(concurrency-mt-unsafe, *-no-malloc, *-owning-memory): there is one thread yet
    if (mallopt(M_MMAP_THRESHOLD, largest_in_heap) == 0) return;
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    mallopt(M_TOP_PAD, 1 << 30);
    auto* first = static_cast<char*>(sbrk(0));
    void* volatile block = std::malloc(largest_in_heap / 2);
    std::free(block);
    mallopt(M_TOP_PAD, usual_pad);
    // NOLINTEND(concurrency-mt-unsafe, *-no-malloc, *-owning-memory)
    first -= reinterpret_cast<std::uintptr_t>(first) % static_cast<std::uintptr_t>(getpagesize());
    const std::ptrdiff_t grown = static_cast<char*>(sbrk(0)) - first;
    if (grown > 0) madvise(first, static_cast<std::size_t>(grown), MADV_HUGEPAGE);
#endif
}

}

void bind_huge_pages(py::module_& module) {
    define(module, "prefer_huge_pages", &prefer_huge_pages);
}
