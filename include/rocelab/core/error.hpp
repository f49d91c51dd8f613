#pragma once

#include <rocelab/core/detail/fmt.hpp>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace rocelab::inline v1 {

/// A parameter, scenario or file that cannot be used. The message names the place and the value.
class InputError : public std::invalid_argument {
public:
    using std::invalid_argument::invalid_argument;
};

namespace detail {

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
    throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

template <class... Args>
void require(bool holds, fmt::format_string<Args...> message, Args&&... args) {
    if (!holds) fail(message, std::forward<Args>(args)...);
}

/// Written so that NaN fails too.
template <class T>
void require_within(std::string_view name, const T& value, const std::type_identity_t<T>& low,
                    const std::type_identity_t<T>& high) {
    require(value >= low && value <= high, "{} is {}, but must be from {} to {}", name, value, low,
            high);
}

/// Runs `action`, and puts `place` in front of any complaint.
template <class Action>
decltype(auto) at_place(std::string_view place, Action&& action) {
    try {
        return std::forward<Action>(action)();
    } catch (const InputError& error) {
        fail("{}: {}", place, error.what());
    }
}

}
}
