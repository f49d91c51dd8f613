#pragma once

#include <rocelab/core/detail/compiled.hpp>
#include <rocelab/fluid/detail/network/caveats.hpp>
#include <rocelab/fluid/detail/network/doubt_warnings.hpp>
#include <rocelab/fluid/detail/network/refusals.hpp>
#include <rocelab/fluid/detail/network/report.hpp>
#include <rocelab/run/detail/solver.hpp>
#include <typeinfo>

namespace rocelab::inline v1::fluid::detail {

/// Takes the workloads' events, the engine's steps and the outages in time order, and samples them.
class FluidSolver final : public rocelab::detail::Solver {
public:
    FluidSolver(const std::shared_ptr<const Scenario>& scenario, std::uint64_t seed,
                FluidModels models)
        : Solver(scenario, seed, rocelab::detail::Grain::batches),
          models_(std::move(models)),
          routing_(fabric(), models_.balancer),
          routes_(routing_.route_all(fabric(), flows())),
          engine_(plan(), routes_, outages(), models_),
          dispatcher_(world()),
          sampler_(fabric(), plan().traffic(), plan().sampling(), plan().stop(),
                   std::chrono::microseconds(1)) {
        refuse_settings(plan());
        refuse_storms(plan(), fabric().classes().used());
    }

    [[nodiscard]] std::unique_ptr<Solver> clone() const override {
        return std::make_unique<FluidSolver>(*this);
    }

    bool work(Picoseconds due) override {
        for (const std::int64_t limit = work_done_ + (1 << 16); work_done_ < limit;) {
            const Picoseconds next = quiet_until();
            if (next == never || next > due) return false;
            if (outages().due() <= engine_.last_step().end) {
                take_outages();
                work_done_ += 1 + engine_.flows_running();
            } else if (const Picoseconds end = step_end(); dispatcher_.next() < end) {
                work_done_ +=
                    take_events(due < end ? due + Picoseconds(1) : end, limit - work_done_);
            } else {
                step_to(end);
                work_done_ += 1 + engine_.flows_running();
            }
            if (take_endings()) return true;
        }
        return true;
    }

    /// See `Nics::has_long_steps`.
    void take_long_steps() { engine_.take_long_steps(); }
    /// In events, and steps of one QP.
    [[nodiscard]] std::int64_t work_done() const { return work_done_; }
    [[nodiscard]] Picoseconds longest_held() const { return engine_.longest_held(); }
    [[nodiscard]] bool has_low_threshold() const { return engine_.pressure().has_low_threshold(); }
    /// Whether `finish` has warned of something that fluid leaves out.
    [[nodiscard]] bool has_doubts() const { return has_doubts_; }

    [[nodiscard]] Picoseconds clock() const override {
        return std::max(engine_.last_step().end, dispatcher_.now());
    }

    [[nodiscard]] Picoseconds quiet_until() const override {
        if (all_ended() || is_partitioned() || clock() == stop() || is_stuck()) return never;
        return std::min(step_end(), dispatcher_.next());
    }

    void change_link(Picoseconds now, const PortEnd& end, const LinkSpec& link) override {
        rocelab::detail::require(
            !fabric().balances_packets(),
            "the fluid solver cannot change a link under switch.balancing; use the packet solver");
        PortInfo info = rocelab::detail::port_info(fabric(), end);
        info.link = link;
        PhyLoss errors = models_.errors(info);
        prepare_change(now);
        engine_.change_link(plan(), end, link.speed, std::move(errors));
    }

    void change_ecn(Picoseconds now, const EcnConfig& ecn) override {
        prepare_change(now);
        engine_.disturb().mark_by(fabric(), models_, ecn);
    }

    void change_control(Picoseconds now, std::span<const NicConfig> nics) override {
        const auto controller = models_.controller(nics.front());
        const AnyController& fresh = *controller;
        const AnyController& running = engine_.nics().controller();
        rocelab::detail::require(typeid(fresh) == typeid(running),
                                 "a run cannot change to another rate machine");
        prepare_change(now);
        engine_.change_control(nics, models_);
    }

    Result finish(Picoseconds now) override {
        if (now != never && !all_ended()) catch_up(now);
        if (all_ended() && sampler_.due() != never) sampler_.sample(probe(), true);
        // A flow that has ended here may yet be waiting for its last ACK.
        const bool stuck = is_stuck() && !all_ended();
        dispatcher_.hand_over_all(world());
        Result result;
        result.warnings = rocelab::detail::warnings_of(plan(), routes_);
        result.summary.solver = "fluid";
        result.summary.controller = engine_.nics().controller().name;
        engine_.report(plan(), result);
        report_unfinished(engine_, std::min(now, stop()), result);
        report_queues(engine_.fabric(), engine_.pressure(), result);
        share_out(*engine_.fabric().trunks, result.ports);
        report_codewords(plan(), engine_.fabric(), clock(), result);
        engine_.pressure().pauses().report(fabric(), result);
        sampler_.report(result);
        conclude(clock(), routes_, result);
        result.summary.status =
            status_of(result, {.is_at_rest = stuck,
                               .is_past_stop = now >= stop(),
                               .has_deadlock = false,
                               .has_storm = engine_.pressure().has_storm(clock())});
        const std::size_t shared = result.warnings.size();
        Caveats(plan(), engine_, result).add_all();
        DoubtWarnings(fabric(), engine_.table().doubts(), result).add_all();
        has_doubts_ = result.warnings.size() > shared;
        return result;
    }

private:
    void route(const Flow& flow) override {
        refuse_storms(plan(), {flow.service.priority});
        routing_.route(fabric(), flow, routes_);
    }

    void take_on(std::uint32_t flow) override {
        engine_.add(plan(), routes_);
        sampler_.follow_if_room(flow);
    }

    void take_on_messages(Picoseconds now, std::uint32_t flow, Bytes size,
                          std::int64_t count) override {
        dispatcher_.expect_post(world(), now, flow, size, count);
    }

    /// Returns whether there are any new notices.
    bool take_endings() {
        for (const Notice& ending : engine_.endings) {
            if (ending.status != FlowStatus::completed ||
                plan().traffic().use_of(ending.flow) != QpUse::workload)
                workloads().on_ended(ending.time, ending.flow, ending.status);
        }
        engine_.endings.clear();
        return take_notices();
    }

    [[nodiscard]] std::int64_t flows_ended() const override { return engine_.flows_ended(); }
    [[nodiscard]] double bytes_delivered() const override {
        return probe().bytes_delivered(clock());
    }
    [[nodiscard]] Probe probe() const { return {&plan(), &engine_, &dispatcher_}; }
    Dispatcher::World world() { return {plan(), routes_, workloads(), engine_}; }

    /// New routes may yet free flows that PFC holds.
    [[nodiscard]] bool is_stuck() const {
        return dispatcher_.next() == never && engine_.next_end() == never &&
               (outages().due() == never || engine_.flows_running() == 0);
    }

    [[nodiscard]] Picoseconds step_end() const {
        return std::min({engine_.next_end(), outages().due(), stop(),
                         engine_.is_at_rest() ? never : dispatcher_.latest_step_end()});
    }

    std::int64_t take_events(Picoseconds end, std::int64_t budget) {
        // With no steps to wait for, samples are taken between the events.
        if (engine_.is_at_rest()) {
            while (sampler_.due() < dispatcher_.next()) sampler_.sample(probe(), false);
            if (sampler_.due() < end) end = sampler_.due() + Picoseconds(1);
        }
        return dispatcher_.run(world(), end, budget);
    }

    void step_to(Picoseconds end) {
        engine_.step(plan(), routes_, end);
        while (sampler_.due() <= end) sampler_.sample(probe(), false);
        dispatcher_.follow_step(world());
    }

    void take_outages() {
        const std::function<bool(std::uint32_t)> live = [&](std::uint32_t flow) {
            const FlowStatus status = engine_.table().rows()[flow].status;
            return status != FlowStatus::completed && status != FlowStatus::retries_exhausted;
        };
        if (!advance_outages(live).reroute) return;
        dispatcher_.hand_over_all(world());
        engine_.follow_routes(
            plan(), routes_,
            routing_.reroute(fabric(), flows(), outages().avoided(), routes_, routed(live)));
    }

    /// Cuts the step under way short at `now`.
    void catch_up(Picoseconds now) {
        while (work(now)) {
        }
        const Picoseconds end = std::min(now, stop());
        if (end > engine_.last_step().end && !is_partitioned()) step_to(end);
        take_endings();
    }

    void prepare_change(Picoseconds now) {
        catch_up(now);
        dispatcher_.hand_over_all(world());
    }

    FluidModels models_;
    rocelab::detail::Routing routing_;
    Routes routes_;
    Engine engine_;
    Dispatcher dispatcher_;
    rocelab::detail::Sampler sampler_;
    std::int64_t work_done_ = 0;
    bool has_doubts_ = false;
};

// NOLINTNEXTLINE(misc-definitions-in-headers): inline, or included by the compiled library alone
ROCELAB_DETAIL_INLINE std::unique_ptr<rocelab::detail::Solver> assemble(
    const std::shared_ptr<const Scenario>& scenario, std::uint64_t seed, FluidModels models) {
    return std::make_unique<FluidSolver>(scenario, seed, std::move(models));
}

}
