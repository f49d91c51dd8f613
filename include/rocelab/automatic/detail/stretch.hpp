#pragma once

#include <algorithm>
#include <cmath>
#include <rocelab/result/detail/job_report.hpp>
#include <rocelab/result/detail/summarise.hpp>
#include <rocelab/run/detail/warnings.hpp>

namespace rocelab::inline v1::automatic::detail {

/// Turns the result of a run with less traffic into that of the real one.
class Stretch {
public:
    /// The real one has `bytes` times the traffic, and takes `time` times as long.
    Stretch(const Scenario& scenario, std::uint64_t seed, double bytes, double time)
        : plan_(rocelab::detail::borrowed(scenario), seed),
          routes_(rocelab::detail::Routing(plan_.fabric())
                      .route_all(plan_.fabric(), plan_.traffic().flows())),
          bytes_(bytes),
          time_(time) {}

    /// `half` is of a run half as large again, which tells what belongs to the start alone.
    void apply(const Result& half, Result& result) const {
        for (const auto count :
             {&FlowResult::marked_packets, &FlowResult::cnps, &FlowResult::retransmitted_packets,
              &FlowResult::cnps_sent, &FlowResult::reordered_packets, &FlowResult::late_packets,
              &FlowResult::nacks})
            extend(half.flows, result.flows, count);
        for (const auto count :
             {&PortResult::tx_frames, &PortResult::tx_bytes, &PortResult::tx_data_packets,
              &PortResult::corrected_codewords, &PortResult::marks, &PortResult::pause_frames_sent,
              &PortResult::pause_events, &PortResult::trims})
            extend(half.ports, result.ports, count);
        for (PortResult& port : result.ports) port.paused = times(port.paused, time_);
        stretch_flows(half, result);
        stretch_jobs(half, result);
        result.pauses.clear();
        result.warnings = rocelab::detail::warnings_of(plan_, routes_);
        summarise(result);
    }

private:
    static Picoseconds times(Picoseconds time, double factor) {
        return Picoseconds(std::llround(static_cast<double>(time.count()) * factor));
    }

    /// All rows grow alike, since the differences of single ones are mostly noise.
    template <class Row>
    void extend(const std::vector<Row>& half, std::vector<Row>& rows,
                std::int64_t Row::* count) const {
        const auto total = [&](const std::vector<Row>& table) {
            double sum = 0;
            for (const Row& row : table) sum += static_cast<double>(row.*count);
            return sum;
        };
        const double growth = std::clamp(1 - total(half) / std::max(total(rows), 1.0), 0.0, 1.0);
        for (Row& row : rows) {
            row.*count =
                std::llround(static_cast<double>(row.*count) * (1 + 2 * (bytes_ - 1) * growth));
        }
    }

    /// For a span that stays the same, grows with the run, or does some of both.
    [[nodiscard]] Picoseconds extended(Picoseconds in_half, Picoseconds span) const {
        span = std::max(span, Picoseconds{});
        return span + times(std::clamp(span - in_half, Picoseconds{}, span / 2), 2 * (bytes_ - 1));
    }

    void stretch_flows(const Result& half, Result& result) const {
        const Time first = plan_.traffic().first_start();
        const auto to_spare = [&](const Result& run, std::size_t flow, double share) {
            const FlowResult& row = run.flows[flow];
            return to_picoseconds(share * first) + run.summary.duration - row.start -
                   row.fct.value_or(Picoseconds{});
        };
        const Picoseconds end = to_picoseconds(first) + times(result.summary.duration, time_);
        for (std::size_t index = 0; FlowResult & row : result.flows) {
            const Picoseconds spare =
                extended(to_spare(half, index, 0.5 / bytes_), to_spare(result, index, 1 / bytes_));
            const Picoseconds least = row.fct.value_or(Picoseconds{});
            const FlowResult real =
                rocelab::detail::flow_row(plan_.traffic(), index, routes_.flows[index].ideal_fct);
            row.bytes = row.bytes_delivered = real.bytes;
            row.messages = real.messages;
            row.ideal_fct = real.ideal_fct;
            row.start = real.job < 0 ? real.start : extended(half.flows[index].start, row.start);
            const Picoseconds latest = std::max(end - row.start, least);
            const Picoseconds own = extended(half.flows[index].fct.value_or(least), least);
            const Picoseconds earliest = std::min({times(least, time_), own, latest});
            row.fct = std::max(std::clamp(latest - spare, earliest, latest),
                               real.messages == 1 ? real.ideal_fct : Picoseconds{});
            ++index;
        }
    }

    /// Compute grows with the run and latency does not, so each job and call grows in its own way.
    void stretch_jobs(const Result& half, Result& result) const {
        const rocelab::detail::JobLayout& layout = plan_.traffic().jobs();
        const auto start_of = [&](std::uint32_t job) {
            return to_picoseconds(layout.jobs[job].spec->start);
        };
        const auto growth_of = [&](std::uint32_t job) {
            const Picoseconds jct = std::max(jct_of(result, job), Picoseconds(1));
            return to_time(extended(jct_of(half, job), jct)).value() / to_time(jct).value();
        };
        for (IterationResult& row : result.iterations) {
            const Picoseconds before = row.start - result.jobs[row.job].start;
            row.start = start_of(row.job) + times(before, growth_of(row.job));
            row.time = times(row.time, growth_of(row.job));
        }
        for (std::size_t index = 0; CollectiveResult & row : result.collectives) {
            const CollectiveResult& in_half = half.collectives[index++];
            const Picoseconds jct = times(jct_of(result, row.job), growth_of(row.job));
            row.time = std::min(extended(in_half.time, row.time), jct);
            const Picoseconds before = extended(in_half.start - half.jobs[row.job].start,
                                                row.start - result.jobs[row.job].start);
            row.start = start_of(row.job) + std::min(before, jct - row.time);
            row.bytes = rocelab::detail::whole(
                std::get<Collective>(layout.jobs[row.job].spec->steps[row.step].work).size);
        }
        for (std::uint32_t index = 0; JobResult & row : result.jobs) {
            const double growth = growth_of(index);
            row.start = start_of(index);
            row.jct = times(jct_of(result, index), growth);
            row.iteration_mean = *row.jct / row.iterations;
            if (row.gpu_utilisation)
                row.gpu_utilisation = std::min(*row.gpu_utilisation * bytes_ / growth, 1.0);
            rocelab::detail::summarise_bandwidth(
                std::ranges::equal_range(result.collectives, index++, {}, &CollectiveResult::job),
                row);
        }
    }

    static Picoseconds jct_of(const Result& run, std::uint32_t job) {
        return run.jobs[job].jct.value_or(Picoseconds{});
    }

    void summarise(Result& result) const {
        const Summary small = std::exchange(result.summary, {});
        Summary& summary = result.summary;
        summary.status = small.status;
        summary.controller = small.controller;
        summary.pfc_margin_bytes = small.pfc_margin_bytes;
        summary.headroom_margin_bytes = small.headroom_margin_bytes;
        const Levels ran = small.levels.value_or(Levels{});
        summary.levels = Levels{.packets = ran.packets / bytes_,
                                .fluid = ran.fluid / bytes_,
                                .skipped = 1 - 1 / bytes_};
        rocelab::detail::summarise_jobs(result);
        rocelab::detail::summarise(plan_.fabric(), plan_.traffic().first_start(), {}, result);
    }

    rocelab::detail::Plan plan_;
    rocelab::detail::Routes routes_;
    double bytes_;
    double time_;
};

}
