#pragma once

#include <algorithm>
#include <cstdint>
#include <rocelab/workload/detail/trace/program_runner.hpp>
#include <vector>

namespace rocelab::inline v1::detail {

/// Lets the first rank of each tensor group run for all, since they meet after every few kernels.
/// Its calls with other groups stand for theirs too, and end with the slowest of those. Only a
/// network that takes calls whole can run a folded layout.
class Folding {
public:
    /// Leaves a job as it is unless all its tensor groups consist of ranks that are alike.
    static void fold(JobLayout& layout) {
        for (const JobLayout::OfJob& job : layout.jobs) {
            if (!job.graph || job.spec->jitter > 0) continue;
            Folding folding(layout, job);
            if (folding.match_ranks() && folding.match_calls()) folding.apply();
        }
    }

private:
    static constexpr std::uint32_t none = JobLayout::none;

    Folding(JobLayout& layout, const JobLayout::OfJob& job)
        : layout_(&layout),
          job_(&job),
          leaders_(job.ranks, none),
          calls_(layout.calls.size(), none) {}

    [[nodiscard]] JobLayout::Rank& rank(std::int64_t place) const {
        return layout_->ranks[job_->first_rank + static_cast<std::size_t>(place)];
    }
    [[nodiscard]] std::uint32_t leader_of(std::int64_t place) const {
        return leaders_[static_cast<std::size_t>(place)];
    }

    bool match_ranks() {
        for (const Graph::Group& group : job_->graph->groups) {
            if (group.parallelism != Parallelism::tensor) continue;
            const JobLayout::Rank& first = rank(group.ranks.front());
            for (const std::int64_t place : group.ranks) {
                if (leader_of(place) != none || rank(place).program != first.program ||
                    rank(place).slowdown != first.slowdown)
                    return false;
                leaders_[static_cast<std::size_t>(place)] =
                    static_cast<std::uint32_t>(group.ranks.front());
            }
        }
        return std::ranges::count(leaders_, none) == 0;
    }

    /// Where a rank makes a call, its leader must make the same one, or one among leaders alone.
    bool match_calls() {
        for (std::uint32_t place = 0; place < job_->ranks; ++place) {
            const std::size_t count = layout_->programs[rank(place).program].calls.size();
            for (std::size_t own = 0; own < count; ++own) {
                const auto call_of = [&](std::uint32_t of) {
                    return layout_->tasks[rank(of).first_task + ProgramRunner::own_tasks + own]
                        .call;
                };
                const std::uint32_t index = call_of(place);
                const std::uint32_t first = call_of(leaders_[place]);
                if (calls_[index] == none && !can_stand_for(first, index)) return false;
                if (calls_[index] != none && calls_[index] != first) return false;
                calls_[index] = first;
            }
        }
        return true;
    }

    [[nodiscard]] bool can_stand_for(std::uint32_t first, std::uint32_t index) const {
        const JobLayout::Call& leading = layout_->calls[first];
        const JobLayout::Call& own = layout_->calls[index];
        const Graph::Group& group = job_->graph->groups[leading.group];
        if (group.parallelism == Parallelism::tensor) return !has_root(leading.operation);
        return own.ranks == leading.ranks &&
               (own.first_qp == own.end_qp) == (leading.first_qp == leading.end_qp) &&
               std::ranges::all_of(group.ranks,
                                   [&](std::int64_t place) { return leader_of(place) == place; });
    }

    void apply() {
        for (std::uint32_t place = 0; place < job_->ranks; ++place) {
            if (leaders_[place] == place) continue;
            JobLayout::Rank& leader = rank(leaders_[place]);
            rank(place).hides_spans = rank(place).spans == 0;
            rank(place).leader = job_->first_rank + leaders_[place];
            ++leader.followers;
            leader.hides_spans |= leader.spans == 0;
            leader.spans = std::max(leader.spans, rank(place).spans);
        }
        for (std::uint32_t index = 0; index < calls_.size(); ++index) {
            if (calls_[index] == none) continue;
            JobLayout::Call& call = layout_->calls[index];
            if (calls_[index] != index) {
                call.leader = calls_[index];
                call.next_follower =
                    std::exchange(layout_->calls[call.leader].next_follower, index);
            } else if (call.parallelism == Parallelism::tensor) {
                call.absent = call.ranks - 1;
            }
        }
        for (nccl::Pipelines::Part& part : layout_->pipelines.parts) {
            std::erase_if(part.tasks, [&](std::uint32_t task) {
                return layout_->ranks[layout_->tasks[task].rank].leader != none;
            });
        }
    }

    JobLayout* layout_;
    const JobLayout::OfJob* job_;
    std::vector<std::uint32_t> leaders_;  // by place in the job
    std::vector<std::uint32_t> calls_;    // by call: the one that the leaders make in its place
};

}
