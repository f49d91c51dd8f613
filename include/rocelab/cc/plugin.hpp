#pragma once

#include <cmath>
#include <memory>
#include <rocelab/cc/detail/controller_table.hpp>
#include <string>
#include <vector>

// Makes a shared library of a controller. It needs only the standard library.
namespace rocelab::inline v1 {

/// What a controller's `parameters(ParameterList&)` names its members to. That function is called
/// once to read their defaults, and again to set them for each run. It may therefore end by working
/// out what follows from them, or by throwing if they do not go together.
///
/// A value must lie from `low` to `high`, if those are given, and `tune` searches that range. Each
/// name must be a string literal.
class ParameterList {
public:
    /// It sets the members from `values`, unless that is null.
    explicit ParameterList(const double* values = nullptr) : values_(values) {}

    void number(const char* name, double& member, double low = 0, double high = 0) {
        member = add({name, ROCELAB_PARAMETER_NUMBER, member, low, high});
    }
    void flag(const char* name, bool& member) {
        member = add({name, ROCELAB_PARAMETER_FLAG, member ? 1.0 : 0.0, 0, 0}) != 0;
    }
    void count(const char* name, int& member, int low = 0, int high = 0) {
        member = static_cast<int>(whole(name, ROCELAB_PARAMETER_COUNT, member, low, high));
    }
    void rate(const char* name, BitsPerSecond& member, BitsPerSecond low = 0,
              BitsPerSecond high = 0) {
        member = whole(name, ROCELAB_PARAMETER_RATE, member, low, high);
    }
    void size(const char* name, std::int64_t& bytes, std::int64_t low = 0, std::int64_t high = 0) {
        bytes = whole(name, ROCELAB_PARAMETER_SIZE, bytes, low, high);
    }
    void time(const char* name, Picoseconds& member, Picoseconds low = {}, Picoseconds high = {}) {
        member = Picoseconds(
            whole(name, ROCELAB_PARAMETER_TIME, member.count(), low.count(), high.count(), 1e12));
    }

    [[nodiscard]] std::span<const rocelab_controller_parameter> rows() const { return rows_; }

private:
    double add(const rocelab_controller_parameter& row) {
        rows_.push_back(row);
        return values_ == nullptr ? row.value : values_[rows_.size() - 1];
    }

    std::int64_t whole(const char* name, std::int32_t kind, std::int64_t value, std::int64_t low,
                       std::int64_t high, double per_unit = 1) {
        const auto in_units = [&](std::int64_t each) {
            return static_cast<double>(each) / per_unit;
        };
        const double given = add({name, kind, in_units(value), in_units(low), in_units(high)});
        return values_ == nullptr ? value : std::llrint(given * per_unit);
    }

    const double* values_;
    std::vector<rocelab_controller_parameter> rows_;
};

namespace detail {

template <class T>
void list_parameters(T& controller, ParameterList& list) {
    if constexpr (requires { controller.parameters(list); }) {
        controller.parameters(list);
    } else {
        // NOLINTNEXTLINE(readability-simplify-boolean-expr): the terms are inside the macro
        static_assert(!ROCELAB_DETAIL_NAMES(T, parameters),
                      "this controller's parameters would never be called: it must be public, and "
                      "take (rocelab::ParameterList&)");
    }
}

/// `Make` is local to one library, so that no two libraries share the statics here.
template <class Make>
const char* export_controller(Make make, const rocelab_controller** exported) {
    using T = decltype(make());
    static_assert(RateController<T>, "ROCELAB_CONTROLLER takes a rocelab::RateController");
    return message_of([&] {
        static const std::string name = controller_name(make());
        static const ParameterList defaults = [&] {
            T controller = make();
            ParameterList list;
            list_parameters(controller, list);
            return list;
        }();
        static const rocelab_controller table = [] {
            rocelab_controller filled = Hooks<T>::table();
            filled.name = name.c_str();
            filled.parameters = defaults.rows().data();
            filled.parameter_count = defaults.rows().size();
            filled.create = [](const double* values, void** self) {
                return message_of([&] {
                    auto controller = std::make_unique<T>(Make{}());
                    ParameterList list(values);
                    list_parameters(*controller, list);
                    *self = controller.release();
                });
            };
            filled.destroy = [](void* self) { delete static_cast<T*>(self); };
            return filled;
        }();
        *exported = &table;
    });
}

}
}

/// Write this once, outside any namespace, with a controller that has its defaults:
/// `ROCELAB_CONTROLLER(Swift{})`. Receivers send it CNPs unless it has a
/// `static constexpr bool hears_cnps = false`.
#define ROCELAB_CONTROLLER(...)                                                         \
    const char* rocelab_get_controller(const rocelab_controller** table) {              \
        return ::rocelab::detail::export_controller([] { return __VA_ARGS__; }, table); \
    }
