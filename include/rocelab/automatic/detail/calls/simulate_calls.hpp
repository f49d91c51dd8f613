#pragma once

#include <optional>
#include <rocelab/core/detail/compiled.hpp>
#include <rocelab/result/result.hpp>
#include <rocelab/run/run_options.hpp>

// Without ROCELAB_COMPILED, include call_solver.hpp too.
namespace rocelab::inline v1::automatic::detail {

struct CallsOutcome {
    Result result;
    double error = 0;  ///< the estimated relative error of the JCT, against packets
};

/// Runs models and traces with each call as one fluid task. Returns nothing for other traffic, and
/// for faults, lossy links and whatever else this level has no model of.
ROCELAB_DETAIL_INLINE std::optional<CallsOutcome> simulate_calls(const Scenario& scenario,
                                                                 const RunOptions& options);

}
