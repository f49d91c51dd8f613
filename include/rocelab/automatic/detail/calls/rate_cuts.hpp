#pragma once

#include <algorithm>
#include <rocelab/run/detail/plan.hpp>

namespace rocelab::inline v1::automatic::detail {

/// What congestion at a switch's port costs a call, beyond having to share the link.
///
/// Rate control cuts QPs unevenly and too far, and a call goes at the pace of its slowest. The
/// defaults are those of a fabric in which congestion costs nothing.
struct RateCuts {
    double efficiency = 1;  ///< the share of a congested link that its calls get
    bool last = false;      ///< a call that has been cut never recovers
    double margin = 1;      ///< a factor on the time of every call, congested or not
    double incast =
        1;  ///< the share that a call gets of a link which its senders together overfill
    bool drops = false;  ///< a queue may overflow

    /// Of a link that is offered so many times what it can carry. A small excess costs little,
    /// unless packets are dropped.
    [[nodiscard]] double capacity(double offered) const {
        if (drops && offered > 1.05) return efficiency;
        return offered > 1 ? std::max(efficiency, 1 / offered) : 1;
    }

    /// Fitted to packets under the default DCQCN. Sprayed QPs all meet the same queues, and so are
    /// cut more evenly than those that collide under ECMP.
    static RateCuts expected(bool is_sprayed) { return {.efficiency = is_sprayed ? 0.96 : 0.85}; }

    /// As bad as is likely. UET's windows may hold a call up even where it has its links to itself.
    /// Less can be said of settings that the fit did not cover.
    static RateCuts worst(const rocelab::detail::Plan& plan, bool is_sprayed) {
        RateCuts cuts{.efficiency = is_sprayed ? 0.92 : 0.6,
                      .last = !is_sprayed,
                      .margin = plan.fabric().uet() ? 1.12 : 1.02,
                      .incast = 0.8};
        if (!has_usual_control(plan.as_given()))
            cuts = {.efficiency = 0.3, .last = true, .margin = 1.2, .incast = 0.3};
        cuts.drops = may_drop(plan);
        if (cuts.drops) cuts.efficiency = cuts.incast = 0.05;
        return cuts;
    }

private:
    static bool has_usual_control(const Scenario& scenario) {
        const NicConfig& nic = scenario.nic;
        const EcnConfig& ecn = scenario.switches.ecn;
        const auto* connectx = std::get_if<ConnectxDcqcn::Params>(&nic.cc);
        return connectx != nullptr && *connectx == ConnectxDcqcn::Params{} &&
               nic.window == Window::none && nic.cnp_delay == 0_s && nic.send_cnps &&
               nic.obey_cnps && nic.uet.control == UetConfig{}.control &&
               (nic.runs_roce() || nic.uet.spraying == UetConfig{}.spraying) && ecn.enabled &&
               !ecn.kmin && !ecn.kmax && !ecn.pmax && ecn.by_speed.empty() && !ecn.fast_cnp &&
               !scenario.switches.qos.ets && scenario.devices.empty();
    }

    /// A lost RoCE packet can cost a timeout, which is as long as many calls.
    static bool may_drop(const rocelab::detail::Plan& plan) {
        const rocelab::detail::FabricPlan& fabric = plan.fabric();
        const BufferConfig& buffer = plan.as_given().switches.buffer;
        const Priorities roce = fabric.classes().lossless();
        const auto is_lossy = [&](const rocelab::detail::PortEnd& end) {
            return !(roce - fabric.of(end).pfc).empty();
        };
        return !roce.empty() && (buffer.headroom || buffer.shared_headroom ||
                                 std::ranges::any_of(fabric.ports().all(), is_lossy));
    }
};

}
