#pragma once

#include <algorithm>
#include <optional>
#include <rocelab/fluid/detail/network/course.hpp>
#include <rocelab/fluid/detail/network/marks.hpp>
#include <vector>

namespace rocelab::inline v1::fluid::detail {

/// What all QPs follow.
template <RateController Controller>
struct Nics {
    Controller controller;
    std::optional<CnpGenerator> notifier;
    NicConfig config;
    WireFormat wire;
};

/// Both ends of a running flow. Its rate machine is the one that the packet solver runs. Bytes are
/// of link time.
template <RateController Controller>
class QueuePair {
public:
    using Shared = Nics<Controller>;

    std::uint32_t flow = 0;
    Course course;

    /// Call once `course` is laid.
    void start(const Shared& nics, const Plan& plan, const Fabric& fabric,
               std::int64_t window_bytes) {
        const Flow& spec = plan.flows()[flow];
        const std::uint32_t port = course.data_ports.front();
        const BitsPerSecond line = whole(plan.link(plan.ports().all()[port]).speed);
        cnps_.clear();
        const Random random = plan.random(rocelab::detail::Stream::marks).stream(flow);
        s_.emplace(
            State{.control = nics.controller.start(line),
                  .start = to_picoseconds(spec.start),
                  .line = line,
                  .capacity = fabric.ports[port].top_capacity,
                  .unsent = course.bytes,
                  .window = static_cast<double>(window_bytes) * course.bytes / spec.size.value(),
                  .marks = MarkStream(random),
                  .repair = GoBackN(random.stream(0).uniform())});
        read_rate(nics, s_->start);
    }

    [[nodiscard]] bool is_sending() const { return s_->unsent > 0; }
    [[nodiscard]] BitsPerSecond rate() const { return s_->rate; }
    /// `later` is the share of the last step to leave out.
    [[nodiscard]] double share_delivered(double later = 0) const {
        return std::min((s_->delivered - later * s_->last_delivered) / course.bytes, 1.0);
    }
    [[nodiscard]] double packets_sent() const {
        return (course.bytes - s_->unsent) / course.packet_bytes + s_->repair.resent();
    }
    /// Whether its packets would probably have run out of retries.
    [[nodiscard]] bool may_fail(const Shared& nics) const {
        return course.rtt > nics.config.timeout.value() ||
               (s_->repair.loss.data > 0 &&
                s_->repair.chance_of_failure(nics.config.retries) > 0.01);
    }
    /// Delivered in the last step.
    [[nodiscard]] double last_packets() const { return s_->last_delivered / course.packet_bytes; }
    [[nodiscard]] double packet_time() const { return course.packet_bytes / s_->capacity; }
    [[nodiscard]] bool awaits_ack() const { return s_->done != never; }

    /// A step this long adds little to the delay of its feedback: a round trip while it is young,
    /// and later also a part of the wait in a queue that marks. Fluid that goes against the ports'
    /// order takes several steps to cross, which must fit in a round trip.
    [[nodiscard]] double reaction_time(Picoseconds now) const {
        if (!course.in_rank_order) return course.rtt / 4;
        return std::clamp(seconds(now - s_->start) / 16, course.rtt,
                          course.rtt + s_->marking_wait / 4);
    }

    /// How soon its completion could fall, at the earliest, after a step begins.
    [[nodiscard]] double time_to_complete() const {
        if (!is_sending()) return std::max(course.flight, 1e-6);
        return course.flight + s_->unsent / std::max(s_->throughput, 1.0);
    }

    /// Call before `offer`. Throws if the path loses more than the model holds for.
    void prepare(const Shared& nics, const Fabric& fabric, Step& step) {
        if (s_->loss_until > step.start || !is_sending()) return;
        read_loss(nics, fabric, step);
        s_->marking_wait = course.marking_wait(fabric);
    }

    /// Links or the rate machine are about to change.
    void expect_change(const Shared& nics, Picoseconds now) {
        if (now >= s_->start) read_rate(nics, now);
        s_->next_change = s_->loss_until = now;
    }

    /// Brings its NIC what the rate machine allows in the step.
    void offer(const Shared& nics, Fabric& fabric, Step& step) {
        State& s = *s_;
        s.last_delivered = 0;
        if (!is_sending()) return;
        s.allowed = allowance(nics, step);
        // A pacer spaces the starts of packets, so the last has no gap to wait out.
        if (s.speed < s.capacity && s.unsent <= s.allowed + course.packet_bytes)
            s.allowed += course.packet_bytes;
        s.allowed = std::min(s.allowed, window_room(nics, step));
        if (s.repair.loss.data > 0) {
            const double in_flight =
                (course.rtt * (s.throughput > 0 ? s.throughput : s.speed) + s.queued) /
                course.packet_bytes;
            s.sends = s.repair.sends(std::min(in_flight, course.packets / 2));
        }
        if (s.repair.stall_left() > 0) s.allowed *= s.repair.wait_out(step.length);
        fabric.hops[course.first_hop].last_packet = s.unsent <= course.packet_bytes * (1 + 1e-9);
        fabric.bring(course.first_hop, std::min(s.allowed, s.unsent * s.sends), 0, never);
    }

    /// Call once the NIC has cut the offer down.
    void send(const Shared& nics, Fabric& fabric, Step& step) {
        State& s = *s_;
        if (!is_sending()) return;
        const Parcel& parcel = fabric.parcel_at(course.first_hop);
        const double useful = parcel.bytes / s.sends;
        const double span = seconds(step.end - std::max(step.start, s.start));
        s.queued += parcel.bytes;
        s.throughput = parcel.bytes / span;
        if (s.repair.loss.data > 0) count_losses(nics, parcel.bytes, step);
        if (useful >= s.unsent * (1 - 1e-12)) {
            fabric.end_at(
                course.first_hop,
                step.at(step.length - span * std::max(1 - parcel.bytes / s.allowed, 0.0)));
            s.unsent = 0;
            step.upset();
            return;
        }
        s.unsent -= useful;
        if constexpr (requires { nics.controller.on_sent(s.control, step.end, s.line); }) {
            s.uncounted += parcel.bytes;
            const auto bytes = static_cast<std::int64_t>(s.uncounted);
            s.uncounted -= static_cast<double>(bytes);
            nics.controller.on_sent(s.control, step.end, bytes);
            if (read_rate(nics, step.end)) step.upset();
            if (s.rate < s.line) step.follow(parcel.bytes, most_uncounted);
        }
        // Pauses are judged by what is on offer, which must not run short while there are any.
        const bool held = fabric.queues[fabric.hops[course.first_hop].queue].limit != unlimited;
        step.follow(held ? s.allowed : useful, s.unsent - course.packet_bytes);
        step.limit(seconds(std::min(s.next_change, s.loss_until) - step.end));
    }

    void receive(const Shared& nics, const Parcel& parcel, Fabric& fabric, Step& step) {
        State& s = *s_;
        s.queued = std::max(s.queued - parcel.bytes, 0.0);
        s.drain = parcel.bytes / step.length;
        s.delivered += s.last_delivered = parcel.bytes / s.sends;
        if (parcel.marked > 0) take_marks(nics, parcel, fabric, step);
        const bool ends = parcel.tail != never;
        set_acks(ends ? 0 : s.drain / (course.packet_bytes * nics.config.ack_every), fabric, step);
        if (!ends) return;

        step.upset();
        s.last_delivered += course.bytes - std::exchange(s.delivered, course.bytes);
        s.repair.on_last_packet(nics.config.timeout.value());
        const double done = std::max(seconds(parcel.tail - s.start) + course.flight, course.alone);
        s.done = s.start + to_picoseconds(std::min(done + s.repair.stall_left(), 1e6) * 1_s);
    }

    /// Call once the step's fluid has been carried.
    void watch_acks(const Shared& nics, const Fabric& fabric, Step& step) {
        State& s = *s_;
        const double before =
            std::exchange(s.ack_wait, course.ack_wait(fabric, step, nics.config.pause_acks));
        if (s.ack_wait != before)
            step.follow(std::min(std::abs(s.ack_wait - before), 1.0),
                        (course.rtt + std::min(s.ack_wait, before)) / 8);
    }

    /// Call while it `awaits_ack`. Returns when it completes, or `never` while the ACK is held up.
    [[nodiscard]] Picoseconds acknowledge(const Shared& nics, const Fabric& fabric,
                                          const Step& step) const {
        const double wait = course.ack_wait(fabric, step, nics.config.pause_acks);
        if (wait == unlimited) return never;
        return std::max(std::max(s_->done, step.start) + to_picoseconds(wait * 1_s), step.end);
    }

    void report(const Shared& nics, FlowResult& row) const {
        const State& s = *s_;
        row.bytes_delivered = std::llround(share_delivered() * static_cast<double>(row.bytes));
        row.marked_packets = std::llround(s.marked);
        row.cnps = s.cnps;
        row.retransmitted_packets = std::llround(s.repair.resent());
        row.timeouts = nics.config.nak_interval ? 0 : s.repair.timeouts();
    }

private:
    // A byte counter hears of bytes only as a step ends.
    static constexpr double most_uncounted = 256e3;

    struct State {
        typename Controller::State control;
        Picoseconds start;
        BitsPerSecond line;
        double capacity;
        double unsent;
        double window;  // 0 for none
        MarkStream marks;
        GoBackN repair;

        BitsPerSecond rate = 0;
        double speed = 0;  // `rate` in bytes a second, as the pacer has it
        Picoseconds next_change = never;
        double allowed = 0;
        double throughput = 0;
        double uncounted = 0;
        double queued = 0;
        double drain = 0;
        double acks = 0;
        double ack_wait = 0;  // kept up only with a window
        double marking_wait = 0;

        Picoseconds loss_until{};
        double sends = 1;
        bool stalled = false;

        Picoseconds done = never;  // but for its last ACK's wait
        double delivered = 0;
        double last_delivered = 0;
        double marked = 0;
        std::int64_t cnps = 0;
    };

    void count_losses(const Shared& nics, double bytes, Step& step) {
        State& s = *s_;
        const double stall =
            std::min(nics.config.nak_interval.value_or(nics.config.timeout), nics.config.timeout)
                .value();
        const double blind =
            std::min({s.unsent, s.speed * stall, s.window > 0 ? s.window : unlimited});
        const double packets = bytes / course.packet_bytes;
        const bool was_stalled = s.stalled;
        s.repair.on_sent(packets, packets / s.sends, stall, blind / course.packet_bytes);
        s.stalled = s.repair.stall_left() > 0;
        if (s.stalled != was_stalled) step.upset();
        s.stalled ? step.limit(s.repair.stall_left())
                  : step.follow(packets, s.repair.packets_to_timeout());
    }

    /// Returns whether the rate has changed.
    bool read_rate(const Shared& nics, Picoseconds now) {
        State& s = *s_;
        const BitsPerSecond before = std::exchange(s.rate, nics.controller.rate(s.control, now));
        const bool paced = s.rate < s.line && nics.config.pace;
        s.speed = paced ? static_cast<double>(std::max<BitsPerSecond>(s.rate, 1)) / 8 : s.capacity;
        const Picoseconds deadline = nics.controller.next_deadline(s.control);
        s.next_change =
            std::min(deadline > now ? deadline : never, cnps_.empty() ? never : cnps_.back());
        return s.rate != before;
    }

    void advance_to(const Shared& nics, Picoseconds now, Step& step) {
        for (; !cnps_.empty() && cnps_.back() <= now; cnps_.pop_back())
            nics.controller.on_cnp(s_->control, now);
        if (read_rate(nics, now)) step.upset();
    }

    /// The rate, summed over the step.
    double allowance(const Shared& nics, Step& step) {
        double bytes = 0;
        for (Picoseconds now = std::max(step.start, s_->start); now < step.end;) {
            if (s_->next_change <= now) advance_to(nics, now, step);
            const Picoseconds next = std::min(s_->next_change, step.end);
            bytes += s_->speed * seconds(next - std::exchange(now, next));
        }
        return bytes;
    }

    /// The window covers what is queued as the step ends, and one round trip at the step's rate.
    [[nodiscard]] double window_room(const Shared& nics, const Step& step) const {
        const State& s = *s_;
        if (s.window == 0) return unlimited;
        const double share = nics.config.scale_window
                                 ? static_cast<double>(s.rate) / static_cast<double>(s.line)
                                 : 1;
        const double window = std::max(share * s.window, course.packet_bytes);
        // A packet waits for the next that asks for an ACK.
        const double batch = std::min((nics.config.ack_every - 1) * course.packet_bytes, window);
        const double trip = course.rtt + batch / 2 / s.speed + s.ack_wait;
        if (s.queued < 1) return window * step.length / trip;
        return std::max(window - s.queued + s.drain * step.length, 0.0) * step.length /
               (trip + step.length);
    }

    void read_loss(const Shared& nics, const Fabric& fabric, Step& step) {
        constexpr double most = 0.1;
        const auto [loss, until] = course.loss(fabric, nics.wire, step.start);
        const double worst = std::max(loss.data, loss.acks);
        rocelab::detail::require(worst <= most,
                                 "flow {} loses {:.3g}% of its packets from {}, and the fluid "
                                 "solver models at most {}%; use the packet solver",
                                 flow, 100 * worst, to_time(step.start), 100 * most);
        s_->repair.loss = loss;
        s_->loss_until = until;
        s_->sends = 1;
        step.upset();
    }

    void take_marks(const Shared& nics, const Parcel& parcel, const Fabric& fabric, Step& step) {
        State& s = *s_;
        const double expected = parcel.marked / course.packet_bytes;
        s.marked += expected;
        if (!nics.notifier) return;
        const double share = std::min(parcel.marked / parcel.bytes, 1.0);
        s.marks.receive(expected, share, *nics.notifier, step, [&](Picoseconds sent) {
            ++s.cnps;
            if (!is_sending()) return;
            // One that came within its own step would lose its spacing from the others.
            const double trip = std::max(course.rtt, std::min(step.length, longest_short_step));
            const double wait =
                nics.config.cnp_on_ack ? course.ack_wait(fabric, step, nics.config.pause_acks) : 0;
            const double way = trip + (wait == unlimited ? 0 : wait);
            const Picoseconds due = sent + Picoseconds(static_cast<std::int64_t>(way * 1e12));
            cnps_.insert(std::ranges::upper_bound(cnps_, due, std::greater{}), due);
            s.next_change = std::min(s.next_change, due);
            step.limit(seconds(due - step.end));
        });
    }

    void set_acks(double acks, Fabric& fabric, Step& step) {
        const double change = acks - s_->acks;
        if (std::abs(change) <= 0.02 * s_->acks) return;
        for (const std::uint32_t queue : course.ack_queues)
            fabric.ports[fabric.queues[queue].port].acks += change;
        s_->acks = acks;
        // The step just taken had the old load, and so misjudges what backlog the new one builds.
        step.limit(4 * course.packet_bytes /
                   (std::abs(change) * fabric.ports[course.data_ports.front()].ack_cost));
    }

    std::optional<State> s_;
    std::vector<Picoseconds> cnps_;  // on their way, the last to arrive first
};

}
