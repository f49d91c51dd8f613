#pragma once

#include <algorithm>
#include <rocelab/fluid/detail/network/agenda.hpp>
#include <rocelab/fluid/detail/network/blackout.hpp>
#include <rocelab/fluid/detail/network/marks.hpp>
#include <rocelab/fluid/detail/network/port_counts.hpp>
#include <rocelab/fluid/detail/network/rate_follower.hpp>
#include <rocelab/fluid/detail/network/send_queue.hpp>
#include <rocelab/scenario/result.hpp>

namespace rocelab::inline v1::fluid::detail {

/// Both ends of a running flow. Bytes are of link time. Each step calls `prepare`, `offer`, `send`
/// and, for what arrives, `receive`.
template <RateController Controller>
class QueuePair {
public:
    using Shared = Nics<Controller>;

    // The engine's notes.
    bool is_running = false;
    bool is_waking = false;    ///< it is to `resume`
    bool claims_path = false;  ///< it counts in `Port::stepped`

    QueuePair(const Shared& nics, const Plan& plan, const Fabric& fabric, std::uint32_t flow,
              Course course, std::int64_t window_bytes, Picoseconds start)
        : serves_job_(plan.jobs().owns(flow)),
          flow_(flow),
          course_(std::move(course)),
          start_(start),
          resumed_(start),
          control_(nics, whole(plan.link(plan.ports().all()[course_.data_ports.front()]).speed),
                   fabric.ports[course_.data_ports.front()].top_capacity, start_),
          marks_(random(plan)),
          repair_(random(plan).stream(0).uniform()),
          window_(static_cast<double>(window_bytes) * course_.bytes /
                  plan.flows()[flow].size.value()),
          unsent_(serves_job_ ? 0 : course_.bytes),
          messages_(course_.message_bytes, serves_job_ ? 0 : 1) {}

    [[nodiscard]] std::uint32_t flow() const { return flow_; }
    [[nodiscard]] const Course& course() const { return course_; }
    [[nodiscard]] bool serves_job() const { return serves_job_; }
    [[nodiscard]] bool is_sending() const { return unsent_ > 0; }
    [[nodiscard]] const SendQueue& messages() const { return messages_; }
    [[nodiscard]] std::int64_t messages_taken() const { return messages_.taken(); }
    [[nodiscard]] Picoseconds timeout() const { return blackout_.due(); }
    [[nodiscard]] bool has_failed(const Transport& nics) const {
        return blackout_.has_failed(nics.config);
    }
    [[nodiscard]] bool awaits_ack() const { return done_ != never; }
    [[nodiscard]] BitsPerSecond rate() const { return control_.rate(); }
    /// `later` is the share of the last step to leave out.
    [[nodiscard]] double share_delivered(double later = 0) const {
        return std::min((delivered_ - later * last_delivered_) / course_.bytes, 1.0);
    }

    /// Those since the last call.
    Frames take_frames(const Transport& nics) {
        const double sent = messages_.bytes_taken() - unsent_ + blackout_.resent();
        const double packets = sent / course_.packet_bytes + repair_.resent();
        const auto messages = static_cast<double>(course_.messages);
        const double each = course_.packets / messages;
        const double whole = std::floor(share_delivered() * messages);
        const double acks =
            whole * std::ceil(each / nics.config.ack_every) +
            std::ceil((share_delivered() * messages - whole) * each / nics.config.ack_every);
        return {packets - std::exchange(counted_.packets, packets),
                acks - std::exchange(counted_.acks, acks), std::exchange(counted_.lost, 0),
                blackout_.breaks().place};
    }

    /// Whether its packets might have run out of retries.
    [[nodiscard]] bool may_fail(const Transport& nics) const {
        return course_.rtt > nics.config.timeout.value() ||
               (repair_.loss.data > 0 && repair_.chance_of_failure(nics.config.retries) > 0.01);
    }

    void weigh_in(ShortStep& next, Step& step) const {
        const Picoseconds now = step.end;
        // A round trip while it is young, and later also a part of the wait in a queue that marks.
        // Fluid that goes against the ports' order takes several steps to cross, all in one trip.
        const double reaction = course_.in_rank_order
                                    ? std::clamp(seconds(now - start_) / 16, course_.rtt,
                                                 course_.rtt + marking_wait_ / 4)
                                    : course_.rtt / 4;
        double to_complete = is_sending() ? course_.flight + unsent_ / std::max(throughput_, 1.0)
                                          : std::max(course_.flight, shortest_short_step);
        if (serves_job_ && (is_sending() || queued_ > 0)) {
            const double speed = queued_ > 1 ? drain_ : throughput_;
            to_complete = course_.one_way + messages_.lacking(delivered_) / std::max(speed, 1.0);
            if (blackout_.gap() == 0) step.limit(to_complete);
        }
        next.add_flow(reaction, to_complete, last_delivered_ / course_.packet_bytes,
                      course_.packet_bytes / control_.capacity());
    }

    /// Links or the rate machine are about to change.
    void expect_change(const Shared& nics, Picoseconds now) {
        if (serves_job_ && !is_sending()) control_.catch_up(nics, now);
        if (now >= start_) control_.expect_change(nics, now);
        path_holds_until_ = now;
        is_smooth_.reset();
    }

    /// Returns whether it must be woken for them.
    bool post(const Transport& nics, std::int64_t messages, Picoseconds now) {
        if (has_failed(nics)) return false;
        messages_.post(messages, now, control_.capacity());
        if (is_sending()) unsent_ += messages_.take();
        return !is_sending() && !is_waking;
    }

    void resume(const Shared& nics, Picoseconds now) {
        is_waking = false;
        if (messages_.waiting() == 0 || has_failed(nics)) return;
        if (!is_sending()) control_.catch_up(nics, resumed_ = now);
        taken_before_ = messages_.bytes_taken();
        unsent_ += messages_.take();
        done_ = never;
        has_jumped_ = true;
    }

    [[nodiscard]] Picoseconds least_time_to_deliver() const {
        const double bytes = messages_.waiting() > 0 ? messages_.lacking(delivered_) : 0;
        return span_of(course_.one_way + bytes / control_.capacity()) + Picoseconds(1);
    }

    bool can_coast(const Shared& nics, const Fabric& fabric, Picoseconds now) {
        if (window_ > 0 || !blackout_.is_clear() || has_failed(nics)) return false;
        control_.catch_up(nics, now);
        if (!control_.is_released(nics, course_.bytes)) return false;
        if (!is_smooth_) is_smooth_ = course_.is_smooth(fabric, nics.wire, now);
        return *is_smooth_;
    }

    void skip_to(const Position& position, Picoseconds now) {
        messages_.skip_to(position, now, control_.capacity());
        delivered_ = position.bytes;
        last_delivered_ = 0;
    }

    void expect_ack(Picoseconds arrival) {
        done_ = arrival + span_of(course_.flight - course_.one_way);
    }

    /// Call when links have gone down or come up, or it has moved. If its data's way breaks, all
    /// that is queued on it counts as lost.
    void see_links(const Transport& nics, const Fabric& fabric, Picoseconds now) {
        const Breaks breaks = course_.breaks(fabric);
        if (has_failed(nics)) return;
        const double lost = breaks.data && queued_ - void_ > 1 ? queued_ - void_ : 0;
        void_ += lost;
        counted_.lost += lost / course_.packet_bytes;
        blackout_.set(breaks, lost / sends_, is_running && (queued_ > 1 || awaits_ack()), now,
                      nics.config);
    }

    void move_to(Course course, Fabric& fabric, Picoseconds now) {
        load_ack_path(0, fabric, now);
        if (is_running && !awaits_ack()) {
            // Its tail says when the old path has run dry.
            fabric.bring(course_.first_hop, 0, 0, never);
            fabric.end_at(course_.first_hop, now);
        }
        course_ = std::move(course);
        control_.move_to(fabric.ports[course_.data_ports.front()].top_capacity);
    }

    /// Call once a step has reached `timeout`. Returns false if it has run out of retries.
    bool go_back(const Transport& nics, Fabric& fabric, Step& step) {
        step.upset();
        unsent_ += blackout_.go_back(step.end, nics.config);
        if (awaits_ack()) done_ = std::max(done_, step.end + span_of(course_.rtt));
        if (!has_failed(nics)) return true;
        messages_.put_back(std::exchange(unsent_, 0));
        load_ack_path(0, fabric, step.end);
        done_ = never;
        return false;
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
        allowed_ = control_.allowance(nics, std::max(step.start, resumed_), step);
        if (std::exchange(has_jumped_, false)) step.upset();
        // A pacer spaces the starts of packets, so the last has no gap to wait out.
        if (control_.speed() < control_.capacity() && unsent_ <= allowed_ + packet)
            allowed_ += packet;
        if (window_ > 0) allowed_ = std::min(allowed_, window_room(nics, step));
        if (window_ > 0 && blackout_.unanswered() > 0)
            allowed_ = std::min(allowed_, std::max(window_ - blackout_.unanswered(), 0.0));
        if (repair_.loss.data > 0) {
            const double in_flight =
                course_.rtt * (throughput_ > 0 ? throughput_ : control_.speed()) + queued_;
            const double half = course_.packets / static_cast<double>(course_.messages) / 2;
            sends_ = repair_.sends(
                nics.selective
                    ? 1
                    : std::min(in_flight / packet,
                               serves_job_ ? std::max(half, unsent_ / packet / 2) : half));
        }
        if (repair_.stall_left() > 0) {
            // Selective repeat sends on while a gap waits for its timeout.
            const double awake = repair_.wait_out(step.length);
            allowed_ *= nics.selective ? 1 : awake;
        }
        // What was posted late in the step cannot leave early in it.
        const double early =
            control_.capacity() * std::max(seconds(messages_.earliest_end() - step.end), 0.0);
        const double ready = messages_.waiting() > 0 ? unsent_ : std::max(unsent_ - early, 0.0);
        fabric.hops[course_.first_hop].last_packet = unsent_ <= packet * (1 + 1e-9);
        fabric.bring(course_.first_hop, std::min(allowed_, ready * sends_), 0, never);
    }

    /// Call once the NIC has cut the offer down.
    void send(const Shared& nics, Fabric& fabric, Step& step) {
        if (!is_sending()) return;
        const double bytes = fabric.parcel_at(course_.first_hop).bytes;
        const double useful = bytes / sends_;
        const Picoseconds from = std::max(step.start, resumed_);
        const double span = seconds(step.end - from);
        const bool is_lost = !blackout_.is_clear() && lose(nics, useful, from, fabric);
        queued_ += is_lost ? 0 : bytes;
        throughput_ = bytes / span;
        if (repair_.loss.data > 0 || stalled_) count_losses(nics, bytes, step);
        if (useful >= unsent_ * (1 - 1e-12)) {
            const Picoseconds tail =
                step.at(step.length - span * std::max(1 - bytes / allowed_, 0.0));
            if (!is_lost)
                fabric.end_at(course_.first_hop,
                              serves_job_ ? std::max(tail, turn_ends(fabric, from, step)) : tail);
            if (serves_job_) control_.on_sent(nics, bytes, step);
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

    /// Adds the messages that the parcel completes to `news`.
    void receive(const Shared& nics, const Parcel& parcel, Fabric& fabric, Step& step,
                 std::vector<Event>& news) {
        const bool has_tail = parcel.tail != never;
        fabric.tails[fabric.hops[parcel.hop].qp] -= has_tail ? 1 : 0;
        if (has_failed(nics)) return;
        const double lost = std::min(void_, parcel.bytes);
        const double before = delivered_;
        void_ -= lost;
        queued_ = std::max(queued_ - parcel.bytes, 0.0);
        drain_ = parcel.bytes / step.length;
        delivered_ += last_delivered_ = (parcel.bytes - lost) / sends_;
        if (last_delivered_ > 1e-3) blackout_.on_accepted();
        if (parcel.marked > 0) {
            marked_ += parcel.marked / course_.packet_bytes;
            notify(nics, parcel, course_.rtt, fabric, step);
        }
        const bool ends = has_tail && !is_sending() && blackout_.gap() == 0 &&
                          fabric.tails[fabric.hops[parcel.hop].qp] == 0;
        const bool is_silent = ends || (blackout_.gap() > 0 && !is_sending());
        set_acks(is_silent ? 0 : drain_ / (course_.packet_bytes * nics.config.ack_every), fabric,
                 step);
        if (has_tail) step.upset();
        if (ends) finish(nics, parcel.tail);
        if (serves_job_ && blackout_.gap() == 0) announce(nics, before, parcel.tail, step, news);
    }

    /// Under Fast CNP. The way to the switch and back is its share of the round trip.
    void alarm(const Shared& nics, const Parcel& parcel, const Fabric& fabric, Step& step) {
        const auto links = static_cast<double>(course_.data_ports.size());
        const double share = std::min((parcel.hop - course_.first_hop) / links, 1.0);
        notify(nics, parcel, share * course_.rtt, fabric, step);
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
    Picoseconds acknowledge(const Transport& nics, const Fabric& fabric, const Step& step) {
        if (blackout_.breaks().acks) blackout_.miss_ack(step.end, nics.config);
        const double wait = course_.ack_wait(fabric, step, nics.config.pause_acks);
        if (wait == unlimited || blackout_.due() != never) return never;
        return std::max(
            std::max(std::exchange(done_, never), step.start) + to_picoseconds(wait * 1_s),
            step.end);
    }

    void report(const Transport& nics, FlowResult& row) const {
        row.bytes_delivered = std::llround(share_delivered() * static_cast<double>(row.bytes));
        row.marked_packets = std::llround(marked_);
        row.cnps = cnps_;
        row.retransmitted_packets =
            std::llround(repair_.resent() + blackout_.resent() / course_.packet_bytes);
        row.timeouts = blackout_.timeouts() + (nics.config.nak_interval ? 0 : repair_.timeouts());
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
            nics.selective
                ? course_.packet_bytes
                : std::min({unsent_, control_.speed() * stall, window_ > 0 ? window_ : unlimited});
        const double packets = bytes / course_.packet_bytes;
        repair_.on_sent(packets, packets / sends_, stall, blind / course_.packet_bytes);
        const bool was_stalled = std::exchange(stalled_, repair_.stall_left() > 0);
        if (stalled_ != was_stalled) step.upset();
        stalled_ ? step.limit(repair_.stall_left())
                 : step.follow(packets, repair_.packets_to_timeout());
    }

    /// Returns whether the step's bytes go for nothing. They then take up only the NIC's link.
    [[gnu::noinline]] bool lose(const Transport& nics, double useful, Picoseconds from,
                                Fabric& fabric) {
        if (!blackout_.on_sent(useful, from, course_.rtt, nics)) return false;
        if (blackout_.breaks().data) counted_.lost += useful / course_.packet_bytes;
        fabric.parcel_at(course_.first_hop).bytes = 0;
        return true;
    }

    /// When its last byte leaves, in turns with the rest of the step's offers.
    Picoseconds turn_ends(Fabric& fabric, Picoseconds from, const Step& step) const {
        const Queue& queue = fabric.queues[fabric.hops[course_.first_hop].queue];
        const double own = fabric.parcel_at(course_.first_hop).bytes;
        const double bytes =
            std::min(queue.arriving, own * static_cast<double>(queue.arrivals.size()));
        return std::min(std::max(from + span_of(bytes / fabric.ports[queue.port].rate()),
                                 messages_.earliest_end()),
                        step.end);
    }

    /// All that it has sent is in.
    void finish(const Transport& nics, Picoseconds tail) {
        last_delivered_ +=
            messages_.bytes_taken() - std::exchange(delivered_, messages_.bytes_taken());
        queued_ = void_ = 0;
        repair_.on_last_packet(nics.config.timeout.value());
        const double done = std::max(seconds(tail - start_) + course_.flight, course_.alone);
        done_ =
            start_ + to_picoseconds(std::min((done + repair_.take_stall()) * 1_s, limits::time));
    }

    /// The step's bytes came evenly, from when it could first send until its tail.
    void announce(const Transport& nics, double before, Picoseconds tail, const Step& step,
                  std::vector<Event>& news) {
        const auto time_of = [&](double bytes) {
            if (awaits_ack() && bytes >= delivered_)
                return done_ - span_of(course_.flight - course_.one_way);
            const Picoseconds from =
                bytes <= taken_before_ ? step.start : std::max(step.start, resumed_);
            const double span = std::max(seconds(std::min(tail, step.end) - from), 0.0);
            const double share =
                std::min((bytes - before) / std::max(delivered_ - before, 1e-9), 1.0);
            const double stall = nics.selective ? repair_.stall_left() : 0;
            return from + span_of(std::max(share, 0.0) * span + course_.one_way + stall);
        };
        messages_.deliver(delivered_, time_of, [&](std::int64_t messages, Picoseconds time) {
            news.push_back({time, Event::Kind::delivered, flow_, messages});
        });
    }

    /// `loop` is the time from sending a marked packet to having its CNP, but for queues.
    void notify(const Shared& nics, const Parcel& parcel, double loop, const Fabric& fabric,
                Step& step) {
        const double expected = parcel.marked / course_.packet_bytes;
        if (!nics.notifier) return;
        const double share = std::min(parcel.marked / parcel.bytes, 1.0);
        marks_.receive(expected, share, *nics.notifier, step, [&](Picoseconds sent) {
            ++cnps_;
            if (!is_sending() && !serves_job_) return;
            // One that came within its own step would lose its spacing from the others.
            const double trip = std::max(loop, std::min(step.length, longest_short_step));
            const double wait = nics.config.cnp_on_ack && !nics.fast_cnp
                                    ? course_.ack_wait(fabric, step, nics.config.pause_acks)
                                    : 0;
            const double way = trip + (wait == unlimited ? 0 : wait);
            control_.expect_cnp(sent + Picoseconds(static_cast<std::int64_t>(way * 1e12)), step);
        });
    }

    void set_acks(double acks, Fabric& fabric, Step& step) {
        const double change = acks - acks_;
        if (std::abs(change) <= 0.02 * acks_) return;
        load_ack_path(acks, fabric, step.end);
        // The step just taken had the old load, and so misjudges what backlog the new one builds.
        const double load = std::abs(change) * fabric.ports[course_.data_ports.front()].ack_cost;
        step.limit(4 * course_.packet_bytes / load);
    }

    void load_ack_path(double acks, Fabric& fabric, Picoseconds now) {
        const double change = acks - std::exchange(acks_, acks);
        for (const std::uint32_t queue : course_.ack_queues)
            fabric.ports[fabric.queues[queue].port].add_acks(change, now);
    }

    bool serves_job_;
    bool has_jumped_ = false;
    std::optional<bool> is_smooth_;
    std::uint32_t flow_;
    Course course_;
    Picoseconds start_;
    Picoseconds resumed_;
    RateFollower<Controller> control_;
    MarkStream marks_;
    GoBackN repair_;
    double window_;  // 0 for none
    double unsent_;
    SendQueue messages_;
    double taken_before_ = 0;  // it last resumed
    Blackout blackout_;
    double queued_ = 0;
    double void_ = 0;  // of that, lost to an outage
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
    Frames counted_;
};

}
