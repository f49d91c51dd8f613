#pragma once

#include <rocelab/c/controller.h>

#include <cstddef>
#include <exception>
#include <new>
#include <rocelab/cc/detail/controller_role.hpp>
#include <string>

// Fills the C table's hooks from a `RateController`. Like all that `cc/plugin.hpp` includes, it
// needs only the standard library.
namespace rocelab::inline v1::detail {

static_assert(sizeof(HopTelemetry) == sizeof(rocelab_controller_hop) &&
              offsetof(HopTelemetry, speed) == offsetof(rocelab_controller_hop, speed_bps));

/// Call while an exception is being handled.
[[gnu::noinline]] inline const char* current_message() {
    static thread_local std::string message;
    try {
        throw;
    } catch (const std::exception& error) {
        message = error.what();
    } catch (...) {
        message = "it threw something that is no std::exception";
    }
    return message.c_str();
}

/// No exception may cross the table.
const char* message_of(auto action) {
    try {
        action();
        return nullptr;
    } catch (...) {
        return current_message();
    }
}

template <class T>
consteval bool wants_cnps() {
    if constexpr (requires { T::hears_cnps; }) {
        return T::hears_cnps;
    } else {
        return true;
    }
}

template <RateController T>
class Hooks {
public:
    /// Its `self` is a `T`. It has no name and no parameters yet.
    static constexpr rocelab_controller table() {
        rocelab_controller table{};
        table.version = ROCELAB_CONTROLLER_VERSION;
        table.state_bytes = sizeof(State);
        table.start = &start;
        table.rate = &rate;
        table.next_deadline = &next_deadline;
        if constexpr (wants_cnps<T>()) table.on_cnp = &on_cnp;
        if constexpr (HearsAcks<T>) table.on_ack = &on_ack;
        if constexpr (CountsBytes<T>) table.on_sent = &on_sent;
        if constexpr (GivesWindow<T>) table.max_unacked_bytes = &max_unacked_bytes;
        return table;
    }

private:
    using State = T::State;

    static_assert(check_controller<T>());
    static_assert(sizeof(State) <= ROCELAB_CONTROLLER_MAX_STATE && alignof(State) <= 8,
                  "a controller's State may take at most 512 bytes, aligned to at most 8");

    static const T& own(const void* self) { return *static_cast<const T*>(self); }
    static State& of(void* state) { return *std::launder(static_cast<State*>(state)); }

    static const char* start(const void* self, void* state, const rocelab_controller_qp* qp) {
        return message_of([&] {
            ::new (state) State(start_controller(
                own(self), {qp->flow, qp->src, qp->dst, qp->priority, qp->mtu_bytes, qp->line_bps,
                            Picoseconds(qp->base_rtt_ps), qp->dst_line_bps}));
        });
    }

    static const char* rate(const void* self, void* state, std::int64_t now, std::int64_t* bps) {
        return message_of([&] { *bps = own(self).rate(of(state), Picoseconds(now)); });
    }

    static const char* next_deadline(const void* self, const void* state, std::int64_t* time) {
        return message_of([&] {
            *time = own(self).next_deadline(of(const_cast<void*>(state))).count();
        });
    }

    static const char* on_cnp(const void* self, void* state, std::int64_t now) {
        return message_of([&] { own(self).on_cnp(of(state), Picoseconds(now)); });
    }

    static const char* on_ack(const void* self, void* state, std::int64_t now,
                              const rocelab_controller_ack* ack) {
        return message_of([&] {
            // NOLINTNEXTLINE(misc-const-correctness): a hook may take it by reference
            Acknowledgement told{
                ack->acknowledged,
                ack->sent,
                ack->marked,
                Picoseconds(ack->rtt_ps),
                Picoseconds(ack->base_rtt_ps),
                {reinterpret_cast<const HopTelemetry*>(ack->hops), ack->hop_count}};
            own(self).on_ack(of(state), Picoseconds(now), told);
        });
    }

    static const char* on_sent(const void* self, void* state, std::int64_t now,
                               std::int64_t bytes) {
        return message_of([&] { own(self).on_sent(of(state), Picoseconds(now), bytes); });
    }

    static const char* max_unacked_bytes(const void* self, void* state, std::int64_t now,
                                         std::int64_t* bytes) {
        return message_of([&] {
            *bytes =
                static_cast<std::int64_t>(own(self).max_unacked_bytes(of(state), Picoseconds(now)));
        });
    }
};

}
