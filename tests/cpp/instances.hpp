#pragma once

// The solvers with their built-in models are compiled once, in instances.cpp. The build puts this
// header in front of an example that uses them, and tools/tidy.py in front of the bindings.
#include <rocelab/fluid/solver.hpp>
#include <rocelab/packet/solver.hpp>

extern template rocelab::Result rocelab::packet::simulate(const Scenario&, const RunOptions&,
                                                          const Models&);
extern template rocelab::Result rocelab::fluid::simulate(const Scenario&, const RunOptions&,
                                                         const Models&);
extern template rocelab::Simulation rocelab::packet::start(Scenario, const RunOptions&,
                                                           const Models&);
extern template rocelab::Simulation rocelab::fluid::start(Scenario, const RunOptions&,
                                                          const Models&);
