#pragma once

#include <memory>
#include <rocelab/automatic/detail/calls/call_report.hpp>
#include <rocelab/automatic/detail/calls/coverage.hpp>
#include <rocelab/automatic/detail/calls/simulate_calls.hpp>
#include <rocelab/run/detail/solver.hpp>
#include <stdexcept>

namespace rocelab::inline v1::automatic::detail {

using rocelab::detail::JobRunner;

/// Runs models and traces call by call. It only runs from start to end, with nobody listening.
class CallSolver final : public rocelab::detail::Solver {
public:
    CallSolver(const std::shared_ptr<const Scenario>& scenario, std::uint64_t seed)
        : Solver(scenario, seed, rocelab::detail::Grain::calls),
          trunks_(trunks_for(plan())),
          routes_(rocelab::detail::Routing(fabric()).route_all(fabric(), flows())),
          loads_(loads_under(RateCuts::expected(is_sprayed(plan())))),
          network_(layout(), loads_),
          sampler_(fabric(), plan().traffic(),
                   {.interval = plan().sampling().interval,
                    .samples = plan().sampling().samples,
                    .flows = 0,
                    .ports = 0},
                   plan().stop(), std::chrono::microseconds(1)) {
        workloads().start(network_);
    }

    [[nodiscard]] std::optional<CallsOutcome> simulate(const RunOptions& options) {
        Result result = run(options);
        // Ranks of a trace may count on leaving a call before others have entered it.
        if (result.summary.status == Status::deadlock) return std::nullopt;
        const double error = error_of(result);
        return CallsOutcome{std::move(result), error};
    }

    bool work(Picoseconds /*due*/) override {
        for (std::int64_t budget = 1 << 15; budget > 0;) {
            const Picoseconds next = network_.next();
            if (jobs_finished() || next == never) return false;
            while (sampler_.due() < next && sampler_.due() <= stop()) sample(false);
            if (next > stop()) return false;
            budget = network_.run(workloads(), std::min(sampler_.due(), stop()), budget);
        }
        return true;
    }

    [[nodiscard]] Picoseconds clock() const override { return network_.now(); }
    [[nodiscard]] Picoseconds quiet_until() const override { return never; }

    Result finish(Picoseconds now) override {
        const bool is_at_rest = network_.next() == never;
        const Picoseconds end = jobs_finished() || is_at_rest ? clock() : std::min(now, stop());
        if (jobs_finished() && sampler_.due() != never) sample(true);
        Result result;
        result.warnings = rocelab::detail::warnings_of(plan(), routes_);
        result.summary.solver = "calls";
        result.summary.controller = controller_name(fabric().nic());
        result.flows = flow_rows(plan(), routes_, network_, end);
        result.ports = port_rows(plan(), routes_, trunks_, network_, end);
        sampler_.report(result);
        const JobRunner ideal = run_on_ideal_fabric();
        std::vector<Picoseconds> head_starts(layout().calls.size());
        for (std::size_t call = 0; call < layout().calls.size(); ++call)
            head_starts[call] = network_.record(call).head_start;
        const auto slowest = slowest_qps(layout(), frames(), loads_, network_);
        const rocelab::detail::WholeCalls whole{&ideal, slowest, head_starts};
        conclude(end, routes_, result, &whole);
        result.summary.status = status_of(result, {.is_at_rest = is_at_rest,
                                                   .is_past_stop = now >= stop(),
                                                   .has_deadlock = false,
                                                   .has_storm = false});
        return result;
    }

    [[nodiscard]] std::unique_ptr<Solver> clone() const override { refuse(); }
    void change_link(Picoseconds /*now*/, const PortEnd& /*end*/,
                     const LinkSpec& /*link*/) override {
        refuse();
    }
    void change_ecn(Picoseconds /*now*/, const EcnConfig& /*ecn*/) override { refuse(); }
    void change_control(Picoseconds /*now*/, std::span<const NicConfig> /*nics*/) override {
        refuse();
    }

private:
    [[noreturn]] static void refuse() {
        throw std::logic_error("a run of whole calls cannot be changed or copied");
    }
    void route(const Flow& /*flow*/) override { refuse(); }
    void take_on(std::uint32_t /*flow*/) override { refuse(); }
    void take_on_messages(Picoseconds /*now*/, std::uint32_t /*flow*/, Bytes /*size*/,
                          std::int64_t /*count*/) override {
        refuse();
    }

    [[nodiscard]] std::int64_t flows_ended() const override { return network_.qps_ended(); }
    [[nodiscard]] double bytes_delivered() const override {
        return network_.bytes_delivered(clock());
    }

    [[nodiscard]] const JobLayout& layout() const { return plan().traffic().jobs(); }
    [[nodiscard]] QpFrames frames() const { return {plan(), routes_, trunks_}; }
    void sample(bool is_last) { sampler_.sample(CallProbe{&network_}, is_last); }

    [[nodiscard]] CallLoads loads_under(const RateCuts& cuts) const {
        std::vector<bool> is_switch;
        for (const PortEnd& end : fabric().ports().all())
            is_switch.push_back(fabric().topology().is_switch(end.node));
        QpFrames all = frames();
        return {layout(), is_switch, cuts, [&](std::uint32_t qp, auto add) {
                    all.for_each(qp, [&](std::uint32_t trunk, const QpFrames::Sent& sent) {
                        add(trunk, sent.seconds);
                    });
                }};
    }

    [[nodiscard]] JobRunner fresh_jobs() const {
        return {plan().traffic().share_jobs(), fabric().random(rocelab::detail::Stream::compute)};
    }
    [[nodiscard]] static const JobRunner::Record& last_iteration(const JobRunner& jobs,
                                                                 const JobLayout::OfJob& job) {
        return jobs.record(job.first_record + static_cast<std::size_t>(job.spec->iterations - 1));
    }

    /// The jobs that have completed. Only the hosts' own links count, each as one out and one in.
    [[nodiscard]] JobRunner run_on_ideal_fabric() {
        const CallLoads loads(layout(),
                              std::vector<bool>(4 * plan().as_given().topology.links().size()), {},
                              [&](std::uint32_t qp, auto add) {
                                  const auto& way = layout().ideal_ways[qp];
                                  add(2 * way.from, way.seconds_out);
                                  add(2 * way.to + 1, way.seconds_in);
                              });
        JobRunner jobs = fresh_jobs();
        CallNetwork network(layout(), loads);
        for (const JobLayout::OfJob& job : layout().jobs) {
            if (last_iteration(workloads().jobs(), job).ranks == job.ranks)
                jobs.start(network, job);
        }
        network.run_until(jobs, never);
        return jobs;
    }

    /// How much longer the jobs take if rate cuts are as bad as is likely. That also shows calls
    /// that compute hides until they are slow. A run that was stopped is judged by the bytes
    /// delivered.
    [[nodiscard]] double error_of(const Result& result) const {
        constexpr double least = 0.005;  // since the ranks of a call enter and leave together
        const Status status = result.summary.status;
        if (status != Status::completed && status != Status::stop_time) return 1;
        const CallLoads loads = loads_under(RateCuts::worst(plan(), is_sprayed(plan())));
        JobRunner jobs = fresh_jobs();
        CallNetwork network(layout(), loads);
        jobs.start(network);
        network.run_until(jobs, status == Status::completed ? never : stop());
        if (status == Status::stop_time) {
            return least + std::abs((network_.bytes_delivered(stop()) + 1) /
                                        (network.bytes_delivered(stop()) + 1) -
                                    1);
        }
        double worst = 0;
        for (std::size_t index = 0; const JobResult& row : result.jobs) {
            const JobRunner::Record& last = last_iteration(jobs, layout().jobs[index++]);
            const Picoseconds jct = std::max(row.jct.value_or(Picoseconds{}), Picoseconds(1));
            worst = std::max(
                worst, std::abs(to_time(last.end - row.start).value() / to_time(jct).value() - 1));
            // Under ECMP, queues may instead absorb short collisions, and the job be faster.
            if (is_sprayed(plan()) || !row.fabric_loss) continue;
            worst = std::max(worst, to_time(*row.fabric_loss * row.iterations).value() /
                                        to_time(jct).value() / 2);
        }
        return least + worst;
    }

    Trunks trunks_;
    Routes routes_;
    CallLoads loads_;
    CallNetwork network_;
    rocelab::detail::Sampler sampler_;
};

// NOLINTNEXTLINE(misc-definitions-in-headers): inline, or included by the compiled library alone
ROCELAB_DETAIL_INLINE std::optional<CallsOutcome> simulate_calls(const Scenario& scenario,
                                                                 const RunOptions& options) {
    if (!has_only_calls(scenario)) return std::nullopt;
    try {
        return CallSolver(rocelab::detail::borrowed(scenario), options.seed).simulate(options);
    } catch (const NotCovered&) {
        return std::nullopt;
    }
}

}
