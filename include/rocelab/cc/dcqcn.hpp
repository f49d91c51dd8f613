#pragma once

// "DCQCN" names three different machines. Each has its own header.
#include <rocelab/cc/controller.hpp>
#include <rocelab/cc/dcqcn_connectx.hpp>
#include <rocelab/cc/dcqcn_ns3.hpp>
#include <rocelab/cc/dcqcn_paper.hpp>
