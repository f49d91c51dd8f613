#pragma once

#include <rocelab/fluid/detail/network/caveats.hpp>
#include <rocelab/fluid/detail/network/report.hpp>
#include <rocelab/scenario/detail/solver.hpp>

namespace rocelab::inline v1::fluid::detail {

/// Takes the engine's steps, and samples each.
template <class Models, RateController Controller>
class FluidSolver final : public rocelab::detail::Solver {
public:
    FluidSolver(std::shared_ptr<const Scenario> scenario, std::uint64_t seed, const Models& models,
                const Controller& controller)
        : Solver(std::move(scenario), seed),
          models_(models),
          controller_name_(rocelab::detail::controller_name(controller)),
          routing_(plan(), models.balancer()),
          routes_(routing_.route_all(plan())),
          engine_(plan(), routes_, models, controller),
          sampler_(plan(), std::chrono::microseconds(1)) {
        refuse_unmodelled(plan(), plan().used());
    }

    [[nodiscard]] std::unique_ptr<Solver> clone() const override {
        return std::make_unique<FluidSolver>(*this);
    }

    bool work(Picoseconds due) override {
        for (std::int64_t budget = 1 << 16; budget > 0; budget -= 1 + engine_.flows_running()) {
            const Picoseconds end = quiet_until();
            if (end == never || end > due) return false;
            if (step_to(end)) return true;
        }
        return true;
    }

    [[nodiscard]] Picoseconds clock() const override { return engine_.last_step().end; }

    [[nodiscard]] Picoseconds quiet_until() const override {
        if (all_ended() || clock() == stop()) return never;
        const Picoseconds end = engine_.next_end();
        return end == never ? never : std::min(end, stop());
    }

    void change_link(Picoseconds now, const PortEnd& end, const LinkSpec& link) override {
        PortInfo info = rocelab::detail::port_info(plan(), end);
        info.link = link;
        PhyLoss errors = models_.errors(info);
        catch_up(now);
        engine_.change_link(plan(), end, link.speed, std::move(errors));
    }

    void change_ecn(Picoseconds now, const EcnConfig& ecn) override {
        catch_up(now);
        engine_.disturb().mark_by(plan(), models_, ecn);
    }

    void change_control(Picoseconds now, const NicConfig& nic) override {
        const auto controller = rocelab::detail::controller_like<Controller>(models_, nic);
        catch_up(now);
        engine_.change_control(nic, controller);
    }

    Result finish(Picoseconds now) override {
        if (now != never && !all_ended()) catch_up(now);
        if (all_ended() && sampler_.due() != never) sampler_.sample(probe(), true);
        Result result;
        result.warnings = rocelab::detail::warnings_of(plan(), routes_);
        for (std::string& caveat : caveats(plan(), engine_.fabric(), engine_.pressure()))
            result.warnings.push_back(std::move(caveat));
        if (const auto flow = engine_.doubtful_flow()) {
            result.warnings.push_back(
                fmt::format("flow {} may run out of retries, which the fluid solver does not "
                            "model; use the packet solver",
                            *flow));
        }
        result.summary.solver = "fluid";
        result.summary.controller = controller_name_;
        engine_.report(plan(), result);
        report_unfinished(engine_, std::min(now, stop()), result);
        report_queues(engine_.fabric(), engine_.pressure(), result);
        report_codewords(plan(), engine_.fabric(), clock(), result);
        engine_.pressure().pauses().report(plan(), result);
        sampler_.report(result);
        conclude(clock(), result);
        result.summary.status = result.summary.flows_completed == result.summary.flows
                                    ? Status::completed
                                    : why_unfinished(now);
        return result;
    }

private:
    void route(const Flow& flow) override {
        refuse_unmodelled(plan(), {flow.service.priority});
        routing_.route(plan(), flow, routes_);
    }

    void take_on(std::uint32_t flow) override {
        engine_.add(plan(), routes_);
        sampler_.follow_if_room(plan(), flow);
    }

    [[nodiscard]] std::int64_t flows_ended() const override { return engine_.flows_delivered(); }
    [[nodiscard]] double bytes_delivered() const override {
        return engine_.bytes_delivered(clock());
    }
    [[nodiscard]] Probe<Engine<Controller>> probe() const { return {&plan(), &engine_}; }

    /// Returns whether it found an ending.
    bool step_to(Picoseconds end) {
        engine_.step(plan(), routes_, end);
        while (sampler_.due() <= end) sampler_.sample(probe(), false);
        if (!listening) return false;
        const std::size_t known = endings.size();
        engine_.for_each_delivered([&](std::uint32_t flow, Picoseconds done) {
            if (done <= stop()) endings.push({done, flow, true});
        });
        return endings.size() > known;
    }

    /// Cuts the step under way short at `now`.
    void catch_up(Picoseconds now) {
        while (work(now)) {
        }
        if (std::min(now, stop()) > clock()) step_to(std::min(now, stop()));
    }

    [[nodiscard]] Status why_unfinished(Picoseconds now) const {
        if (!all_ended() && engine_.next_end() == never)
            return engine_.pressure().has_storm(clock()) ? Status::pause_storm : Status::deadlock;
        return now >= stop() ? Status::stop_time : Status::running;
    }

    Models models_;
    std::string controller_name_;
    rocelab::detail::Routing<decltype(std::declval<const Models&>().balancer())> routing_;
    Routes routes_;
    Engine<Controller> engine_;
    rocelab::detail::Sampler sampler_;
};

template <class Models>
std::unique_ptr<rocelab::detail::Solver> make_solver(
    const std::shared_ptr<const Scenario>& scenario, std::uint64_t seed, const Models& models) {
    static_assert(
        requires(PortInfo port, NodeId node, SharedBuffer::Params buffer) {
            { models.marker(port, Red::Params{}) } -> std::same_as<Red>;
            { models.scheduler(port, Ets::Params{}) } -> std::same_as<Ets>;
            { models.errors(port) } -> std::same_as<PhyLoss>;
            {
                models.buffer(node, buffer, std::span<const SharedBuffer::Port>{})
            } -> std::same_as<SharedBuffer>;
        },
        "the fluid solver takes your own controller and balancer, but only the built-in marker, "
        "scheduler, buffer and errors");
    return rocelab::detail::with_controller(
        models, scenario->nic,
        [&]<class Controller>(
            const Controller& controller) -> std::unique_ptr<rocelab::detail::Solver> {
            if constexpr (rocelab::detail::HearsAcks<Controller>) {
                rocelab::detail::fail(
                    "{} reacts to single ACKs, which the fluid solver does not have; use the "
                    "packet solver",
                    rocelab::detail::controller_name(controller));
            } else {
                return std::make_unique<FluidSolver<Models, Controller>>(scenario, seed, models,
                                                                         controller);
            }
        });
}

}
