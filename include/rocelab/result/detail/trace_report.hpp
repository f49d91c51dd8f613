#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <rocelab/core/detail/sort.hpp>
#include <rocelab/result/result.hpp>
#include <rocelab/routing/detail/routes.hpp>
#include <rocelab/workload/detail/ideal_network.hpp>
#include <rocelab/workload/detail/job_runner.hpp>
#include <rocelab/workload/detail/traffic_plan.hpp>
#include <vector>

namespace rocelab::inline v1::detail {

/// What a solver that posts no messages knows in their place.
struct WholeCalls {
    const JobRunner* on_ideal_fabric;
    // By call.
    std::span<const std::uint32_t> slowest_qps;
    std::span<const Picoseconds>
        head_starts;  ///< on the slowest that has its leader, over all runs
};

/// Says where the time of models and traces went. Call once the result has its jobs.
class TraceReport {
public:
    /// `random` is the one that `runner` began with.
    TraceReport(const FabricPlan& fabric, const TrafficPlan& traffic, const Routes& routes,
                const JobRunner& runner, const Random& random, Result& result,
                const WholeCalls* whole)
        : fabric_(&fabric),
          traffic_(&traffic),
          routes_(&routes),
          runner_(&runner),
          layout_(&runner.layout()),
          ideal_(traffic.share_jobs(), random),
          whole_(whole),
          result_(&result) {}

    void add_all() {
        run_on_ideal_fabric();
        for (std::uint32_t job = 0; job < layout_->jobs.size(); ++job) {
            if (!layout_->jobs[job].graph) continue;
            add_spans(job);
            add_figures(job);
            if (!result_->jobs[job].jct) continue;
            add_breakdown(job);
            add_critical_links(job);
        }
    }

private:
    static Picoseconds times(Picoseconds time, double factor) {
        return Picoseconds(std::llround(static_cast<double>(time.count()) * factor));
    }
    [[nodiscard]] double each_step(std::uint32_t job) const {
        return 1 / static_cast<double>(result_->jobs[job].iterations);
    }

    /// A job with no QPs has had an ideal fabric already.
    [[nodiscard]] const JobRunner& ideal() const {
        if (layout_->qps.empty()) return *runner_;
        return whole_ != nullptr ? *whole_->on_ideal_fabric : ideal_;
    }

    void run_on_ideal_fabric() {
        if (layout_->qps.empty() || whole_ != nullptr) return;
        IdealNetwork network(layout_->ideal_ways);
        for (std::size_t job = 0; job < layout_->jobs.size(); ++job) {
            if (layout_->jobs[job].graph && result_->jobs[job].jct)
                ideal_.start(network, layout_->jobs[job]);
        }
        network.run(ideal_);
    }

    void add_spans(std::uint32_t index) {
        const JobLayout::OfJob& job = layout_->jobs[index];
        const Graph& graph = *job.graph;
        for (std::uint32_t rank = 0; rank < job.ranks; ++rank) {
            const Program& program = graph.programs[graph.ranks[rank].program];
            if (layout_->ranks[job.first_rank + rank].hides_spans) continue;
            for (const auto& span : runner_->programs().account(job.first_rank + rank).spans) {
                result_->spans.push_back({index, rank, layout_->ranks[job.first_rank + rank].host,
                                          span.iteration, graph.names[program.ops[span.op].name],
                                          span.activity, span.start, span.end - span.start});
            }
        }
    }

    void add_figures(std::uint32_t index) {
        const JobLayout::OfJob& job = layout_->jobs[index];
        JobResult& row = result_->jobs[index];
        const std::optional<Graph::Work>& work = job.graph->work;
        if (work) row.gpu_memory_bytes = work->memory.value();
        if (!row.iteration_mean) return;
        const double step = to_time(std::max(*row.iteration_mean, Picoseconds(1))).value();
        if (work) row.tokens_per_s = work->tokens / step;
        if (work) row.mfu = work->seconds_at_peak / step;
        if (!row.jct) return;
        const auto last = job.first_record + static_cast<std::size_t>(row.iterations - 1);
        const Picoseconds lost = row.start + *row.jct - ideal().record(last).end;
        row.fabric_loss = times(std::max(lost, Picoseconds{}), each_step(index));

        Summary& summary = result_->summary;
        if (summary.jobs_completed < summary.jobs || row.iteration_mean <= summary.step_time)
            return;
        summary.step_time = row.iteration_mean;
        summary.tokens_per_s = row.tokens_per_s;
        summary.mfu = row.mfu;
        summary.fabric_loss = row.fabric_loss;
    }

    /// A rank that has ended waits for the others.
    void add_breakdown(std::uint32_t index) {
        const JobLayout::OfJob& job = layout_->jobs[index];
        const JobResult& own = result_->jobs[index];
        std::array<BreakdownRow, activity_count> rows{};
        std::array<double, activity_count> seconds{};
        for (const JobLayout::Call& call : layout_->calls) {
            if (call.job != index || !call.parallelism) continue;
            BreakdownRow& row = rows[static_cast<std::size_t>(*call.parallelism)];
            const std::int64_t count = call.runs / own.iterations;
            row.calls += count;
            row.bytes += static_cast<double>(count) * call.size.value();
            for (std::uint32_t qp = call.first_qp; qp < call.end_qp; ++qp)
                row.sent_bytes += flow_of(qp).size.value() * each_step(index);
        }
        const bool has_stages = rows[static_cast<std::size_t>(Activity::pipeline)].calls > 0;
        const Picoseconds jct = own.jct.value_or(Picoseconds{});
        for (std::uint32_t rank = 0; rank < job.ranks; ++rank) {
            const ProgramRunner::Account& account =
                runner_->programs().account(job.first_rank + rank);
            for (std::size_t part = 0; part < activity_count; ++part)
                seconds[part] += to_time(account.times[part]).value() / job.ranks;
            seconds[static_cast<std::size_t>(has_stages ? Activity::bubble : Activity::waiting)] +=
                to_time(own.start + jct - account.until).value() / job.ranks;
        }
        using enum Activity;
        for (const Activity activity :
             {compute, host, bubble, tensor, pipeline, data, expert, context, other, waiting}) {
            BreakdownRow row = rows[static_cast<std::size_t>(activity)];
            const double time = seconds[static_cast<std::size_t>(activity)];
            row.job = index;
            row.activity = activity;
            row.time = to_picoseconds(time * each_step(index) * 1_s);
            row.share = time > 0 ? time / to_time(jct).value() : 0;
            result_->breakdown.push_back(row);
        }
    }

    [[nodiscard]] const Flow& flow_of(std::uint32_t qp) const {
        return traffic_->flows()[layout_->first_flow + qp];
    }

    /// The one whose messages took longest.
    [[nodiscard]] std::uint32_t slowest_qp(std::uint32_t index) const {
        if (whole_ != nullptr) return whole_->slowest_qps[index];
        const JobLayout::Call& call = layout_->calls[index];
        std::uint32_t slowest = call.first_qp;
        for (std::uint32_t qp = call.first_qp; qp < call.end_qp; ++qp) {
            if (runner_->calls().wait(qp) > runner_->calls().wait(slowest)) slowest = qp;
        }
        return slowest;
    }

    /// The path of a call's slowest QP, and the one that a fault has moved it from.
    Path slowest_path(std::uint32_t call, std::vector<PortEnd>& path) const {
        const std::uint32_t slowest = slowest_qp(call);
        const Routes::OfFlow& route = routes_->flows[layout_->first_flow + slowest];
        std::vector<PortEnd> first;
        routes_->follow(*fabric_, flow_of(slowest).src, route.first_data, first);
        routes_->follow(*fabric_, flow_of(slowest).src, route.data, path);
        // Sprayed packets have only their first and last links in common.
        if (fabric_->spreads(flow_of(slowest)) && path.size() > 2)
            return path = {path.front(), path.back()};
        for (const PortEnd& end : first) {
            if (std::ranges::count(path, end.link, &PortEnd::link) == 0) path.push_back(end);
        }
        return path;
    }

    void add_critical_links(std::uint32_t index) {
        const JobLayout::OfJob& job = layout_->jobs[index];
        const ProgramRunner::Account* last = &runner_->programs().account(job.first_rank);
        for (std::uint32_t rank = 0; rank < job.ranks; ++rank) {
            const ProgramRunner::Account& account =
                runner_->programs().account(job.first_rank + rank);
            if (account.until > last->until) last = &account;
        }
        std::map<std::tuple<NodeId, std::uint32_t, Parallelism>, CriticalLink> links;
        std::vector<PortEnd> path;
        for (const auto& [place, total] : last->path.totals()) {
            const JobLayout::Call& call = layout_->calls[place];
            const Picoseconds least =
                times(ideal().programs().meetings().record(place).busy,
                      static_cast<double>(total.runs) / static_cast<double>(call.runs));
            const Parallelism parallelism = call.parallelism.value_or(Parallelism::other);
            for (const PortEnd& end : slowest_path(place, path)) {
                CriticalLink& link = links
                                         .try_emplace({end.node, end.port, parallelism},
                                                      CriticalLink{index, end.node, end.port + 1,
                                                                   end.peer, parallelism})
                                         .first->second;
                link.time += times(total.time, each_step(index));
                link.loss += times(std::max(total.time - least, Picoseconds{}), each_step(index));
            }
        }
        std::vector<CriticalLink> rows;
        rows.reserve(links.size());
        for (const auto& [key, link] : links) rows.push_back(link);
        sort_stably(rows, [](const CriticalLink& row) { return std::pair(-row.loss, -row.time); });
        result_->critical_links.insert(result_->critical_links.end(), rows.begin(), rows.end());
    }

    const FabricPlan* fabric_;
    const TrafficPlan* traffic_;
    const Routes* routes_;
    const JobRunner* runner_;
    const JobLayout* layout_;
    JobRunner ideal_;
    const WholeCalls* whole_;
    Result* result_;
};

}
