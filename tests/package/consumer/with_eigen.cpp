// A user of a header that needs Eigen.
#include <iostream>
#include <rocelab/fluid/trajectory.hpp>

int main() { std::cout << rocelab::fluid::Trajectory{}.queue_bytes.size() << " samples\n"; }
