#pragma once

// Everything. Each component also works alone from its own header, which compiles much faster.
#include <rocelab/automatic/solver.hpp>
#include <rocelab/buffer/sonic_headroom.hpp>
#include <rocelab/core/parse.hpp>
#include <rocelab/fluid/solver.hpp>
#include <rocelab/io/htsim.hpp>
#include <rocelab/io/ns3.hpp>
#include <rocelab/link/snr.hpp>
#include <rocelab/packet/solver.hpp>
#include <rocelab/run/check.hpp>
#include <rocelab/run/messages.hpp>
#include <rocelab/run/settings.hpp>
#include <rocelab/version.hpp>
#include <rocelab/workload/graphs.hpp>
