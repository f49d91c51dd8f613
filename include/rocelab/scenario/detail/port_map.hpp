#pragma once

#include <cstdint>
#include <numeric>
#include <rocelab/scenario/topology.hpp>
#include <span>
#include <vector>

namespace rocelab::inline v1::detail {

/// One end of a link. Inside the library a node's ports count from 0.
struct PortEnd {
    NodeId node;
    std::uint32_t port;
    NodeId peer;
    std::uint32_t peer_port;
    std::uint32_t link;
};

/// A set of links, as the number of reasons for which each is in it. Empty if there can be none.
using LinkSet = std::vector<std::int32_t>;

inline bool contains(const LinkSet& links, const PortEnd& end) {
    return !links.empty() && links[end.link] > 0;
}

/// The ports of a topology, grouped by node.
class PortMap {
public:
    explicit PortMap(const Topology& topology)
        : first_(topology.nodes() + 1), ends_(2 * topology.links().size()) {
        for (const Link& link : topology.links()) {
            ++first_[link.a + 1];
            ++first_[link.b + 1];
        }
        std::partial_sum(first_.begin(), first_.end(), first_.begin());
        std::vector<std::uint32_t> used(topology.nodes());
        for (std::uint32_t index = 0; const Link& link : topology.links()) {
            const std::uint32_t at_a = used[link.a]++;
            const std::uint32_t at_b = used[link.b]++;
            ends_[first_[link.a] + at_a] = {link.a, at_a, link.b, at_b, index};
            ends_[first_[link.b] + at_b] = {link.b, at_b, link.a, at_a, index};
            ++index;
        }
    }

    [[nodiscard]] std::span<const PortEnd> all() const { return ends_; }
    [[nodiscard]] std::span<const PortEnd> of(NodeId node) const {
        return all().subspan(first_[node], first_[node + 1] - first_[node]);
    }
    /// The place of a port in `all`.
    [[nodiscard]] std::size_t index(NodeId node, std::uint32_t port) const {
        return first_[node] + port;
    }
    [[nodiscard]] const PortEnd& far_end(const PortEnd& end) const {
        return ends_[index(end.peer, end.peer_port)];
    }

private:
    std::vector<std::uint32_t> first_;
    std::vector<PortEnd> ends_;
};

}
