include(CMakeFindDependencyMacro)
find_dependency(Boost 1.74 CONFIG)
find_dependency(fmt 9 CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/rocelab-targets.cmake)
