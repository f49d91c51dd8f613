#pragma once

#include <rocelab/c/base.h>

#include <rocelab/core/error.hpp>
#include <string_view>

namespace rocelab::inline v1::c {

/// Calls `call(body)`. Keeps the message of an exception for `rocelab_last_error`.
rocelab_status status_of(void (*call)(const void*), const void* body) noexcept;

/// The body of every C function that can fail runs in this.
template <class Body>
rocelab_status guarded(const Body& body) noexcept {
    return status_of([](const void* own) { (*static_cast<const Body*>(own))(); }, &body);
}

/// What an argument points to. Take results' places first, so that a refused call changes nothing.
template <class T>
T& given(T* pointer, const char* name) {
    if (pointer == nullptr) detail::fail("{} is NULL", name);
    return *pointer;
}

inline std::string_view text_or_empty(const char* text) { return text == nullptr ? "" : text; }

inline std::string_view bytes_at(const void* bytes, std::size_t size, const char* name) {
    return {&given(static_cast<const char*>(bytes), name), size};
}

/// A copy for the caller to pass to `rocelab_free`. A zero follows it, so it serves as text too.
char* handed_over(std::string_view bytes);

}
