#pragma once

#include <algorithm>
#include <rocelab/fluid/detail/network/agenda.hpp>
#include <rocelab/fluid/detail/network/course.hpp>
#include <rocelab/fluid/detail/network/send_queue.hpp>
#include <span>
#include <vector>

namespace rocelab::inline v1::fluid::detail {

/// Times messages in closed form, with no steps, while their NIC has their whole path to itself.
///
/// Nothing then queues but for ACKs, so all that counts is how the NIC's QPs share what ACKs leave
/// of its link. A NIC is looked at when a message could end at the earliest, and the ACKs that it
/// has sent meanwhile say how much is still to go. QPs are numbered from the first lasting one,
/// and while one is held its messages are of one size.
class Coasting {
public:
    explicit Coasting(int ack_every) : ack_every_(ack_every) {}

    void make_room(std::size_t qps, const Fabric& fabric) {
        lanes_.resize(qps);
        nics_.resize(qps == 0 ? 0 : fabric.ports.size());
    }

    /// Whether the QP's position is kept here. That goes on while it is idle.
    [[nodiscard]] bool holds(std::uint32_t qp) const { return lanes_[qp].is_held; }

    [[nodiscard]] bool holds_any() const { return held_ > 0; }

    /// The messages that it has sent since it was adopted, in parts.
    [[nodiscard]] double gain(std::uint32_t qp, const Fabric& fabric, Picoseconds time) const {
        const Lane& lane = lanes_[qp];
        if (!lane.is_held) return 0;
        double left = lane.left;
        if (lane.sent < lane.posted) {
            const Nic& nic = nics_[lane.nic];
            left -= std::clamp(seconds(time - nic.clock) * share(fabric, lane.nic), 0.0, left);
        }
        return static_cast<double>(lane.sent - lane.adopted_at) + 1 - left / lane.size;
    }

    [[nodiscard]] bool is_sending(std::uint32_t qp) const {
        return lanes_[qp].sent < lanes_[qp].posted;
    }

    /// Takes over a QP that has delivered all its `messages` so far, which had `bytes`.
    void adopt(std::uint32_t qp, const Course& course, const Fabric& fabric, std::int64_t messages,
               double bytes) {
        Lane& lane = lanes_[qp];
        held_ += std::exchange(lane.is_held, true) ? 0 : 1;
        lane.bytes_before = bytes;
        lane.adopted_at = lane.sent = lane.posted = messages;
        lane.left = lane.size = course.message_bytes;
        lane.acks_per_byte = std::ceil(course.message_packets / ack_every_) / lane.size;
        lane.one_way = course.one_way;
        lane.nic = course.data_ports.front();
        lane.queue = fabric.hops[course.first_hop].queue;
        lane.links = static_cast<std::uint32_t>(course.data_ports.size());
        lane.ports = course.data_ports;
        for (const std::uint32_t queue : course.ack_queues)
            lane.ports.push_back(fabric.queues[queue].port);
        // A queue that is too short to mark or to pause only delays, and that much is followed
        // here.
        lane.most_backlog =
            std::max(16 * course.packet_bytes, 2e-6 * fabric.ports[lane.nic].capacity);
        for (const std::uint32_t port : lane.switch_ports()) {
            lane.most_backlog = std::min(lane.most_backlog,
                                         static_cast<double>(fabric.ports[port].red.kmin_bytes()));
        }
    }

    /// Returns false, and changes nothing, if the QP's path is not free.
    bool post(std::uint32_t qp, std::int64_t messages, Picoseconds now, Fabric& fabric,
              Agenda& agenda) {
        Lane& lane = lanes_[qp];
        if (lane.sent == lane.posted) {
            if (!is_free(lane.data_ports(), lane.queue, fabric)) return false;
            start(qp, now, fabric);
            look_again(lane.nic, fabric, agenda);
        }
        lane.posted = messages;
        return true;
    }

    /// For a QP that would send from `queue`.
    [[nodiscard]] bool is_free(std::span<const std::uint32_t> ports, std::uint32_t queue,
                               const Fabric& fabric) const {
        const Nic& nic = nics_[ports.front()];
        if (!nic.lanes.empty() && lanes_[nic.lanes.front()].queue != queue) return false;
        return std::ranges::all_of(ports, [&](std::uint32_t port) {
            const Coasters& coasters = fabric.ports[port].coasters;
            return fabric.ports[port].stepped == 0 &&
                   (coasters.count == 0 || coasters.nic == ports.front());
        });
    }

    /// Call for an `Event::Kind::nic`. Calls `sent(qp, messages, time of delivery, is_idle)`.
    /// Returns false if ACKs are building a queue on a path, which takes steps to follow.
    bool look_at(std::uint32_t port, Picoseconds now, Fabric& fabric, Agenda& agenda, auto sent) {
        Nic& nic = nics_[port];
        if (nic.due != now) return true;
        nic.due = never;
        catch_up(port, now, fabric);
        const Lane& first = first_to_end(nic);
        const double left = first.left;
        const double rest = left / share(fabric, port);
        if (rest <= first.one_way / 2) advance(port, left, nic.clock + span_of(rest), fabric);

        bool is_calm = true;
        const std::size_t before = nic.lanes.size();
        std::erase_if(nic.lanes, [&](std::uint32_t qp) {
            Lane& lane = lanes_[qp];
            const double wait = queueing(lane, nic.clock, fabric, is_calm);
            if (lane.left > sliver) return false;
            lane.left = lane.size;
            const bool is_idle = ++lane.sent == lane.posted;
            sent(qp, lane.sent, nic.clock + span_of(lane.one_way + wait), is_idle);
            if (is_idle) stop(lane, nic.clock, fabric);
            return is_idle;
        });
        nic.stretch = is_calm ? std::min(2 * nic.stretch, 1e15) : 0;
        if (nic.lanes.empty()) return true;
        if (nic.lanes.size() != before) spread_acks(port, fabric);
        if (is_calm) look_again(port, fabric, agenda);
        return is_calm;
    }

    /// Gives up an idle QP.
    Position release(std::uint32_t qp) {
        Lane& lane = lanes_[qp];
        held_ -= std::exchange(lane.is_held, false) ? 1 : 0;
        return {lane.posted, lane.sent,
                lane.bytes_before +
                    static_cast<double>(lane.sent - lane.adopted_at + 1) * lane.size - lane.left};
    }

    /// Gives up all that a NIC is sending. Calls `hand_over(qp, position, time)`.
    void evict(std::uint32_t port, Picoseconds now, Fabric& fabric, auto hand_over) {
        Nic& nic = nics_[port];
        if (nic.lanes.empty()) return;
        catch_up(port, now, fabric);
        nic.due = never;
        for (const std::uint32_t qp : nic.lanes) {
            stop(lanes_[qp], nic.clock, fabric);
            lanes_[qp].left = std::max(lanes_[qp].left, 2 * sliver);
            hand_over(qp, release(qp), nic.clock);
        }
        nic.lanes.clear();
    }

private:
    static constexpr double sliver = 0.25;  // of a byte

    struct Lane {
        std::int64_t posted = 0;
        std::int64_t sent = 0;
        double left = 0;  // of the message under way
        double size = 0;
        double acks = 0;  // a second
        double acks_per_byte = 0;
        double one_way = 0;
        double most_backlog = 0;
        std::vector<std::uint32_t> ports;  // there, and then back
        std::uint32_t links = 0;
        std::uint32_t nic = 0;
        std::uint32_t queue = 0;
        bool is_held = false;
        std::int64_t adopted_at = 0;
        double bytes_before = 0;  // that

        using Ports = std::span<const std::uint32_t>;
        [[nodiscard]] Ports data_ports() const { return {ports.data(), links}; }
        [[nodiscard]] Ports switch_ports() const { return data_ports().subspan(1); }
        [[nodiscard]] Ports ack_ports() const { return Ports(ports).subspan(links); }
    };

    struct Nic {
        std::vector<std::uint32_t> lanes;  // that are sending
        Picoseconds clock{};               // they are known up to this
        Picoseconds due = never;
        double service = 0;  // of its port, at `clock`
        double stretch = 0;  // the most bytes between two looks at its paths' queues
    };

    /// Round robin, in bytes a second.
    [[nodiscard]] double share(const Fabric& fabric, std::uint32_t port) const {
        return fabric.ports[port].rate() / static_cast<double>(nics_[port].lanes.size());
    }

    [[nodiscard]] const Lane& first_to_end(const Nic& nic) const {
        return lanes_[std::ranges::min(nic.lanes, {},
                                       [&](std::uint32_t qp) { return lanes_[qp].left; })];
    }

    void start(std::uint32_t qp, Picoseconds now, Fabric& fabric) {
        const Lane& lane = lanes_[qp];
        Nic& nic = nics_[lane.nic];
        if (nic.lanes.empty()) {
            nic.clock = std::max(nic.clock, now);
            nic.service = fabric.ports[lane.nic].service(nic.clock);
            // By then ACKs, at a fiftieth of a link, could have built the most that is let pass.
            nic.stretch = std::max({nic.stretch, 50 * lane.most_backlog, 1e5});
        }
        catch_up(lane.nic, now, fabric);
        nic.lanes.push_back(qp);
        for (const std::uint32_t port : lane.data_ports()) {
            Coasters& coasters = fabric.ports[port].coasters;
            coasters = {coasters.count + 1, lane.nic,
                        std::max(coasters.done_at, fabric.ports[port].service(nic.clock))};
        }
        spread_acks(lane.nic, fabric);
    }

    static void stop(Lane& lane, Picoseconds now, Fabric& fabric) {
        for (const std::uint32_t port : lane.data_ports()) --fabric.ports[port].coasters.count;
        set_acks(lane, 0, now, fabric);
    }

    static void set_acks(Lane& lane, double acks, Picoseconds now, Fabric& fabric) {
        const double change = acks - std::exchange(lane.acks, acks);
        for (const std::uint32_t port : lane.ack_ports()) fabric.ports[port].add_acks(change, now);
    }

    void spread_acks(std::uint32_t port, Fabric& fabric) {
        const Nic& nic = nics_[port];
        const double rate = share(fabric, port);
        for (const std::uint32_t qp : nic.lanes)
            set_acks(lanes_[qp], rate * lanes_[qp].acks_per_byte, nic.clock, fabric);
    }

    void catch_up(std::uint32_t port, Picoseconds now, Fabric& fabric) {
        const Nic& nic = nics_[port];
        if (now <= nic.clock) return;
        const Port& link = fabric.ports[port];
        const double most = link.capacity * seconds(now - nic.clock);
        const double bytes = std::clamp(link.service(now) - nic.service, most / 2, most);
        advance(port, bytes / static_cast<double>(nic.lanes.size()), now, fabric);
    }

    /// Each of the NIC's QPs has sent `bytes` more by `time`.
    void advance(std::uint32_t port, double bytes, Picoseconds time, Fabric& fabric) {
        Nic& nic = nics_[port];
        nic.clock = time;
        nic.service = fabric.ports[port].service(time);
        for (const std::uint32_t qp : nic.lanes) {
            lanes_[qp].left = std::max(lanes_[qp].left - bytes, 0.0);
            for (const std::uint32_t next : lanes_[qp].switch_ports())
                fabric.ports[next].coasters.done_at += bytes;
        }
    }

    /// The wait at the switch port where ACKs have taken the most beyond what they took of the NIC.
    static double queueing(const Lane& lane, Picoseconds now, Fabric& fabric, bool& is_calm) {
        double wait = 0;
        for (const std::uint32_t index : lane.switch_ports()) {
            const double service = fabric.ports[index].service(now);
            double& done_at = fabric.ports[index].coasters.done_at;
            done_at = std::max(done_at, service);
            if (done_at == service) continue;
            is_calm &= done_at - service <= lane.most_backlog + 1;
            wait = std::max(wait, (done_at - service) / fabric.ports[index].capacity);
        }
        return wait;
    }

    void look_again(std::uint32_t port, const Fabric& fabric, Agenda& agenda) {
        Nic& nic = nics_[port];
        const double bytes = first_to_end(nic).left * static_cast<double>(nic.lanes.size());
        const Picoseconds due =
            nic.clock +
            std::max(span_of(std::min(bytes, nic.stretch) / fabric.ports[port].capacity),
                     Picoseconds(1));
        if (due < nic.due) agenda.push(nic.due = due, Event::Kind::nic, port);
    }

    std::vector<Lane> lanes_;
    std::vector<Nic> nics_;  // by port
    std::int64_t held_ = 0;
    double ack_every_;
};

}
