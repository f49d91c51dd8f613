#pragma once

#include <rocelab/core/detail/compiled.hpp>
#include <rocelab/result/result.hpp>
#include <rocelab/run/run_options.hpp>
#include <rocelab/scenario/scenario.hpp>

namespace rocelab::inline v1::automatic {

namespace detail {

/// A run of up to so many packets takes a few seconds, so it is not left in doubt.
inline constexpr double affordable_packets = 16e6;

ROCELAB_DETAIL_INLINE Result choose_and_run(const Scenario& scenario, const RunOptions& options,
                                            double affordable);

}

/// Simulates a scenario at the least detail that gives the packet solver's completion time within
/// about 5%. `Summary::levels` says how it ran, and estimates the error. It takes and returns what
/// `packet::simulate` does, with the built-in models.
inline Result simulate(const Scenario& scenario, const RunOptions& options = {}) {
    return detail::choose_and_run(scenario, options, detail::affordable_packets);
}

}

#ifndef ROCELAB_COMPILED
#include <rocelab/automatic/detail/chooser.hpp>
#endif
