#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <rocelab/scenario/service.hpp>
#include <rocelab/scenario/topology.hpp>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace rocelab::inline v1 {

enum class Operation : std::uint8_t { allreduce, allgather, reducescatter, broadcast, alltoall };
enum class Algorithm : std::uint8_t { ring, tree, halving_doubling, direct };

constexpr std::string_view to_string(Operation operation) {
    constexpr auto names = std::to_array<std::string_view>(
        {"allreduce", "allgather", "reducescatter", "broadcast", "alltoall"});
    return names[static_cast<std::size_t>(operation)];
}

constexpr std::string_view to_string(Algorithm algorithm) {
    constexpr auto names =
        std::to_array<std::string_view>({"ring", "tree", "halving-doubling", "direct"});
    return names[static_cast<std::size_t>(algorithm)];
}

/// Bus bandwidth over algorithm bandwidth, as nccl-tests defines it.
constexpr double bus_factor(Operation operation, std::int64_t ranks) {
    const double others = 1 - 1 / static_cast<double>(ranks);
    if (operation == Operation::broadcast) return 1;
    return operation == Operation::allreduce ? 2 * others : others;
}

/// One call of a collective by each group of a job's ranks.
struct Collective {
    Operation operation = Operation::allreduce;
    Bytes size{};                          ///< a rank's whole buffer, as nccl-tests counts it
    std::optional<Algorithm> algorithm{};  ///< left out: `direct` for AlltoAll, else `ring`

    /// Lists of ranks. Left out: all ranks, cut up by the next two.
    std::vector<std::vector<std::int64_t>> groups{};
    std::optional<std::int64_t> group_size{};
    std::int64_t group_stride = 1;  ///< from one rank of a group to the next
    std::int64_t root = 0;          ///< of a broadcast: its place in each group

    /// Rings that share the buffer. Left out: the fewest ranks that a server has, so NICs are used.
    std::optional<std::int64_t> channels{};
    /// The most that a rank waits for before it passes data on. Left out: a ring's whole share,
    /// and 128 KiB in a tree or a broadcast.
    std::optional<Bytes> chunk{};
    std::int64_t qps_per_peer = 1;  ///< each message is split evenly over them
    Service service{};
};

/// Work on each rank's GPU, which does one at a time.
struct Compute {
    Time time{};
    double overlap = 0;  ///< the last share of it, in which collectives after it may already run
};

struct JobStep {
    std::variant<Compute, Collective> work{};
    std::string name{};
    /// The steps of the same iteration that a rank must have finished. Left out: the one before.
    std::optional<std::vector<std::string>> after{};
};

struct Straggler {
    std::int64_t rank = 0;
    double slowdown = 1;  ///< multiplies its compute times
};

/// How ranks are laid on hosts. A count takes servers that are wholly free first.
enum class Placement : std::uint8_t {
    packed,  ///< in order
    spread,  ///< one server from each leaf in turn
    random
};

/// Ranks that each go through the same steps, again and again. They wait for each other only
/// through their messages.
struct Job {
    std::vector<JobStep> steps{};
    /// The ranks' hosts, or how many of those that earlier jobs leave free. All if left out.
    std::variant<std::monostate, std::int64_t, std::vector<NodeId>> ranks{};
    Placement placement = Placement::packed;
    std::int64_t iterations = 1;
    Time start{};
    double jitter = 0;  ///< the spread of compute times over their mean; they are log-normal
    std::vector<Straggler> stragglers{};
    std::optional<std::uint64_t> seed{};  ///< fixes the placement, whatever the seed of the run
};

}
