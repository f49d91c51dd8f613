#pragma once

#include <algorithm>
#include <numeric>
#include <rocelab/scenario/detail/port_map.hpp>
#include <vector>

namespace rocelab::inline v1::detail {

/// Tells quickly whether two hosts can talk, so that a complaint can name the line that asked.
class Reachability {
public:
    explicit Reachability(const Topology& topology) : ports_(topology), island_(topology.nodes()) {
        std::iota(island_.begin(), island_.end(), NodeId{0});
        // Hosts forward nothing, so only links between switches join islands.
        for (const Link& link : topology.links()) {
            if (topology.is_switch(link.a) && topology.is_switch(link.b))
                island_[root(link.a)] = root(link.b);
        }
        for (NodeId node = 0; node < topology.nodes(); ++node) {
            island_[node] = root(node);
            is_switch_.push_back(topology.is_switch(node));
        }
    }

    void require_path(NodeId src, NodeId dst) const {
        for (const PortEnd& out : ports_.of(src)) {
            if (out.peer == dst) return;
            if (!is_switch_[out.peer]) continue;
            for (const PortEnd& in : ports_.of(dst)) {
                if (island_[in.peer] == island_[out.peer]) return;
            }
        }
        fail("host {} is unreachable from host {}", dst, src);
    }

private:
    NodeId root(NodeId node) {
        while (island_[node] != node) {
            island_[node] = island_[island_[node]];
            node = island_[node];
        }
        return node;
    }

    PortMap ports_;
    std::vector<NodeId> island_;
    std::vector<bool> is_switch_;
};

}
