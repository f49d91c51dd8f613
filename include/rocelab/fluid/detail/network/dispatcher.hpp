#pragma once

#include <deque>
#include <rocelab/fluid/detail/network/coasting.hpp>
#include <rocelab/fluid/detail/network/engine.hpp>
#include <rocelab/run/detail/workloads.hpp>
#include <vector>

namespace rocelab::inline v1::fluid::detail {

using rocelab::detail::Workloads;

/// Runs the workloads event by event, ahead of the step that covers those events. What they post
/// coasts if its path is free. Otherwise it joins the stepped fluid, and so does all that it meets.
class Dispatcher {
public:
    /// The rest of the solver.
    struct World {
        const Plan& plan;
        const Routes& routes;
        Workloads& workloads;
        Engine& engine;
    };

    explicit Dispatcher(const World& world)
        : coasting_(world.plan.fabric().nic().ack_every),
          first_flow_(world.plan.traffic().jobs().first_flow) {
        make_room(world, world.plan.traffic().jobs().qps.size());
        ForJobs jobs(*this, world);
        world.workloads.start(jobs);
    }

    [[nodiscard]] Picoseconds now() const { return now_; }
    [[nodiscard]] Picoseconds next() const { return agenda_.next(); }

    /// A step takes the ACKs of coasting QPs as even, so it ends soon after they may have changed.
    [[nodiscard]] Picoseconds latest_step_end() const {
        const Picoseconds first = std::min(first_in_step_, next());
        return first == never ? never : first + span_of(longest_short_step);
    }

    /// The payload that a flow has delivered by coasting, and that the engine does not know of.
    [[nodiscard]] double bytes_coasted(const Engine& engine, std::uint32_t flow,
                                       Picoseconds time) const {
        const std::uint32_t qp = flow - first_flow_;
        if (qp >= counts_.size() || !coasting_.holds(qp)) return 0;
        return coasting_.gain(qp, engine.fabric(), time) *
               engine.table().qp_of(flow)->course().message.value();
    }

    [[nodiscard]] double bytes_coasted(const Engine& engine, Picoseconds time) const {
        double total = 0;
        if (!coasting_.holds_any()) return total;
        for (std::uint32_t qp = 0; qp < counts_.size(); ++qp)
            total += bytes_coasted(engine, first_flow_ + qp, time);
        return total;
    }

    /// By port, the bytes of frames that it has sent for coasting QPs and does not know of. It is
    /// empty if there are none.
    [[nodiscard]] std::vector<double> frame_bytes_coasted(const Engine& engine,
                                                          Picoseconds time) const {
        const Fabric& fabric = engine.fabric();
        std::vector<double> bytes;
        if (!coasting_.holds_any()) return bytes;
        for (std::uint32_t qp = 0; qp < counts_.size(); ++qp) {
            if (!coasting_.holds(qp)) continue;
            bytes.resize(fabric.ports.size());
            const Course& way = engine.table().qp_of(first_flow_ + qp)->course();
            const double own = coasting_.gain(qp, fabric, time) * way.message_bytes *
                               fabric.queues[fabric.hops[way.first_hop].queue].stored_share;
            for (const std::uint32_t port : way.data_ports)
                bytes[port] += own / fabric.ports[port].links;
        }
        return bytes;
    }

    /// For a QP of a caller's workload. Calls come in time order.
    void expect_post(const World& world, Picoseconds time, std::uint32_t flow, Bytes size,
                     std::int64_t count) {
        make_room(world, flow - first_flow_ + 1);
        world.engine.revive(flow);
        posts_.push_back({flow, size, count});
        agenda_.push(time, Event::Kind::post, 0);
    }

    /// Takes at most `budget` events from before `end`, and returns how many. It stops after one
    /// that gives a notice or may shorten the step.
    std::int64_t run(const World& world, Picoseconds end, std::int64_t budget) {
        first_in_step_ = std::min(first_in_step_, next());
        std::int64_t taken = 0;
        for (stirred_ = false; !stirred_ && taken < budget && next() < end; ++taken)
            take(world, agenda_.pop());
        return taken;
    }

    /// Call after each step.
    void follow_step(const World& world) {
        if (counts_.empty() && world.plan.traffic().jobs().jobs.empty()) return;
        now_ = std::max(now_, world.engine.last_step().end);
        first_in_step_ = never;
        for (const Event& event : world.engine.news())
            agenda_.push(std::max(event.time, now_), event.kind, event.subject, event.messages);
        for (const std::uint32_t flow : world.engine.started()) clear_path(world, flow);
    }

    /// Call before the fabric or the routes change, and before the engine reports.
    void hand_over_all(const World& world) {
        for (std::uint32_t qp = 0; qp < counts_.size(); ++qp) {
            if (coasting_.holds(qp)) evict(world, course(world, first_flow_ + qp).data_ports[0]);
            if (coasting_.holds(qp))
                world.engine.skip_to(first_flow_ + qp, coasting_.release(qp), now_);
        }
    }

private:
    struct Counts {
        std::int64_t posted = 0;
        std::int64_t delivered = 0;
        std::int64_t acknowledged = 0;
        Picoseconds delivered_at{};
        Picoseconds coasts_until = never;
        std::int64_t cleared = 0;  // by the latest clear-to-send
        Picoseconds cleared_at{};
    };

    struct Post {
        std::uint32_t flow;
        Bytes size;
        std::int64_t count;
    };

    class ForJobs final : public rocelab::detail::JobNetwork {
    public:
        ForJobs(Dispatcher& self, const World& world) : self_(&self), world_(&world) {}

        [[nodiscard]] Picoseconds now() const override { return self_->now_; }
        void set_timer(NodeId /*host*/, Picoseconds time, std::uint64_t tag) override {
            self_->agenda_.push(time, Event::Kind::timer, static_cast<std::uint32_t>(tag));
        }
        void signal(NodeId host, Picoseconds time, std::uint32_t tag) override {
            set_timer(host, time, tag);
        }
        void clear_to_send(workload::QpId qp, std::int64_t messages) override {
            self_->counts_[qp].cleared = messages;
            self_->counts_[qp].cleared_at = now();
            self_->send_clearance(*world_, world_->workloads.flow_of(qp), messages);
        }

    private:
        void post_messages(workload::QpId qp, Bytes size, std::int64_t count) override {
            const std::uint32_t flow = world_->workloads.flow_of(qp);
            if (self_->counts_[qp].posted == 0) {
                world_->engine.open(world_->plan, world_->routes, flow, size,
                                    world_->plan.traffic().messages(flow), now());
            }
            self_->post(*world_, flow, count);
        }

        Dispatcher* self_;
        const World* world_;
    };

    void make_room(const World& world, std::size_t qps) {
        counts_.resize(std::max(counts_.size(), qps));
        coasting_.make_room(counts_.size(), world.engine.fabric());
    }

    [[nodiscard]] static bool is_jobs(const World& world, std::uint32_t flow) {
        return world.plan.traffic().jobs().owns(flow);
    }

    static const Course& course(const World& world, std::uint32_t flow) {
        return world.engine.table().qp_of(flow)->course();
    }

    void take(const World& world, const Event& event) {
        now_ = event.time;
        ForJobs jobs(*this, world);
        switch (event.kind) {
            case Event::Kind::timer: world.workloads.on_timer(jobs, event.subject); break;
            case Event::Kind::nic: look_at(world, event.subject); break;
            case Event::Kind::delivered: on_delivered(world, jobs, event); break;
            case Event::Kind::drained: on_acknowledged(world, jobs, event); break;
            case Event::Kind::fault: hand_over(world, event.subject - first_flow_); break;
            case Event::Kind::cleared:
                world.workloads.on_cleared(jobs, event.subject, event.messages);
                break;
            case Event::Kind::held: send_clearance(world, event.subject, event.messages); break;
            case Event::Kind::post:
                take_post(world, posts_.front());
                posts_.pop_front();
                break;
        }
    }

    void on_delivered(const World& world, ForJobs& jobs, const Event& event) {
        Counts& counts = counts_[event.subject - first_flow_];
        if (event.messages <= counts.delivered) return;
        const std::int64_t before = std::exchange(counts.delivered, event.messages);
        world.workloads.on_delivered(jobs, event.subject, before, event.messages);
        if (is_jobs(world, event.subject)) return;
        stirred_ = true;
        counts.delivered_at = now_;
        if (counts.delivered < counts.posted) acknowledge_early(world, event.subject);
    }

    void on_acknowledged(const World& world, ForJobs& jobs, const Event& event) {
        Counts& counts = counts_[event.subject - first_flow_];
        const bool is_job = is_jobs(world, event.subject);
        if (event.messages <= counts.acknowledged || (is_job && event.messages != counts.posted))
            return;
        if (!is_job && world.engine.table().qp_of(event.subject)->has_failed()) return;
        // A small message's ACK may be timed ahead of the large one that it follows.
        if (!is_job) on_delivered(world, jobs, event);
        const std::int64_t before = std::exchange(counts.acknowledged, event.messages);
        const bool is_last = event.messages == world.plan.traffic().messages(event.subject);
        if (is_last) world.engine.complete(event.subject, now_);
        stirred_ |= is_last || !is_job;
        world.workloads.on_acknowledged(jobs, event.subject, before, event.messages);
    }

    /// The engine follows only the ACK that leaves a QP idle. That of an earlier message takes the
    /// wait that it would meet now; if it cannot get through, a later one stands for it.
    void acknowledge_early(const World& world, std::uint32_t flow) {
        const Counts& counts = counts_[flow - first_flow_];
        const Course& way = course(world, flow);
        const Fabric& fabric = world.engine.fabric();
        const Breaks breaks = way.exposure.at(counts.delivered_at - span_of(way.one_way)).breaks;
        if (breaks.acks || breaks.holds_acks) return;
        const double wait = way.acks_meet_fluid(fabric)
                                ? way.ack_wait(fabric, world.engine.last_step(),
                                               world.engine.nics().config.pause_acks)
                                : 0;
        if (wait == unlimited) return;
        agenda_.push(std::max(counts.delivered_at + way.way_back() + span_of(wait), now_),
                     Event::Kind::drained, flow, counts.delivered);
    }

    /// It is too small to be fluid, and fares as an ACK would now. One that is paused is tried
    /// again ever less often, until its timeout sends another.
    void send_clearance(const World& world, std::uint32_t flow, std::int64_t messages) {
        const Counts& counts = counts_[flow - first_flow_];
        if (messages != counts.cleared) return;
        if (counts.posted == 0) {
            agenda_.push(now_ + world.routes.flows[flow].base_rtt / 2, Event::Kind::cleared, flow,
                         messages);
            return;
        }
        const Course& way = course(world, flow);
        const Breaks breaks =
            way.exposure.empty() ? Breaks{} : way.exposure.at(now_ - span_of(way.one_way)).breaks;
        if (breaks.acks) return;
        const Fabric& fabric = world.engine.fabric();
        const NicConfig& nic = world.engine.nics().config;
        double wait = 0;
        if (!world.plan.fabric().clearance_priority()) {
            if (way.acks_meet_fluid(fabric))
                wait = way.ack_wait(fabric, world.engine.last_step(), nic.pause_acks);
            if (breaks.holds_acks) wait = unlimited;
        }
        const Picoseconds age = now_ - counts.cleared_at;
        if (wait != unlimited) {
            agenda_.push(now_ + way.way_back() + span_of(wait), Event::Kind::cleared, flow,
                         messages);
        } else if (age < to_picoseconds(nic.timeout)) {
            agenda_.push(now_ + way.way_back() + age / 32, Event::Kind::held, flow, messages);
        }
    }

    void take_post(const World& world, const Post& next) {
        const auto [flow, size, count] = next;
        const std::uint32_t qp = flow - first_flow_;
        if (counts_[qp].posted == 0) {
            world.engine.open(world.plan, world.routes, flow, size, count, now_);
        } else {
            if (size != course(world, flow).message) hand_over(world, qp);
            world.engine.extend(world.plan, world.routes, flow, size, count);
            // With more to carry, a loss may no longer be too unlikely to count.
            if (coasting_.holds(qp) && !world.engine.can_coast(flow, now_)) hand_over(world, qp);
        }
        if (counts_[qp].delivered > counts_[qp].acknowledged) acknowledge_early(world, flow);
        post(world, flow, count);
    }

    void post(const World& world, std::uint32_t flow, std::int64_t count) {
        const std::uint32_t qp = flow - first_flow_;
        const std::int64_t messages = counts_[qp].posted += count;
        if (!coasting_.holds(qp)) try_to_coast(world, flow, messages - count);
        if (coasting_.holds(qp) &&
            coasting_.post(qp, messages, now_, world.engine.fabric(), agenda_))
            return;
        hand_over(world, qp);
        world.engine.post(flow, messages, now_);
        clear_path(world, flow);
    }

    void try_to_coast(const World& world, std::uint32_t flow, std::int64_t messages) {
        const Fabric& fabric = world.engine.fabric();
        const QueuePair& qp = *world.engine.table().qp_of(flow);
        const Course& way = qp.course();
        if (!coasting_.is_free(way.data_ports, fabric.hops[way.first_hop].queue, fabric) ||
            !world.engine.can_coast(flow, now_))
            return;
        coasting_.adopt(flow - first_flow_, way, fabric, messages,
                        qp.sender().messages().bytes_of(messages));
        const Picoseconds until = qp.may_coast_until();
        if (std::exchange(counts_[flow - first_flow_].coasts_until, until) != until &&
            until != never)
            agenda_.push(until, Event::Kind::fault, flow);
    }

    /// Gives a QP back to the engine, if it coasts. With one that is sending go all of its NIC.
    void hand_over(const World& world, std::uint32_t qp) {
        if (coasting_.holds(qp) && coasting_.is_sending(qp))
            evict(world, course(world, first_flow_ + qp).data_ports[0]);
        if (coasting_.holds(qp))
            world.engine.skip_to(first_flow_ + qp, coasting_.release(qp), now_);
    }

    void look_at(const World& world, std::uint32_t port) {
        const auto sent = [&](std::uint32_t qp, std::int64_t messages, Picoseconds arrival,
                              bool is_idle) {
            agenda_.push(arrival, Event::Kind::delivered, first_flow_ + qp, messages);
            if (is_idle && world.workloads.awaits_ack(first_flow_ + qp, messages))
                last_acks_.push_back({arrival, Event::Kind::drained, first_flow_ + qp, messages});
        };
        if (!coasting_.look_at(port, now_, world.engine.fabric(), agenda_, sent))
            evict(world, port);
        for (const Event& ack : last_acks_) send_last_ack(world, ack);
        last_acks_.clear();
    }

    /// Stepped fluid on its way back may hold it up, and then the engine follows it.
    void send_last_ack(const World& world, const Event& ack) {
        const Course& way = course(world, ack.subject);
        if (way.acks_meet_fluid(world.engine.fabric())) {
            world.engine.skip_to(ack.subject, coasting_.release(ack.subject - first_flow_), now_);
            world.engine.await_ack(ack.subject, now_, ack.time);
            clear_path(world, ack.subject);
        } else {
            agenda_.push(ack.time + way.way_back(), ack.kind, ack.subject, ack.messages);
        }
    }

    /// For a flow that is stepped.
    void clear_path(const World& world, std::uint32_t flow) {
        stirred_ = true;
        for (const std::uint32_t port : course(world, flow).data_ports) {
            const Coasters& coasters = world.engine.fabric().ports[port].coasters;
            if (coasters.count > 0) evict(world, coasters.nic);
        }
    }

    void evict(const World& world, std::uint32_t port) {
        stirred_ = true;
        coasting_.evict(port, now_, world.engine.fabric(),
                        [&](std::uint32_t qp, const Position& position, Picoseconds time) {
                            world.engine.skip_to(first_flow_ + qp, position, time);
                        });
    }

    Agenda agenda_;
    Coasting coasting_;
    std::vector<Counts> counts_;  // by QP, as the workloads know them
    std::deque<Post> posts_;
    std::vector<Event> last_acks_;
    std::uint32_t first_flow_;
    Picoseconds now_{};
    Picoseconds first_in_step_ = never;
    bool stirred_ = false;
};

}
