#pragma once

#include <algorithm>
#include <rocelab/link/phy_loss.hpp>
#include <rocelab/run/detail/plan.hpp>
#include <vector>

namespace rocelab::inline v1::automatic::detail {

/// What can be told of a scenario without running it.
struct Outline {
    double packets = 0;
    Time least_time{};  ///< that the busiest NIC needs
    double qps = 0;
    double messages = 0;
    double fewest_packets = HUGE_VAL;  ///< that a QP sends in a call
    double most_packets = 0;
    bool may_lose = false;  ///< to a fault or to bit errors
    bool has_dcqcn = false;
    /// Such control settles in a few round trips, and the fluid solver does not have it.
    bool has_acks_in_control = false;

    Outline(const Scenario& scenario, std::uint64_t seed)
        : Outline(rocelab::detail::Plan(rocelab::detail::borrowed(scenario), seed)) {}

private:
    explicit Outline(const rocelab::detail::Plan& plan)
        : packets(plan.traffic().packets()),
          qps(static_cast<double>(plan.traffic().flows().size())),
          has_dcqcn(plan.fabric().nic().notification().has_value()) {
        const rocelab::detail::FabricPlan& fabric = plan.fabric();
        const rocelab::detail::TrafficPlan& traffic = plan.traffic();
        std::vector<Bytes> sent(fabric.topology().nodes());
        for (std::size_t index = 0; const Flow& flow : traffic.flows()) {
            messages += static_cast<double>(traffic.jobs().messages(index));
            const auto* qp = traffic.jobs().qp_of(index++);
            sent[flow.src] += flow.size;
            const auto runs =
                static_cast<double>(qp == nullptr ? 1 : traffic.jobs().calls[qp->call].runs);
            const double own = flow.size.value() / fabric.mtu(flow).value() / runs;
            fewest_packets = std::min(fewest_packets, own);
            most_packets = std::max(most_packets, own);
        }
        for (const NodeId host : fabric.topology().hosts()) {
            Rate speed;
            for (const auto& end : fabric.ports().of(host)) speed += fabric.link(end).speed;
            if (speed > 0_bps) least_time = std::max(least_time, Bits(sent[host]) / speed);
        }
        const CongestionControl& cc = fabric.nic().cc;
        has_acks_in_control =
            !has_dcqcn && (fabric.uet() || !(std::holds_alternative<NoControl::Params>(cc) ||
                                             rocelab::detail::is_loaded(cc)));
        may_lose = !fabric.faults().empty() || expected_losses(fabric) > 0.01;
    }

    /// As if each link were busy for several times the least time.
    [[nodiscard]] double expected_losses(const rocelab::detail::FabricPlan& fabric) const {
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
