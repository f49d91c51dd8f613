#pragma once

#include <algorithm>
#include <rocelab/fluid/detail/network/course.hpp>
#include <rocelab/fluid/detail/network/marks.hpp>
#include <rocelab/fluid/detail/network/rate_follower.hpp>
#include <rocelab/scenario/result.hpp>

namespace rocelab::inline v1::fluid::detail {

/// Both ends of a running flow. Bytes are of link time. Each step calls `prepare`, `offer`, `send`
/// and, for what arrives, `receive`.
template <RateController Controller>
class QueuePair {
public:
    using Shared = Nics<Controller>;

    QueuePair(const Shared& nics, const Plan& plan, const Fabric& fabric, std::uint32_t flow,
              Course course, std::int64_t window_bytes)
        : flow_(flow),
          course_(std::move(course)),
          start_(to_picoseconds(plan.flows()[flow].start)),
          control_(nics, whole(plan.link(plan.ports().all()[course_.data_ports.front()]).speed),
                   fabric.ports[course_.data_ports.front()].top_capacity, start_),
          marks_(random(plan)),
          repair_(random(plan).stream(0).uniform()),
          window_(static_cast<double>(window_bytes) * course_.bytes /
                  plan.flows()[flow].size.value()),
          unsent_(course_.bytes) {}

    [[nodiscard]] std::uint32_t flow() const { return flow_; }
    [[nodiscard]] const Course& course() const { return course_; }
    [[nodiscard]] bool is_sending() const { return unsent_ > 0; }
    [[nodiscard]] bool awaits_ack() const { return done_ != never; }
    [[nodiscard]] BitsPerSecond rate() const { return control_.rate(); }
    /// `later` is the share of the last step to leave out.
    [[nodiscard]] double share_delivered(double later = 0) const {
        return std::min((delivered_ - later * last_delivered_) / course_.bytes, 1.0);
    }
    [[nodiscard]] double packets_sent() const {
        return (course_.bytes - unsent_) / course_.packet_bytes + repair_.resent();
    }

    /// Whether its packets might have run out of retries.
    [[nodiscard]] bool may_fail(const Shared& nics) const {
        return course_.rtt > nics.config.timeout.value() ||
               (repair_.loss.data > 0 && repair_.chance_of_failure(nics.config.retries) > 0.01);
    }

    void weigh_in(ShortStep& next, Picoseconds now) const {
        // A round trip while it is young, and later also a part of the wait in a queue that marks.
        // Fluid that goes against the ports' order takes several steps to cross, all in one trip.
        const double reaction = course_.in_rank_order
                                    ? std::clamp(seconds(now - start_) / 16, course_.rtt,
                                                 course_.rtt + marking_wait_ / 4)
                                    : course_.rtt / 4;
        const double to_complete = is_sending()
                                       ? course_.flight + unsent_ / std::max(throughput_, 1.0)
                                       : std::max(course_.flight, shortest_short_step);
        next.add_flow(reaction, to_complete, last_delivered_ / course_.packet_bytes,
                      course_.packet_bytes / control_.capacity());
    }

    /// Links or the rate machine are about to change.
    void expect_change(const Shared& nics, Picoseconds now) {
        if (now >= start_) control_.expect_change(nics, now);
        path_holds_until_ = now;
    }

    /// Throws if the path loses more than the model holds for.
    void prepare(const Shared& nics, const Fabric& fabric, Step& step) {
        if (path_holds_until_ > step.start || !is_sending()) return;
        constexpr double most = 0.1;
        const auto [loss, until] = course_.loss(fabric, nics.wire, step.start);
        const double worst = std::max(loss.data, loss.acks);
        rocelab::detail::require(worst <= most,
                                 "flow {} loses {:.3g}% of its packets from {}, and the fluid "
                                 "solver models at most {}%; use the packet solver",
                                 flow_, 100 * worst, to_time(step.start), 100 * most);
        repair_.loss = loss;
        path_holds_until_ = until;
        sends_ = 1;
        marking_wait_ = course_.marking_wait(fabric);
        step.upset();
    }

    /// Brings its NIC what the rate machine, the window and timeouts allow in the step.
    void offer(const Shared& nics, Fabric& fabric, Step& step) {
        last_delivered_ = 0;
        if (!is_sending()) return;
        const double packet = course_.packet_bytes;
        allowed_ = control_.allowance(nics, std::max(step.start, start_), step);
        // A pacer spaces the starts of packets, so the last has no gap to wait out.
        if (control_.speed() < control_.capacity() && unsent_ <= allowed_ + packet)
            allowed_ += packet;
        if (window_ > 0) allowed_ = std::min(allowed_, window_room(nics, step));
        if (repair_.loss.data > 0) {
            const double in_flight =
                course_.rtt * (throughput_ > 0 ? throughput_ : control_.speed()) + queued_;
            sends_ = repair_.sends(std::min(in_flight / packet, course_.packets / 2));
        }
        if (repair_.stall_left() > 0) allowed_ *= repair_.wait_out(step.length);
        fabric.hops[course_.first_hop].last_packet = unsent_ <= packet * (1 + 1e-9);
        fabric.bring(course_.first_hop, std::min(allowed_, unsent_ * sends_), 0, never);
    }

    /// Call once the NIC has cut the offer down.
    void send(const Shared& nics, Fabric& fabric, Step& step) {
        if (!is_sending()) return;
        const double bytes = fabric.parcel_at(course_.first_hop).bytes;
        const double useful = bytes / sends_;
        const double span = seconds(step.end - std::max(step.start, start_));
        queued_ += bytes;
        throughput_ = bytes / span;
        if (repair_.loss.data > 0 || stalled_) count_losses(nics, bytes, step);
        if (useful >= unsent_ * (1 - 1e-12)) {
            fabric.end_at(course_.first_hop,
                          step.at(step.length - span * std::max(1 - bytes / allowed_, 0.0)));
            unsent_ = 0;
            step.upset();
            return;
        }
        unsent_ -= useful;
        control_.on_sent(nics, bytes, step);
        // Pauses are judged by what is on offer, which must not run short while there are any.
        const bool held = fabric.queues[fabric.hops[course_.first_hop].queue].limit != unlimited;
        step.follow(held ? allowed_ : useful, unsent_ - course_.packet_bytes);
        step.limit(seconds(path_holds_until_ - step.end));
    }

    void receive(const Shared& nics, const Parcel& parcel, Fabric& fabric, Step& step) {
        queued_ = std::max(queued_ - parcel.bytes, 0.0);
        drain_ = parcel.bytes / step.length;
        delivered_ += last_delivered_ = parcel.bytes / sends_;
        if (parcel.marked > 0) take_marks(nics, parcel, fabric, step);
        const bool ends = parcel.tail != never;
        set_acks(ends ? 0 : drain_ / (course_.packet_bytes * nics.config.ack_every), fabric, step);
        if (!ends) return;

        step.upset();
        last_delivered_ += course_.bytes - std::exchange(delivered_, course_.bytes);
        repair_.on_last_packet(nics.config.timeout.value());
        const double done = std::max(seconds(parcel.tail - start_) + course_.flight, course_.alone);
        done_ =
            start_ + to_picoseconds(std::min((done + repair_.stall_left()) * 1_s, limits::time));
    }

    /// For the window. Call once the step's fluid has been carried.
    void watch_acks(const Shared& nics, const Fabric& fabric, Step& step) {
        const double before =
            std::exchange(ack_wait_, course_.ack_wait(fabric, step, nics.config.pause_acks));
        if (ack_wait_ == before) return;
        step.follow(std::min(std::abs(ack_wait_ - before), 1.0),
                    (course_.rtt + std::min(ack_wait_, before)) / 8);
    }

    /// Call while it `awaits_ack`. Returns when it completes, or `never` while the ACK is held up.
    [[nodiscard]] Picoseconds acknowledge(const Shared& nics, const Fabric& fabric,
                                          const Step& step) const {
        const double wait = course_.ack_wait(fabric, step, nics.config.pause_acks);
        if (wait == unlimited) return never;
        return std::max(std::max(done_, step.start) + to_picoseconds(wait * 1_s), step.end);
    }

    void report(const Shared& nics, FlowResult& row) const {
        row.bytes_delivered = std::llround(share_delivered() * static_cast<double>(row.bytes));
        row.marked_packets = std::llround(marked_);
        row.cnps = cnps_;
        row.retransmitted_packets = std::llround(repair_.resent());
        row.timeouts = nics.config.nak_interval ? 0 : repair_.timeouts();
    }

private:
    [[nodiscard]] Random random(const Plan& plan) const {
        return plan.random(rocelab::detail::Stream::marks).stream(flow_);
    }

    /// The window covers what is queued as the step ends, and one round trip at the step's rate.
    [[nodiscard]] double window_room(const Shared& nics, const Step& step) const {
        const double share = nics.config.scale_window ? control_.speed() / control_.capacity() : 1;
        const double window = std::max(share * window_, course_.packet_bytes);
        // A packet waits for the next that asks for an ACK.
        const double batch = std::min((nics.config.ack_every - 1) * course_.packet_bytes, window);
        const double trip = course_.rtt + batch / 2 / control_.speed() + ack_wait_;
        if (queued_ < 1) return window * step.length / trip;
        return std::max(window - queued_ + drain_ * step.length, 0.0) * step.length /
               (trip + step.length);
    }

    void count_losses(const Shared& nics, double bytes, Step& step) {
        const NicConfig& nic = nics.config;
        const double stall = std::min(nic.nak_interval.value_or(nic.timeout), nic.timeout).value();
        const double blind =
            std::min({unsent_, control_.speed() * stall, window_ > 0 ? window_ : unlimited});
        const double packets = bytes / course_.packet_bytes;
        repair_.on_sent(packets, packets / sends_, stall, blind / course_.packet_bytes);
        const bool was_stalled = std::exchange(stalled_, repair_.stall_left() > 0);
        if (stalled_ != was_stalled) step.upset();
        stalled_ ? step.limit(repair_.stall_left())
                 : step.follow(packets, repair_.packets_to_timeout());
    }

    void take_marks(const Shared& nics, const Parcel& parcel, const Fabric& fabric, Step& step) {
        const double expected = parcel.marked / course_.packet_bytes;
        marked_ += expected;
        if (!nics.notifier) return;
        const double share = std::min(parcel.marked / parcel.bytes, 1.0);
        marks_.receive(expected, share, *nics.notifier, step, [&](Picoseconds sent) {
            ++cnps_;
            if (!is_sending()) return;
            // One that came within its own step would lose its spacing from the others.
            const double trip = std::max(course_.rtt, std::min(step.length, longest_short_step));
            const double wait =
                nics.config.cnp_on_ack ? course_.ack_wait(fabric, step, nics.config.pause_acks) : 0;
            const double way = trip + (wait == unlimited ? 0 : wait);
            control_.expect_cnp(sent + Picoseconds(static_cast<std::int64_t>(way * 1e12)), step);
        });
    }

    void set_acks(double acks, Fabric& fabric, Step& step) {
        const double change = acks - acks_;
        if (std::abs(change) <= 0.02 * acks_) return;
        for (const std::uint32_t queue : course_.ack_queues)
            fabric.ports[fabric.queues[queue].port].acks += change;
        acks_ = acks;
        // The step just taken had the old load, and so misjudges what backlog the new one builds.
        const double load = std::abs(change) * fabric.ports[course_.data_ports.front()].ack_cost;
        step.limit(4 * course_.packet_bytes / load);
    }

    std::uint32_t flow_;
    Course course_;
    Picoseconds start_;
    RateFollower<Controller> control_;
    MarkStream marks_;
    GoBackN repair_;
    double window_;  // 0 for none
    double unsent_;
    double queued_ = 0;
    double delivered_ = 0;
    Picoseconds done_ = never;  // but for its last ACK's wait

    Picoseconds path_holds_until_{};  // its loss, and the next
    double marking_wait_ = 0;

    // Of the last step.
    double allowed_ = 0;
    double sends_ = 1;
    double throughput_ = 0;
    double drain_ = 0;
    double last_delivered_ = 0;
    double acks_ = 0;
    double ack_wait_ = 0;
    bool stalled_ = false;

    double marked_ = 0;
    std::int64_t cnps_ = 0;
};

}
