#pragma once

#include <memory>
#include <optional>
#include <rocelab/fluid/detail/network/any_controller.hpp>
#include <rocelab/scenario/detail/cnp_schedule.hpp>
#include <rocelab/scenario/detail/fabric_plan.hpp>
#include <span>
#include <vector>

namespace rocelab::inline v1::fluid::detail {

/// What all QPs follow.
struct Nics {
    /// What may differ between NICs.
    struct Kind {
        std::shared_ptr<const AnyController> controller;
        std::optional<CnpGenerator> notifier{};
        bool obeys_cnps = true;
    };

    NicConfig config;
    WireFormat wire;
    std::vector<Kind> kinds;
    const rocelab::detail::DeviceMap* devices;
    bool notify_by_port = false;
    bool have_windows = false;
    bool fast_cnp;
    bool selective;       ///< repeat
    double reorder_wait;  ///< in seconds
    bool has_faults;
    /// A step may then last for several packets of a QP that shares its NIC with many.
    bool has_long_steps = false;
    double count;
    double qps_on_each = 0;        ///< that are running, in the mean
    bool has_lasting_qps = false;  ///< so far
    rocelab::detail::CnpSchedule injected_cnps;

    Nics(const rocelab::detail::FabricPlan& plan, const FluidModels& models)
        : wire(plan.wire()),
          devices(&plan.devices()),
          fast_cnp(plan.switches().ecn.fast_cnp),
          selective(plan.nic().recovery == Recovery::selective_repeat),
          reorder_wait(plan.nic().reorder_wait.value_or(0_s).value()),
          has_faults(!plan.faults().empty()),
          count(static_cast<double>(plan.topology().hosts().size())),
          injected_cnps(plan.injected_cnps()) {
        configure(devices->nics, models);
    }

    void configure(std::span<const NicConfig> nics, const FluidModels& models) {
        config = nics.front();
        kinds.clear();
        notify_by_port = false;
        for (const NicConfig& nic : nics) {
            Kind& kind = kinds.emplace_back(Kind{models.controller(nic), {}, nic.obey_cnps});
            const auto params = nic.notification();
            if (!params || !(fast_cnp || nic.send_cnps)) continue;
            kind.notifier.emplace(fast_cnp ? rocelab::detail::fast_cnp_params(config) : *params);
            notify_by_port |= nic.cnp_scope == CnpScope::port && params->interval > 0_s;
        }
        have_windows = config.window != Window::none || controller().has_window;
    }

    [[nodiscard]] const AnyController& controller(std::uint32_t kind = 0) const {
        return *kinds[kind].controller;
    }
};

}
