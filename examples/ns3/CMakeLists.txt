add_executable(dcqcn_in_ns3 dcqcn_in_ns3.cpp)
target_link_libraries(dcqcn_in_ns3 PRIVATE rocelab_development)

# Debian's CMake package of ns-3 names files that its own dependencies do not install.
find_path(NS3_INCLUDE_DIR ns3/simulator.h REQUIRED)
target_include_directories(dcqcn_in_ns3 SYSTEM PRIVATE ${NS3_INCLUDE_DIR})
foreach(module core network internet point-to-point traffic-control)
  find_library(NS3_${module}_LIBRARY ns3-${module} REQUIRED)
  target_link_libraries(dcqcn_in_ns3 PRIVATE ${NS3_${module}_LIBRARY})
endforeach()

# This Python must have rocelab installed.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
add_test(NAME example_ns3
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/compare.py $<TARGET_FILE:dcqcn_in_ns3>)
