#include "instances.hpp"

template rocelab::Result rocelab::packet::simulate(const Scenario&, const RunOptions&,
                                                   const Models&);
template rocelab::Result rocelab::fluid::simulate(const Scenario&, const RunOptions&,
                                                  const Models&);
template rocelab::Simulation rocelab::packet::start(Scenario, const RunOptions&, const Models&);
template rocelab::Simulation rocelab::fluid::start(Scenario, const RunOptions&, const Models&);
