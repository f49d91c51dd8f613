#pragma once

#include <cstdint>
#include <rocelab/packet/detail/engine/arrival_sorter.hpp>
#include <rocelab/packet/detail/engine/calendar.hpp>
#include <rocelab/packet/detail/engine/latencies.hpp>
#include <rocelab/packet/detail/engine/next_hops.hpp>
#include <rocelab/packet/detail/engine/prefetcher.hpp>
#include <rocelab/packet/detail/engine/traces.hpp>
#include <rocelab/packet/detail/engine/windows.hpp>
#include <rocelab/result/result.hpp>
#include <rocelab/routing/detail/routes.hpp>
#include <rocelab/run/detail/model_making.hpp>
#include <rocelab/run/detail/workloads.hpp>
#include <vector>

namespace rocelab::inline v1::packet::detail {

using rocelab::detail::port_info;
using rocelab::detail::Routes;
using rocelab::detail::whole;
using rocelab::detail::Workloads;

/// What all shards share.
struct Commons {
    Routes routes;
    NextHops next_hops;
    Traces traces;
};

/// A job's timer for a host that may be in another shard.
struct Signal {
    NodeId host;
    Picoseconds time;
    std::uint32_t tag;
};

/// What the nodes of one shard share. Nodes are handed it, and keep no pointer to it.
struct alignas(64) Network {
    Calendar calendar;
    ArrivalSorter sorter;
    std::uint32_t shard = 0;
    bool far_from_cache = false;  ///< whether nodes leave the cache between their visits
    Commons* commons = nullptr;   ///< set anew whenever the engine advances, as is the next
    Workloads* workloads = nullptr;

    Prefetcher prefetcher{};
    std::vector<NodeId> visits{};  ///< in this window
    PacketList due{};              ///< of a window that is taken in parts
    std::int64_t work = 0;
    std::vector<std::uint32_t> spent_traces{};
    std::vector<Signal> signals{};  ///< handed on when the window ends

    bool logs_pauses = true;
    std::vector<PauseEvent> pause_log{};
    std::vector<WatchdogEvent> watchdog_log{};
    std::vector<TelemetryHop> telemetry{};
    Latencies latencies{};
    std::int64_t storm_changes =
        0;  ///< storms begun and ended, which may set a stalled fabric moving
    std::int64_t pause_events = 0;
    std::int64_t paused_ports = 0;
    std::int64_t flows_ended = 0;
    std::int64_t bytes_delivered = 0;
    std::int64_t marked_packets = 0;
    std::int64_t cnps = 0;

    [[nodiscard]] const std::uint32_t* steps() const { return commons->routes.steps.data(); }
    [[nodiscard]] Trace& trace_of(Packet packet) const { return commons->traces[packet.handle()]; }

    [[nodiscard]] Stamps& stamps_of(Packet packet) const {
        return commons->traces.stamps(packet.handle());
    }

    /// All at once, so that their misses of the cache overlap.
    void prefetch_traces(std::span<const Packet> packets) const {
        for (const Packet packet : packets) {
            if (packet.traced()) prefetch_line(&trace_of(packet));
        }
    }

    /// Call for each packet that ends, however it does.
    void discard(Packet packet) {
        if (packet.traced()) [[unlikely]]
            spend(packet.handle());
    }

    [[gnu::noinline]] void spend(std::uint32_t trace) { spent_traces.push_back(trace); }
};

}
