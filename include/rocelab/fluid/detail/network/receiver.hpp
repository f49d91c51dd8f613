#pragma once

#include <algorithm>
#include <rocelab/fluid/detail/network/course.hpp>
#include <rocelab/fluid/detail/network/marks.hpp>
#include <rocelab/fluid/detail/network/nics.hpp>
#include <utility>
#include <vector>

namespace rocelab::inline v1::fluid::detail {

/// The far end of a QP: the fluid on its way there, and the ACKs and CNPs that answer it. Bytes are
/// of link time.
class Receiver {
public:
    explicit Receiver(Random random) : random_(random), marks_(random) {}

    [[nodiscard]] double queued() const { return queued_; }
    [[nodiscard]] double delivered() const { return delivered_; }
    /// In the last step.
    [[nodiscard]] double last_delivered() const { return last_delivered_; }
    /// In bytes a second, when any last came.
    [[nodiscard]] double drain() const { return drain_; }
    /// As of `watch_acks`.
    [[nodiscard]] double ack_wait() const { return ack_wait_; }
    [[nodiscard]] double marked_packets() const { return marked_; }
    [[nodiscard]] std::int64_t cnps() const { return cnps_; }

    void begin_step() { last_delivered_ = 0; }
    void expect(double bytes) { queued_ += bytes; }

    /// Of what arrives, one in `sends` counts.
    void take(const Parcel& parcel, double sends, const Course& course, const Step& step) {
        const double lost = std::min(written_off_, parcel.bytes);
        written_off_ -= lost;
        queued_ = std::max(queued_ - parcel.bytes, 0.0);
        drain_ = parcel.bytes / step.length;
        delivered_ += last_delivered_ = (parcel.bytes - lost) / sends;
        if (parcel.marked > 0) marked_ += parcel.marked / course.packet_bytes;
    }

    /// Nothing is on its way, and it has `total`.
    void settle(double total) {
        last_delivered_ += total - std::exchange(delivered_, total);
        queued_ = written_off_ = 0;
    }

    /// Takes up to `most` of what is on its way for lost, and returns how much more that is.
    double write_off(double most) {
        const double bytes = std::min(queued_, most);
        return bytes - written_off_ > 1 ? bytes - std::exchange(written_off_, bytes) : 0;
    }

    /// Calls `on_cnp(time)` with when each reaches the sender. `loop` is the time from sending a
    /// marked packet to having its CNP, but for queues. `place` is 0 for the receiver's CNPs,
    /// or that on the path of the switch that sends its own. Each keeps its own spacing. Packets
    /// come in bursts, at `burst` times their mean rate, and the least time between CNPs holds in
    /// those.
    void notify(const Nics& nics, const Parcel& parcel, std::uint32_t place, double loop,
                double burst, const Course& course, const Fabric& fabric, Step& step, auto on_cnp) {
        const std::optional<CnpGenerator>& notifier = nics.kinds[course.far_nic].notifier;
        if (!notifier) return;
        const double expected = parcel.marked / course.packet_bytes;
        const double share = std::min(parcel.marked / parcel.bytes, 1.0);
        MarkStream& marks = place == 0 ? marks_ : marks_at(place);
        marks.receive(
            expected, share,
            burst > 1 ? rocelab::detail::CnpSpacing::stretched(*notifier, burst) : *notifier, step,
            [&](Picoseconds sent) { on_cnp(send_cnp(nics, sent, loop, course, fabric, step)); });
    }

    /// Returns when it reaches the sender.
    Picoseconds send_cnp(const Nics& nics, Picoseconds sent, double loop, const Course& course,
                         const Fabric& fabric, const Step& step) {
        ++cnps_;
        // One that came within its own step would lose its spacing from the others.
        const double longest = nics.has_long_steps ? 1e-3 : longest_short_step;
        const double trip = std::max(loop, std::min(step.length, longest));
        const double wait = nics.config.cnp_on_ack && !nics.fast_cnp
                                ? course.ack_wait(fabric, step, nics.config.pause_acks)
                                : 0;
        return sent + span_of(trip + (wait == unlimited ? 0 : wait));
    }

    /// Loads the way back with so many ACKs a second.
    void send_acks(double acks, const Course& course, Fabric& fabric, Step& step) {
        const double change = acks - acks_;
        if (std::abs(change) <= 0.02 * acks_) return;
        for (const std::uint32_t queue : course.ack_queues)
            fabric.ports[fabric.queues[queue].port].add_acks(change, step.end);
        acks_ = acks;
        // The step just taken had the old load, and so misjudges what backlog the new one builds.
        const double load = std::abs(change) * fabric.ports[course.data_ports.front()].ack_cost;
        step.limit(4 * course.packet_bytes / load);
    }

    /// For the window. Call once the step's fluid has been carried.
    void watch_acks(const Nics& nics, const Course& course, const Fabric& fabric, Step& step) {
        const double before =
            std::exchange(ack_wait_, course.ack_wait(fabric, step, nics.config.pause_acks));
        if (ack_wait_ == before) return;
        step.follow(std::min(std::abs(ack_wait_ - before), 1.0),
                    (course.rtt + std::min(ack_wait_, before)) / 8);
    }

private:
    MarkStream& marks_at(std::uint32_t place) {
        const auto found = std::ranges::find(switch_marks_, place, &SwitchMarks::first);
        if (found != switch_marks_.end()) return found->second;
        return switch_marks_.emplace_back(place, random_.stream(place)).second;
    }

    double queued_ = 0;
    double written_off_ = 0;  // of that
    double delivered_ = 0;
    double last_delivered_ = 0;
    double drain_ = 0;
    double acks_ = 0;
    double ack_wait_ = 0;
    double marked_ = 0;
    std::int64_t cnps_ = 0;
    Random random_;
    MarkStream marks_;
    using SwitchMarks = std::pair<std::uint32_t, MarkStream>;
    std::vector<SwitchMarks> switch_marks_;
};

}
