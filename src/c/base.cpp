#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <new>
#include <rocelab/version.hpp>

#include "guard.hpp"

namespace rocelab::inline v1::c {
namespace {

// Of a fixed size, since memory may be what has run out.
thread_local std::array<char, 2048> last_error{};

rocelab_status failure(rocelab_status status, std::string_view message) noexcept {
    *std::copy_n(message.begin(), std::min(message.size(), last_error.size() - 1),
                 last_error.begin()) = '\0';
    return status;
}

}

rocelab_status status_of(void (*call)(const void*), const void* body) noexcept {
    try {
        call(body);
        return ROCELAB_OK;
    } catch (const InputError& error) {
        return failure(ROCELAB_BAD_INPUT, error.what());
    } catch (const std::bad_alloc&) {
        return failure(ROCELAB_NO_MEMORY, "there is not enough memory");
    } catch (const std::exception& error) {
        return failure(ROCELAB_FAILED, error.what());
    } catch (...) {
        return failure(ROCELAB_FAILED, "something that is not a std::exception was thrown");
    }
}

char* handed_over(std::string_view bytes) {
    auto* copy = static_cast<char*>(std::malloc(bytes.size() + 1));
    if (copy == nullptr) throw std::bad_alloc();
    *std::ranges::copy(bytes, copy).out = '\0';
    return copy;
}

}

const char* rocelab_last_error() { return rocelab::c::last_error.data(); }

int32_t rocelab_interface_version() { return ROCELAB_INTERFACE_VERSION; }

// NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it views a literal
const char* rocelab_version() { return std::string_view(rocelab::version).data(); }

void rocelab_free(void* bytes) { std::free(bytes); }
