#pragma once

#include <rocelab/core/detail/poll.hpp>
#include <rocelab/fluid/detail/network/queue_pair.hpp>
#include <rocelab/fluid/detail/network/slack.hpp>
#include <rocelab/result/detail/summarise.hpp>
#include <vector>

namespace rocelab::inline v1::fluid::detail {

using rocelab::detail::Routes;

/// The flows' results, and the QPs of those that are open. A plain flow gives up its slot when it
/// completes. A lasting QP, and one that has failed, keep theirs.
class QpTable {
public:
    using Qp = QueuePair;

    /// Of one flow or of many.
    struct Notifications {
        std::int64_t marked_packets = 0;
        std::int64_t cnps = 0;
    };

    QpTable(const Plan& plan, const Routes& routes, const Fabric& fabric)
        : slack_(plan, routes), counts_(fabric) {
        qps_.reserve(plan.traffic().jobs().qps.size());
    }

    Qp& operator[](std::uint32_t slot) { return qps_[slot]; }
    const Qp& operator[](std::uint32_t slot) const { return qps_[slot]; }
    [[nodiscard]] std::uint32_t slot_of(std::uint32_t flow) const { return slots_[flow]; }
    [[nodiscard]] bool is_open(std::uint32_t flow) const { return slots_[flow] != none; }
    [[nodiscard]] const Qp* qp_of(std::uint32_t flow) const {
        return is_open(flow) ? &qps_[slots_[flow]] : nullptr;
    }
    /// Those of open flows lack their counts.
    [[nodiscard]] const std::vector<FlowResult>& rows() const { return rows_; }
    FlowResult& row(std::uint32_t flow) { return rows_[flow]; }

    /// Whole only after `report`.
    [[nodiscard]] const Doubts& doubts() const { return doubts_; }

    /// `later` is the share of the last step to leave out.
    [[nodiscard]] double bytes_delivered(std::uint32_t slot, double later = 0) const {
        return qps_[slot].payload_delivered(rows_[qps_[slot].flow()].bytes, later);
    }

    /// Of payload. `time` is in the last step or after it.
    [[nodiscard]] double bytes_sent(std::uint32_t flow, Picoseconds time) const {
        return is_open(flow) ? qp_of(flow)->payload_sent(rows_[flow].bytes, time)
                             : sent_bytes_[flow];
    }

    /// Call when the QP has had a mark or a CNP, so that a sample need not read every QP.
    [[gnu::noinline]] void book_notifications(std::uint32_t slot) {
        const Notifications now{std::llround(qps_[slot].marked_packets()), qps_[slot].cnps()};
        const Notifications before = std::exchange(booked_[slot], now);
        notified_.marked_packets += now.marked_packets - before.marked_packets;
        notified_.cnps += now.cnps - before.cnps;
    }

    /// Of all flows so far. A QP takes injected CNPs without booking them.
    [[nodiscard]] Notifications notifications(const Nics& nics) const {
        Notifications all = notified_;
        if (!nics.injected_cnps.empty())
            for_each_open(
                [&](std::uint32_t slot) { all.cnps += qps_[slot].cnps() - booked_[slot].cnps; });
        return all;
    }

    void for_each_open(auto visit) const {
        for (std::uint32_t slot = 0; slot < qps_.size(); ++slot) {
            if (slots_[qps_[slot].flow()] == slot) visit(slot);
        }
    }

    /// Takes on the plan's next flow.
    const FlowResult& add(const Plan& plan, const Routes& routes) {
        slots_.push_back(none);
        sent_bytes_.push_back(0);
        return rows_.emplace_back(rocelab::detail::flow_row(plan.traffic(), rows_.size(),
                                                            routes.flows[rows_.size()].ideal_fct));
    }

    /// It is known to carry `count` messages of `size`.
    std::uint32_t open(const Nics& nics, const Plan& plan, const Routes& routes, Fabric& fabric,
                       std::uint32_t flow, Bytes size, std::int64_t count, Picoseconds start) {
        rocelab::detail::PollScope::poll();
        const auto slot = spare_.empty() ? static_cast<std::uint32_t>(qps_.size()) : spare_.back();
        const Flow& spec = plan.traffic().flows()[flow];
        const bool is_plain = plan.traffic().use_of(flow) == QpUse::flow;
        const Picoseconds lead = is_plain ? start - rows_[flow].start : Picoseconds{};
        Load load;
        load.add(nics.wire, plan.fabric().mtu(spec), size, count, true);
        Qp qp(nics, qp_info(plan.fabric(), routes, spec, flow),
              plan.fabric().random(rocelab::detail::Stream::marks).stream(flow), fabric,
              Course(plan, routes, flow, load, seconds(lead), slot, fabric, path_),
              routes.flows[flow].window_bytes, start, slack_.of(plan, flow));
        rows_[flow].bytes = count * whole(size);
        rows_[flow].messages = count;
        if (spare_.empty()) {
            qps_.push_back(std::move(qp));
        } else {
            qps_[slot] = std::move(qp);
            spare_.pop_back();
        }
        counted_.resize(qps_.size());
        counted_[slot] = {};
        booked_.resize(qps_.size());
        booked_[slot] = {};
        rows_[flow].start = start - lead;
        rows_[flow].status = FlowStatus::sending;
        return slots_[flow] = slot;
    }

    /// A workload's QP gains messages.
    void extend(const Plan& plan, const Routes& routes, const Fabric& fabric, std::uint32_t flow,
                Bytes size, std::int64_t count) {
        const Flow& spec = plan.traffic().flows()[flow];
        const Path path = routes.follow(plan.fabric(), spec.src, routes.flows[flow].data, path_);
        qps_[slots_[flow]].extend(plan.fabric(), plan.fabric().mtu(spec), path, fabric, size,
                                  count);
        rows_[flow].bytes += count * whole(size);
        rows_[flow].messages += count;
    }

    void close(const Nics& nics, Fabric& fabric, std::uint32_t slot, Picoseconds now) {
        const Qp& qp = qps_[slot];
        qp.report(nics, rows_[qp.flow()]);
        book_notifications(slot);
        sent_bytes_[qp.flow()] = qp.payload_sent(rows_[qp.flow()].bytes, never);
        qp.note_doubts(nics.config, doubts_);
        count(nics, fabric, slot, now);
        fabric.close(qp.course().first_hop, qp.course().data_ports.size());
        slots_[qp.flow()] = none;
        spare_.push_back(slot);
    }

    /// Books what the QP has sent on its present path.
    void count(const Nics& nics, const Fabric& fabric, std::uint32_t slot, Picoseconds now) {
        const Frames frames = qps_[slot].frames(nics.config);
        counts_.add(fabric, nics.wire, qps_[slot].course(),
                    frames.since(std::exchange(counted_[slot], frames)), now);
    }

    /// Puts a QP on its flow's present route. Fluid that is on the old one runs its course.
    void move(const Nics& nics, const Plan& plan, const Routes& routes, Fabric& fabric,
              std::uint32_t slot, Step& last) {
        Qp& qp = qps_[slot];
        abandoned_.push_back({slot, qp.course().first_hop, qp.course().data_ports.size()});
        qp.move_to(
            nics, qp_info(plan.fabric(), routes, plan.traffic().flows()[qp.flow()], qp.flow()),
            Course(plan, routes, qp.flow(), qp.course(), qp.course().lead, slot, fabric, path_),
            fabric, last);
    }

    /// Frees the old paths that have run dry.
    void sweep(Fabric& fabric) {
        std::erase_if(abandoned_, [&](const OldPath& path) {
            if (fabric.tails[path.slot] == 0) fabric.close(path.first_hop, path.links);
            return fabric.tails[path.slot] == 0;
        });
    }

    /// The flows' and the ports' counts.
    void report(const Nics& nics, const Plan& plan, const Fabric& fabric, Picoseconds now,
                Result& result) {
        for_each_open([&](std::uint32_t slot) {
            qps_[slot].report(nics, rows_[qps_[slot].flow()]);
            qps_[slot].note_doubts(nics.config, doubts_);
            count(nics, fabric, slot, now);
        });
        result.flows = rows_;
        result.ports = rocelab::detail::port_rows(plan.fabric());
        counts_.report(result.ports);
    }

private:
    static constexpr std::uint32_t none = ~0U;

    struct OldPath {
        std::uint32_t slot;
        std::uint32_t first_hop;
        std::size_t links;
    };

    std::vector<FlowResult> rows_;
    std::vector<std::uint32_t> slots_;   // by flow
    std::vector<double> sent_bytes_;     // by flow, once it is closed
    std::vector<Notifications> booked_;  // by slot
    Notifications notified_;             // their sum, with those of closed flows
    std::vector<Qp> qps_;
    std::vector<Frames> counted_;  // by slot
    std::vector<std::uint32_t> spare_;
    std::vector<OldPath> abandoned_;
    std::vector<PortEnd> path_;
    Slack slack_;
    PortCounts counts_;
    Doubts doubts_;
};

}
