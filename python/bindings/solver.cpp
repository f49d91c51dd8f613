#include <chrono>
#include <rocelab/fluid/solver.hpp>
#include <rocelab/packet/solver.hpp>

#include "bindings.hpp"

namespace {

using namespace rocelab;

/// `progress(share_done, simulated_seconds)` may be None. It returns False to interrupt the run.
Result simulate(const Scenario& scenario, bool as_fluid, std::uint64_t seed,
                const py::object& progress) {
    using Clock = std::chrono::steady_clock;
    // Taking the GIL can mean a wait of milliseconds, so it is done only now and then.
    constexpr std::chrono::milliseconds period(50);
    auto due = Clock::now() + period;
    const auto poll = [&](const Progress& state) {
        if (Clock::now() < due) return true;
        const py::gil_scoped_acquire locked;
        due = Clock::now() + period;
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
        return progress.is_none() ||
               progress(state.share_delivered, to_time(state.now)).cast<bool>();
    };
    const py::gil_scoped_release unlocked;
    const RunOptions options{.seed = seed, .progress = poll};
    return as_fluid ? fluid::simulate(scenario, options) : packet::simulate(scenario, options);
}

}

void bind_solver(py::module_& module) { module.def("simulate", &simulate); }
