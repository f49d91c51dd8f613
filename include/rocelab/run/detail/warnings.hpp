#pragma once

#include <bit>
#include <map>
#include <rocelab/result/result.hpp>
#include <rocelab/routing/detail/buffer_dependencies.hpp>
#include <rocelab/run/detail/plan.hpp>
#include <rocelab/scenario/detail/cnp_schedule.hpp>
#include <string>
#include <vector>

namespace rocelab::inline v1::detail {

inline void warn_of_headroom_table(const FabricPlan& fabric, std::vector<std::string>& warnings) {
    std::map<Rate, Time> longest_uncovered;
    for (const PortEnd& end : fabric.ports().all()) {
        if (!fabric.topology().is_switch(end.node) || fabric.is_scale_up(end)) continue;
        const BufferConfig& buffer = fabric.config_of(end).buffer;
        const Link& link = fabric.link(end);
        if (!buffer.headroom_table.empty() && headroom_row(buffer, link) == nullptr)
            longest_uncovered[link.speed] = std::max(longest_uncovered[link.speed], link.delay);
    }
    for (const auto& [speed, delay] : longest_uncovered) {
        warnings.push_back(
            fmt::format("the headroom table has no row for {} over {:.6}, so such ports get "
                        "the IEEE worst case",
                        speed, fibre_length(delay)));
    }
}

/// Verbs have five path MTUs, and a NIC takes the largest that fits the Ethernet MTU.
inline void warn_of_mtu(const FabricPlan& fabric, std::vector<std::string>& warnings) {
    const auto mtu = static_cast<std::uint64_t>(whole(fabric.nic().mtu));
    const std::uint64_t below = std::clamp<std::uint64_t>(std::bit_floor(mtu), 256, 4096);
    // Papers and other simulators round those to 1000 and 4000, which changes next to nothing.
    const bool is_rounded = mtu == 1000 || mtu == 4000;
    if (mtu == below || is_rounded || !fabric.nic().runs_roce() || fabric.profile() == Profile::ns3)
        return;
    warnings.push_back(fmt::format(
        "nic.mtu is {} B, but a RoCE packet's payload is at most 256, 512, 1024, 2048 or 4096 B{}",
        mtu,
        mtu < 256 ? "" : fmt::format("; on an Ethernet MTU of {}, a NIC sends {} B", mtu, below)));
}

inline void warn_of_library(const Plan& plan, std::vector<std::string>& warnings) {
    const Topology& topology = plan.fabric().topology();
    if (!plan.fabric().gpu() || plan.traffic().jobs().calls.empty()) return;
    for (const std::string& variable : plan.nccl().unmodelled)
        warnings.push_back(fmt::format("incomplete: nccl: {} is not modelled", variable));
    const bool has_fault = std::ranges::any_of(plan.fabric().faults(), [&](const Fault& fault) {
        return is_inside_server(topology, fault);
    });
    const bool has_loss = std::ranges::any_of(topology.links(), [&](const Link& link) {
        return (topology.is_scale_up(link.a) || topology.is_scale_up(link.b)) &&
               (link.loss > 0 || link.phy.params().errors.ber > 0);
    });
    if (has_fault || has_loss) {
        warnings.emplace_back(
            "incomplete: a collective on a named GPU sends no packets inside a server, so it does "
            "not meet the faults and losses of scale-up links");
    }
}

inline void warn_of_models(const Plan& plan, std::vector<std::string>& warnings) {
    const JobLayout& layout = plan.traffic().jobs();
    for (std::size_t index = 0; const JobLayout::OfJob& job : layout.jobs) {
        for (const std::string& warning :
             job.graph ? job.graph->warnings : std::vector<std::string>{})
            warnings.push_back(fmt::format("job {}: {}", index, warning));
        ++index;
    }
    const bool splits_tensors = std::ranges::any_of(layout.jobs, [](const JobLayout::OfJob& job) {
        return job.spec->llm && job.spec->llm->tensor > 1;
    });
    const auto is_inside = [&](const PortEnd& end) { return plan.fabric().is_scale_up(end); };
    if (splits_tensors && std::ranges::none_of(plan.fabric().ports().all(), is_inside)) {
        warnings.emplace_back(
            "each GPU is a server of its own, so tensor parallelism crosses the fabric; give "
            "fabric.server.gpus or nics to put them in servers");
    }
    const std::size_t hosts = plan.fabric().topology().hosts().size();
    if (layout.jobs.size() != 1 || layout.first_flow > 0 || layout.ranks.size() == hosts) return;
    const Job& job = *layout.jobs.front().spec;
    if (!job.llm || !std::holds_alternative<std::monostate>(job.ranks)) return;
    warnings.push_back(fmt::format(
        "the job takes {} of the fabric's {} GPUs, which is tensor x context x data x pipeline. If "
        "that is meant, set ranks = {}",
        layout.ranks.size(), hosts, layout.ranks.size()));
}

/// Whether some NIC's largest window cannot cover a round trip and the packets that one ACK
/// answers.
inline bool coalescing_starves(const FabricPlan& fabric, const UetPlan& uet) {
    const UetConfig& config = uet.config;
    return std::ranges::any_of(fabric.ports().all(), [&](const PortEnd& end) {
        if (fabric.topology().is_switch(end.node) || fabric.is_scale_up(end)) return false;
        const Bytes bdp(fabric.link(end).speed * uet.base_rtt());
        const Bytes window = config.nscc.max_window * bdp;
        return window >= config.ack_after && window + fabric.nic().mtu < bdp + config.ack_after;
    });
}

inline void warn_of_uet(const Plan& plan, const UetPlan& uet, std::vector<std::string>& warnings) {
    const UetConfig& given = plan.fabric().nic().uet;
    const auto warn_if = [&](bool holds, const char* warning) {
        if (holds) warnings.emplace_back(warning);
    };
    const NcclSettings nccl = plan.nccl();
    warn_if(!uet.shares_ports() && (nccl.timeout_exponent || nccl.retries),
            "NCCL_IB_TIMEOUT and NCCL_IB_RETRY_CNT have no effect under UET; see nic.uet.timeout");
    const Priorities used = plan.traffic().classes().used();
    warn_if(plan.lists_traffic() && (used & uet.data).empty(),
            "no traffic uses UET, since none has one of nic.uet.priorities");
    warn_if(plan.lists_traffic() && uet.shares_ports() && (used - uet.data).empty(),
            "all traffic has one of nic.uet.priorities, so RoCE's settings and the thresholds of "
            "switch.ecn have no effect");
    const EcnConfig& ecn = plan.fabric().switches().ecn;
    warn_if(given.runs_nscc() && !ecn.enabled,
            "NSCC cuts its window only for trims and losses, since ECN is off");
    warn_if(given.runs_nscc() && ecn.enabled && plan.lists_traffic() &&
                !((used & uet.data) - ecn.priorities).empty(),
            "NSCC cuts its window only for trims and losses, since switch.ecn.priorities leaves "
            "out UET's");
    warn_if(given.runs_nscc() && given.nscc.max_window > 1 &&
                (given.nscc.max_window * uet.short_trip_share < 1 ||
                 coalescing_starves(plan.fabric(), uet)),
            "on links this slow or short, a round trip holds so few packets that NSCC's window may "
            "not fill the link; raise nic.uet.nscc.max_window");
    warn_if(!uet.trims && given.trimmed_priority && given.infers_loss,
            "nic.uet.trimmed_priority has no effect, since switch.trimming is off");
}

/// Settings that did not take effect as given.
inline std::vector<std::string> warnings_of(const Plan& plan) {
    const FabricPlan& fabric = plan.fabric();
    std::vector<std::string> warnings = fabric.qos().warnings();
    warnings.insert(warnings.end(), fabric.devices().warnings.begin(),
                    fabric.devices().warnings.end());
    fabric.for_each_storm([&](const PauseStorm& storm, std::size_t index) {
        const Priorities lossless = fabric.qos().of_host(storm.host).pfc;
        if ((plan.traffic().classes().used() & lossless).contains(storm.priority)) return;
        warnings.push_back(
            fmt::format("faults[{}] pauses nothing: priority {} is not both lossless and in use",
                        index, storm.priority));
    });
    const NicConfig& nic = fabric.nic();
    const EcnConfig& ecn = fabric.switches().ecn;
    if (std::holds_alternative<Dctcp::Params>(nic.cc) && !ecn.enabled)
        warnings.emplace_back("DCTCP hears of no congestion, since ECN is off");
    if (nic.cnp_delay > 0_s && (!nic.notification() || ecn.fast_cnp))
        warnings.emplace_back("nic.cnp_delay has no effect, since no NIC sends CNPs");
    const std::span<const Flow> flows = plan.traffic().flows();
    for (const std::uint32_t flow : plan.telemetry().flows) {
        if (flow < flows.size()) continue;
        warnings.push_back(fmt::format("telemetry.flows has {}, but the flows are 0 to {}", flow,
                                       std::ssize(flows) - 1));
        break;
    }
    if (nic.cnp_scope == CnpScope::port && (!nic.notification() || ecn.fast_cnp))
        warnings.emplace_back("nic.cnp_scope has no effect, since no NIC sends CNPs");
    if (fabric.is_striped()) {
        warnings.emplace_back(
            "GPUs stripe over their scale-up links, as hardware does, so a server's scale-up "
            "switches act as one: the first, with the sum of their links' speeds. SimAI instead "
            "hashes each QP to one of them");
    }
    if (const auto& uet = fabric.uet()) warn_of_uet(plan, *uet, warnings);
    warn_of_library(plan, warnings);
    warn_of_models(plan, warnings);
    warn_of_mtu(fabric, warnings);
    warn_of_headroom_table(fabric, warnings);
    return warnings;
}

/// Of the first entry whose CNPs all miss the flows of a run that lasted until `end`.
inline void warn_of_unheard_cnps(const FabricPlan& fabric, Picoseconds end, Result& result) {
    if (fabric.injected_cnps().empty()) return;
    std::multimap<NodeId, const FlowResult*> notified;
    for (const FlowResult& flow : result.flows) {
        if (flow.cnps > 0) notified.emplace(flow.src, &flow);
    }
    for (std::size_t index = 0; const InjectedCnps& cnps : fabric.injected_cnps()) {
        const CnpSchedule schedule({&cnps, 1});
        const auto hears = [&](const auto& entry) {
            const FlowResult& flow = *entry.second;
            return schedule.next(cnps.host, flow.start) <=
                   (flow.fct ? flow.start + *flow.fct : end);
        };
        const auto [first, last] = notified.equal_range(cnps.host);
        if (std::none_of(first, last, hears)) {
            result.warnings.push_back(fmt::format(
                "injected_cnps[{}] reached no flow, since {} was sending none over {} "
                "at the time",
                index, fabric.topology().name(cnps.host), fabric.uet() ? "RoCE" : "the fabric"));
            return;
        }
        ++index;
    }
}

/// And what either solver says of its routes.
inline std::vector<std::string> warnings_of(const Plan& plan, const Routes& routes) {
    std::vector<std::string> warnings = warnings_of(plan);
    const auto cycles = cyclic_buffer_dependencies(plan.fabric(), plan.traffic().flows(), routes);
    if (!cycles.empty()) {
        warnings.push_back("PFC can deadlock: the routes form a cyclic buffer dependency in " +
                           describe(plan.fabric(), cycles.front()));
    }
    return warnings;
}

}
