#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <rocelab/fluid/detail/network/agenda.hpp>
#include <rocelab/fluid/detail/network/back_pressure.hpp>
#include <rocelab/fluid/detail/network/forwarding.hpp>
#include <rocelab/fluid/detail/network/lead.hpp>
#include <rocelab/fluid/detail/network/port_notifier.hpp>
#include <rocelab/fluid/detail/network/qp_table.hpp>
#include <rocelab/fluid/detail/network/starts.hpp>
#include <rocelab/run/detail/workloads.hpp>
#include <vector>

namespace rocelab::inline v1::fluid::detail {

using rocelab::detail::Notice;

/// The whole state of a fabric of fluid, and the step that moves it on.
///
/// After a jump, a step is about as long as a sender takes to hear of what it has caused. While
/// nothing jumps, steps are as long as straight lines hold. No flow completes, and no message is
/// due, within the step that delivers its last byte, so a caller or a workload can act on that in
/// time.
class Engine {
public:
    using Qp = QueuePair;

    /// Found, and not yet taken.
    std::vector<Notice> endings;

    Engine(const Plan& plan, const Routes& routes, const rocelab::detail::Outages& outages,
           const FluidModels& models)
        : nics_(plan.fabric(), models),
          fabric_(plan.fabric(), outages, models),
          pressure_(plan.fabric(), models, fabric_),
          table_(plan, routes, fabric_),
          notifier_(plan.fabric().random(rocelab::detail::Stream::port_marks)),
          leads_(plan.fabric()) {
        while (table_.rows().size() < plan.traffic().flows().size()) add(plan, routes);
    }

    /// Takes on the plan's next flow.
    void add(const Plan& plan, const Routes& routes) {
        const auto flow = static_cast<std::uint32_t>(table_.rows().size());
        const FlowResult& row = table_.add(plan, routes);
        const bool is_lasting = plan.traffic().use_of(flow) != QpUse::flow;
        nics_.has_lasting_qps |= is_lasting;
        if (!is_lasting) {
            starts_.add_plain(flow, row,
                              leads_.of(plan.fabric(), *fabric_.faults, routes,
                                        plan.traffic().flows()[flow], flow));
        }
    }

    [[nodiscard]] const Nics& nics() const { return nics_; }
    [[nodiscard]] const Step& last_step() const { return step_; }
    [[nodiscard]] const Fabric& fabric() const { return fabric_; }
    Fabric& fabric() { return fabric_; }
    [[nodiscard]] const BackPressure& pressure() const { return pressure_; }
    [[nodiscard]] const QpTable& table() const { return table_; }
    [[nodiscard]] std::int64_t flows_ended() const { return flows_ended_; }
    [[nodiscard]] std::int64_t flows_running() const {
        return std::ssize(running_) - std::ssize(leaving_);
    }
    void take_long_steps() { nics_.has_long_steps = true; }
    /// See `QueuePair::held`.
    [[nodiscard]] Picoseconds longest_held() const { return span_of(longest_held_); }
    /// What the last step has for the workloads, and the plain flows that began in it.
    [[nodiscard]] std::span<const Event> news() const { return news_; }
    [[nodiscard]] std::span<const std::uint32_t> started() const { return started_; }

    [[nodiscard]] bool is_at_rest() const {
        return running_.size() == leaving_.size() || stalled_for_ > 30;
    }

    [[nodiscard]] double bytes_delivered(Picoseconds time) const {
        if (!running_bytes_) {
            running_bytes_.emplace();
            for (const std::uint32_t slot : running_) {
                running_bytes_->first += table_.bytes_delivered(slot);
                running_bytes_->second += table_.bytes_delivered(slot, 1);
            }
        }
        return resting_bytes_ +
               std::lerp(running_bytes_->first, running_bytes_->second, step_.share_after(time));
    }

    /// `never` if nothing will move again.
    [[nodiscard]] Picoseconds next_end() const {
        const Picoseconds now = step_.end;
        const Picoseconds start = starts_.next();
        const Picoseconds latest =
            std::min({pressure_.next_change(now), starts_.first_news(), first_fault_event_});
        if (is_at_rest())
            return std::min(start > now ? start : now + std::chrono::microseconds(1), latest);
        const Picoseconds far = now + to_picoseconds(std::min(step_.horizon, 1e5) * 1_s);
        return std::min(std::max(std::min(far, start), now + shortest_step_), latest);
    }

    /// `end` is after the last step's, and no later than `next_end`.
    void step(const Plan& plan, const Routes& routes, Picoseconds end) {
        const Picoseconds now = step_.end;
        retire();
        start_flows(plan, routes, end);
        // What may throw comes before anything moves.
        Step next = Step::between(now, end);
        for (const std::uint32_t slot : running_) table_[slot].prepare(nics_, fabric_, next);
        step_ = next;

        pressure_.press(fabric_, step_, is_at_rest());
        Forwarding forwarding(fabric_, step_, nics_);
        send(forwarding);
        forwarding.carry();
        deliver();
        pressure_.settle(plan.fabric(), fabric_, step_);
        const bool storms_change = pressure_.next_change(now) == end;
        if (out_of_order_ > 0 || storms_change) step_.note_jump();
        stalled_for_ = is_stalled() && !storms_change ? stalled_for_ + 1 : 0;
        if (stalled_for_ > 0)
            step_.limit(std::max(2 * std::min(step_.length, 1e-3), longest_short_step));
        look_ahead();
    }

    /// Opens a QP that is known to carry `count` messages of `size`. A lasting one has yet to be
    /// posted them.
    std::uint32_t open(const Plan& plan, const Routes& routes, std::uint32_t flow, Bytes size,
                       std::int64_t count, Picoseconds now) {
        return table_.open(nics_, plan, routes, fabric_, flow, size, count, now);
    }

    /// A workload's QP is known to carry more.
    void extend(const Plan& plan, const Routes& routes, std::uint32_t flow, Bytes size,
                std::int64_t count) {
        running_bytes_.reset();
        table_.extend(plan, routes, fabric_, flow, size, count);
    }

    /// A workload's QP is to have more, so it no longer counts as complete.
    void revive(std::uint32_t flow) {
        FlowResult& row = table_.row(flow);
        if (row.status != FlowStatus::completed) return;
        row.status = FlowStatus::sending;
        row.fct.reset();
        --flows_ended_;
    }

    /// Whether a lasting QP is idle, and nothing but other traffic could keep it from line rate.
    bool can_coast(std::uint32_t flow, Picoseconds now) {
        return !qp(flow).claims_path && qp(flow).can_coast(nics_, fabric_, now);
    }

    /// The QP may have sent so many messages in all, from `now` on. That is in the coming step.
    void post(std::uint32_t flow, std::int64_t messages, Picoseconds now) {
        if (qp(flow).post(messages, now)) wake(flow, now);
    }

    /// A lasting QP has coasted this far, and is stepped from `now` if it has more to send.
    void skip_to(std::uint32_t flow, const Position& position, Picoseconds now) {
        const std::uint32_t slot = table_.slot_of(flow);
        const double before = table_.bytes_delivered(slot);
        running_bytes_.reset();
        qp(flow).skip_to(position, now, fabric_);
        resting_bytes_ += qp(flow).is_running ? 0 : table_.bytes_delivered(slot) - before;
        if (position.sent < position.posted) wake(flow, now);
    }

    /// For a QP whose last byte coasts in at `arrival`.
    void await_ack(std::uint32_t flow, Picoseconds now, Picoseconds arrival) {
        qp(flow).expect_ack(arrival);
        wake(flow, now);
    }

    void complete(std::uint32_t flow, Picoseconds time) {
        table_.row(flow).fct = time - table_.row(flow).start;
        end_flow({time, flow, FlowStatus::completed});
    }

    /// Call before anything is changed between two steps.
    Fabric& disturb() {
        table_.for_each_open(
            [&](std::uint32_t slot) { table_[slot].expect_change(nics_, step_.end); });
        step_.note_jump();
        stalled_for_ = 0;
        return fabric_;
    }

    void change_link(const Plan& plan, const PortEnd& end, Rate speed, PhyLoss errors) {
        Port& port = disturb().ports[plan.fabric().ports().index(end.node, end.port)];
        port.change_speed(plan.fabric(), speed, step_.end);
        rocelab::detail::hand_over(port.errors, errors, step_.end, port.earlier);
        port.errors = std::move(errors);
    }

    void change_control(std::span<const NicConfig> nics, const FluidModels& models) {
        disturb();
        nics_.configure(nics, models);
    }

    /// Call between steps, once the `moved` flows have new routes. Those are in order.
    void follow_routes(const Plan& plan, const Routes& routes,
                       std::span<const std::uint32_t> moved) {
        retire();
        disturb();
        table_.sweep(fabric_);
        table_.for_each_open([&](std::uint32_t slot) {
            Qp& pair = table_[slot];
            table_.count(nics_, fabric_, slot, step_.end);
            if (std::ranges::binary_search(moved, pair.flow())) {
                const bool claimed = pair.claims_path;
                claim_path(pair, false);
                table_.move(nics_, plan, routes, fabric_, slot, step_);
                claim_path(pair, claimed);
                pair.see_faults(nics_.config, fabric_, step_.end);
            }
        });
        look_ahead();
    }

    void report(const Plan& plan, Result& result) {
        table_.report(nics_, plan, fabric_, step_.start, result);
    }

private:
    Qp& qp(std::uint32_t flow) { return table_[table_.slot_of(flow)]; }

    /// Whether PFC holds all that has something to send.
    [[nodiscard]] bool is_stalled() const {
        return pressure_.pauses().paused_ports() > 0 && fabric_.is_standing(step_) &&
               std::ranges::none_of(running_, [&](std::uint32_t slot) {
                   return table_[slot].sender().repair().stall_left() > 0 &&
                          table_[slot].sender().is_sending();
               });
    }

    void claim_path(Qp& pair, bool claims) {
        if (std::exchange(pair.claims_path, claims) == claims) return;
        const int change = claims ? 1 : -1;
        for (const std::uint32_t port : pair.course().data_ports)
            fabric_.ports[port].stepped += change;
        out_of_order_ += pair.course().in_rank_order ? 0 : change;
    }

    void wake(std::uint32_t flow, Picoseconds now) {
        claim_path(qp(flow), true);
        qp(flow).is_waking = true;
        starts_.wake(flow, now, span_of(qp(flow).least_time_to_deliver()));
    }

    void start_flows(const Plan& plan, const Routes& routes, Picoseconds before) {
        started_.clear();
        for (; starts_.next() < before; starts_.pop()) {
            const Picoseconds time = starts_.next();
            const std::uint32_t flow = starts_.flow();
            if (table_.is_open(flow)) {
                qp(flow).resume(nics_, time);
                if (qp(flow).has_failed()) continue;
                if (qp(flow).awaits_ack()) unacknowledged_.push_back(table_.slot_of(flow));
            } else {
                claim_path(
                    table_[open(plan, routes, flow, plan.traffic().first_message(flow), 1, time)],
                    true);
                started_.push_back(flow);
            }
            stalled_for_ = 0;
            if (std::exchange(qp(flow).is_running, true)) continue;
            running_.push_back(table_.slot_of(flow));
            resting_bytes_ -= table_.bytes_delivered(running_.back());
        }
    }

    [[gnu::noinline, gnu::flatten]] void send(Forwarding& forwarding) {
        for (const std::uint32_t slot : running_) table_[slot].offer(nics_, fabric_, step_);
        forwarding.share_nics(nics_.config.share_by_qp);
        for (const std::uint32_t slot : running_) {
            table_[slot].send(nics_, fabric_, step_);
            longest_held_ = std::max(longest_held_, table_[slot].held());
        }
    }

    [[gnu::noinline, gnu::flatten]] void deliver() {
        news_.clear();
        for (const Parcel& alarm : fabric_.alarms) {
            const std::uint32_t slot = fabric_.hops[alarm.hop].qp;
            table_[slot].alarm(nics_, alarm, fabric_, step_);
            table_.book_notifications(slot);
        }
        fabric_.alarms.clear();
        for (const Parcel& parcel : fabric_.queues[Fabric::receivers].arrivals) {
            const std::uint32_t slot = fabric_.hops[parcel.hop].qp;
            table_[slot].receive(nics_, parcel, fabric_, step_, news_);
            if (parcel.marked > 0) table_.book_notifications(slot);
            if (table_[slot].awaits_ack()) unacknowledged_.push_back(slot);
        }
        if (nics_.notify_by_port) notify_by_port();
        fabric_.queues[Fabric::receivers].clear_arrivals();
        std::erase_if(unacknowledged_, [&](std::uint32_t slot) { return acknowledge(slot); });
        if (nics_.has_faults) follow_faults();
        if (!nics_.have_windows) return;
        for (const std::uint32_t slot : running_) table_[slot].watch_acks(nics_, fabric_, step_);
    }

    [[gnu::noinline]] void notify_by_port() {
        for (const Parcel& parcel : fabric_.queues[Fabric::receivers].arrivals) {
            if (parcel.marked <= 0) continue;
            const std::uint32_t slot = fabric_.hops[parcel.hop].qp;
            const Course& course = table_[slot].course();
            if (!nics_.kinds[course.far_nic].notifier) continue;
            notifier_.add(fabric_.queues[course.ack_queues.front()].port, slot,
                          parcel.bytes / course.packet_bytes, parcel.marked / course.packet_bytes);
        }
        const auto generator_of = [&](std::uint32_t slot) {
            return nics_.kinds[table_[slot].course().far_nic].notifier.value_or(CnpGenerator({}));
        };
        notifier_.draw(generator_of, step_, [&](std::uint32_t slot, Picoseconds sent) {
            table_[slot].take_cnp(nics_, sent, fabric_, step_);
            table_.book_notifications(slot);
        });
    }

    [[gnu::noinline]] void follow_faults() {
        for (const std::uint32_t slot : running_) {
            Qp& pair = table_[slot];
            if (pair.is_leaving) continue;
            if (pair.faults_hold_until() <= step_.end) {
                pair.see_faults(nics_.config, fabric_, step_.end);
                step_.note_jump();
                stalled_for_ = 0;
            }
            if (pair.sender().blackout().due() > step_.end) continue;
            stalled_for_ = 0;
            const bool is_paused = pressure_.pauses().is_paused(pair.course().data_ports.front());
            pair.go_back(nics_.config, is_paused, fabric_, step_);
            if (!pair.has_failed()) continue;
            end_flow({step_.end, pair.flow(), FlowStatus::retries_exhausted});
            leave(slot);
        }
    }

    /// Returns whether the QP has no more need to wait.
    [[gnu::noinline]] bool acknowledge(std::uint32_t slot) {
        Qp& pair = table_[slot];
        if (!pair.awaits_ack()) return true;
        const Picoseconds done = pair.acknowledge(nics_.config, fabric_, step_);
        if (done == never) return false;
        if (pair.course().is_lasting) {
            news_.push_back(
                {done, Event::Kind::drained, pair.flow(), pair.sender().messages().taken()});
        } else {
            complete(pair.flow(), done);
        }
        leave(slot);
        return true;
    }

    void end_flow(const Notice& ending) {
        const FlowStatus before = std::exchange(table_.row(ending.flow).status, ending.status);
        endings.push_back(ending);
        flows_ended_ +=
            before == FlowStatus::completed || before == FlowStatus::retries_exhausted ? 0 : 1;
    }

    void leave(std::uint32_t slot) {
        if (!table_[slot].is_waking || table_[slot].has_failed()) claim_path(table_[slot], false);
        table_[slot].is_leaving = true;
        leaving_.push_back(slot);
    }

    /// Not until the next step, so that the last can still be sampled.
    void retire() {
        running_bytes_.reset();
        if (leaving_.empty()) return;
        for (const std::uint32_t slot : leaving_) {
            Qp& pair = table_[slot];
            pair.is_running = pair.is_leaving = false;
            resting_bytes_ += table_.bytes_delivered(slot);
            if (!pair.course().is_lasting && !pair.has_failed())
                table_.close(nics_, fabric_, slot, step_.start);
        }
        leaving_.clear();
        std::erase_if(running_, [&](std::uint32_t slot) { return !table_[slot].is_running; });
    }

    [[gnu::noinline, gnu::flatten]] void look_ahead() {
        starts_.forget_started(table_.rows(), step_.end);
        ShortStep after_jump;
        nics_.qps_on_each = static_cast<double>(flows_running()) / nics_.count;
        first_fault_event_ = never;
        for (const std::uint32_t slot : running_) {
            table_[slot].weigh_in(nics_, after_jump, step_);
            if (nics_.has_faults && !table_[slot].is_leaving) {
                first_fault_event_ = std::min({first_fault_event_, table_[slot].faults_hold_until(),
                                               table_[slot].sender().blackout().due()});
            }
        }
        shortest_step_ = after_jump.after(step_);
    }

    Nics nics_;
    Fabric fabric_;
    BackPressure pressure_;
    QpTable table_;
    PortNotifier notifier_;
    Leads leads_;
    Step step_;
    Picoseconds shortest_step_ = std::chrono::microseconds(1);

    Starts starts_;
    Picoseconds first_fault_event_ = never;
    std::vector<std::uint32_t> running_;  // slots, as in the next two
    std::vector<std::uint32_t> unacknowledged_;
    std::vector<std::uint32_t> leaving_;
    std::vector<std::uint32_t> started_;
    std::vector<Event> news_;

    double longest_held_ = 0;
    double resting_bytes_ = 0;  // delivered by flows that are not running
    // By the others, as the last step ended and as it began. A step may hold many samples.
    mutable std::optional<std::pair<double, double>> running_bytes_;
    std::int64_t flows_ended_ = 0;
    std::int64_t out_of_order_ = 0;  // flows whose fluid takes more than a step to cross
    std::int64_t stalled_for_ = 0;   // steps
};

}
