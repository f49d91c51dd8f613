#pragma once

// The solvers with their built-in models are compiled once, in instances.cpp. The build puts this
// header in front of an example that uses them.
#include <rocelab/fluid/solver.hpp>
#include <rocelab/packet/solver.hpp>

extern template rocelab::Result rocelab::packet::simulate(const Scenario&, const RunOptions&,
                                                          const Models&);
extern template rocelab::Result rocelab::fluid::simulate(const Scenario&, const RunOptions&,
                                                         const Models&);
