#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <numbers>
#include <rocelab/core/detail/lock.hpp>
#include <rocelab/core/random.hpp>
#include <rocelab/workload/detail/trace/program_runner.hpp>
#include <vector>

namespace rocelab::inline v1::detail {

/// The workload of the built-in jobs: it moves their ranks through their iterations, and through
/// the steps of those that have no program. It answers what happens at a host by acting on that
/// host alone, so calls about different hosts may come from different threads, and in any order.
/// Its QPs are those of its layout.
class JobRunner {
public:
    using Network = JobNetwork;

    /// One iteration of a job, or of a group's collective, over the ranks that have finished it.
    struct Record {
        Picoseconds start = never;
        Picoseconds end{};
        Picoseconds longest{};  ///< that a rank spent in it
        std::int64_t ranks = 0;
    };

    JobRunner(std::shared_ptr<const JobLayout> layout, const Random& random)
        : layout_(std::move(layout)),
          tasks_(layout_->tasks.size()),
          records_(layout_->records),
          calls_(layout_),
          programs_(layout_) {
        for (std::size_t rank = 0; rank < layout_->ranks.size(); ++rank)
            ranks_.push_back({random.stream(rank)});
    }

    void start(workload::Network& network) const {
        for (const JobLayout::OfJob& job : layout_->jobs) start(network, job);
    }

    void start(workload::Network& network, const JobLayout::OfJob& job) const {
        for (const JobLayout::Rank& rank :
             std::span(layout_->ranks).subspan(job.first_rank, job.ranks)) {
            if (rank.leader != JobLayout::none) continue;
            network.set_timer(rank.host, to_picoseconds(job.spec->start), rank.iteration_timer());
        }
    }

    void on_timer(Network& network, std::uint32_t timer) {
        static_assert(2 * limits::job_tasks < std::numeric_limits<std::uint32_t>::max());
        if (calls_.library.owns(timer)) {
            calls_.library.on_timer(network, timer);
            return;
        }
        const std::uint32_t task = timer / 2;
        const std::uint32_t rank = layout_->tasks[task].rank;
        if (timer != JobLayout::timer_of(task)) {
            next_iteration(rank, network.now(), network);
        } else if (has_program(rank)) {
            programs_.finish(network, calls_, task);
        } else {
            finish(task, network.now(), network);
        }
    }

    void on_delivered(Network& network, workload::QpId qp, std::int64_t messages) {
        calls_.on_delivered(network, qp, messages);
    }
    void on_acknowledged(Network& network, workload::QpId qp, std::int64_t messages) {
        calls_.on_acknowledged(network, qp, messages);
    }
    void on_cleared(Network& network, workload::QpId qp, std::int64_t clearance) {
        calls_.library.on_cleared(network, qp, clearance);
    }
    [[nodiscard]] bool ends_call(workload::QpId qp, std::int64_t messages) const {
        return calls_.ends_call(qp, messages);
    }

    [[nodiscard]] const Calls& calls() const { return calls_; }
    [[nodiscard]] const ProgramRunner& programs() const { return programs_; }
    [[nodiscard]] bool finished() const { return ranks_finished_ == ranks_.size(); }
    [[nodiscard]] const JobLayout& layout() const { return *layout_; }
    [[nodiscard]] const Record& record(std::size_t index) const { return records_[index]; }
    /// The mean over the iterations that it has finished, of which there are some.
    [[nodiscard]] Time time_computing(std::size_t rank) const {
        const Rank& own = ranks_[layout_->acting_rank(rank)];
        return to_time(own.computed) / static_cast<double>(own.iteration);
    }

private:
    struct Rank {
        Random random;
        std::int64_t iteration = -1;
        std::size_t steps_left = 0;
        Picoseconds began{};
        Picoseconds gpu_free{};
        Picoseconds computing{};  // in this iteration
        Picoseconds computed{};
    };

    struct Task {
        Picoseconds began{};
        std::size_t awaited = 0;  // steps before it begins
    };

    [[nodiscard]] bool has_program(std::uint32_t rank) const {
        return layout_->ranks[rank].program != JobLayout::none;
    }

    [[nodiscard]] const JobLayout::OfJob& job_of(std::uint32_t rank) const {
        return layout_->jobs[layout_->ranks[rank].job];
    }

    void next_iteration(std::uint32_t index, Picoseconds now, Network& network) {
        Rank& rank = ranks_[index];
        const JobLayout::OfJob& job = job_of(index);
        if (rank.iteration >= 0) note(job.first_record, index, rank.began, now);
        rank.computed += std::exchange(rank.computing, {});
        if (has_program(index))
            rank.computed =
                programs_.account(index).times[static_cast<std::size_t>(Activity::compute)];
        if (++rank.iteration == job.spec->iterations) {
            const std::scoped_lock locked(lock_);
            ranks_finished_ += 1 + layout_->ranks[index].followers;
            return;
        }
        rank.began = now;
        if (has_program(index)) {
            programs_.begin_iteration(network, calls_, index, draw_slowdown(index));
            return;
        }
        rank.steps_left = job.order.size();
        const std::uint32_t first = layout_->ranks[index].first_task;
        for (std::uint32_t step = 0; step < job.order.size(); ++step) {
            tasks_[first + step].awaited = job.order[step].waits_for;
            if (job.order[step].waits_for == 0) begin(first + step, now, network);
        }
    }

    void begin(std::uint32_t index, Picoseconds now, Network& network) {
        const JobLayout::Task& task = layout_->tasks[index];
        if (const auto* work =
                std::get_if<Compute>(&job_of(task.rank).spec->steps[task.step].work)) {
            network.set_timer(layout_->host_of(index), compute(task.rank, *work, now),
                              JobLayout::timer_of(index));
            return;
        }
        tasks_[index].began = now;
        calls_.enter(network, index);
    }

    /// A straggler's, with the job's jitter.
    double draw_slowdown(std::uint32_t index) {
        Random& random = ranks_[index].random;
        const double jitter = job_of(index).spec->jitter;
        const double sigma = std::sqrt(std::log1p(jitter * jitter));
        const double radius = std::sqrt(2 * random.exponential());
        const double normal = radius * std::cos(2 * std::numbers::pi * random.uniform());
        return layout_->ranks[index].slowdown * std::exp(sigma * (normal - sigma / 2));
    }

    /// Returns when the steps after it may begin.
    Picoseconds compute(std::uint32_t index, const Compute& work, Picoseconds now) {
        Rank& rank = ranks_[index];
        const Time time = std::min(draw_slowdown(index) * work.time, limits::time);
        // Past the longest run it makes no difference, and sums stay in range.
        const Picoseconds start =
            std::clamp(rank.gpu_free, now, to_picoseconds(2.0 * limits::time));
        rank.gpu_free = start + to_picoseconds(time);
        rank.computing = std::min(rank.computing + to_picoseconds(time), rank.gpu_free);
        return rank.gpu_free - to_picoseconds(work.overlap * time);
    }

    void finish(std::uint32_t index, Picoseconds now, Network& network) {
        const JobLayout::Task& task = layout_->tasks[index];
        Rank& rank = ranks_[task.rank];
        if (task.call != JobLayout::none)
            note(layout_->calls[task.call].first_record, task.rank, tasks_[index].began, now);
        const std::uint32_t first = index - task.step;
        for (const std::uint32_t next : job_of(task.rank).order[task.step].unblocks) {
            if (--tasks_[first + next].awaited == 0) begin(first + next, now, network);
        }
        if (--rank.steps_left > 0) return;
        network.set_timer(layout_->host_of(index), std::max(now, rank.gpu_free),
                          layout_->ranks[task.rank].iteration_timer());
    }

    void note(std::size_t first_record, std::uint32_t rank, Picoseconds start, Picoseconds end) {
        const std::scoped_lock locked(lock_);
        Record& record = records_[first_record + static_cast<std::size_t>(ranks_[rank].iteration)];
        record = {std::min(record.start, start), std::max(record.end, end),
                  std::max(record.longest, end - start),
                  record.ranks + 1 + layout_->ranks[rank].followers};
    }

    std::shared_ptr<const JobLayout> layout_;
    std::vector<Rank> ranks_;
    std::vector<Task> tasks_;
    Lock lock_;  // for the next two
    std::vector<Record> records_;
    std::size_t ranks_finished_ = 0;
    Calls calls_;
    ProgramRunner programs_;
};

static_assert(Workload<JobRunner>);

}
