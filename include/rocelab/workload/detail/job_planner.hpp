#pragma once

#include <optional>
#include <rocelab/workload/detail/flow_generator.hpp>
#include <rocelab/workload/detail/ideal_calls.hpp>
#include <rocelab/workload/detail/llm/graph.hpp>
#include <rocelab/workload/detail/nccl/streams.hpp>
#include <rocelab/workload/detail/placement.hpp>
#include <rocelab/workload/detail/trace/folding.hpp>
#include <rocelab/workload/detail/trace/trace_layout.hpp>
#include <vector>

namespace rocelab::inline v1::detail {

/// Whether a library's messages are its chunks, may each stand for many in a row, or always stand
/// for all that a connection carries in a call.
enum class Grain : std::uint8_t { chunks, batches, calls };

/// Checks jobs, and lays out their ranks and calls.
class JobPlanner {
public:
    /// Fills `flows` with those of the other patterns, and then the jobs' QPs. All are counted
    /// before the first takes memory. The scenario must outlive the layout.
    static JobLayout lay_out(const Scenario& scenario, const Random& random, Grain grain,
                             std::vector<Flow>& flows) {
        const Topology& topology = scenario.topology;
        const std::span<const Traffic> traffic = scenario.traffic;
        FlowGenerator generator(topology);
        const double others = generator.count(traffic);
        if (std::ranges::none_of(traffic, [](const Traffic& pattern) {
                return std::holds_alternative<Job>(pattern);
            })) {
            flows = generator.generate(traffic, random);
            return {.first_flow = size_of(flows)};
        }
        JobPlanner planner(scenario, grain, flows, others);
        if (scenario.gpu)
            planner.library_.emplace(scenario, *scenario.gpu, planner.layout_.pipelines);
        planner.for_each_job(traffic, random, &JobPlanner::survey);
        flows = generator.generate(traffic, random);
        planner.layout_.first_flow = size_of(flows);
        planner.for_each_job(traffic, random, &JobPlanner::add_job);
        planner.add_ideal_ways();
        if (grain == Grain::calls) Folding::fold(planner.layout_);
        return std::move(planner.layout_);
    }

private:
    JobPlanner(const Scenario& scenario, Grain grain, std::vector<Flow>& flows, double other_flows)
        : scenario_(&scenario),
          grain_(grain),
          flows_(&flows),
          placer_(scenario.topology),
          reachability_(scenario.topology),
          qps_(other_flows) {}

    IdealFabric& ideal_fabric() {
        return ideal_fabric_ ? *ideal_fabric_ : ideal_fabric_.emplace(*scenario_);
    }

    void add_ideal_ways() {
        if (layout_.programs.empty()) return;
        for (std::size_t qp = 0; qp < layout_.qps.size(); ++qp) {
            layout_.ideal_ways.push_back(
                ideal_fabric().way((*flows_)[layout_.first_flow + qp], layout_.qps[qp].size));
        }
    }

    void for_each_job(std::span<const Traffic> traffic, const Random& random,
                      void (JobPlanner::*pass)(const Job&)) {
        for (std::size_t index = 0; index < traffic.size(); ++index) {
            const Job* job = std::get_if<Job>(&traffic[index]);
            random_ = random.stream(index);
            if (job != nullptr)
                at_place(fmt::format("traffic[{}]", index), [&] { (this->*pass)(*job); });
        }
    }

    static std::uint32_t size_of(const auto& items) {
        return static_cast<std::uint32_t>(items.size());
    }

    /// Calls `action(step, work)` for the steps of one kind.
    template <class Work>
    static void for_each(const Job& job, auto action) {
        for (std::uint32_t step = 0; step < job.steps.size(); ++step) {
            const Work* work = std::get_if<Work>(&job.steps[step].work);
            const auto act = [&] { action(step, *work); };
            if (work != nullptr)
                job.steps.size() == 1 ? act() : at_place(fmt::format("steps[{}]", step), act);
        }
    }

    void survey(const Job& job) {
        require_within("iterations", job.iterations, 1, limits::job_records);
        require_within("start", job.start, 0_s, limits::time);
        require_within("jitter", job.jitter, 0, 1);
        require((job.steps.empty() ? 0 : 1) + (job.llm ? 1 : 0) + (job.detail_trace ? 1 : 0) <= 1,
                "a job has steps, an llm or a trace, and not two of them");
        trace_calls_.emplace_back();
        trace_chunks_.emplace_back();
        if (job.llm) {
            survey_trace(job, llm::trace_of(*job.llm, job, *scenario_));
        } else {
            job.detail_trace ? survey_trace(job, *job.detail_trace) : survey_steps(job);
        }
    }

    void survey_trace(const Job& job, const Trace& trace) {
        job.service.check();
        const auto computes = [](const Program& program) {
            return std::ranges::count(program.ops, Program::Kind::compute, &Program::Op::kind) > 0;
        };
        require((job.jitter == 0 && job.stragglers.empty()) ||
                    std::ranges::any_of(trace.graph->programs, computes),
                "jitter and stragglers slow down a GPU's compute, but the trace has none");
        add_ranks(job, placer_.place(job, random_, std::ssize(trace.graph->ranks)));
        JobLayout::OfJob& own = layout_.jobs.back();
        own.graph = trace.graph;
        trace_calls_.back() = add_programs(layout_);
        follow_ranks(layout_, scenario_->sampling.ranks);
        for (const TraceCall& call : trace_calls_.back()) {
            trace_chunks_.back() += static_cast<double>(call.count) *
                                    count_qps(call.collective(job.service),
                                              hosts_of(own, trace.graph->groups[call.group].ranks));
        }
    }

    void survey_steps(const Job& job) {
        require_within("steps", std::ssize(job.steps), 1, limits::job_steps);
        require(job.service.priority == Service{}.priority && !job.service.dscp && !job.service.mtu,
                "a job's service goes only with an llm; each step has its own");
        add_ranks(job, placer_.place(job, random_, {}));
        JobLayout::OfJob& own = layout_.jobs.back();
        const std::size_t tasks = layout_.tasks.size() + own.ranks * job.steps.size();
        require(std::cmp_less_equal(tasks, limits::job_tasks),
                "{} ranks times steps are more than the limit of {}", tasks, limits::job_tasks);
        own.order = order_steps(job.steps);
        for (std::uint32_t rank = 0; rank < own.ranks; ++rank)
            layout_.add_tasks(own.first_rank + rank, job.steps.size());
        Time computing;
        for_each<Compute>(job, [&](std::uint32_t, const Compute& compute) {
            require_within("time", compute.time, 0_s, limits::time);
            require_within("overlap", compute.overlap, 0, 1);
            computing += compute.time;
        });
        bool communicates = false;
        for_each<Collective>(job, [&](std::uint32_t, const Collective& collective) {
            survey_call(collective);
            communicates = true;
        });
        require(communicates, "none of the job's steps is a collective");
        require(computing > 0_s || (job.jitter == 0 && job.stragglers.empty()),
                "jitter and stragglers slow down compute steps, but the job has none");
        require_within("the compute time of all iterations",
                       static_cast<double>(job.iterations) * computing, 0_s, limits::time);
    }

    void add_ranks(const Job& job, const std::vector<NodeId>& hosts) {
        const std::uint32_t first = size_of(layout_.ranks);
        layout_.jobs.push_back({&job, {}, first, size_of(hosts), take_records(job)});
        for (const NodeId host : hosts) layout_.ranks.push_back({host, size_of(layout_.jobs) - 1});
        for (const auto& [rank, slowdown] : job.stragglers) {
            require(rank >= 0 && rank < std::ssize(hosts),
                    "a straggler is rank {}, but the job's ranks are 0 to {}", rank,
                    hosts.size() - 1);
            require_within(fmt::format("the slowdown of straggler {}", rank), slowdown, 1, 1000);
            layout_.ranks[first + static_cast<std::size_t>(rank)].slowdown *= slowdown;
        }
    }

    std::size_t take_records(const Job& job) {
        const std::size_t first = layout_.records;
        layout_.records += static_cast<std::size_t>(job.iterations);
        require(std::cmp_less_equal(layout_.records, limits::job_records),
                "iterations and the collectives in them are more than the limit of {}",
                limits::job_records);
        return first;
    }

    void survey_call(const Collective& collective) {
        require_whole_bytes("size", collective.size, 1_B, limits::flow_size);
        require_within("qps_per_peer", collective.qps_per_peer, 1, 128);
        require_within("channels", collective.channels.value_or(1), 1, 1024);
        require_whole_bytes("chunk", collective.chunk.value_or(1_B), 1_B, limits::flow_size);
        collective.service.check();
        require(collective.root == 0 || has_root(collective.operation),
                "root goes only with a broadcast, a gather or a scatter");
        const JobLayout::OfJob& job = layout_.jobs.back();
        for (const auto& group : groups_of(collective, job.ranks)) {
            require_within("root", collective.root, 0, std::ssize(group) - 1);
            chunks_ += count_qps(collective, hosts_of(job, group)) *
                       static_cast<double>(job.spec->iterations);
        }
    }

    /// Returns the library's chunks that cross the network in one call.
    double count_qps(const Collective& collective, const std::vector<NodeId>& hosts) {
        const nccl::LibraryCalls::Extent extent =
            library_ ? library_->survey(collective, hosts)
                     : nccl::LibraryCalls::Extent{
                           Schedule::qps_of(collective, placer_.server_sizes(hosts))};
        qps_ += extent.qps;
        require(qps_ <= limits::flows, "about {:.0f} QPs are more than the limit of {}", qps_,
                limits::flows);
        return extent.chunks;
    }

    [[nodiscard]] const JobLayout::Rank& rank_of(const JobLayout::OfJob& job,
                                                 std::int64_t rank) const {
        return layout_.ranks[job.first_rank + static_cast<std::size_t>(rank)];
    }

    [[nodiscard]] std::vector<NodeId> hosts_of(const JobLayout::OfJob& job,
                                               std::span<const std::int64_t> group) const {
        std::vector<NodeId> hosts;
        hosts.reserve(group.size());
        for (const std::int64_t member : group) hosts.push_back(rank_of(job, member).host);
        return hosts;
    }

    void add_job(const Job& job) {
        for_each<Collective>(job, [&](std::uint32_t step, const Collective& collective) {
            add_calls(job, step, collective);
        });
        for (std::uint32_t step = 0; const TraceCall& call : trace_calls_[jobs_added_])
            add_trace_call(job, step++, call);
        ++jobs_added_;
    }

    void add_trace_call(const Job& job, std::uint32_t step, const TraceCall& call) {
        const JobLayout::OfJob& own = layout_.jobs[jobs_added_];
        const Graph::Group& group = own.graph->groups[call.group];
        add_call({.job = jobs_added_,
                  .step = step,
                  .group = call.group,
                  .ranks = std::ssize(group.ranks),
                  .operation = call.is_transfer() ? Operation::sendrecv : call.op->operation,
                  .size = std::ceil(call.op->amount) * 1_B,
                  .runs = call.count * job.iterations,
                  .parallelism = group.parallelism,
                  .is_transfer = call.is_transfer()},
                 call.collective(job.service), hosts_of(own, group.ranks), call.tasks,
                 call.op->skew);
    }

    void add_call(const JobLayout::Call& call, const Collective& collective,
                  std::vector<NodeId> hosts, std::vector<std::uint32_t> tasks, double skew) {
        PollScope::poll();
        for (const std::uint32_t task : tasks) layout_.tasks[task].call = size_of(layout_.calls);
        layout_.calls.emplace_back(call).first_qp = size_of(layout_.qps);
        layout_.calls.back().root_task = tasks[static_cast<std::size_t>(collective.root)];
        const CallSite site{layout_,
                            *flows_,
                            reachability_,
                            random_,
                            layout_.jobs[call.job].spec->start,
                            collective,
                            std::move(hosts),
                            std::move(tasks),
                            call.runs,
                            skew};
        if (!library_) {
            add_ideal_call(site, placer_.server_sizes(site.hosts));
        } else {
            add_library_call(*library_, site, call.job);
        }
        layout_.calls.back().end_qp = size_of(layout_.qps);
    }

    /// A model's step has millions of chunks, and batches would not be few enough.
    void add_library_call(nccl::LibraryCalls& library, const CallSite& site, std::uint32_t job) {
        constexpr double affordable = 2e5;
        const bool may_coarsen = grain_ == Grain::batches;
        if (grain_ == Grain::calls || (may_coarsen && trace_chunks_[job] > affordable)) {
            library.allow_batches(library.survey(site.collective, site.hosts).chunks);
            (streams_ ? *streams_ : streams_.emplace(ideal_fabric())).add(library, site);
            return;
        }
        library.allow_batches(may_coarsen && !layout_.jobs[job].graph ? chunks_ : 0);
        library.add(site);
    }

    void add_calls(const Job& job, std::uint32_t step, const Collective& collective) {
        const JobLayout::OfJob& own = layout_.jobs[jobs_added_];
        for (std::uint32_t number = 0; const auto& group : groups_of(collective, own.ranks)) {
            std::vector<std::uint32_t> tasks;
            tasks.reserve(group.size());
            for (const std::int64_t member : group)
                tasks.push_back(rank_of(own, member).first_task + step);
            add_call({jobs_added_, step, number++, std::ssize(group), collective.operation,
                      collective.size, job.iterations, take_records(job)},
                     collective, hosts_of(own, group), std::move(tasks), 0);
        }
    }

    const Scenario* scenario_;
    Grain grain_;
    std::vector<Flow>* flows_;
    Placer placer_;
    Reachability reachability_;
    std::optional<nccl::LibraryCalls> library_;
    std::optional<IdealFabric> ideal_fabric_;
    std::optional<nccl::Streams> streams_;
    std::vector<std::vector<TraceCall>> trace_calls_;  // by job
    Random random_{0};
    JobLayout layout_;
    double qps_;
    double chunks_ = 0;                 // of steps, over all iterations
    std::vector<double> trace_chunks_;  // by job, in one iteration
    std::uint32_t jobs_added_ = 0;
};

}
