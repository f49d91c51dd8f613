#pragma once

#include <algorithm>
#include <rocelab/fluid/detail/network/agenda.hpp>
#include <rocelab/fluid/detail/network/doubts.hpp>
#include <rocelab/fluid/detail/network/fault_watch.hpp>
#include <rocelab/fluid/detail/network/port_counts.hpp>
#include <rocelab/result/result.hpp>

namespace rocelab::inline v1::fluid::detail {

/// Both ends of an open flow. Each step calls `prepare`, `offer`, `send` and, for what arrives,
/// `receive`.
class QueuePair {
public:
    // The engine's notes.
    bool is_running = false;
    bool is_leaving = false;   ///< it stops running as the next step begins
    bool is_waking = false;    ///< it is to `resume`
    bool claims_path = false;  ///< it counts in `Port::stepped`

    QueuePair(const Nics& nics, const QpInfo& qp, const Random& random, const Fabric& fabric,
              Course course, std::int64_t window_bytes, Picoseconds start, double slack)
        : flow_(qp.flow),
          start_(start),
          slack_(slack),
          course_(std::move(course)),
          receiver_(random),
          sender_(course_,
                  {nics, qp, fabric.ports[course_.data_ports.front()].top_capacity,
                   course_.is_scale_up, start - to_picoseconds(course_.lead * 1_s), start},
                  static_cast<double>(window_bytes), random.stream(0).uniform(), start),
          watch_(nics.has_faults, start) {}

    [[nodiscard]] std::uint32_t flow() const { return flow_; }
    [[nodiscard]] const Course& course() const { return course_; }
    [[nodiscard]] const Sender& sender() const { return sender_; }
    [[nodiscard]] bool has_failed() const { return sender_.blackout().has_failed(); }
    /// The seconds that it would have saved so far at the line rate, while only its rate held it.
    [[nodiscard]] double held() const { return held_; }
    [[nodiscard]] bool awaits_ack() const { return done_ != never; }
    /// `later` is the share of the last step to leave out.
    [[nodiscard]] double share_delivered(double later = 0) const {
        return std::min(
            (receiver_.delivered() - later * receiver_.last_delivered()) / course_.bytes, 1.0);
    }

    /// Of a payload of `total`. A workload's messages differ in size, and so in their overhead.
    [[nodiscard]] double payload_delivered(std::int64_t total, double later = 0) const {
        if (!varies_) return share_delivered(later) * static_cast<double>(total);
        return sender_.messages().payload_in(share_delivered(later) * course_.bytes);
    }

    /// Of a payload of `total`, with what it has sent again. `time` is in the last step or after
    /// it.
    [[nodiscard]] double payload_sent(std::int64_t total, Picoseconds time) const {
        const double later = sender_.sent_after(time);
        const double first = sender_.messages().bytes_taken() - sender_.unsent() - later;
        const double share = static_cast<double>(total) / course_.bytes;
        return (varies_ ? sender_.messages().payload_in(first) : share * first) +
               share * resent_packets() * course_.packet_bytes;
    }

    [[nodiscard]] double marked_packets() const { return receiver_.marked_packets(); }
    [[nodiscard]] std::int64_t cnps() const {
        return receiver_.cnps() + sender_.control().injected_cnps();
    }
    [[nodiscard]] std::int64_t cnps_sent(const Nics& nics) const {
        return nics.fast_cnp ? 0 : receiver_.cnps();
    }

    /// A workload's QP gains messages, which are yet to be posted. `path` is its data's.
    void extend(const FabricPlan& plan, Bytes mtu, Path path, const Fabric& fabric, Bytes size,
                std::int64_t count) {
        const bool differs = size != course_.message;
        course_.add(plan.wire(), mtu, size, count, !claims_path || awaits_ack());
        sender_.messages().extend(course_, count);
        is_smooth_.reset();
        if (!differs) return;
        course_.time_message(plan, path, mtu, fabric);
        varies_ = true;
        path_holds_until_ = {};
    }

    /// Call once, when it is closed or the run ends.
    void note_doubts(const NicConfig& nic, Doubts& doubts) const {
        const GoBackN& repair = sender_.repair();
        if (course_.rtt > nic.timeout.value() ||
            (repair.loss.data > 0 && repair.chance_of_failure(nic.retries) > 0.01))
            doubts.may_fail = flow_;
        watch_.report(flow_, doubts);
        doubts.longest_wait.keep(flow_, byte_seconds_ / course_.bytes);
        doubts.longest_rtt = std::max(doubts.longest_rtt, course_.rtt);
        doubts.timeouts += repair.expected_timeouts();
        doubts.most_timeouts.keep(flow_, repair.expected_timeouts());
        const double in_flight = course_.rtt * sender_.control().capacity() + course_.packet_bytes;
        doubts.straggler.keep(flow_, straggling_.seconds(2 * in_flight));
        doubts.near_straggler.keep(flow_, straggling_.missed());
    }

    /// When it must next `see_faults`.
    [[nodiscard]] Picoseconds faults_hold_until() const { return watch_.holds_until(); }
    /// It stops coasting a round trip before that, so that a close call is seen.
    [[nodiscard]] Picoseconds may_coast_until() const {
        return faults_hold_until() == never ? never : faults_hold_until() - span_of(course_.rtt);
    }

    void weigh_in(const Nics& nics, ShortStep& next, Step& step) const {
        // A round trip while it is young, and later also a part of the wait in a queue that marks.
        // Fluid that goes against the ports' order takes several steps to cross, all in one trip.
        const double age = seconds(step.end - start_);
        double reaction = course_.in_rank_order
                              ? std::clamp(age / 16, course_.rtt, course_.rtt + marking_wait_ / 4)
                              : course_.rtt / 4;
        reaction = std::min(reaction, longest_short_step);
        double to_complete = std::max(course_.flight, shortest_short_step);
        if (course_.is_lasting) {
            step.limit(time_to_deliver());
            to_complete = time_to_deliver() + slack_;
        } else if (sender_.is_sending()) {
            to_complete = course_.flight + sender_.unsent() / std::max(sender_.throughput(), 1.0);
        }
        if (course_.in_rank_order && (course_.is_lasting || nics.has_long_steps)) {
            // One of an AlltoAll's many QPs hears nothing between two of its packets.
            const double pace = std::max({sender_.throughput(), receiver_.drain(), 1.0});
            const double gap = course_.packet_bytes / pace;
            // The rarer its CNPs, the lower its alpha, and the less it matters when each comes.
            // A QP that is slow only for a pause would stay so, since a step admits one buffer's
            // room.
            const double turn = std::min(
                gap, 4 * nics.qps_on_each * course_.packet_bytes / sender_.control().capacity());
            const double times = nics.has_long_steps ? std::clamp(turn / 2e-6, 1.0, 16.0) : 1;
            const double awake = seconds(step.end - sender_.resumed());
            const double young = times > 4 ? std::max(awake, turn) / times : awake / 16;
            reaction = std::max(
                {reaction, std::min(2 * gap, awake / 16), times * std::min(2 * turn, young)});
        }
        next.add_flow(reaction, to_complete, receiver_.last_delivered() / course_.packet_bytes,
                      course_.packet_bytes / sender_.control().capacity());
    }

    /// Throws if the path loses more than the model holds for.
    void prepare(const Nics& nics, const Fabric& fabric, Step& step) {
        if (path_holds_until_ > step.start || !sender_.is_sending()) return;
        const auto [loss, until] = course_.loss(fabric, nics.wire, step.start);
        loss.require_modelled(flow_, step.start);
        sender_.set_loss(loss);
        path_holds_until_ = until;
        marking_wait_ = course_.marking_wait(fabric);
        step.note_jump();
    }

    void offer(const Nics& nics, Fabric& fabric, Step& step) {
        receiver_.begin_step();
        if (!nics.has_faults || sender_.blackout().is_clear())
            byte_seconds_ += receiver_.queued() * step.length;
        if (sender_.is_sending()) sender_.offer(nics, course_, receiver_, fabric, step);
    }

    void send(const Nics& nics, Fabric& fabric, Step& step) {
        if (!sender_.is_sending()) return;
        receiver_.expect(sender_.send(nics, course_, fabric, step, [&](Picoseconds time) {
            return see_faults(nics.config, fabric, time);
        }));
        const RateFollower& control = sender_.control();
        const double sent = sender_.throughput() * step.length;
        if (control.speed() < control.capacity() && sender_.throughput() > 0.99 * control.speed())
            held_ += step.length * (1 - control.speed() / control.capacity());
        if (control.speed() < control.capacity() &&
            receiver_.queued() < sent + course_.packet_bytes)
            straggling_.add(step.length, control.speed(), control.capacity());
        if (!sender_.is_sending() && 4 * control.speed() < control.capacity()) {
            const double lag = std::max(shortest_short_step, course_.rtt / 8);
            straggling_.miss_by(control.time_to_send(nics, lag * control.capacity()));
        }
        if (nics.has_faults && !sender_.is_sending()) watch_.on_tail_sent(parts(fabric));
        step.limit(seconds(path_holds_until_ - step.end));
    }

    /// Adds the messages that the parcel completes to `news`.
    void receive(const Nics& nics, const Parcel& parcel, Fabric& fabric, Step& step,
                 std::vector<Event>& news) {
        const bool has_tail = parcel.tail != never;
        const bool is_last_tail = has_tail && --fabric.tails[fabric.hops[parcel.hop].qp] == 0;
        if (nics.has_faults && has_failed()) return;
        const double before = receiver_.delivered();
        receiver_.take(parcel, sender_.sends(), course_, step);
        if (parcel.marked > 0 && !nics.notify_by_port)
            notify(nics, parcel, 0, course_.rtt, fabric, step);
        const bool has_gap =
            nics.has_faults && !sender_.blackout().on_received(receiver_.last_delivered());
        const bool is_over = !sender_.is_sending() && (is_last_tail || has_gap);
        const double acks = receiver_.drain() / (course_.packet_bytes * nics.config.ack_every);
        receiver_.send_acks(is_over ? 0 : acks, course_, fabric, step);
        if (has_tail) step.note_jump();
        if (has_gap) return;
        if (is_over && nics.has_faults) watch_.on_tail_received(parts(fabric), parcel.tail);
        if (is_over) finish(nics.config, parcel.tail);
        if (course_.is_lasting) announce(nics, before, parcel.tail, step, news);
    }

    /// Under Fast CNP.
    [[gnu::noinline]] void alarm(const Nics& nics, const Parcel& parcel, const Fabric& fabric,
                                 Step& step) {
        const std::uint32_t place = parcel.hop - course_.first_hop;
        notify(nics, parcel, place, course_.loop_to(fabric, place), fabric, step);
    }

    /// Its receiver's port has sent it a CNP.
    void take_cnp(const Nics& nics, Picoseconds sent, const Fabric& fabric, Step& step) {
        expect_cnp(nics, receiver_.send_cnp(nics, sent, course_.rtt, course_, fabric, step), step);
    }

    void watch_acks(const Nics& nics, const Fabric& fabric, Step& step) {
        receiver_.watch_acks(nics, course_, fabric, step);
    }

    /// Call while it `awaits_ack`. Returns when that comes, or `never` while it is held up.
    Picoseconds acknowledge(const NicConfig& nic, const Fabric& fabric, Step& step) {
        const double wait = course_.ack_wait(fabric, step, nic.pause_acks);
        if (!sender_.blackout().lets_ack_through(step.end, nic) || wait == unlimited) return never;
        const Picoseconds sent = std::max(done_, step.start);
        ack_due_ = std::min(ack_due_, std::max(sent + to_picoseconds(wait * 1_s), step.end));
        // A queue that is paused for a moment makes a wait look long. The ACK comes no later than
        // one sent after it would, so the next steps look again.
        const double beyond = seconds(ack_due_ - std::max(done_, step.end));
        if (beyond > longest_short_step) {
            step.limit(beyond - longest_short_step / 2);
            return never;
        }
        const Picoseconds taken = course_.exposure.ack_taken(std::max(ack_due_, step.end));
        if (taken != never) done_ = ack_due_ = never;
        return taken;
    }

    /// Returns whether it must be woken for them.
    bool post(std::int64_t messages, Picoseconds now) {
        if (!course_.exposure.empty()) watch_.on_post(course_, now);
        if (!has_failed()) sender_.post(messages, now);
        return !has_failed() && !sender_.is_sending() && !is_waking;
    }

    void resume(const Nics& nics, Picoseconds now) {
        is_waking = false;
        if (sender_.messages().waiting() == 0 || has_failed()) return;
        sender_.resume(nics, now);
        done_ = ack_due_ = never;
    }

    /// From when it resumes until its workload must hear of it.
    [[nodiscard]] double least_time_to_deliver() const {
        const SendQueue& messages = sender_.messages();
        const double bytes = messages.waiting() > 0 ? messages.lacking(receiver_.delivered()) : 0;
        return course_.one_way + slack_ + bytes / sender_.control().capacity();
    }

    bool can_coast(const Nics& nics, const Fabric& fabric, Picoseconds now) {
        if (nics.has_faults) see_faults(nics.config, fabric, now);
        if (may_coast_until() <= now || has_failed()) return false;
        if ((nics.have_windows && !course_.is_scale_up) || !sender_.blackout().is_clear())
            return false;
        if (course_.batch_window < course_.rtt * course_.batch_pace) return false;
        sender_.control().catch_up(nics, now);
        if (!sender_.control().is_released(nics, course_.bytes)) return false;
        if (!is_smooth_) is_smooth_ = course_.is_smooth(fabric, nics.wire, now);
        return *is_smooth_;
    }

    /// It has coasted this far.
    void skip_to(const Position& position, Picoseconds now, Fabric& fabric) {
        for (const Hop& hop :
             std::span(fabric.hops).subspan(course_.first_hop, course_.data_ports.size()))
            fabric.queues[hop.queue].carried += position.bytes - receiver_.delivered();
        sender_.messages().skip_to(position, now, sender_.control().capacity());
        receiver_.settle(position.bytes);
        receiver_.begin_step();
    }

    void expect_ack(Picoseconds arrival) {
        const Picoseconds taken = course_.exposure.data_taken(arrival);
        done_ = taken == never ? never : taken + course_.way_back();
    }

    /// Links or the rate machine are about to change.
    void expect_change(const Nics& nics, Picoseconds now) {
        if (course_.is_lasting && !sender_.is_sending()) sender_.control().catch_up(nics, now);
        if (now >= start_) sender_.control().expect_change(nics, now);
        path_holds_until_ = now;
        is_smooth_.reset();
    }

    /// As `FaultWatch::see`.
    Picoseconds see_faults(const NicConfig& nic, const Fabric& fabric, Picoseconds now) {
        return watch_.see(parts(fabric), nic, now);
    }

    /// Call between steps.
    void move_to(const Nics& nics, const QpInfo& qp, Course course, Fabric& fabric, Step& last) {
        receiver_.send_acks(0, course_, fabric, last);
        if (is_running && !awaits_ack()) {
            // Its tail says when the old path has run dry.
            fabric.bring(course_.first_hop, 0, 0, never);
            fabric.end_at(course_.first_hop, last.end);
        }
        watch_.on_move(parts(fabric), !nics.selective, last.end);
        course_ = std::move(course);
        sender_.control().move_to(nics, qp, fabric.ports[course_.data_ports.front()].top_capacity,
                                  course_.is_scale_up);
    }

    /// Call once a step has reached `Blackout::due`. It may run out of retries.
    void go_back(const NicConfig& nic, bool is_paused, Fabric& fabric, Step& step) {
        step.note_jump();
        sender_.go_back(nic, step.end, is_paused);
        watch_.on_gone_back(sender_.blackout(), step.end);
        if (has_failed()) receiver_.send_acks(0, course_, fabric, step);
        if (awaits_ack())
            done_ = has_failed() ? never : std::max(done_, step.end + span_of(course_.rtt));
    }

    /// All so far.
    [[nodiscard]] Frames frames(const NicConfig& nic) const {
        const Blackout& blackout = sender_.blackout();
        const double sent = sender_.messages().bytes_taken() - sender_.unsent() + blackout.resent();
        return {sent / (course_.bytes / course_.packets) + sender_.repair().resent(),
                course_.acks_for(share_delivered(), nic.ack_every),
                blackout.lost() / course_.packet_bytes, blackout.breaks().place};
    }

    void report(const Nics& nics, FlowResult& row) const {
        row.bytes_delivered = std::llround(payload_delivered(row.bytes));
        row.marked_packets = std::llround(marked_packets());
        row.cnps = cnps();
        row.cnps_sent = cnps_sent(nics);
        row.retransmitted_packets = std::llround(resent_packets());
        row.timeouts = sender_.blackout().timeouts() +
                       (nics.config.nak_interval ? 0 : sender_.repair().timeouts());
    }

private:
    [[nodiscard]] double resent_packets() const {
        return sender_.repair().resent() + sender_.blackout().resent() / course_.packet_bytes;
    }

    /// At its last pace, until its next message arrives.
    [[nodiscard]] double time_to_deliver() const {
        if (!sender_.is_sending() && receiver_.queued() == 0) return unlimited;
        if (sender_.blackout().gap() > 0) return unlimited;
        const double speed = receiver_.queued() > 1 ? receiver_.drain() : sender_.throughput();
        const double bytes = sender_.messages().lacking(receiver_.delivered());
        return course_.one_way + bytes / std::max(speed, 1.0);
    }

    void notify(const Nics& nics, const Parcel& parcel, std::uint32_t place, double loop,
                const Fabric& fabric, Step& step) {
        const double burst =
            course_.is_bursty ? sender_.control().speed() * step.length / parcel.bytes : 1;
        receiver_.notify(nics, parcel, place, loop, burst, course_, fabric, step,
                         [&](Picoseconds due) { expect_cnp(nics, due, step); });
    }

    void expect_cnp(const Nics& nics, Picoseconds due, Step& step) {
        if (sender_.is_sending() || course_.is_lasting || nics.has_faults)
            sender_.control().expect_cnp(nics, due, step);
    }

    FaultWatch::Qp parts(const Fabric& fabric) { return {course_, sender_, receiver_, fabric}; }

    /// All that it has sent is in.
    [[gnu::noinline]] void finish(const NicConfig& nic, Picoseconds tail) {
        receiver_.settle(sender_.messages().bytes_taken());
        sender_.repair().on_last_packet(nic.timeout.value());
        const double done = std::max(seconds(tail - start_) + course_.flight, course_.alone) +
                            sender_.repair().take_stall();
        expect_ack(start_ + to_picoseconds(std::min(done * 1_s, limits::time)) -
                   course_.way_back());
    }

    /// The step's bytes came evenly, from when it could first send them until its tail.
    [[gnu::noinline]] void announce(const Nics& nics, double before, Picoseconds tail,
                                    const Step& step, std::vector<Event>& news) {
        const double delivered = receiver_.delivered();
        const auto time_of = [&](double bytes, bool is_new) {
            if (awaits_ack() && bytes >= delivered) return done_ - course_.way_back();
            const Picoseconds from = is_new ? std::max(step.start, sender_.resumed()) : step.start;
            const double span = std::max(seconds(std::min(tail, step.end) - from), 0.0);
            const double share = (bytes - before) / std::max(delivered - before, 1e-9);
            const double stall = nics.selective ? sender_.repair().stall_left() : 0;
            return from + span_of(std::clamp(share, 0.0, 1.0) * span + course_.one_way + stall);
        };
        sender_.messages().deliver(delivered, time_of, [&](std::int64_t count, Picoseconds time) {
            time = course_.exposure.data_taken(time);
            if (time == never) return;
            // The job hears at once of all that are overdue.
            if (time <= step.end && !news.empty() && news.back().subject == flow_) news.pop_back();
            news.push_back({time, Event::Kind::delivered, flow_, count});
        });
    }

    std::optional<bool> is_smooth_;
    bool varies_ = false;  // in the size of its messages
    std::uint32_t flow_;
    Picoseconds start_;
    Picoseconds done_ = never;  // but for its last ACK's wait
    Picoseconds ack_due_ = never;
    Picoseconds path_holds_until_{};  // its loss, and the next
    double marking_wait_ = 0;
    double byte_seconds_ = 0;  // in queues, but for a fault of its own
    double held_ = 0;
    double slack_;
    Course course_;
    Receiver receiver_;
    Sender sender_;
    Straggling straggling_;
    FaultWatch watch_;
};

}
