#pragma once

#include <rocelab/qos/dcbx.hpp>
#include <rocelab/scenario/detail/port_map.hpp>
#include <rocelab/scenario/scenario.hpp>
#include <string>
#include <vector>

namespace rocelab::inline v1::detail {

/// What one port runs.
struct PortQos {
    Ets::Params ets;
    Priorities pfc;
    DscpMap dscp;
};

/// The QoS settings of every port, after DCBX has settled each link between a host and a switch.
class Negotiation {
public:
    Negotiation() = default;

    /// `used` are the priorities of the traffic.
    Negotiation(const Scenario& scenario, Priorities used)
        : topology_(&scenario.topology), link_of_(scenario.topology.nodes()) {
        const SwitchConfig& switches = scenario.switches;
        const NicConfig& nic = scenario.nic;
        const Queues cnp_queue = nic.cnp_on_ack ? Queues{} : Queues{nic.cnp_priority};
        const PortQos fabric{switches.qos.ets.value_or(Ets::Params::equal(cnp_queue)),
                             switches.pfc.priorities.value_or(used), switches.qos.dscp};
        at_place("switch.qos", [&] { fabric.ets.check(); });
        links_.push_back({fabric, fabric});
        for (const HostQos& host : nic.qos) {
            at_place(fmt::format("nic.qos[{}]", links_.size() - 1),
                     [&] { add(host, switches.qos.willing); });
        }
    }

    [[nodiscard]] const PortQos& between_switches() const { return links_.front().switch_end; }
    [[nodiscard]] const PortQos& of_host(NodeId host) const {
        return links_[link_of_[host]].host_end;
    }
    [[nodiscard]] const PortQos& facing(NodeId peer) const {
        return links_[link_of_[peer]].switch_end;
    }
    [[nodiscard]] const PortQos& of(const PortEnd& end) const {
        return topology_->is_switch(end.node) ? facing(end.peer) : of_host(end.node);
    }
    /// Settings that DCBX replaced.
    [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

private:
    struct HostLink {
        PortQos host_end;
        PortQos switch_end;
    };

    void add(const HostQos& host, bool switch_willing) {
        const PortQos fabric = between_switches();
        const PortQos own{host.ets.value_or(fabric.ets), host.pfc.value_or(fabric.pfc),
                          host.dscp.value_or(fabric.dscp)};
        own.ets.check();
        // An unwilling end recommends its own tables. The switch has the higher address.
        const auto advertise = [](const PortQos& port, bool willing, std::uint64_t address) {
            return dcbx::End<Ets::Params>{
                port.ets, willing ? std::nullopt : std::optional(port.ets),
                port.pfc, {},
                willing,  willing,
                address};
        };
        const auto nic_end = advertise(own, host.willing, 0);
        const auto switch_end = advertise(fabric, switch_willing, 1);
        const auto at_nic = dcbx::resolve(nic_end, switch_end);
        const auto at_switch = dcbx::resolve(switch_end, nic_end);
        const DscpMap& dscp = host.willing ? fabric.dscp : own.dscp;
        if (at_nic.ets != own.ets || at_nic.pfc != own.pfc || dscp != own.dscp) {
            warnings_.push_back(
                fmt::format("nic.qos[{}] is willing, so the switch's settings replace its own",
                            links_.size() - 1));
        }

        for (const NodeId node : host.hosts.empty() ? topology_->hosts() : host.hosts) {
            topology_->require_host("a host", node);
            link_of_[node] = static_cast<std::uint32_t>(links_.size());
        }
        links_.push_back(
            {{at_nic.ets, at_nic.pfc, dscp}, {at_switch.ets, at_switch.pfc, fabric.dscp}});
    }

    const Topology* topology_ = nullptr;
    std::vector<HostLink> links_;         // the first is for all that have no settings of their own
    std::vector<std::uint32_t> link_of_;  // by node
    std::vector<std::string> warnings_;
};

}
