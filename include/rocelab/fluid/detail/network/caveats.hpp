#pragma once

#include <algorithm>
#include <array>
#include <rocelab/buffer/budget.hpp>
#include <rocelab/fluid/detail/network/engine.hpp>
#include <rocelab/fluid/detail/network/warner.hpp>
#include <string>
#include <vector>

namespace rocelab::inline v1::fluid::detail {

/// The first switch with less headroom than a pause needs, if any.
inline std::optional<NodeId> short_of_headroom(const Plan& plan) {
    const auto is_given = [](const SwitchConfig& kind) {
        return kind.buffer.headroom || kind.buffer.shared_headroom ||
               !kind.buffer.headroom_table.empty();
    };
    if (std::ranges::none_of(plan.fabric().devices().switches, is_given)) return {};
    for (NodeId node = 0; node < plan.fabric().topology().nodes(); ++node) {
        if (!plan.fabric().topology().is_switch(node) || plan.fabric().ports().of(node).empty())
            continue;
        const FabricPlan::Buffer buffer = plan.fabric().buffer(node);
        const BufferBudget spent = budget(buffer.params, buffer.ports);
        for (const PortEnd& end : plan.fabric().ports().of(node)) {
            const bool too_little = buffer.ports[end.port].headroom <
                                    plan.fabric().of(end).headroom_model.delay_value();
            if (!plan.fabric().of(end).pfc.empty() &&
                (too_little || spent.headroom < spent.headroom_wanted))
                return node;
        }
    }
    return {};
}

/// A switch with four slices whose queues grew long in both halves of its ports, if any.
inline std::optional<NodeId> busy_on_both_sides(const FabricPlan& plan, const Fabric& fabric,
                                                const BackPressure& pressure) {
    int slices = 1;
    for (const SwitchConfig& kind : plan.devices().switches)
        slices = std::max(slices, kind.buffer.slices);
    if (rocelab::detail::egress_sides(slices) == 1 || pressure.least_room() > 0) return {};
    std::vector<std::array<double, 2>> peaks(plan.topology().nodes());
    for (const Queue& queue : std::span(fabric.queues).subspan(1)) {
        const PortEnd& end = plan.ports().all()[queue.port];
        const std::size_t ports = plan.ports().of(end.node).size();
        peaks[end.node][end.port < rocelab::detail::first_egress_side(slices, ports) ? 0 : 1] +=
            queue.peak;
    }
    for (NodeId node = 0; node < peaks.size(); ++node) {
        if (!plan.topology().is_switch(node) || plan.ports().of(node).empty() ||
            plan.switch_at(node).buffer.slices != slices)
            continue;
        const double threshold = pressure.buffer(node).pause_threshold(0, plan.usual_priority(), 0);
        if (std::ranges::min(peaks[node]) > threshold / 10) return node;
    }
    return {};
}

/// Words what a run has met that the fluid solver leaves out.
class Caveats : Warner {
public:
    Caveats(const Plan& plan, const Engine& engine, Result& result)
        : Warner(result), plan_(&plan), fabric_(&plan.fabric()), engine_(&engine) {}

    void add_all() {
        if (plan_->telemetry().enabled())
            add("the fluid solver has no packets for telemetry to follow; use the packet solver");
        if (fabric_->nic().rate_bits || fabric_->nic().max_lag)
            add("the fluid solver leaves out nic.rate_bits and nic.max_lag");
        if (engine_->nics().have_windows && fabric_->nic().ack_every > 4)
            add("the fluid solver only estimates how long a window waits for an ACK that answers "
                "many packets, and may be a fifth too fast; use the packet solver");
        // Whole frames may reach a threshold that fluid only comes near.
        if (engine_->pressure().pauses().events() > 0 ||
            engine_->pressure().least_room() < 4 * fabric_->largest_frame().value())
            add_those_of_pauses();
        add_those_of_queues();
        add_that_of_batches();
    }

private:
    [[nodiscard]] std::string name(std::uint32_t port) const {
        return fabric_->name(fabric_->ports().all()[port]);
    }

    /// Rate control reacts to the bursts of single chunks, which a batch has smoothed out.
    void add_that_of_batches() {
        for (std::size_t flow = 0; flow < result().flows.size(); ++flow) {
            const auto* qp = plan_->traffic().jobs().qp_of(flow);
            const FlowResult& row = result().flows[flow];
            if (qp == nullptr || qp->window == 0 ||
                static_cast<double>(row.cnps) * qp->window < static_cast<double>(row.bytes) / 10)
                continue;
            if (plan_->traffic().jobs().calls[qp->call].parallelism) {
                if (add_that_of_streams(static_cast<std::size_t>(row.job))) return;
                continue;
            }
            add("the collectives have too many chunks for the fluid solver to follow each, and "
                "under rate cuts such as those of flow {} its time may then be off by half; use "
                "the "
                "packet solver, or fewer iterations",
                flow);
            return;
        }
    }

    /// Returns whether the fabric costs a model or a trace enough for the error to show.
    bool add_that_of_streams(std::size_t index) {
        const JobResult& job = result().jobs[index];
        if (!job.fabric_loss || 20 * *job.fabric_loss < job.iteration_mean) return false;
        add("job {} has too many chunks for the fluid solver to follow each, and meets rate cuts, "
            "so the time that it loses to the fabric may be off by half; the packet solver has no "
            "such error",
            index);
        return true;
    }

    void add_those_of_pauses() {
        if (fabric_->has_watchdog()) add("the fluid solver leaves out the PFC watchdog");
        if (fabric_->balances_packets() && fabric_->switches().buffer.slices > 1)
            add("the fluid solver puts all of a switch's sprayed links in one slice of its buffer, "
                "and so pauses too early; use the packet solver");
        if (const auto node = short_of_headroom(*plan_))
            add("{} may run out of headroom, but the fluid solver drops nothing",
                fabric_->topology().name(*node));
        if (const auto node =
                busy_on_both_sides(*fabric_, engine_->fabric(), engine_->pressure())) {
            add("{} has queues in all four slices of its buffer, but the fluid solver uses two, "
                "and so pauses too early; use the packet solver",
                fabric_->topology().name(*node));
        }
        const BackPressure::Cramped cramped = engine_->pressure().cramped();
        const auto port =
            matters(cramped.seconds * 1_s) ? cramped.port : engine_->pressure().overshooting();
        if (port) {
            add("{} is paused at less than its link holds in flight; the fluid solver misses how "
                "far queues then swing, and the throughput that this costs",
                name(*port));
        }
    }

    /// What the links that were paused had in flight towards a queue's switch.
    [[nodiscard]] double overshoot(const Queue& queue) const {
        double total = 0;
        for (const PortEnd& end : fabric_->ports().of(fabric_->ports().all()[queue.port].node)) {
            const PortSettings& far = fabric_->of(fabric_->ports().far_end(end));
            if (result().ports[fabric_->ports().index(end.peer, end.peer_port)].pause_events > 0)
                total += Bytes(far.speed * (far.latency + far.pause_latency)).value();
        }
        return total;
    }

    void add_those_of_queues() {
        const Fabric& fabric = engine_->fabric();
        const auto note_first = [&](std::string_view what, auto holds) {
            for (const Queue& queue : std::span(fabric.queues).subspan(1)) {
                if (fabric.ports[queue.port].rank == 0 || !holds(queue)) continue;
                add("a queue of {} {}; use the packet solver", name(queue.port), what);
                return;
            }
        };
        note_first("would overflow, or comes close, but the fluid solver drops nothing",
                   [&](const Queue& queue) {
                       const SharedBuffer& buffer =
                           engine_->pressure().buffer(fabric_->ports().all()[queue.port].node);
                       // Whole frames collide, and come in bursts, where fluid does not.
                       const double peak = 1.5 * queue.peak + 4 * queue.frame;
                       return queue.may_drop && peak > buffer.drop_threshold(queue.peak);
                   });
        if (const auto port = engine_->pressure().ignored()) {
            add("{} ignores its switch's pauses, but the fluid solver drops nothing",
                fabric_->topology().name(fabric_->ports().all()[*port].node));
        }
        // A packet may wait in several queues, and its ACK too.
        const double patience =
            (fabric_->nic().timeout.value() - engine_->table().doubts().longest_rtt) / 2;
        note_first("outlasts nic.timeout, or comes close, but the fluid solver does not time out",
                   [&](const Queue& queue) {
                       return queue.peak > 0 &&
                              queue.peak + overshoot(queue) >
                                  patience * fabric.ports[queue.port].link_capacity();
                   });
        const double reorder_wait = fabric_->nic().reorder_wait.value_or(0_s).value();
        note_first(
            "outlasts nic.reorder_wait, but the fluid solver resends no packet that is only late",
            [&](const Queue& queue) {
                const Port& port = fabric.ports[queue.port];
                return port.links > 1 && queue.peak > reorder_wait * port.link_capacity();
            });
    }

    const Plan* plan_;
    const FabricPlan* fabric_;
    const Engine* engine_;
};

}
