#pragma once

#include <memory>
#include <rocelab/core/detail/compiled.hpp>
#include <rocelab/run/detail/solver.hpp>

namespace rocelab::inline v1::automatic::detail {

/// The two solvers that depend on models.
struct Solvers {
    Result (*on_packets)(const Scenario&, const RunOptions&);
    std::unique_ptr<rocelab::detail::Solver> (*make_fluid)(const Scenario&, std::uint64_t seed);
};

/// A run of up to so many packets takes a few seconds, so it is not left in doubt.
inline constexpr double affordable_packets = 16e6;

ROCELAB_DETAIL_INLINE Result choose_and_run(const Scenario& scenario, const RunOptions& options,
                                            const Solvers& solvers, double affordable);

}
