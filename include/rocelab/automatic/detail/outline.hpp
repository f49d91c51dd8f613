#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <rocelab/link/phy_loss.hpp>
#include <rocelab/run/detail/plan.hpp>
#include <vector>

namespace rocelab::inline v1::automatic::detail {

/// What can be told of a scenario without running it. Its plain flows count as one call.
class Outline {
public:
    double packets = 0;
    double qps = 0;
    double messages = 0;
    Time least_time{};                  ///< that the busiest host needs for all that it sends
    Time shortest_call = limits::time;  ///< likewise, for one run of a call
    double fewest_packets = HUGE_VAL;   ///< that a QP sends in that
    double most_packets = 0;
    Time latest_start{};       ///< after the first
    bool may_lose = false;     ///< to a fault or to bit errors
    bool shares_nics = false;  ///< among jobs, or between a job and plain flows
    bool has_dcqcn = false;
    /// Such control settles in a few round trips, and the fluid solver does not have it.
    bool has_acks_in_control = false;

    Outline(const Scenario& scenario, std::uint64_t seed) {
        const rocelab::detail::Plan plan(rocelab::detail::borrowed(scenario), seed);
        const FabricPlan& fabric = plan.fabric();
        add_traffic(fabric, plan.traffic());
        const CongestionControl& cc = fabric.nic().cc;
        const bool may_be_fluid =
            std::holds_alternative<NoControl::Params>(cc) || rocelab::detail::is_loaded(cc);
        has_dcqcn = fabric.nic().notification().has_value();
        has_acks_in_control = !has_dcqcn && (fabric.uet() || !may_be_fluid);
        may_lose = !fabric.faults().empty() || expected_losses(fabric) > 0.01;
    }

private:
    using FabricPlan = rocelab::detail::FabricPlan;

    void add_traffic(const FabricPlan& fabric, const rocelab::detail::TrafficPlan& traffic) {
        packets = traffic.packets();
        qps = static_cast<double>(traffic.flows().size());
        const auto speed_of = [&](NodeId host) {
            Rate speed = 1_bps;
            for (const auto& end : fabric.ports().of(host)) speed += fabric.link(end).speed;
            return speed;
        };
        const Time first_start = traffic.first_start();
        std::vector<Time> in_all(fabric.topology().nodes());
        std::vector<std::optional<std::int64_t>> job_on(in_all.size());
        std::map<NodeId, Time> in_call;  // a call's QPs lie together
        const rocelab::detail::JobLayout& jobs = traffic.jobs();
        for (std::size_t index = 0; const Flow& flow : traffic.flows()) {
            messages += static_cast<double>(jobs.messages(index));
            const auto* qp = jobs.qp_of(index++);
            const std::int64_t job = qp == nullptr ? -1 : std::int64_t{jobs.calls[qp->call].job};
            shares_nics |= std::exchange(job_on[flow.src], job).value_or(job) != job;
            const auto runs = static_cast<double>(qp == nullptr ? 1 : jobs.calls[qp->call].runs);
            const double own = flow.size.value() / fabric.mtu(flow).value() / runs;
            fewest_packets = std::min(fewest_packets, own);
            most_packets = std::max(most_packets, own);
            latest_start = std::max(latest_start, flow.start - first_start);
            const Time time = Bits(flow.size) / speed_of(flow.src);
            least_time = std::max(least_time, in_all[flow.src] += time);
            in_call[flow.src] += time / runs;
            if (index != (qp == nullptr ? 0 : jobs.calls[qp->call].end_qp) + jobs.first_flow)
                continue;
            Time longest;
            for (const auto& [host, sending] : in_call) longest = std::max(longest, sending);
            shortest_call = std::min(shortest_call, longest);
            in_call.clear();
        }
    }

    /// As if each link were busy for several times the least time.
    [[nodiscard]] double expected_losses(const FabricPlan& fabric) const {
        double losses = 0;
        for (const Link& link : fabric.topology().links()) {
            const PhyLoss errors(link.phy, link.speed, link.loss);
            if (errors.next_change({}) != never) return HUGE_VAL;
            const double frames =
                8 * Bytes(link.speed * least_time).value() / fabric.largest_frame().value();
            losses += frames * errors.loss_ratio({}, fabric.largest_frame());
        }
        return losses;
    }
};

}
