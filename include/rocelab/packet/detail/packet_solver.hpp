#pragma once

#include <algorithm>
#include <rocelab/core/detail/compiled.hpp>
#include <rocelab/packet/detail/deadlock_finder.hpp>
#include <rocelab/packet/detail/engine/engine.hpp>
#include <rocelab/packet/detail/report.hpp>
#include <rocelab/packet/detail/stall_detector.hpp>
#include <rocelab/run/detail/solver.hpp>

namespace rocelab::inline v1::packet::detail {

/// Drives the engine, and stops it for the sampler and the checks that end a run.
class PacketSolver final : public rocelab::detail::Solver {
public:
    PacketSolver(const std::shared_ptr<const Scenario>& scenario, const RunOptions& options,
                 const NodeMakers& makers, std::optional<Picoseconds> window)
        : Solver(scenario, options.seed, rocelab::detail::Grain::chunks),
          routing_(fabric(), makers.balancer),
          engine_(plan(), routing_.route_all(fabric(), flows()),
                  make_windows(fabric(), window ? *window : cheapest_window(fabric())), makers,
                  workloads(), options.threads),
          sampler_(fabric(), plan().traffic(), plan().sampling(), plan().stop(),
                   engine_.shards().calendar().window()),
          detector_(fabric(), plan().traffic().first_start()) {
        cover_next_hops();
    }

    [[nodiscard]] std::unique_ptr<Solver> clone() const override {
        return std::make_unique<PacketSolver>(*this);
    }

    bool work(Picoseconds due) override {
        // What happens at the stop time itself still counts.
        const Picoseconds last = stop() + Picoseconds(1);
        // Each return costs a visit to half of the nodes, so a larger fabric goes on for longer.
        std::int64_t budget =
            std::clamp<std::int64_t>(32 * std::ssize(fabric().ports().all()), 1 << 18, 1 << 22);

        while (engine_.now() < last && !is_partitioned()) {
            if (due == never && (at_rest_ || (is_listened_to() && all_ended()))) return false;
            const Picoseconds cut =
                std::min({last, sampler_.due(), detector_.due(), outages().due()});
            budget = engine_.advance(cut, due, budget, workloads());
            if (engine_.now() == sampler_.due())
                sampler_.sample(Probe{&engine_}, !is_listened_to() && all_ended());
            if (engine_.now() == detector_.due() || engine_.now() == last) {
                deadlocked_ =
                    finder_.inspect(fabric(), engine_, engine_.now() - detector_.settling_time());
                if (engine_.now() < last) at_rest_ = detector_.stalled(engine_, all_ended());
            }
            if (engine_.now() == outages().due() && engine_.now() < last) {
                follow_outages();
                budget = 0;
            }
            if (take_notices() || budget <= 0) return true;
            if (engine_.now() < cut) return false;
        }
        return false;
    }

    [[nodiscard]] Picoseconds clock() const override { return std::min(engine_.clock(), stop()); }

    [[nodiscard]] Picoseconds quiet_until() const override {
        if (at_rest_ || all_ended() || is_partitioned() || engine_.now() > stop()) return never;
        return std::min(engine_.quiet_until(), outages().due());
    }

    void change_link(Picoseconds now, const PortEnd& end, const LinkSpec& link) override {
        PortInfo info = port_info(fabric(), end);
        info.link = link;
        catch_up(now);
        engine_.nodes().with(end.node).change_link(fabric(), engine_.now(), info);
        detector_.allow_for(fabric(), end, link.speed);
        at_rest_ = false;
    }

    void change_ecn(Picoseconds now, const EcnConfig& ecn) override {
        catch_up(now);
        engine_.nodes().switches->change_ecn(fabric(), ecn);
    }

    void change_control(Picoseconds now, std::span<const NicConfig> nics) override {
        catch_up(now);
        hosts().change_control(engine_.now(), nics);
        engine_.nodes().switches->change_control(engine_.now(), nics);
    }

    Result finish(Picoseconds now) override {
        if (now != never) catch_up(now);
        // Replies may still be on their way.
        while (all_ended() && work(never)) {
        }
        Result result;
        result.warnings = rocelab::detail::warnings_of(plan(), engine_.routes());
        result.summary.solver = "packet";
        result.summary.controller = hosts().controller_name();
        const Picoseconds end = report_flows(plan(), engine_, result);
        report_ports(fabric(), engine_, end, result);
        report_logs(engine_.shards(), result);
        sampler_.report(result);
        finder_.report(fabric(), result);
        conclude(engine_.now(), engine_.routes(), result);
        result.summary.status = status_of(result, {.is_at_rest = at_rest_,
                                                   .is_past_stop = engine_.now() > stop(),
                                                   .has_deadlock = deadlocked_,
                                                   .has_storm = hosts().has_stuck_receiver()});
        return result;
    }

private:
    Hosts& hosts() { return *engine_.nodes().hosts; }

    void cover_next_hops() {
        engine_.commons().next_hops.cover(fabric(), flows(), routing_.router(),
                                          routing_.intact_router());
    }

    void route(const Flow& flow) override {
        routing_.route(fabric(), flow, engine_.commons().routes);
    }

    void take_on(std::uint32_t flow) override {
        hosts().add(plan(), engine_.routes());
        cover_next_hops();
        engine_.wake(flows()[flow].src, to_picoseconds(flows()[flow].start));
        sampler_.follow_if_room(flow);
        at_rest_ = false;
    }

    void take_on_messages(Picoseconds now, std::uint32_t flow, Bytes size,
                          std::int64_t count) override {
        if (hosts().post(now, flow, size, count)) engine_.revive_flow();
        engine_.wake(flows()[flow].src, now);
        at_rest_ = false;
    }

    [[nodiscard]] std::int64_t flows_ended() const override {
        return engine_.shards().total(&Network::flows_ended);
    }
    [[nodiscard]] double bytes_delivered() const override {
        return static_cast<double>(engine_.shards().total(&Network::bytes_delivered));
    }

    void follow_outages() {
        const auto live = [&](std::uint32_t flow) { return !hosts().has_ended(flow); };
        const auto update = advance_outages(live);
        for (const PortEnd& end : update.ports)
            engine_.nodes().with(end.node).set_down(end, outages().is_down(end));
        if (!update.reroute) return;
        for (const std::uint32_t flow : routing_.reroute(fabric(), flows(), outages().avoided(),
                                                         engine_.commons().routes, routed(live))) {
            hosts().reroute(plan(), engine_.routes(), engine_.now(), flow);
            engine_.wake(flows()[flow].src, hosts().next_event(flows()[flow].src));
        }
        engine_.commons().next_hops.reroute(fabric(), flows(), outages().avoided(),
                                            routing_.router(), routing_.intact_router());
    }

    /// Brings every node to `now`, which changes nothing.
    void catch_up(Picoseconds now) {
        while (work(now)) {
        }
        if (now <= stop() && !is_partitioned())
            engine_.advance(now, now, std::numeric_limits<std::int64_t>::max(), workloads());
    }

    rocelab::detail::Routing routing_;
    Engine engine_;
    rocelab::detail::Sampler sampler_;
    StallDetector detector_;
    DeadlockFinder finder_;
    bool deadlocked_ = false;
    bool at_rest_ = false;
};

// NOLINTNEXTLINE(misc-definitions-in-headers): inline, or included by the compiled library alone
ROCELAB_DETAIL_INLINE std::unique_ptr<rocelab::detail::Solver> assemble(
    const std::shared_ptr<const Scenario>& scenario, const RunOptions& options,
    const NodeMakers& makers, std::optional<Picoseconds> window) {
    rocelab::detail::require_within("threads", options.threads, 1, limits::threads);
    return std::make_unique<PacketSolver>(scenario, options, makers, window);
}

}
