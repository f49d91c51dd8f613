#pragma once

#include <algorithm>
#include <functional>
#include <queue>
#include <rocelab/fluid/detail/network/back_pressure.hpp>
#include <rocelab/fluid/detail/network/forwarding.hpp>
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
          traffic_(fabric_.ports.size()) {
        if (const auto params = nics_.config.notification()) nics_.notifier.emplace(*params);
        rows_.reserve(plan.flows().size());
        while (rows_.size() < plan.flows().size()) add(plan, routes);
    }

    /// Takes on the plan's next flow.
    void add(const Plan& plan, const Routes& routes) {
        const auto flow = static_cast<std::uint32_t>(rows_.size());
        rows_.push_back(
            rocelab::detail::flow_row(plan.flows()[flow], routes.flows[flow].ideal_fct));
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
                     static_cast<double>(rows_[qps_[qp].flow].bytes);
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
        shortest_step_ = shortest_step();
    }

    /// Calls `visit(flow, completion)` for the flows whose last byte came in the last step.
    void for_each_delivered(auto visit) const {
        for (const std::uint32_t qp : ended_) {
            const FlowResult& row = rows_[qps_[qp].flow];
            visit(qps_[qp].flow, row.start + row.fct.value_or(Picoseconds{}));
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
        std::vector<PortTraffic> traffic = traffic_;
        for (const std::uint32_t qp : running_) {
            qps_[qp].report(nics_, result.flows[qps_[qp].flow]);
            count(qps_[qp], traffic);
        }
        result.ports = rocelab::detail::port_rows(plan);
        for (std::size_t port = 0; PortResult & row : result.ports) {
            const PortTraffic& sent = traffic[port++];
            row.tx_data_packets = std::llround(sent.packets);
            row.tx_frames = std::llround(sent.packets + sent.acks);
            row.tx_bytes = std::llround(sent.bytes + sent.acks * nics_.wire.ack.value());
            row.lost_frames = std::llround(sent.lost);
            row.lost_bytes = std::llround(sent.lost * sent.bytes / std::max(sent.packets, 1.0));
        }
    }

private:
    static constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();
    using Start = std::pair<Picoseconds, std::uint32_t>;

    struct PortTraffic {
        double packets = 0;
        double bytes = 0;
        double acks = 0;
        double lost = 0;
    };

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

    [[nodiscard]] Picoseconds shortest_step() const {
        double trip = unlimited;
        double first_end = unlimited;
        double packets = 0;
        double packet_time = unlimited;
        for (const std::uint32_t qp : running_) {
            trip = std::min(trip, qps_[qp].reaction_time(step_.end));
            first_end = std::min(first_end, qps_[qp].time_to_complete());
            packets += qps_[qp].last_packets();
            packet_time = std::min(packet_time, qps_[qp].packet_time());
        }
        const double usual = std::min(std::clamp(trip, shortest_short_step, longest_short_step),
                                      std::max(first_end, 1e-9));
        // Thousands of flows on one link each send a packet only every so often. Steps grow towards
        // an eighth of that, or the work would go with the square of the flows.
        const double crowded =
            static_cast<double>(running_.size()) * step_.length / std::max(packets, 1e-9) / 8;
        return to_picoseconds(
            std::max(usual, std::min({crowded, 1.25 * step_.length,
                                      static_cast<double>(running_.size()) * packet_time / 8})) *
            1_s);
    }

    void start_flows(const Plan& plan, const Routes& routes, Picoseconds before) {
        for (; !starts_.empty() && starts_.top().first < before; starts_.pop()) {
            if (spare_.empty()) {
                spare_.push_back(static_cast<std::uint32_t>(qps_.size()));
                qps_.emplace_back();
            }
            const std::uint32_t flow = starts_.top().second;
            Qp& qp = qps_[qp_of_[flow] = running_.emplace_back(spare_.back())];
            spare_.pop_back();
            qp.flow = flow;
            qp.course.lay(plan, routes, flow, qp_of_[flow], fabric_, path_);
            qp.start(nics_, plan, fabric_, routes.flows[flow].window_bytes);
            rows_[flow].status = FlowStatus::sending;
            stalled_for_ = 0;
            out_of_order_ += qp.course.in_rank_order ? 0 : 1;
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
            FlowResult& row = rows_[qps_[qp].flow];
            row.status = FlowStatus::completed;
            row.fct = done - row.start;
            ended_.push_back(qp);
            ++flows_delivered_;
            if (qps_[qp].may_fail(nics_)) doubtful_flow_ = qps_[qp].flow;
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
            qp.report(nics_, rows_[qp.flow]);
            count(qp, traffic_);
            retired_bytes_ += static_cast<double>(rows_[qp.flow].bytes);
            fabric_.close(qp.course.first_hop, qp.course.data_ports.size());
            out_of_order_ -= qp.course.in_rank_order ? 0 : 1;
            qp_of_[qp.flow] = none;
            spare_.push_back(index);
        }
        ended_.clear();
        std::erase_if(running_, [&](std::uint32_t qp) { return qp_of_[qps_[qp].flow] == none; });
    }

    void count(const Qp& qp, std::vector<PortTraffic>& traffic) const {
        const Course& course = qp.course;
        const double packets = qp.packets_sent();
        const Bytes frame = course.packet_bytes * 1_B - nics_.wire.gap;
        for (const std::uint32_t port : course.data_ports) {
            traffic[port].packets += packets;
            traffic[port].bytes += packets * frame.value();
            traffic[port].lost +=
                packets * fabric_.ports[port].errors.loss_ratio(step_.start, frame);
        }
        const double acks =
            std::ceil(qp.share_delivered() * course.packets / nics_.config.ack_every);
        for (const std::uint32_t queue : course.ack_queues)
            traffic[fabric_.queues[queue].port].acks += acks;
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
    std::vector<PortTraffic> traffic_;

    std::optional<std::uint32_t> doubtful_flow_;
    double retired_bytes_ = 0;
    std::int64_t flows_delivered_ = 0;
    std::int64_t out_of_order_ = 0;  // flows whose fluid takes more than a step to cross
    std::int64_t stalled_for_ = 0;   // steps
};

}
