#pragma once

#include <cstdint>
#include <rocelab/packet/detail/arrival_sorter.hpp>
#include <rocelab/packet/detail/calendar.hpp>
#include <rocelab/packet/detail/windows.hpp>
#include <rocelab/scenario/detail/routes.hpp>
#include <rocelab/scenario/models.hpp>
#include <rocelab/scenario/result.hpp>
#include <vector>

namespace rocelab::inline v1::packet::detail {

using rocelab::detail::port_info;
using rocelab::detail::whole;

/// What all nodes share. Nodes are handed it, and keep no pointer to it.
struct Network {
    Calendar calendar;
    ArrivalSorter sorter;
    rocelab::detail::Routes routes;
    std::vector<PauseEvent> pause_log{};
    std::vector<WatchdogEvent> watchdog_log{};
    std::int64_t upsets = 0;  ///< storms begun and ended, which may set a stalled fabric moving
    std::int64_t pause_events = 0;
    std::int64_t paused_ports = 0;
};

/// The types that a set of `Models` makes.
template <class Models>
struct Roles {
    using Marker = decltype(std::declval<const Models&>().marker(PortInfo{}, Red::Params{}));
    using Scheduler = decltype(std::declval<const Models&>().scheduler(PortInfo{}, Ets::Params{}));
    using Buffer = decltype(std::declval<const Models&>().buffer(
        NodeId{}, SharedBuffer::Params{}, std::span<const SharedBuffer::Port>{}));
    using Errors = decltype(std::declval<const Models&>().errors(PortInfo{}));

    static_assert(rocelab::Marker<Marker>, "Models::marker must return a rocelab::Marker");
    static_assert(rocelab::Scheduler<Scheduler>,
                  "Models::scheduler must return a rocelab::Scheduler");
    static_assert(BufferPolicy<Buffer>, "Models::buffer must return a rocelab::BufferPolicy");
    static_assert(LinkErrors<Errors>, "Models::errors must return a rocelab::LinkErrors");
};

}
