#pragma once

#include <rocelab/fluid/detail/network/dispatcher.hpp>
#include <rocelab/result/detail/sampler.hpp>

namespace rocelab::inline v1::fluid::detail {

/// The engine as the sampler reads it, at a time within its last step.
struct Probe {
    const Plan* plan;
    const Engine* engine;
    const Dispatcher* dispatcher;
    mutable std::optional<std::vector<double>>
        coasted{};  ///< once a port is read. A probe serves one sample

    [[nodiscard]] double bytes_delivered(Picoseconds time) const {
        return engine->bytes_delivered(time) + dispatcher->bytes_coasted(*engine, time);
    }

    [[nodiscard]] rocelab::detail::Totals totals(Picoseconds time) const {
        const Pauses& pauses = engine->pressure().pauses();
        const QpTable::Notifications all = engine->table().notifications(engine->nics());
        return {std::llround(bytes_delivered(time)), pauses.paused_ports(), pauses.events(),
                all.marked_packets, all.cnps};
    }

    [[nodiscard]] rocelab::detail::FlowPoint flow(std::uint32_t index, Picoseconds time) const {
        const FlowResult& row = engine->table().rows()[index];
        const auto* qp = engine->table().qp_of(index);
        const double ahead = dispatcher->bytes_coasted(*engine, index, time);
        const std::int64_t sent = std::llround(engine->table().bytes_sent(index, time) + ahead);
        if (qp == nullptr)
            return {0, row.bytes_delivered, sent, row.marked_packets, row.cnps_sent, row.cnps};
        const double later = qp->is_running ? engine->last_step().share_after(time) : 0;
        const auto total = static_cast<double>(row.bytes);
        const double left = total - qp->payload_delivered(row.bytes, later) - ahead;
        const bool sends = left > 1e-15 * total && time >= row.start &&
                           row.status != FlowStatus::retries_exhausted;
        return {sends ? qp->sender().control().rate_at(time) : 0,
                row.bytes - std::llround(left),
                sent,
                std::llround(qp->marked_packets()),
                qp->cnps_sent(engine->nics()),
                qp->cnps()};
    }

    [[nodiscard]] rocelab::detail::QueuePoint queue(NodeId node, std::uint32_t port,
                                                    Picoseconds time) const {
        const std::size_t index =
            engine->fabric().trunks->leader(plan->fabric().ports().index(node, port));
        std::int64_t marks = 0;
        for (const std::uint32_t own : engine->fabric().ports[index].queues)
            marks += std::llround(engine->fabric().queues[own].marked /
                                  engine->fabric().ports[index].links);
        return {backlog(index, time), engine->pressure().pauses().is_paused(index),
                tx_bytes(index, time), marks};
    }

    [[nodiscard]] std::int64_t tx_bytes(std::size_t index, Picoseconds time) const {
        if (!coasted) coasted = dispatcher->frame_bytes_coasted(*engine, time);
        const Port& port = engine->fabric().ports[index];
        const double acks = std::max(port.acks_sent(time), 0.0) * plan->fabric().wire().ack.value();
        double bytes = acks / port.links + (coasted->empty() ? 0 : (*coasted)[index]);
        for (const std::uint32_t own : port.queues) {
            const Queue& queue = engine->fabric().queues[own];
            const double later =
                port.busy.contains(queue.number) ? engine->last_step().share_after(time) : 0;
            bytes += queue.stored_share * (queue.carried - later * queue.sent);
        }
        return std::llround(bytes);
    }

    void for_each_queue(Picoseconds time, auto visit) const {
        for (const auto& rank : std::span(engine->fabric().busy).subspan(1)) {
            for (const std::uint32_t index : rank) {
                const auto visit_port = [&, bytes = backlog(index, time)](std::uint32_t port) {
                    const PortEnd& end = plan->fabric().ports().all()[port];
                    visit(end.node, end.port, bytes);
                };
                visit_port(index);
                std::ranges::for_each(engine->fabric().trunks->others(index), visit_port);
            }
        }
    }

    [[nodiscard]] std::int64_t backlog(std::size_t index, Picoseconds time) const {
        const Port& port = engine->fabric().ports[index];
        double bytes = 0;
        for (const int number : port.busy) {
            const Queue& queue = engine->fabric().queues[port.queue(number)];
            bytes += queue.stored_share * std::lerp(queue.backlog.bytes(), queue.before,
                                                    engine->last_step().share_after(time));
        }
        return std::llround(bytes);
    }
};

/// What the flows that had not completed by `end` were waiting for.
inline void report_unfinished(const Engine& engine, Picoseconds end, Result& result) {
    for (std::uint32_t index = 0; FlowResult & row : result.flows) {
        const auto* qp = engine.table().qp_of(index++);
        if (row.fct && row.start + *row.fct <= end) continue;
        row.fct.reset();
        if (row.status == FlowStatus::not_started || row.status == FlowStatus::retries_exhausted)
            continue;
        if (qp == nullptr ||
            (!qp->sender().is_sending() && qp->sender().messages().waiting() == 0)) {
            const bool has_all = qp == nullptr || qp->sender().messages().posted() == row.messages;
            row.status = has_all ? FlowStatus::awaiting_ack : FlowStatus::awaiting_job;
        } else if (engine.pressure().pauses().is_paused(qp->course().data_ports.front())) {
            row.status = FlowStatus::paused;
        }
    }
}

inline void report_queues(const Fabric& fabric, const BackPressure& pressure, Result& result) {
    for (const Queue& queue : std::span(fabric.queues).subspan(1)) {
        PortResult& row = result.ports[queue.port];
        row.marks += std::llround(queue.marked);
        row.peak_queue_bytes =
            std::max<std::int64_t>(row.peak_queue_bytes, std::llround(queue.peak));
        if (!row.is_switch) continue;
        const SharedBuffer& buffer = pressure.buffer(row.node);
        rocelab::detail::keep_least(result.summary.pfc_margin_bytes, buffer.margin_bytes());
    }
    if (pressure.least_room() != unlimited)
        rocelab::detail::keep_least(result.summary.pfc_margin_bytes,
                                    std::llround(std::max(pressure.least_room(), 0.0)));
}

inline void report_codewords(const Plan& plan, const Fabric& fabric, Picoseconds end,
                             Result& result) {
    for (std::size_t index = 0; const PortEnd& port : plan.fabric().ports().all()) {
        const Port& sender = fabric.ports[index++];
        const CodewordCounts counts = sender.errors.counts(end);
        PortResult& row = result.ports[plan.fabric().ports().index(port.peer, port.peer_port)];
        row.corrected_codewords = sender.earlier.corrected + counts.corrected;
        row.uncorrectable_codewords = sender.earlier.uncorrectable + counts.uncorrectable;
    }
}

}
