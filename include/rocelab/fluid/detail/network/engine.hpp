#pragma once

#include <algorithm>
#include <functional>
#include <queue>
#include <rocelab/fluid/detail/network/back_pressure.hpp>
#include <rocelab/fluid/detail/network/forwarding.hpp>
#include <rocelab/fluid/detail/network/port_counts.hpp>
#include <rocelab/fluid/detail/network/queue_pair.hpp>
#include <vector>

namespace rocelab::inline v1::fluid::detail {

using rocelab::detail::Routes;

/// The whole state of a fabric of fluid, and the step that moves it on.
///
/// After a jump, a step is about as long as a sender takes to hear of what it has caused. While
/// nothing jumps, steps are as long as straight lines hold. No flow completes within the step that
/// delivers its last byte, so a caller can act on that in time.
template <RateController Controller>
class Engine {
public:
    using Qp = QueuePair<Controller>;

    template <class ModelSet>
    Engine(const Plan& plan, const Routes& routes, const ModelSet& models, Controller controller)
        : nics_{std::move(controller), {}, plan.scenario().nic, plan.scenario().wire},
          fabric_(plan, models),
          pressure_(plan, models, fabric_),
          counts_(fabric_) {
        if (const auto params = nics_.config.notification()) nics_.notifier.emplace(*params);
        rows_.reserve(plan.flows().size());
        while (rows_.size() < plan.flows().size()) add(plan, routes);
    }

    /// Takes on the plan's next flow.
    void add(const Plan& plan, const Routes& routes) {
        const auto flow = static_cast<std::uint32_t>(rows_.size());
        rows_.push_back(rocelab::detail::flow_row(plan, flow, routes.flows[flow].ideal_fct));
        qp_of_.push_back(none);
        starts_.emplace(rows_.back().start, flow);
        earliest_ends_.emplace(
            rows_.back().start + std::max(rows_.back().ideal_fct, Picoseconds(1)), flow);
    }

    [[nodiscard]] const Step& last_step() const { return step_; }
    [[nodiscard]] const Fabric& fabric() const { return fabric_; }
    [[nodiscard]] const BackPressure& pressure() const { return pressure_; }
    /// Those of flows that are running lack their counts.
    [[nodiscard]] const std::vector<FlowResult>& rows() const { return rows_; }
    [[nodiscard]] const Qp* qp_of(std::uint32_t flow) const {
        return qp_of_[flow] == none ? nullptr : &qps_[qp_of_[flow]];
    }
    [[nodiscard]] std::int64_t flows_delivered() const { return flows_delivered_; }
    /// One that completed here, but whose packets might have run out of retries.
    [[nodiscard]] std::optional<std::uint32_t> doubtful_flow() const { return doubtful_flow_; }
    [[nodiscard]] std::int64_t flows_running() const { return std::ssize(running_); }

    [[nodiscard]] double bytes_delivered(Picoseconds time) const {
        double total = retired_bytes_;
        for (const std::uint32_t qp : running_) {
            total += qps_[qp].share_delivered(step_.share_after(time)) *
                     static_cast<double>(rows_[qps_[qp].flow()].bytes);
        }
        return total;
    }

    /// `never` if nothing will move again.
    [[nodiscard]] Picoseconds next_end() const {
        const Picoseconds now = step_.end;
        const Picoseconds start = starts_.empty() ? never : starts_.top().first;
        const Picoseconds change = pressure_.next_change(now);
        const Picoseconds change_or_end =
            std::min(change, earliest_ends_.empty() ? never : earliest_ends_.top().first);
        if (is_at_rest())
            return std::min(start > now ? start : now + std::chrono::microseconds(1),
                            change_or_end);
        const Picoseconds far = now + to_picoseconds(std::min(step_.horizon, 1e5) * 1_s);
        return std::min(std::max(std::min(far, start), now + shortest_step_), change_or_end);
    }

    /// `end` is after the last step's, and no later than `next_end`.
    void step(const Plan& plan, const Routes& routes, Picoseconds end) {
        const Picoseconds now = step_.end;
        retire();
        start_flows(plan, routes, end);
        // What may throw comes before anything moves.
        Step next = Step::between(now, end);
        for (const std::uint32_t qp : running_) qps_[qp].prepare(nics_, fabric_, next);
        step_ = next;

        pressure_.press(fabric_, step_, is_at_rest());
        Forwarding forwarding(fabric_, step_, nics_.notifier.has_value());
        for (const std::uint32_t qp : running_) qps_[qp].offer(nics_, fabric_, step_);
        forwarding.share_nics(nics_.config.share_by_qp);
        for (const std::uint32_t qp : running_) qps_[qp].send(nics_, fabric_, step_);
        forwarding.carry();
        deliver();
        pressure_.settle(plan, fabric_, step_);
        const bool storms_change = pressure_.next_change(now) == end;
        if (out_of_order_ > 0 || storms_change) step_.upset();
        stalled_for_ = is_stalled() && !storms_change ? stalled_for_ + 1 : 0;
        while (!earliest_ends_.empty() &&
               rows_[earliest_ends_.top().second].status != FlowStatus::not_started)
            earliest_ends_.pop();
        ShortStep after_jump;
        for (const std::uint32_t qp : running_) qps_[qp].weigh_in(after_jump, end);
        shortest_step_ = after_jump.after(step_);
    }

    /// Calls `visit(flow, completion)` for the flows whose last byte came in the last step.
    void for_each_delivered(auto visit) const {
        for (const std::uint32_t qp : ended_) {
            const FlowResult& row = rows_[qps_[qp].flow()];
            visit(qps_[qp].flow(), row.start + row.fct.value_or(Picoseconds{}));
        }
    }

    /// Call before anything is changed between two steps.
    Fabric& disturb() {
        for (const std::uint32_t qp : running_) qps_[qp].expect_change(nics_, step_.end);
        step_.upset();
        stalled_for_ = 0;
        return fabric_;
    }

    void change_link(const Plan& plan, const PortEnd& end, Rate speed, PhyLoss errors) {
        Port& port = disturb().ports[plan.ports().index(end.node, end.port)];
        port.set_speed(plan.scenario(), speed);
        rocelab::detail::hand_over(port.errors, errors, step_.end, port.earlier);
        port.errors = std::move(errors);
    }

    void change_control(const NicConfig& nic, const Controller& controller) {
        disturb();
        nics_.controller = controller;
        nics_.config = nic;
        if (const auto params = nic.notification()) nics_.notifier.emplace(*params);
    }

    /// The flows' and the ports' counts.
    void report(const Plan& plan, Result& result) const {
        result.flows = rows_;
        PortCounts counts = counts_;
        for (const std::uint32_t qp : running_) {
            qps_[qp].report(nics_, result.flows[qps_[qp].flow()]);
            count(qps_[qp], counts);
        }
        result.ports = rocelab::detail::port_rows(plan);
        counts.report(result.ports);
    }

private:
    static constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();
    using Start = std::pair<Picoseconds, std::uint32_t>;

    [[nodiscard]] bool is_at_rest() const {
        return running_.size() == ended_.size() || stalled_for_ > 30;
    }

    /// Whether PFC holds all that has something to send.
    [[nodiscard]] bool is_stalled() const {
        if (pressure_.pauses().paused_ports() == 0) return false;
        for (const auto& rank : fabric_.busy) {
            for (const std::uint32_t index : rank) {
                const Port& port = fabric_.ports[index];
                for (const int number : port.busy) {
                    const Queue& queue = fabric_.queues[port.queue(number)];
                    if (queue.sent > 1e-6 * std::min(queue.wanted, port.room(step_))) return false;
                }
            }
        }
        return true;
    }

    void start_flows(const Plan& plan, const Routes& routes, Picoseconds before) {
        for (; !starts_.empty() && starts_.top().first < before; starts_.pop()) {
            const std::uint32_t flow = starts_.top().second;
            const auto slot =
                spare_.empty() ? static_cast<std::uint32_t>(qps_.size()) : spare_.back();
            Qp qp(nics_, plan, fabric_, flow, Course(plan, routes, flow, slot, fabric_, path_),
                  routes.flows[flow].window_bytes);
            out_of_order_ += qp.course().in_rank_order ? 0 : 1;
            if (spare_.empty()) {
                qps_.push_back(std::move(qp));
            } else {
                qps_[slot] = std::move(qp);
                spare_.pop_back();
            }
            running_.push_back(qp_of_[flow] = slot);
            rows_[flow].status = FlowStatus::sending;
            stalled_for_ = 0;
        }
    }

    void deliver() {
        for (const Parcel& parcel : fabric_.queues[Fabric::receivers].arrivals) {
            const std::uint32_t qp = fabric_.hops[parcel.hop].qp;
            qps_[qp].receive(nics_, parcel, fabric_, step_);
            if (qps_[qp].awaits_ack()) unacknowledged_.push_back(qp);
        }
        fabric_.queues[Fabric::receivers].clear_arrivals();
        std::erase_if(unacknowledged_, [&](std::uint32_t qp) {
            const Picoseconds done = qps_[qp].acknowledge(nics_, fabric_, step_);
            if (done == never) return false;
            FlowResult& row = rows_[qps_[qp].flow()];
            row.status = FlowStatus::completed;
            row.fct = done - row.start;
            ended_.push_back(qp);
            ++flows_delivered_;
            if (qps_[qp].may_fail(nics_)) doubtful_flow_ = qps_[qp].flow();
            return true;
        });
        if (nics_.config.window == Window::none) return;
        for (const std::uint32_t qp : running_) qps_[qp].watch_acks(nics_, fabric_, step_);
    }

    /// Not until the next step, so that the last can still be sampled.
    void retire() {
        if (ended_.empty()) return;
        for (const std::uint32_t index : ended_) {
            const Qp& qp = qps_[index];
            qp.report(nics_, rows_[qp.flow()]);
            count(qp, counts_);
            retired_bytes_ += static_cast<double>(rows_[qp.flow()].bytes);
            fabric_.close(qp.course().first_hop, qp.course().data_ports.size());
            out_of_order_ -= qp.course().in_rank_order ? 0 : 1;
            qp_of_[qp.flow()] = none;
            spare_.push_back(index);
        }
        ended_.clear();
        std::erase_if(running_, [&](std::uint32_t qp) { return qp_of_[qps_[qp].flow()] == none; });
    }

    void count(const Qp& qp, PortCounts& counts) const {
        const double acks =
            std::ceil(qp.share_delivered() * qp.course().packets / nics_.config.ack_every);
        counts.add(fabric_, nics_.wire, qp.course(), qp.packets_sent(), acks, step_.start);
    }

    Nics<Controller> nics_;
    Fabric fabric_;
    BackPressure pressure_;
    Step step_;
    Picoseconds shortest_step_ = std::chrono::microseconds(1);

    std::vector<FlowResult> rows_;
    std::vector<std::uint32_t> qp_of_;  // by flow
    std::priority_queue<Start, std::vector<Start>, std::greater<>> starts_;
    decltype(starts_) earliest_ends_;  // of flows that have not started
    std::vector<Qp> qps_;
    std::vector<std::uint32_t> running_;
    std::vector<std::uint32_t> unacknowledged_;
    std::vector<std::uint32_t> ended_;
    std::vector<std::uint32_t> spare_;
    std::vector<PortEnd> path_;
    PortCounts counts_;

    std::optional<std::uint32_t> doubtful_flow_;
    double retired_bytes_ = 0;
    std::int64_t flows_delivered_ = 0;
    std::int64_t out_of_order_ = 0;  // flows whose fluid takes more than a step to cross
    std::int64_t stalled_for_ = 0;   // steps
};

}
