#pragma once

// Everything. Each component also works alone from its own header, which compiles much faster.
#include <rocelab/core/parse.hpp>
#include <rocelab/io/ns3.hpp>
#include <rocelab/packet/solver.hpp>
#include <rocelab/version.hpp>
