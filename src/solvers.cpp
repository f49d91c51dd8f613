// The library `rocelab::compiled`: the solvers, and the hosts and switches of the built-in models.
#include <rocelab/automatic/detail/chooser.hpp>
#include <rocelab/fluid/detail/network/assembly.hpp>
#include <rocelab/fluid/detail/network/fluid_solver.hpp>
#include <rocelab/packet/detail/assembly.hpp>
#include <rocelab/packet/detail/packet_solver.hpp>

#ifndef ROCELAB_COMPILED
#error "define ROCELAB_COMPILED here, and in all that links this file"
#endif

namespace rocelab::inline v1::packet::detail {

ROCELAB_DETAIL_HOSTS_OF(ConnectxDcqcn);
ROCELAB_DETAIL_HOSTS_OF(PaperDcqcn);
ROCELAB_DETAIL_HOSTS_OF(Ns3Dcqcn);
ROCELAB_DETAIL_HOSTS_OF(NoControl);
ROCELAB_DETAIL_HOSTS_OF(rocelab::detail::TableController);
ROCELAB_DETAIL_UET_HOSTS;
ROCELAB_DETAIL_SWITCHES;

}

namespace rocelab::inline v1::fluid::detail {

ROCELAB_DETAIL_FLUID_CONTROLLER(ConnectxDcqcn);
ROCELAB_DETAIL_FLUID_CONTROLLER(PaperDcqcn);
ROCELAB_DETAIL_FLUID_CONTROLLER(Ns3Dcqcn);
ROCELAB_DETAIL_FLUID_CONTROLLER(NoControl);
ROCELAB_DETAIL_FLUID_CONTROLLER(rocelab::detail::TableController);

}
