#pragma once

#include <cstdint>
#include <optional>
#include <rocelab/scenario/job.hpp>
#include <rocelab/scenario/size_distribution.hpp>
#include <rocelab/scenario/topology.hpp>
#include <variant>
#include <vector>

namespace rocelab::inline v1 {

/// One RDMA WRITE on a QP of its own.
struct Flow {
    NodeId src = 0;
    NodeId dst = 0;
    Bytes size{};
    Time start{};
    Service service{};
    std::optional<std::uint16_t> source_port{};  ///< drawn from the seed if left out
    std::uint16_t destination_port = 4791;

    void check(const Topology& topology) const {
        topology.require_host("src", src);
        topology.require_host("dst", dst);
        detail::require(src != dst, "src and dst are both {}", src);
        detail::require_whole_bytes("size", size, 1_B, limits::flow_size);
        detail::require_within("start", start, 0_s, limits::time);
        service.check();
    }
};

/// Many hosts send `size` each to one.
struct Incast {
    /// The hosts, or how many: the lowest-numbered other than `dst`. All others if left out.
    std::variant<std::monostate, std::int64_t, std::vector<NodeId>> senders{};
    std::optional<NodeId> dst{};  ///< the last host if left out
    Bytes size{};
    std::int64_t flows_per_sender = 1;
    Time start{};
    Service service{};
};

/// Each host sends one flow and receives one, paired at random.
struct Permutation {
    Bytes size{};
    std::vector<NodeId> hosts{};  ///< all if empty
    Time start{};
    Service service{};
    std::optional<std::uint64_t> seed{};  ///< fixes the pairs, whatever the seed of the run
};

/// Flows arrive at random between random hosts, until `duration` or `flows` is reached.
struct Poisson {
    double load = 0.5;  ///< payload offered by each host, as a share of its link speed
    SizeDistribution sizes = SizeDistribution::web_search();
    std::optional<Time> duration{};
    std::optional<std::int64_t> flows{};
    std::vector<NodeId> hosts{};  ///< all if empty
    Time start{};
    Service service{};
    std::optional<std::uint64_t> seed{};  ///< fixes the flows, whatever the seed of the run
};

using Traffic = std::variant<Flow, std::vector<Flow>, Incast, Permutation, Poisson, Job>;

}
