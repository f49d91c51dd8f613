#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <rocelab/workload/detail/algorithms.hpp>
#include <rocelab/workload/detail/ideal_fabric.hpp>
#include <rocelab/workload/detail/nccl/pipelines.hpp>
#include <rocelab/workload/detail/step_order.hpp>
#include <rocelab/workload/detail/trace/program_plan.hpp>
#include <vector>

namespace rocelab::inline v1::detail {

/// All that is known of a scenario's jobs before they run. A message is not a thing of its own: a
/// QP lasts as long as its job, and carries a number of messages of one size.
struct JobLayout {
    static constexpr std::uint32_t none = ~0U;

    struct Qp {
        Bytes size;             ///< of each message
        std::int64_t messages;  ///< over all iterations
        std::uint32_t call = none;
        std::uint32_t from = none;  ///< the stages at its two ends, if the call is ideal
        std::uint32_t to = none;
        std::uint32_t connection = none;  ///< if it is the library's
        // Where a message stands for many chunks, the solver keeps to these in their place.
        float window = 0;  ///< in bytes of payload; 0 for none
        float pace = 0;    ///< in bytes of payload a second; 0 for none
    };

    /// A part of a collective on one rank. It lists QPs by their place in `qps`.
    struct Stage : StageRule {
        std::uint32_t task = 0;
        std::vector<std::uint32_t> inputs{};
        std::vector<std::uint32_t> outputs{};
    };

    /// One step on one rank, or all of its program's calls that are equal.
    struct Task {
        std::uint32_t rank;
        std::uint32_t step;
        std::uint32_t call = none;  ///< if it is a collective, and the rank is in a group of it
        std::uint32_t first_stage = 0;
        std::uint32_t end_stage = 0;
        std::uint32_t part = none;  ///< in place of stages, if the call is the library's
    };

    /// A collective as one group calls it.
    struct Call {
        std::uint32_t job;
        std::uint32_t step;
        std::uint32_t group;
        std::int64_t ranks;
        Operation operation;
        Bytes size;
        std::int64_t runs;                         ///< over all iterations
        std::size_t first_record = 0;              ///< a step's has one for each iteration
        std::optional<Parallelism> parallelism{};  ///< if it is a program's
        bool is_transfer = false;                  ///< a send with its receive
        std::uint32_t root_task = 0;
        std::uint32_t first_qp = 0;
        std::uint32_t end_qp = 0;
        Algorithm algorithm{};
        std::optional<Protocol> protocol{};
        std::int64_t channels = 1;
        double chain = 1;  ///< at most so many of its messages each wait for the one before
        // Once the layout is folded.
        std::uint32_t leader = none;         ///< the call that is entered in its place
        std::uint32_t next_follower = none;  ///< of itself, or of its leader
        std::int64_t absent = 0;             ///< ranks that leave it to their leader
    };

    struct Rank {
        NodeId host;
        std::uint32_t job;
        std::uint32_t first_task = 0;
        double slowdown = 1;
        std::uint32_t program = none;  ///< in place of its job's steps
        std::size_t spans = 0;         ///< that it may have in the timeline
        // Once the layout is folded.
        std::uint32_t leader = none;  ///< the rank that runs in its place
        std::uint32_t followers = 0;
        bool hides_spans = false;  ///< those that it shares with others are not its own to show

        /// It ends an iteration, and begins the next.
        [[nodiscard]] std::uint32_t iteration_timer() const { return timer_of(first_task) + 1; }
    };

    struct OfJob {
        const Job* spec;
        std::vector<StepOrder> order;
        std::uint32_t first_rank;
        std::uint32_t ranks;
        std::size_t first_record;              ///< it has one for each iteration
        std::shared_ptr<const Graph> graph{};  ///< if it is a model or a trace
    };

    std::vector<OfJob> jobs{};
    std::vector<Rank> ranks{};
    std::vector<Task> tasks{};
    std::vector<Call> calls{};
    std::vector<Stage> stages{};
    std::vector<Qp> qps{};
    nccl::Pipelines pipelines{};
    std::vector<ProgramPlan> programs{};
    std::vector<IdealFabric::Way> ideal_ways{};  ///< by QP, if there are programs
    std::uint32_t first_flow = 0;                ///< the QPs are the plan's flows from here on
    std::size_t records = 0;

    /// It ends the task.
    static std::uint32_t timer_of(std::uint32_t task) { return 2 * task; }
    [[nodiscard]] NodeId host_of(std::uint32_t task) const { return ranks[tasks[task].rank].host; }

    /// The rank that runs for this one, which is itself unless the layout is folded.
    [[nodiscard]] std::size_t acting_rank(std::size_t rank) const {
        return ranks[rank].leader == none ? rank : ranks[rank].leader;
    }
    [[nodiscard]] std::size_t acting_call(std::size_t call) const {
        return calls[call].leader == none ? call : calls[call].leader;
    }

    /// All of one rank's.
    void add_tasks(std::uint32_t rank, std::size_t count) {
        require(std::cmp_less_equal(tasks.size() + count, limits::job_tasks),
                "the ranks have more than the limit of {} steps or different calls together",
                limits::job_tasks);
        ranks[rank].first_task = static_cast<std::uint32_t>(tasks.size());
        for (std::uint32_t step = 0; step < count; ++step) tasks.push_back({rank, step});
    }

    [[nodiscard]] bool owns(std::size_t flow) const { return flow - first_flow < qps.size(); }
    /// Null for a flow that is no job's.
    [[nodiscard]] const Qp* qp_of(std::size_t flow) const {
        return owns(flow) ? &qps[flow - first_flow] : nullptr;
    }
    /// 1 for a flow that is no job's.
    [[nodiscard]] std::int64_t messages(std::size_t flow) const {
        return owns(flow) ? qps[flow - first_flow].messages : 1;
    }
    [[nodiscard]] std::int64_t job_of(std::size_t flow) const {
        if (!owns(flow)) return -1;
        return calls[qps[flow - first_flow].call].job;
    }
};

}
