#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <rocelab/workload/detail/calls.hpp>
#include <rocelab/workload/detail/trace/meetings.hpp>
#include <vector>

namespace rocelab::inline v1::detail {

/// Moves ranks through their programs, and notes what their GPUs wait for. A rank's first two tasks
/// are its GPU and its CPU, and the others are its calls. Each does one operation at a time.
///
/// A receiver posts its buffers as its iteration begins, so a send does not wait for its receive.
class ProgramRunner {
public:
    using Times = std::array<Picoseconds, activity_count>;
    static constexpr std::uint32_t own_tasks = 2;

    struct Span {
        std::int64_t iteration;
        std::uint32_t op;
        Activity activity;
        Picoseconds start;
        Picoseconds end;
    };

    /// What a rank has done.
    struct Account {
        Times times{};  ///< which add up to the time from its job's start until `until`
        Picoseconds until{};
        CriticalPath path{};
        std::vector<Span> spans{};
    };

    explicit ProgramRunner(std::shared_ptr<const JobLayout> layout)
        : layout_(std::move(layout)), meetings_(*layout_) {
        if (layout_->programs.empty()) return;
        tasks_.resize(layout_->tasks.size());
        for (const JobLayout::Rank& rank : layout_->ranks) {
            Rank& added = ranks_.emplace_back();
            if (rank.program == JobLayout::none) continue;
            added.counts.resize(layout_->programs[rank.program].waits.size());
            added.until = to_picoseconds(layout_->jobs[rank.job].spec->start);
        }
    }

    /// The rank computes `slowdown` times as long in it. It ends by the rank's own timer.
    void begin_iteration(JobNetwork& network, Calls& calls, std::uint32_t rank, double slowdown) {
        Turn turn{network, calls, rank, layout_->ranks[rank], ranks_[rank], network.now()};
        ++turn.state.iteration;
        turn.state.slowdown = slowdown;
        turn.state.ops_left = plan(turn).size() + 1;
        for (std::uint32_t call = 0; call < plan(turn).calls.size(); ++call) {
            if (plan(turn).steps[plan(turn).calls[call].op].kind == Program::Kind::receive)
                enter(turn, own_tasks + call, {});
        }
        const Trail trail{.path = turn.state.path};
        for (const std::uint32_t op : plan(turn).roots) begin(turn, op, trail);
        count_down(turn, trail);
        end_instant_ones(turn, trail);
    }

    /// Call for the timer that ends a task.
    void finish(JobNetwork& network, Calls& calls, std::uint32_t index) {
        const std::uint32_t rank = layout_->tasks[index].rank;
        Turn turn{network, calls, rank, layout_->ranks[rank], ranks_[rank], network.now()};
        const std::uint32_t own = index - turn.rank.first_task;
        Task& task = tasks_[index];
        if (own >= own_tasks && !leave(turn, own)) return;
        if (own == cpu) task.trail.charge(Activity::host, turn.now, turn.state.until);
        const std::uint32_t op = task.queue.pop();
        const Trail trail = task.queue.empty() ? std::move(task.trail) : task.trail;
        if (!task.queue.empty()) take_next(turn, own, trail);
        end(turn, op, trail);
        end_instant_ones(turn, trail);
    }

    [[nodiscard]] const Account& account(std::size_t rank) const {
        return ranks_[layout_->acting_rank(rank)];
    }
    [[nodiscard]] const Meetings& meetings() const { return meetings_; }

private:
    static constexpr std::uint32_t gpu = 0;
    static constexpr std::uint32_t cpu = 1;

    /// What led to an event on a rank: the path, and what has held up its GPU since that was busy.
    struct Trail {
        CriticalPath path{};
        Picoseconds idle_since = never;
        Picoseconds until{};
        Times idle{};

        void charge(Activity activity, Picoseconds to, Picoseconds gpu_free) {
            if (to <= gpu_free) return;
            if (std::exchange(idle_since, gpu_free) != gpu_free)
                std::tie(until, idle) = std::pair(gpu_free, Times{});
            if (to > until)
                idle[static_cast<std::size_t>(activity)] += to - std::exchange(until, to);
        }
    };

    struct Rank : Account {
        std::vector<std::uint32_t> counts;
        std::vector<std::uint32_t> instant;  // operations that end as soon as they begin
        std::int64_t iteration = -1;
        std::uint32_t ops_left = 0;
        double slowdown = 1;
    };

    struct Task {
        Ring<std::uint32_t> queue;  // operations; the first is under way
        Trail trail;                // of the first
        Picoseconds began{};
        std::int64_t runs = 0;     // that it has left
        std::int64_t arrived = 0;  // messages that no receive has taken
    };

    /// One event on one rank.
    struct Turn {
        JobNetwork& network;
        Calls& calls;
        std::uint32_t index;
        const JobLayout::Rank& rank;
        Rank& state;
        Picoseconds now;
    };

    [[nodiscard]] const ProgramPlan& plan(const Turn& turn) const {
        return layout_->programs[turn.rank.program];
    }
    Task& task_of(const Turn& turn, std::uint32_t own) {
        return tasks_[turn.rank.first_task + own];
    }

    void begin(Turn& turn, std::uint32_t op, const Trail& trail) {
        const ProgramPlan::Step& step = plan(turn).steps[op];
        const std::uint32_t processor = step.kind == Program::Kind::host ? cpu : gpu;
        const std::uint32_t own =
            step.call != ProgramPlan::none ? own_tasks + step.call : processor;
        Task& task = task_of(turn, own);
        if (step.kind == Program::Kind::join || task.arrived > 0) {
            task.arrived -= step.kind == Program::Kind::join ? 0 : 1;
            turn.state.instant.push_back(op);
            return;
        }
        task.queue.push(op);
        if (task.queue.size() == 1) take_next(turn, own, trail);
    }

    void take_next(Turn& turn, std::uint32_t own, const Trail& trail) {
        Task& task = task_of(turn, own);
        const ProgramPlan::Step& step = plan(turn).steps[task.queue[0]];
        own == gpu ? void(task.trail.path = trail.path) : void(task.trail = trail);
        if (own >= own_tasks) {
            if (step.kind != Program::Kind::receive) enter(turn, own, trail.path);
            return;
        }
        const double seconds = step.seconds * (own == gpu ? turn.state.slowdown : 1);
        // Past the longest run it makes no difference, and sums stay in range.
        const Picoseconds end = turn.now + to_picoseconds(std::min(seconds * 1_s, limits::time));
        if (own == gpu) {
            settle(turn, trail);
            turn.state.times[static_cast<std::size_t>(Activity::compute)] += end - turn.now;
            turn.state.until = end;
        }
        note(turn, task.queue[0], own == gpu ? Activity::compute : Activity::host, turn.now, end);
        turn.network.set_timer(turn.rank.host, end,
                               JobLayout::timer_of(turn.rank.first_task + own));
    }

    void enter(Turn& turn, std::uint32_t own, const CriticalPath& path) {
        const std::uint32_t index = turn.rank.first_task + own;
        tasks_[index].began = turn.now;
        const JobLayout::Call& call = layout_->calls[layout_->tasks[index].call];
        const bool is_awaited = !has_root(call.operation) || call.operation == Operation::gather ||
                                call.root_task == index;
        meetings_.enter(layout_->tasks[index].call, tasks_[index].runs, turn.now, turn.index,
                        is_awaited ? &path : nullptr);
        turn.calls.enter(turn.network, index);
    }

    /// Returns whether an operation was waiting for that.
    bool leave(Turn& turn, std::uint32_t own) {
        Task& task = task_of(turn, own);
        const std::uint32_t index = layout_->tasks[turn.rank.first_task + own].call;
        const JobLayout::Call& call = layout_->calls[index];
        const ProgramPlan::Call& planned = plan(turn).calls[own - own_tasks];
        const bool receives = plan(turn).steps[planned.op].kind == Program::Kind::receive;
        Meetings::Entry last = meetings_.leave(index, task.runs++, call.ranks - call.absent,
                                               receives ? never : task.began, turn.now);
        // Other ranks may not have come yet, if this one needs nothing of them.
        const bool only_sends = call.is_transfer ? !receives && !call.protocol
                                                 : call.operation == Operation::gather &&
                                                       call.root_task != turn.rank.first_task + own;
        if (only_sends || last.time < task.began) last = {task.began, turn.index, task.trail.path};
        const Activity activity = activity_of(call.parallelism.value_or(Parallelism::other));
        note(turn, task.queue.empty() ? planned.op : task.queue[0], activity,
             receives ? last.time : task.began, turn.now);
        if (receives && task.runs % planned.count != 0) enter(turn, own, {});
        if (task.queue.empty()) {
            ++task.arrived;
            return false;
        }
        task.trail.charge(activity == Activity::pipeline ? Activity::bubble : Activity::waiting,
                          last.time, turn.state.until);
        task.trail.charge(activity, turn.now, turn.state.until);
        if (receives ? last.rank != turn.index : !call.is_transfer)
            task.trail.path = std::move(last.path);
        if (call.end_qp > call.first_qp)
            task.trail.path = task.trail.path.then(index, turn.now - last.time);
        return true;
    }

    void end(Turn& turn, std::uint32_t op, const Trail& trail) {
        plan(turn).release(op, turn.state.counts,
                           [&](std::uint32_t next) { begin(turn, next, trail); });
        count_down(turn, trail);
    }

    void end_instant_ones(Turn& turn, const Trail& trail) {
        std::vector<std::uint32_t>& instant = turn.state.instant;
        // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile
        for (std::size_t place = 0; place < instant.size(); ++place)
            end(turn, instant[place], trail);
        instant.clear();
    }

    static void count_down(Turn& turn, const Trail& trail) {
        if (--turn.state.ops_left > 0) return;
        settle(turn, trail);
        turn.state.path = trail.path;
        turn.network.set_timer(turn.rank.host, turn.now, turn.rank.iteration_timer());
    }

    /// Books the time for which the GPU has been idle.
    static void settle(Turn& turn, const Trail& trail) {
        Rank& rank = turn.state;
        if (trail.idle_since == rank.until) {
            for (std::size_t place = 0; place < activity_count; ++place)
                rank.times[place] += trail.idle[place];
            rank.until = trail.until;
        }
        rank.times[static_cast<std::size_t>(Activity::waiting)] +=
            turn.now - std::exchange(rank.until, turn.now);
    }

    static void note(Turn& turn, std::uint32_t op, Activity activity, Picoseconds start,
                     Picoseconds end) {
        if (turn.state.spans.size() < turn.rank.spans && end > start)
            turn.state.spans.push_back({turn.state.iteration, op, activity, start, end});
    }

    std::shared_ptr<const JobLayout> layout_;
    std::vector<Rank> ranks_;
    std::vector<Task> tasks_;
    Meetings meetings_;
};

}
