#pragma once

#include <algorithm>
#include <cmath>
#include <rocelab/core/detail/sort.hpp>
#include <rocelab/result/result.hpp>
#include <rocelab/workload/detail/job_runner.hpp>
#include <tuple>

namespace rocelab::inline v1::detail {

/// Lists the iterations that all ranks have finished. Returns the job's row.
inline JobResult report_iterations(const JobRunner& runner, std::uint32_t index, Result& result) {
    const JobLayout::OfJob& job = runner.layout().jobs[index];
    JobResult row{.ranks = job.ranks,
                  .iterations = job.spec->iterations,
                  .start = to_picoseconds(job.spec->start)};
    Picoseconds end = row.start;
    for (std::int64_t& done = row.iterations_completed; done < row.iterations; ++done) {
        const auto& record = runner.record(job.first_record + static_cast<std::size_t>(done));
        if (record.ranks < row.ranks) break;
        result.iterations.push_back({index, done, end, record.end - end});
        end = record.end;
    }
    if (row.iterations_completed == 0) return row;

    const auto count = static_cast<double>(row.iterations_completed);
    const Time mean = to_time(end - row.start) / count;
    row.iteration_mean = to_picoseconds(mean);
    double squares = 0;
    for (const IterationResult& iteration :
         std::span(result.iterations).last(static_cast<std::size_t>(row.iterations_completed)))
        squares += std::pow(to_time(iteration.time).value() - mean.value(), 2);
    if (count > 1) row.jct_variation = std::sqrt(squares / (count - 1)) / mean.value();
    if (row.iterations_completed == row.iterations) row.jct = end - row.start;

    Time computing;
    for (std::uint32_t rank = 0; rank < job.ranks; ++rank)
        computing += runner.time_computing(job.first_rank + rank);
    if (computing > 0_s) row.gpu_utilisation = computing.value() / job.ranks / mean.value();
    return row;
}

/// Lists the calls that all of their group has finished. Those of a folded layout may have ended
/// before their ranks left, by `head_starts` in all.
inline void report_collectives(const JobRunner& runner, std::span<const Picoseconds> head_starts,
                               Result& result) {
    for (std::size_t index = 0; index < runner.layout().calls.size(); ++index) {
        const JobLayout::Call& call = runner.layout().calls[index];
        const auto add = [&](std::int64_t iteration, Picoseconds start, Picoseconds time,
                             std::int64_t count) {
            result.collectives.push_back({call.job, iteration, call.step, call.group,
                                          call.operation, call.algorithm, call.ranks,
                                          whole(call.size), start, time, call.protocol,
                                          call.channels, call.parallelism, count});
        };
        if (call.parallelism) {
            const Meetings::Record& all =
                runner.programs().meetings().record(runner.layout().acting_call(index));
            const Picoseconds time =
                all.longest - (head_starts.empty() ? Picoseconds{} : head_starts[index]);
            if (all.runs > 0) add(0, all.start, time / all.runs, all.runs);
            continue;
        }
        for (std::int64_t iteration = 0; iteration < call.runs; ++iteration) {
            const auto& record =
                runner.record(call.first_record + static_cast<std::size_t>(iteration));
            if (record.ranks < call.ranks) break;
            add(iteration, record.start, record.longest, 1);
        }
    }
    sort_stably(result.collectives,
                [](const CollectiveResult& row) { return std::tuple(row.job, row.iteration); });
}

/// Each call's bandwidth counts by the time that it took.
inline void summarise_bandwidth(std::span<const CollectiveResult> calls, auto& figures) {
    double time = 0;
    double algorithm = 0;
    double bus = 0;
    for (const CollectiveResult& call : calls) {
        const double weight = to_time(call.time).value() * static_cast<double>(call.calls);
        time += weight;
        algorithm += weight * call.algbw_gbytes_per_s();
        bus += weight * call.busbw_gbytes_per_s();
    }
    if (calls.empty()) return;
    figures.algbw_gbytes_per_s = algorithm / time;
    figures.busbw_gbytes_per_s = bus / time;
}

inline void summarise_jobs(Result& result) {
    Summary& summary = result.summary;
    summarise_bandwidth(result.collectives, summary);
    for (const JobResult& row : result.jobs) {
        summary.jobs_completed += row.jct ? 1 : 0;
        summary.jct = std::max(summary.jct, row.jct);
        summary.jct_variation = std::max(summary.jct_variation, row.jct_variation);
        if (row.gpu_utilisation)
            summary.gpu_utilisation =
                std::min(summary.gpu_utilisation.value_or(1), *row.gpu_utilisation);
    }
    summary.jobs = std::ssize(result.jobs);
    if (summary.jobs_completed < summary.jobs) summary.jct.reset();
}

inline void report_jobs(const JobRunner& runner, std::span<const Picoseconds> head_starts,
                        Result& result) {
    report_collectives(runner, head_starts, result);
    runner.calls().library.report_clearances(
        [&](std::uint32_t qp, std::int64_t timeouts, bool has_failed) {
            FlowResult& row = result.flows[runner.layout().first_flow + qp];
            row.timeouts += timeouts;
            if (has_failed && row.status != FlowStatus::stranded)
                row.status = FlowStatus::retries_exhausted;
        });
    for (std::uint32_t index = 0; index < runner.layout().jobs.size(); ++index) {
        JobResult& row = result.jobs.emplace_back(report_iterations(runner, index, result));
        summarise_bandwidth(
            std::ranges::equal_range(result.collectives, index, {}, &CollectiveResult::job), row);
    }
    summarise_jobs(result);
}

}
